#include "npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace lanewise::command {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t most_axes = 64, header_alignment = 64;

struct Header {
  std::string_view descr;  ///< Byte order, kind and size, such as "<f4".
  bool fortran_order;
  Shape shape;
};

std::string_view take_bytes(std::string_view& content, u64 count) {
  if (count > content.size()) fail(ErrorKind::invalid_value, "the file ends inside its header");
  const std::string_view taken = content.substr(0, count);
  content.remove_prefix(count);
  return taken;
}

[[noreturn]] void malformed(std::string_view key) {
  fail(ErrorKind::invalid_value, "the file's header has no valid '{}'", key);
}

/// What follows a key in a dictionary that has no spaces or double quotes.
std::string_view entry(std::string_view dictionary, std::string_view key) {
  const std::string start = fmt::format("'{}':", key);
  const std::size_t at = dictionary.find(start);
  if (at == std::string_view::npos) malformed(key);
  return dictionary.substr(at + start.size());
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) malformed("shape");
  Shape shape;
  for (text = text.substr(1, text.find(')') - 1); !text.empty();) {
    std::string_view digits = take_word(text, ',');
    if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2 wrote these.
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), shape.emplace_back());
    if (error != std::errc{} || end != digits.end() || shape.size() > most_axes) malformed("shape");
  }
  return shape;
}

/// Removes the header from `content`, and returns its dictionary in the form that `entry` takes.
std::string take_dictionary(std::string_view& content) {
  if (!is_npy(content)) fail(ErrorKind::invalid_value, "this is not a .npy file");
  const int version = take_bytes(content, magic.size() + 2)[magic.size()];
  if (version < 1 || version > 3)
    fail(ErrorKind::invalid_value, "version {} of the .npy format is unknown", version);
  const std::string_view field = take_bytes(content, version == 1 ? 2 : 4);
  u32 length = 0;
  std::memcpy(&length, field.data(), field.size());
  std::string dictionary(take_bytes(content, length));
  std::erase_if(dictionary, [](char c) { return c <= ' '; });
  std::ranges::replace(dictionary, '"', '\'');
  return dictionary;
}

Header parse_header(std::string_view dictionary) {
  std::string_view descr = entry(dictionary, "descr");
  if (descr.starts_with('['))
    fail(ErrorKind::invalid_value, "the file holds records; save each field as a plain array");
  take_word(descr, '\'');
  descr = take_word(descr, '\'');
  if (descr.size() < 2 || descr.find_first_of("<>|=") != 0) malformed("descr");
  const std::string_view order = entry(dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) malformed("fortran_order");
  return {descr, order.starts_with("True"), parse_shape(entry(dictionary, "shape"))};
}

/// ml_dtypes saves its types as void, but float8_e5m2 as a float of one byte.
bool is_opaque(std::string_view spelling) {
  return spelling == "V1" || spelling == "V2" || spelling == "f1";
}

const ElementType& unsigned_type(unsigned bits) {
  return element_type(fmt::format("u{}", std::max(bits, 8U)));
}

const ElementType& stored_type(std::string_view descr, const ElementType* wanted) {
  if (const ElementType* type = find_numpy_type(descr.substr(1))) return *type;
  if (!is_opaque(descr.substr(1)))
    fail(ErrorKind::invalid_value, "the file's type, '{}', is not an integer or a real", descr);
  const ElementType& codes = unsigned_type(8 * (descr.back() - '0'));
  if (wanted == nullptr || !wanted->numpy.empty() || &unsigned_type(wanted->bits) != &codes) {
    fail(ErrorKind::invalid_value,
         "the file's type, '{}', does not say which {}-bit format it holds; name one before the "
         "file, as in {}:FILE",
         descr, codes.bits, codes.bits == 8 ? "e4m3" : "bf16");
  }
  return codes;
}

/// Where the element with this row-major index lies in column-major order.
u64 column_major_index(u64 index, const Shape& shape) {
  u64 result = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    result = result * shape[axis] + index % shape[axis];
  return result;
}

Array read_elements(std::string_view data, const Header& header, const ElementType& type) {
  const u64 bytes = element_count(header.shape, type.bits) * (type.bits / 8);
  if (data.size() != bytes) {
    fail(ErrorKind::invalid_value,
         "the file {}: its header promises {} bytes of data, but it has {}",
         data.size() < bytes ? "is truncated" : "is too long", bytes, data.size());
  }
  Array stored(type, header.shape);
  stored.read_from(data.data());
  const bool swapped = header.descr.starts_with('>');
  if (!swapped && !header.fortran_order) return stored;
  Array array(type, header.shape);
  for (u64 i = 0; i < array.size(); ++i) {
    const u64 code = stored.code(header.fortran_order ? column_major_index(i, header.shape) : i);
    array.set(i, swapped ? __builtin_bswap64(code) >> (64 - type.bits) : code);
  }
  return array;
}

/// Integers hold the memory as it is, so a byte of them may be two elements. Void holds one each.
Array from_codes(const Array& codes, const ElementType& type, bool opaque) {
  Shape shape = codes.shape();
  if (type.bits == 4 && !opaque) {
    if (shape.empty()) shape.push_back(1);
    shape.back() *= 2;
  }
  Array array(type, shape);
  if (!opaque) array.read_from(codes.bytes().data());
  for (u64 i = 0; i < array.size(); ++i) {
    const u64 code = opaque ? codes.code(i) : array.code(i);
    if (code > low_bits(type.code_bits())) {
      fail(ErrorKind::invalid_value, "at {}, {:#x} is not a code of {}, which has {} bits",
           array.position(i), code, type.name, type.code_bits());
    }
    array.set(i, code);
  }
  return array;
}

}  // namespace

bool is_npy(std::string_view content) { return content.starts_with(magic); }

Array read_npy(std::string_view content, const ElementType* wanted) {
  const std::string dictionary = take_dictionary(content);
  const Header header = parse_header(dictionary);
  const ElementType& stored = stored_type(header.descr, wanted);
  Array array = read_elements(content, header, stored);
  const bool holds_codes = wanted != nullptr && wanted->numpy.empty() && stored.format == nullptr &&
                           stored.bits == unsigned_type(wanted->bits).bits;
  return holds_codes ? from_codes(array, *wanted, is_opaque(header.descr.substr(1))) : array;
}

std::string write_npy(const Array& array) {
  const ElementType& type = array.type();
  Shape shape = array.shape();
  if (type.bits == 4) {
    const bool whole_rows = !shape.empty() && shape.back() % 2 == 0;
    if (!whole_rows) shape = {2 * array.bytes().size()};
    shape.back() /= 2;
  }
  std::string header = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': (", type.bits > 8 ? '<' : '|',
      type.numpy.empty() ? unsigned_type(type.bits).numpy : type.numpy);
  for (const u64 extent : shape) header += fmt::format("{}, ", extent);
  header += "), }";
  constexpr std::size_t lead = magic.size() + 4;
  header.resize(align_up(lead + header.size() + 1, header_alignment) - lead, ' ');
  header.back() = '\n';
  return fmt::format("{}\1{}{}{}{}", magic, '\0', static_cast<char>(header.size()),
                     static_cast<char>(header.size() >> 8), header)
      .append(array.bytes());
}

}  // namespace lanewise::command
