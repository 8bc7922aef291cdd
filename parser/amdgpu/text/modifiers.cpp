// The words that follow an instruction's operands.
#include <bit>

#include "parser/amdgpu/text/operands.h"

namespace lanewise::parser::amdgpu::text {
namespace {

using Kind = Node::Kind;
using Style = Modifier::Style;

u32 choice(const Node& node, std::span<const std::string_view> names) {
  const std::optional<u32> index = index_in(names, node.text);
  if (!index) refuse(node.text, "expected one of {} to {}", names.front(), names.back());
  return *index;
}

/// Four lanes of a quad, as the last four parts of a node.
u32 quad(const Node& node, Symbols& symbols) {
  u32 bits = 0;
  for (unsigned shift = 0; const Node& lane : std::span(node.parts).last(4)) {
    bits |= symbols.number(lane, 0, 3) << shift;
    shift += 2;
  }
  return bits;
}

u32 bit_list(const Node& list, const Modifier& modifier, Symbols& symbols) {
  if (list.kind != Kind::list || list.parts.empty() || list.parts.size() > 4) {
    refuse(list.text, "expected a list such as [0,1]");
  }
  u32 bits = 0;
  for (unsigned i = 0; i < list.parts.size(); ++i) {
    const unsigned bit = modifier.has_result && i + 1 == modifier.width ? 3 : i;
    bits |= symbols.number(list.parts[i], 0, i < modifier.width ? 1 : 0) << bit;
  }
  return bits;
}

u32 dpp_control(const Node& item, Symbols& symbols) {
  if (item.is(Kind::setting, "quad_perm")) {
    const Node& lanes = item.parts[0];
    if (lanes.kind != Kind::list || lanes.parts.size() != 4)
      refuse(lanes.text, "expected four lanes");
    return quad(lanes, symbols);
  }
  const s64 amount = item.parts.empty() ? 0 : symbols.number(item.parts[0]);
  for (const auto& [name, first_code, least, most] : dpp_controls) {
    const bool matches = name == item.word && item.parts.empty() == (most == 0);
    if (matches && std::cmp_greater_equal(amount, least) && std::cmp_less_equal(amount, most))
      return first_code + amount - least;
  }
  refuse(item.text, "{} does not take this value", item.word);
}

/// A pattern in which a lane reads from ((its number & keep) | set) ^ flip.
u32 lane_masks(u32 keep, u32 set, u32 flip) { return keep | set << 5 | flip << 10; }

u32 bit_pattern(const Node& node) {
  const std::string letters = string_value(node);
  if (letters.size() != 5 || letters.find_first_not_of("01pi") != std::string::npos) {
    refuse(node.text, "expected five of 0, 1, p and i");
  }
  u32 bits = 0;
  for (const char letter : letters) {
    bits =
        bits << 1 | lane_masks(letter > '1' ? 1 : 0, letter == '1' ? 1 : 0, letter == 'i' ? 1 : 0);
  }
  return bits;
}

u32 swizzle(const Node& node, Symbols& symbols) {
  require_parts(node, 2, 5);
  const auto is = [&](std::string_view mode, std::size_t operands) {
    if (node.parts[0].text == mode) require_parts(node, operands + 1, operands + 1);
    return node.parts[0].text == mode;
  };
  const auto number = [&](std::size_t index, u32 most) -> u32 {
    return symbols.number(node.parts[index], 0, most);
  };
  const auto group = [&](u32 least, u32 most) {
    const u32 size = symbols.number(node.parts[1], least, most);
    if (!std::has_single_bit(size)) refuse(node.parts[1].text, "a group's size is a power of two");
    return size;
  };
  if (is("QUAD_PERM", 4)) return 0x8000 | quad(node, symbols);
  if (is("BITMASK_PERM", 1)) return bit_pattern(node.parts[1]);
  if (is("BROADCAST", 2)) return lane_masks(32 - group(2, 32), number(2, group(2, 32) - 1), 0);
  if (is("SWAP", 1)) return lane_masks(31, 0, group(1, 16));
  if (is("REVERSE", 1)) return lane_masks(31, 0, group(2, 32) - 1);
  if (is("FFT", 1)) return 0xe000 | number(1, 31);
  if (is("ROTATE", 2)) return 0xc000 | number(1, 1) << 10 | number(2, 31) << 5;
  refuse(node.parts[0].text, "unknown kind of swizzle");
}

u32 buffer_format(const Node& list) {
  u32 data = 1, number = 0;
  for (const Node& part : list.parts) {
    std::string_view name = part.text;
    const bool is_data = take_prefix(name, "BUF_DATA_FORMAT_");
    std::optional<u32> index = is_data ? index_in(data_format_names, name) : std::nullopt;
    if (take_prefix(name, "BUF_NUM_FORMAT_")) index = index_in(number_format_names, name);
    if (!index) refuse(part.text, "unknown buffer format");
    (is_data ? data : number) = *index;
  }
  return data | number << 4;
}

u32 output_scale(const Node& item, Symbols& symbols) {
  const s64 factor = symbols.number(item.parts[0]);
  if (factor == 1) return 0;
  if (factor == 2) return item.word == "mul" ? 1 : 3;
  if (factor != 4 || item.word != "mul") refuse(item.text, "expected mul:2, mul:4 or div:2");
  return 2;
}

u32 value_of(const Node& item, const Modifier& modifier, Symbols& symbols) {
  if (modifier.style == Style::flag) return item.word == modifier.name ? 1 : 0;
  if (modifier.style == Style::dpp_ctrl) return dpp_control(item, symbols);
  if (modifier.style == Style::omod) return output_scale(item, symbols);
  const Node& value = item.parts[0];
  if (modifier.style == Style::list) return bit_list(value, modifier, symbols);
  if (modifier.style == Style::select) return choice(value, select_names);
  if (modifier.style == Style::unused) return choice(value, unused_names);
  if (modifier.style == Style::swizzle && value.is(Kind::call, "swizzle"))
    return swizzle(value, symbols);
  if (modifier.style == Style::format && value.kind == Kind::list) return buffer_format(value);
  const auto most = static_cast<s64>(low_bits(modifier.width));
  // The offsets of scalar, scratch and global memory have a sign.
  if (modifier.width == 13 || modifier.width == 21)
    return symbols.number(value, -most / 2 - 1, most / 2);
  // Older assemblers wrote bound_ctrl:0 for the set bit, and LLVM still reads it so.
  return symbols.number(value, 0, most) | (modifier.name == "bound_ctrl" ? 1 : 0);
}

bool names(const Node& item, const Modifier& modifier) {
  std::string_view word = item.word;
  if (modifier.style == Style::dpp_ctrl && index_in(dpp_controls, word)) return true;
  if (modifier.style == Style::flag) {
    return item.kind == Kind::name &&
           (word == modifier.name || (take_prefix(word, "no") && word == modifier.name));
  }
  return item.kind == Kind::setting &&
         (word == modifier.name || (modifier.style == Style::omod && word == "div"));
}

}  // namespace

std::optional<Modifier> find_modifier(const Node& item, const Decoded& instruction) {
  if (item.kind != Kind::name && item.kind != Kind::setting) return std::nullopt;
  for (const Modifier& modifier : modifiers(instruction)) {
    if (names(item, modifier)) return modifier;
  }
  if (instruction.encoding() != Encoding::mtbuf) return std::nullopt;
  if (item.is(Kind::setting, "dfmt")) return Modifier{"dfmt", Field::format, Style::number, 4};
  if (item.is(Kind::setting, "nfmt")) return Modifier{"nfmt", Field::format, Style::number, 3, 4};
  return std::nullopt;
}

void apply_modifier(const Node& item, const Modifier& modifier, Decoded& instruction,
                    Symbols& symbols) {
  u32& field = instruction[modifier.field];
  field = (field & ~modifier.mask()) |
          (value_of(item, modifier, symbols) << modifier.low & modifier.mask());
}

}  // namespace lanewise::parser::amdgpu::text
