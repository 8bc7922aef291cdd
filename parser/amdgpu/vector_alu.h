// The steps around a vector ALU instruction's meaning: DPP, SDWA, op_sel, abs and neg on the way
// in, and omod, clamp and partial writes on the way out. docs/amd-arithmetic.md has the rules.
#pragma once

#include "parser/amdgpu/context.h"

namespace lanewise::parser::amdgpu {

class Alu;

/// Gives the instruction's first result, or no words if it has written its results itself. Above a
/// narrow integer's width the bits may be anything.
using Meaning = Value (*)(Alu&);

/// A `Row` whose modifiers `Alu` applies. A result of 8 or 16 bits in a vop3 row goes where op_sel
/// says and keeps the rest of its register, and such a source is picked by op_sel.
struct VectorRow {
  std::string_view name;
  Encoding encoding;
  unsigned opcode;
  std::string_view operands;
  Meaning meaning;
  Chip chips = Chip::both;
  unsigned quirks = 0;
  Basis basis = Basis::manual;

  /// It adds the quirks that follow from the operands.
  [[nodiscard]] Row row() const;
};

std::vector<Row> rows_of(std::span<const VectorRow> table);

class Alu {
 public:
  explicit Alu(Context& instruction) : context(instruction) {}

  /// Within `halves`, these are the types of one half.
  [[nodiscard]] Type type(unsigned source = 0) const;
  [[nodiscard]] Type result_type() const;
  [[nodiscard]] unsigned source_count() const { return context.row().sources.size(); }
  /// MODE's rules for results of a type, FP16_OVFL included.
  [[nodiscard]] ir::Mode mode(Type of) const;
  /// Whether an integer result saturates.
  bool clamps() { return context.field(Field::clamp) != 0; }

  /// A source after its modifiers. The second form lets abs and neg treat it as another type.
  Value in(unsigned index) { return in(index, type(index)); }
  Value in(unsigned index, Type as);
  /// The third source, or the old result if there are only two.
  Value addend() { return source_count() > 2 ? in(2) : context.result(); }
  /// Runs a meaning on the low or the high halves of packed sources.
  Value on_half(unsigned half, Meaning meaning);

  /// An op under MODE's rules for its type.
  Value compute(const ir::Op& op, Type of, ir::Values inputs);
  /// A conversion under MODE's rules for both types. One to an integer truncates.
  Value convert(Type to, Type from, const Value& value, std::optional<ir::Rounding> rounding = {});
  /// An op on one word. It runs once for the wave if no input is a lane register.
  Operand word(const ir::Op& op, ir::Values inputs, Type of = Type::u32);
  /// A field of a word, zero-extended or sign-extended. Constants are folded.
  Operand bits(Operand from, unsigned low, unsigned width, bool with_sign = false);
  /// The same for a user that reads only the low bits.
  Operand from_bit(Operand from, unsigned low) { return bits(from, low, 32 - low); }
  Value with_sign(const Value& value, Type of, bool absolute, bool negated);
  Value select(Operand mask, const Value& if_true, const Value& if_false);

  /// Applies omod and clamp to a floating-point result.
  Value finished(Value value);
  /// Finishes the first result and writes it.
  void write(const Value& value);
  void write_mask(Operand mask, unsigned index);

  Context& context;

 private:
  bool flag(Field field, unsigned index);
  Value routed(const Value& value);
  Value selected(const Value& value, unsigned index);
  Operand swizzled(Operand pair, unsigned index);
  Operand placed(Operand value);

  std::optional<unsigned> half_;
  std::optional<Operand> written_lanes_;  ///< Under DPP, unless every active lane is written.
};

// Meanings that several families share.

/// The op on the sources in order.
template <const ir::Op& op>
Value direct(Alu& alu) {
  if (alu.source_count() == 1) return alu.compute(op, alu.type(), {alu.in(0)});
  if (alu.source_count() == 2) return alu.compute(op, alu.type(), {alu.in(0), alu.in(1)});
  return alu.compute(op, alu.type(), {alu.in(0), alu.in(1), alu.in(2)});
}

/// inner(a, b), and then outer on that and c.
template <const ir::Op& inner, const ir::Op& outer = inner>
Value chained(Alu& alu) {
  const Value first = alu.compute(inner, alu.type(), {alu.in(0), alu.in(1)});
  return alu.compute(outer, alu.type(), {first, alu.in(2)});
}

/// A 16-bit meaning on each half of packed sources.
template <Meaning meaning>
Value halves(Alu& alu) {
  return alu.context.pack({{alu.on_half(0, meaning)[0], alu.on_half(1, meaning)[0]}}, 16);
}

/// A 16-bit vop3 meaning that clears the high half when it writes the low one.
template <Meaning meaning>
Value legacy(Alu& alu) {
  const Operand value = alu.finished(meaning(alu))[0];
  const Value to = alu.context.result();
  const bool high = (alu.context.field(Field::op_sel) & 8) != 0;
  alu.context.assign(to, high ? alu.context.pack({{to[0], value}}, 16) : alu.bits(value, 0, 16));
  return {};
}

}  // namespace lanewise::parser::amdgpu
