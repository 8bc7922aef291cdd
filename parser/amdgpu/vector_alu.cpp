#include "parser/amdgpu/vector_alu.h"

#include <algorithm>

#include "ir/ops/bits.inc"
#include "ir/ops/floating.inc"
#include "parser/amdgpu/routes.h"

namespace lanewise::parser::amdgpu {
namespace {

/// The part of a register that an SDWA selector names.
BitField sdwa_part(u32 selector) {
  if (selector > 6) Context::invalid("it has a reserved SDWA selector");
  if (selector == 6) return {0, 32};
  return selector < 4 ? BitField{8 * selector, 8} : BitField{16 * (selector - 4), 16};
}

/// 2^exponent, from -1 to 2, in each element of a type.
u64 power_of_two(int exponent, Type type) {
  const u64 bits = constant_bits(code::half + 2 * (exponent + 1), 0, type);
  return is_packed(type) ? bits * 0x10001 : bits;
}

}  // namespace

Row VectorRow::row() const {
  const auto has = [&](std::string_view part) { return operands.find(part) != std::string::npos; };
  unsigned implied = has("k:") ? quirk::plain_only : 0;
  if (has("64")) implied |= quirk::no_sdwa;
  if (encoding == Encoding::vopc) implied |= quirk::no_dpp;
  Row row{std::string(name), encoding, opcode, std::string(operands), {}, chips,
          quirks | implied,  basis};
  if (meaning == nullptr) return row;
  row.lower = [lower = meaning](Context& context) {
    Alu alu(context);
    if (const Value result = lower(alu); result.size() != 0) alu.write(result);
  };
  return row;
}

std::vector<Row> rows_of(std::span<const VectorRow> table) {
  std::vector<Row> rows(table.size());
  std::ranges::transform(table, rows.begin(), &VectorRow::row);
  return rows;
}

Type Alu::type(unsigned source) const {
  const Type whole = context.row().sources.at(source).element;
  return half_ ? element(whole) : whole;
}

Type Alu::result_type() const {
  const Type whole = context.row().results.at(0).element;
  return half_ ? element(whole) : whole;
}

ir::Mode Alu::mode(Type of) const {
  // MODE has no field for bf16.
  if (!is_float(of) || element(of) == Type::bf16) return {.nan = ir::NanRule::propagate};
  ir::Mode rules = context.float_mode(of);
  if (element(of) == Type::f16 && context.mode(mode::fp16_overflow) != 0) {
    rules.overflow = ir::Overflow::saturate_finite;
  }
  return rules;
}

Value Alu::compute(const ir::Op& op, Type of, ir::Values inputs) {
  return context.compute(op, of, inputs, is_float(of) ? mode(of) : ir::Mode{});
}

Value Alu::convert(Type to, Type from, const Value& value, std::optional<ir::Rounding> rounding) {
  ir::Mode rules = mode(to);
  rules.rounding = rounding.value_or(is_float(to) ? rules.rounding : ir::Rounding::toward_zero);
  rules.flush_inputs = mode(from).flush_inputs;
  return context.convert(to, from, value, rules);
}

Operand Alu::word(const ir::Op& op, ir::Values inputs, Type of) {
  context.set_scalar(std::ranges::none_of(
      inputs, [](const Value& input) { return input[0].kind == Operand::Kind::lane; }));
  const Operand result = context.compute(op, of, inputs)[0];
  context.set_scalar(false);
  return result;
}

Operand Alu::bits(Operand from, unsigned low, unsigned width, bool with_sign) {
  if (width == 32) return from;
  if (from.is_constant()) {
    const u32 top = from.value << (32 - low - width);
    return ir::constant(with_sign ? static_cast<s32>(top) >> (32 - width) : top >> (32 - width));
  }
  const Type of = with_sign ? Type::s32 : Type::u32;
  if (low + width == 32) return word(op::shr, {from, low}, of);
  if (low == 0 && !with_sign) return word(op::bit_and, {from, low_bits(width)});
  return word(op::extract, {from, low, width}, of);
}

Value Alu::with_sign(const Value& value, Type of, bool absolute, bool negated) {
  if (!absolute && !negated) return value;
  if (!is_float(of) || is_packed(of)) Context::unsupported("abs and neg are not defined for it");
  const u32 sign = u32{1} << (ir::bits(of) - 1) % 32;
  Operand top = value[value.size() - 1];
  if (top.is_constant()) {
    top.value = (absolute ? top.value & ~sign : top.value) ^ (negated ? sign : 0);
  } else if (negated) {
    top = word(absolute ? op::bit_or : op::bit_xor, {top, sign});
  } else {
    top = word(op::bit_and, {top, ~sign});
  }
  return value.size() == 1 ? Value(top) : Value(value[0], top);
}

Value Alu::select(Operand mask, const Value& if_true, const Value& if_false) {
  const auto wide = [](const Value& value) { return !value.is_literal() && value.size() == 2; };
  const Type of = wide(if_true) || wide(if_false) ? Type::u64 : Type::u32;
  return context.compute(op::select, of, {mask, if_true, if_false});
}

bool Alu::flag(Field field, unsigned index) {
  const s8 bit = context.slot(Slot::Role::source, index)->modifier_bit;
  return bit >= 0 && (context.field(field) >> bit & 1) != 0;
}

Value Alu::routed(const Value& value) {
  const u32 rows = context.field(Field::row_mask), banks = context.field(Field::bank_mask);
  const bool fills = context.field(Field::bound_ctrl) != 0;
  const Route route = dpp_route(context.field(Field::dpp_ctrl), rows, banks, value.size());
  Value moved;
  for (const Operand part : value) {
    const Routed got =
        follow(context, route, part, fills ? ir::MissingSource::zero : ir::MissingSource::skip);
    moved.push_back(got.value);
    if (!fills || (rows & banks) != 0xf) written_lanes_ = got.lanes;
  }
  return moved;
}

/// The part of a source that SDWA or op_sel picks.
Value Alu::selected(const Value& value, unsigned index) {
  const unsigned width = ir::bits(type(index));
  if (context.instruction.form == Form::sdwa) {
    const BitField part = sdwa_part(context.field(index == 0 ? Field::src0_sel : Field::src1_sel));
    const bool extends = flag(Field::sext, index);
    return part.width >= width ? from_bit(value[0], part.low)
                               : bits(value[0], part.low, part.width, extends);
  }
  if (context.instruction.encoding() != Encoding::vop3 || width > 16) return value;
  if (width == 8) return from_bit(value[0], 8 * (context.field(Field::op_sel) & 3));
  return from_bit(value[0], flag(Field::op_sel, index) ? 16 : 0);
}

/// Both halves of a packed source, after op_sel and neg.
Operand Alu::swizzled(Operand pair, unsigned index) {
  const unsigned low = flag(Field::op_sel, index) ? 16 : 0;
  const unsigned high = flag(Field::op_sel_hi, index) ? 16 : 0;
  const u32 signs =
      (flag(Field::neg, index) ? 0x8000 : 0) | (flag(Field::neg_hi, index) ? 0x80000000 : 0);
  if (signs != 0 && !is_float(type(index))) Context::unsupported("neg is not defined for it");
  if (pair.is_constant()) {
    return ir::constant(((pair.value >> low & 0xffff) | pair.value >> high << 16) ^ signs);
  }
  if (low != 0 || high == 0) {
    pair = word(op::insert, {from_bit(pair, high), from_bit(pair, low), 16, 16});
  }
  return signs == 0 ? pair : word(op::bit_xor, {pair, signs});
}

Value Alu::in(unsigned index, Type as) {
  Value value = context.source(index);
  if (context.row().sources[index].kind == OperandType::Kind::mask) return value;
  if (index == 0 && context.instruction.form == Form::dpp) value = routed(value);
  if (context.instruction.encoding() != Encoding::vop3p) {
    value = selected(value, index);
    return with_sign(value, as, flag(Field::abs, index), flag(Field::neg, index));
  }
  if (!half_) return is_packed(as) ? swizzled(value[0], index) : value;
  const unsigned part = flag(*half_ == 0 ? Field::op_sel : Field::op_sel_hi, index) ? 1 : 0;
  value = value.size() == 2 ? value[part] : from_bit(value[0], 16 * part);
  return with_sign(value, as, false, flag(*half_ == 0 ? Field::neg : Field::neg_hi, index));
}

Value Alu::on_half(unsigned half, Meaning meaning) {
  half_ = half;
  const Value result = meaning(*this);
  half_.reset();
  return result;
}

Value Alu::finished(Value value) {
  const Type of = result_type();
  if (value.size() > words(of)) return value;  // A pair that is moved or widened takes neither.
  const u32 omod = context.field(Field::omod);
  if (!is_float(of)) {
    // From a float to an integer or a mask, clamp only enables exceptions.
    if (is_float(type())) clamps();
    return value;
  }
  if (omod != 0 && context.mode(mode::ieee) == 0 && mode(of).flush_outputs) {
    ir::Mode rules = mode(of);
    rules.flush_inputs = true;
    const u64 factor = power_of_two(omod == 3 ? -1 : static_cast<int>(omod), of);
    value = context.compute(op::fmul, of, {value, factor}, rules);
    value = context.compute(op::fadd, of, {value, 0}, {.nan = rules.nan});  // -0 becomes +0.
  }
  if (!clamps()) return value;
  constexpr ir::Mode plain{.nan = ir::NanRule::propagate};
  if (context.mode(mode::dx10_clamp) != 0) {
    return context.compute(op::canonicalize, of, {value}, {.clamp = ir::Clamp::unit});
  }
  value = context.compute(op::fmaximum, of, {value, 0}, plain);
  return context.compute(op::fminimum, of, {value, power_of_two(0, of)}, plain);
}

/// The whole new word of the result's register.
Operand Alu::placed(Operand value) {
  const Operand old = context.result()[0];
  const unsigned width = ir::bits(result_type());
  if (width < 32 && context.instruction.encoding() == Encoding::vop3) {
    const u32 byte = context.field(Field::op_sel) >> 2 & (width == 8 ? 3 : 2);
    return word(op::insert, {value, old, 8 * byte, width});
  }
  if (context.instruction.form == Form::sdwa) {
    const u32 selector = context.field(Field::dst_sel), unused = context.field(Field::dst_unused);
    const BitField part =
        context.row().has(quirk::no_dst_sel) ? BitField{0, 32} : sdwa_part(selector);
    constexpr u32 pad = 0, extend = 1, preserve = 2;
    if (part.width < 32) {
      if (unused == extend) return word(op::shl, {bits(value, 0, part.width, true), part.low});
      if (unused != pad && unused != preserve) Context::invalid("it has a reserved dst_unused");
      return word(op::insert, {value, unused == pad ? ir::constant(0) : old, part.low, part.width});
    }
  }
  return is_float(result_type()) ? value : bits(value, 0, width);
}

void Alu::write(const Value& value) {
  const Value to = context.result();
  Value whole = finished(value);
  if (to[0].kind == Operand::Kind::mask) return write_mask(whole[0], 0);
  if (to.size() == 1) whole = placed(whole[0]);
  context.assign(to, written_lanes_ ? select(*written_lanes_, whole, to) : whole);
}

void Alu::write_mask(Operand mask, unsigned index) {
  if (written_lanes_) mask = context.logic(ir::Logic::both, mask, *written_lanes_);
  context.assign(context.result(index), mask);
}

}  // namespace lanewise::parser::amdgpu
