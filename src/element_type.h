// The types of scalars and of array elements, and their values as text. A value is held as its
// code.
#pragma once

#include <optional>
#include <string>

#include "executive/numerics/convert.h"
#include "ir/base.h"

namespace lanewise {

struct ElementType {
  std::string_view name;
  unsigned bits;  ///< What an element takes in memory. With 4, the first is the low half of a byte.
  const numerics::Format* format = nullptr;  ///< Null for an integer.
  bool is_signed = false;
  std::string_view numpy = {};  ///< As a .npy header spells it, if NumPy has this type.

  [[nodiscard]] unsigned code_bits() const { return format != nullptr ? format->bits() : bits; }

  /// Every value of every type is exact as a long double.
  [[nodiscard]] long double value(u64 code) const;
  /// Rounds once, to nearest even. Throws if the type has no such value, or it overflows.
  [[nodiscard]] u64 encode(long double value) const;
  /// Takes a decimal number, inf or nan, or the bits themselves after 0x.
  [[nodiscard]] u64 parse(std::string_view text) const;

  [[nodiscard]] std::string decimal(u64 code) const;
  [[nodiscard]] std::string hexadecimal(u64 code) const;
};

/// Each returns null if there is no such type.
const ElementType* find_type(std::string_view name);
const ElementType* find_numpy_type(std::string_view spelling);
/// Throws, listing the types, if there is none of this name.
const ElementType& element_type(std::string_view name);

/// The leading 64 bits of a number, the last of them set if any follow.
numerics::Unpacked<u64> unpack_number(long double value);

/// The number that all of `text` spells. One that is not exact is rounded to odd, so that rounding
/// it again gives what rounding the text would.
std::optional<long double> parse_number(std::string_view text);

}  // namespace lanewise
