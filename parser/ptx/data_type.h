// PTX's types, and which registers and literals can stand for them.
#pragma once

#include <optional>
#include <string_view>

#include "ir/type.h"
#include "parser/ptx/syntax.h"

namespace lanewise::parser::ptx {

struct DataType {
  enum class Kind : u8 {
    predicate,
    untyped,  ///< .b32 and its kin.
    integer,
    floating,
    alternate,  ///< An instruction may name it, but only untyped registers hold it.
  };
  std::string_view name;
  Kind kind;
  ir::Type type;       ///< For a pack that the IR has no type for, that of one element.
  unsigned bits;       ///< Of the register that holds it.
  unsigned count = 1;  ///< Elements in a pack.

  [[nodiscard]] unsigned words() const { return (bits + 31) / 32; }
  [[nodiscard]] unsigned bytes() const { return bits / 8; }
};

/// `name` has no dot. Returns null if there is no such type.
const DataType* find_data_type(std::string_view name);
const DataType& data_type(std::string_view name);

/// The integer type of twice the width.
const DataType& widened(const DataType& type);

/// The sign bit of a floating-point type, or both of a packed pair.
constexpr u64 sign_bits(ir::Type type) {
  return is_packed(type) ? 0x8000'8000 : u64{1} << (bits(type) - 1);
}

/// Loads, stores and conversions may use a register that is wider than their type.
enum class Fit : u8 { exact, or_wider };

bool holds(const DataType& declared, const DataType& wanted, Fit fit);

/// The bits of a number used as `type`, if it can be.
std::optional<u64> literal_bits(const Expression& number, const DataType& type);

}  // namespace lanewise::parser::ptx
