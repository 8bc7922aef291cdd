#include "array.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace lanewise::command {
namespace {

constexpr u64 values_per_line = 8;  ///< Of an array with one axis.
constexpr u64 shown_at_each_end = 4;

std::string bracketed(const Shape& numbers) { return fmt::format("[{}]", fmt::join(numbers, ",")); }

/// Calls `visit` on each index below `count`, or `skip` once in place of those in the middle.
template <class Visit, class Skip>
void for_each_shown(u64 count, bool abridged, Visit visit, Skip skip) {
  for (u64 i = 0; i < count; ++i) {
    if (abridged && i == shown_at_each_end && count > 2 * shown_at_each_end) {
      skip();
      i = count - shown_at_each_end;
    }
    visit(i);
  }
}

}  // namespace

u64 most_array_bytes() { return u64{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2; }

u64 element_count(const Shape& shape, unsigned bits) {
  const u64 most = most_array_bytes() * 8 / bits;
  u64 count = 1;
  for (const u64 extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count) || count > most) {
      fail(ErrorKind::out_of_memory, "an array of shape {} takes over half of this host's memory",
           bracketed(shape));
    }
  }
  return count;
}

Array::Array(const ElementType& type, Shape shape)
    : type_(&type),
      shape_(std::move(shape)),
      size_(element_count(shape_, type.bits)),
      bytes_((size_ * type.bits + 7) / 8, '\0') {}

void Array::read_from(const void* source) { std::memcpy(bytes_.data(), source, bytes_.size()); }

void Array::reshape(const Shape& shape) {
  if (const u64 count = element_count(shape, type_->bits); count != size_) {
    fail(ErrorKind::invalid_value, "there are {} values, but shape {} has {}", size_,
         bracketed(shape), count);
  }
  shape_ = shape;
}

u64 Array::code(u64 index) const {
  const u64 bit = index * type_->bits;
  u64 code = 0;
  std::memcpy(&code, &bytes_[bit / 8], (type_->bits + 7) / 8);
  return code >> bit % 8 & low_bits(type_->bits);
}

void Array::set(u64 index, u64 code) {
  const u64 bit = index * type_->bits;
  if (type_->bits < 8)
    code = (bytes_[bit / 8] & ~(low_bits(type_->bits) << bit % 8)) | code << bit % 8;
  std::memcpy(&bytes_[bit / 8], &code, (type_->bits + 7) / 8);
}

std::string Array::describe() const { return std::string(type_->name) + bracketed(shape_); }

std::string Array::position(u64 index) const {
  Shape indices(shape_.size());
  for (std::size_t axis = shape_.size(); axis-- > 0; index /= shape_[axis])
    indices[axis] = index % shape_[axis];
  return bracketed(indices);
}

Array converted(const Array& array, const ElementType& type) {
  if (&array.type() == &type) return array;
  Array result(type, array.shape());
  for (u64 i = 0; i < array.size(); ++i) {
    try {
      result.set(i, type.encode(array.type().value(array.code(i))));
    } catch (const Error& error) {
      fail(error.kind(), "at {}, {}", array.position(i), error.what());
    }
  }
  return result;
}

void print(std::string_view name, const Array& array, PrintStyle style) {
  fmt::print("{} = {}\n", name, array.describe());
  if (array.size() == 0) return;
  const u64 width = array.shape().size() > 1 ? array.shape().back() : values_per_line;
  const auto print_row = [&](u64 row) {
    std::string line = " ";
    const auto append = [&](u64 column) {
      const u64 code = array.code(row * width + column);
      line +=
          ' ' + (style.hexadecimal ? array.type().hexadecimal(code) : array.type().decimal(code));
    };
    for_each_shown(std::min(width, array.size() - row * width), style.abridged, append,
                   [&] { line += " ..."; });
    fmt::print("{}\n", line);
  };
  for_each_shown((array.size() + width - 1) / width, style.abridged, print_row,
                 [] { fmt::print("  ...\n"); });
}

}  // namespace lanewise::command
