// Typed values in row-major order, laid out as a kernel sees them.
#pragma once

#include <string>
#include <vector>

#include "src/element_type.h"

namespace lanewise::command {

using Shape = std::vector<u64>;

/// The most that one array can take: half of the host's memory.
u64 most_array_bytes();
/// Throws if elements of this many bits would take more than that.
u64 element_count(const Shape& shape, unsigned bits);

class Array {
 public:
  /// All bits are zero.
  Array(const ElementType& type, Shape shape);

  [[nodiscard]] const ElementType& type() const { return *type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  /// Takes as many bytes as the array has.
  void read_from(const void* source);
  /// Throws unless the shape has as many elements.
  void reshape(const Shape& shape);

  [[nodiscard]] u64 code(u64 index) const;
  void set(u64 index, u64 code);

  /// Such as "f32[4,8]".
  [[nodiscard]] std::string describe() const;
  /// Such as "[1,5]".
  [[nodiscard]] std::string position(u64 index) const;

 private:
  const ElementType* type_;
  Shape shape_;
  u64 size_;
  std::string bytes_;
};

/// The same values in another type, each rounded once. Throws if one is out of range.
Array converted(const Array& array, const ElementType& type);

struct PrintStyle {
  bool hexadecimal = false;
  bool abridged = false;  ///< Leaves out the middle of a large array.
};

/// Writes a heading and then the values to standard output, a line for each row.
void print(std::string_view name, const Array& array, PrintStyle style);

}  // namespace lanewise::command
