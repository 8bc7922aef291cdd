// What the words of an instruction stand for.
#pragma once

#include "parser/amdgpu/spelling.h"
#include "parser/amdgpu/text/symbols.h"

namespace lanewise::parser::amdgpu::text {

struct Registers {
  u32 code;
  u32 words;  ///< Zero if it stands for a value of any width.
};

/// Nothing if the node is not written as a register. `off` counts as one.
std::optional<Registers> read_registers(const Node& node, Symbols& symbols);

/// An operand without the modifiers that are written around it.
struct Unwrapped {
  const Node* node;
  bool neg = false, abs = false, sext = false, lit = false;
};

Unwrapped unwrap(const Node& operand, Symbols& symbols);

struct Constant {
  u32 code = code::literal;
  u32 literal = 0;
  bool is_deferred = false;  ///< Only the linker knows the literal.
};

/// A number as an operand of this type, with any `neg` and `abs` applied to its bits.
Constant read_constant(const Unwrapped& operand, const OperandType& type, Symbols& symbols);

/// An operand that is a number in the instruction, such as `hwreg(...)` or `vmcnt(0) lgkmcnt(0)`.
u32 read_number(std::span<const Node* const> items, OperandType::Kind kind, u32 room,
                Symbols& symbols);

/// The modifier of this form that an item of the statement names, if any.
std::optional<Modifier> find_modifier(const Node& item, const Decoded& instruction);

void apply_modifier(const Node& item, const Modifier& modifier, Decoded& instruction,
                    Symbols& symbols);

}  // namespace lanewise::parser::amdgpu::text
