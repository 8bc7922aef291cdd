// An instruction's operands: which field holds each one, and what it may be.
#pragma once

#include "parser/amdgpu/decoded.h"

namespace lanewise::parser::amdgpu {

/// The kinds of operand that a slot takes.
namespace takes {
constexpr u8 sgpr = 1 << 0, constant = 1 << 1, literal = 1 << 2, vgpr = 1 << 3, agpr = 1 << 4;
constexpr u8 off = 1 << 5;
}  // namespace takes

/// The place of one operand. Its value is an operand code, or for a number type the number.
struct Slot {
  enum class Role : u8 {
    result,
    source,
    address,  ///< The vector address, offset or index of a memory access.
    base,     ///< Its scalar address or buffer resource.
    soffset,  ///< Its scalar offset. For scalar memory, `off` means that it has only a number.
  };
  Role role;
  u8 index = 0;  ///< Among the row's results or sources.
  OperandType type;
  u8 takes = 0;
  Field field = Field::none;  ///< None if the operand is implied: VCC, the literal, or `off`.
  s8 acc_bit = -1;            ///< The bit of `Field::acc` that makes it an AGPR.
  s8 modifier_bit = -1;       ///< Its bit in abs, neg and sext.

  [[nodiscard]] u32 get(const Decoded& instruction) const;
  /// The operand must be one that has no `problem`.
  void set(Decoded& instruction, u32 operand) const;
  /// Why this cannot be the operand, as the end of a sentence about it; else null.
  [[nodiscard]] const char* problem(u32 operand) const;
};

using Slots = boost::container::static_vector<Slot, 6>;

/// In the assembler's order. They depend on the modifiers sc0, lds, offen, idxen, cbsz and blgp,
/// and the width of a global address depends on whether the base is `off`.
Slots slots(const Decoded& instruction);

constexpr bool is_inline_constant(u32 operand) {
  return (operand >= code::zero && operand <= code::minus_sixteen) ||
         (operand >= code::half && operand <= code::inverse_two_pi);
}

/// The bits of one element of an inline constant or literal. A narrow integer is extended to a
/// word.
u64 constant_bits(u32 operand, u32 literal, ir::Type element);

}  // namespace lanewise::parser::amdgpu
