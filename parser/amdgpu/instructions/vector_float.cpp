// Vector floating-point arithmetic, packed and mixed precision too.
#include <algorithm>
#include <bit>

#include "ir/ops/bits.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/math.inc"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using enum Chip;
using ir::Relation;

Value reverse_subtract(Alu& alu) {
  const Value subtrahend = alu.in(0);
  return alu.compute(op::fsub, alu.type(), {alu.in(1), subtrahend});
}

Value fused(Alu& alu) {
  return alu.compute(op::fma, alu.type(), {alu.in(0), alu.in(1), alu.addend()});
}

/// It rounds the product, and has no subnormals.
Value unfused(Alu& alu) {
  ir::Mode mode = alu.mode(Type::f16);
  mode.flush_inputs = mode.flush_outputs = true;
  const Value product = alu.context.compute(op::fmul, Type::f16, {alu.in(0), alu.in(1)}, mode);
  return alu.context.compute(op::fadd, Type::f16, {product, alu.addend()}, mode);
}

/// Zero times anything is +0.
Value legacy_multiply(Alu& alu) {
  const Value a = alu.in(0), b = alu.in(1);
  const auto is_zero = [&](const Value& x) {
    return alu.context.compare(Relation::equal, Type::f32, x, 0, alu.mode(Type::f32));
  };
  const Operand zero = alu.context.logic(ir::Logic::either, is_zero(a), is_zero(b));
  return alu.select(zero, 0, alu.compute(op::fmul, Type::f32, {a, b}));
}

/// An f32 meaning on each word of register pairs.
template <Meaning meaning>
Value both_words(Alu& alu) {
  Context& context = alu.context;
  const Value to = context.result();
  bool overlaps = false;
  for (unsigned i = 0; i < alu.source_count(); ++i) {
    overlaps |= context.source(i)[context.field(Field::op_sel_hi) >> i & 1] == to[0];
  }
  const Value low = alu.finished(alu.on_half(0, meaning));
  if (!overlaps) context.assign(to[0], low);
  context.assign(to[1], alu.finished(alu.on_half(1, meaning)));
  if (overlaps) context.assign(to[0], low);
  return {};
}

/// min, max or median. Outside IEEE mode a signalling NaN counts as a quiet one.
template <const ir::Op& op>
Value extreme(Alu& alu) {
  const Type type = alu.type();
  const auto in = [&](unsigned index) {
    const Value value = alu.in(index);
    if (alu.context.mode(mode::ieee) != 0) return value;
    return alu.context.compute(op::canonicalize, type, {value}, {.nan = ir::NanRule::propagate});
  };
  if (&op == &op::median) return alu.compute(op, type, {in(0), in(1), in(2)});
  const Value of_two = alu.compute(op, type, {in(0), in(1)});
  return alu.source_count() == 2 ? of_two : alu.compute(op, type, {of_two, in(2)});
}

/// A source of v_fma_mix as an f32. op_sel_hi says that it is an f16, and neg_hi stands for abs.
Value mixed_source(Alu& alu, unsigned index) {
  Context& context = alu.context;
  const auto flag = [&](Field field) { return (context.field(field) >> index & 1) != 0; };
  const bool high = flag(Field::op_sel);
  Value value = context.source(index);
  if (flag(Field::op_sel_hi)) {
    const u32 operand = context.slot(Slot::Role::source, index)->get(context.instruction);
    if (is_inline_constant(operand)) value = ir::constant(constant_bits(operand, 0, Type::f16));
    value = alu.convert(Type::f32, Type::f16, alu.from_bit(value[0], high ? 16 : 0));
  }
  return alu.with_sign(value, Type::f32, flag(Field::neg_hi), flag(Field::neg));
}

Value mixed(Alu& alu) {
  return alu.compute(op::fma, Type::f32,
                     {mixed_source(alu, 0), mixed_source(alu, 1), mixed_source(alu, 2)});
}

template <unsigned low>
Value mixed_to_half(Alu& alu) {
  const Value half = alu.finished(alu.convert(Type::f16, Type::f32, mixed(alu)));
  const Value to = alu.context.result();
  alu.context.emit(op::insert, Type::u32, {to}, {half, to, low, 16});
  return {};
}

/// The manual's order of steps: v_dot2_f32_bf16 adds its third source last, and the others first.
template <bool addend_last>
Value dot(Alu& alu) {
  Context& context = alu.context;
  constexpr ir::Mode exact{.nan = ir::NanRule::propagate};
  constexpr ir::Mode flushing{.nan = exact.nan, .flush_inputs = true, .flush_outputs = true};
  const Type type = element(alu.type());
  const Operand a = alu.in(0)[0], b = alu.in(1)[0];
  const bool negated = (context.field(Field::neg) & 4) != 0;
  if ((negated && type == Type::bf16) || (!negated && (context.field(Field::neg_hi) & 4) != 0)) {
    Context::unsupported("sources disagree on what this modifier does to the third operand");
  }
  const Value addend = alu.with_sign(alu.addend(), Type::f32, false, negated);
  Value sum = addend_last ? ir::constant(0x80000000) : addend;
  for (const unsigned low : {0, 16}) {
    const auto factor = [&](Operand pair) {
      return context.convert(Type::f32, type, alu.from_bit(pair, low), exact);
    };
    sum = context.compute(op::fma, Type::f32, {factor(a), factor(b), sum}, flushing);
  }
  return addend_last ? context.compute(op::fadd, Type::f32, {sum, addend}, flushing) : sum;
}

enum class Cube : u8 { face, s, t, major };

/// A property of the cube-map face that the direction (x, y, z) points at.
template <Cube wanted>
Value cube(Alu& alu) {
  const Value x = alu.in(0), y = alu.in(1), z = alu.in(2);
  const auto holds = [&](Relation relation, const Value& a, const Value& b) {
    return alu.context.compare(relation, Type::f32, a, b, alu.mode(Type::f32));
  };
  const auto dominates = [&](const Value& a, const Value& b) {
    return holds(Relation::greater_equal, alu.with_sign(a, Type::f32, true, false),
                 alu.with_sign(b, Type::f32, true, false));
  };
  const auto by_axis = [&](const Value& on_x, const Value& on_y, const Value& on_z) {
    const Operand is_z = alu.context.logic(ir::Logic::both, dominates(z, x), dominates(z, y));
    return alu.select(is_z, on_z, alu.select(dominates(y, x), on_y, on_x));
  };
  const auto by_sign = [&](const Value& of, const Value& if_negative, const Value& otherwise) {
    return alu.select(holds(Relation::less, of, 0), if_negative, otherwise);
  };
  const auto minus = [&](const Value& a) { return alu.with_sign(a, Type::f32, false, true); };
  const auto face = [&](const Value& axis, float first) {
    return by_sign(axis, std::bit_cast<u32>(first + 1), std::bit_cast<u32>(first));
  };
  if (wanted == Cube::face) return by_axis(face(x, 0), face(y, 2), face(z, 4));
  if (wanted == Cube::s) return by_axis(by_sign(x, z, minus(z)), x, by_sign(z, minus(x), x));
  if (wanted == Cube::t) return by_axis(minus(y), by_sign(y, minus(z), z), minus(y));
  const Value major = by_axis(x, y, z);
  return alu.compute(op::fadd, Type::f32, {major, major});
}

constexpr unsigned no_sdwa = quirk::no_sdwa;
constexpr Basis assumed = Basis::assumed;

// clang-format off
constexpr VectorRow table[] = {
    {"v_add_f16", vop2, 31, "f16 = f16 f16", direct<op::fadd>},
    {"v_add_f32", vop2, 1, "f32 = f32 f32", direct<op::fadd>},
    {"v_add_f64", vop3, 640, "f64 = f64 f64", direct<op::fadd>},
    {"v_sub_f16", vop2, 32, "f16 = f16 f16", direct<op::fsub>},
    {"v_sub_f32", vop2, 2, "f32 = f32 f32", direct<op::fsub>},
    {"v_subrev_f16", vop2, 33, "f16 = f16 f16", reverse_subtract},
    {"v_subrev_f32", vop2, 3, "f32 = f32 f32", reverse_subtract},
    {"v_mul_f16", vop2, 34, "f16 = f16 f16", direct<op::fmul>},
    {"v_mul_f32", vop2, 5, "f32 = f32 f32", direct<op::fmul>},
    {"v_mul_f64", vop3, 641, "f64 = f64 f64", direct<op::fmul>},
    {"v_mul_legacy_f32", vop3, 673, "f32 = f32 f32", legacy_multiply},
    {"v_pk_add_f16", vop3p, 15, "f16x2 = f16x2 f16x2", direct<op::fadd>},
    {"v_pk_mul_f16", vop3p, 16, "f16x2 = f16x2 f16x2", direct<op::fmul>},
    {"v_pk_add_f32", vop3p, 50, "f32x2 = f32x2 f32x2", both_words<direct<op::fadd>>},
    {"v_pk_mul_f32", vop3p, 49, "f32x2 = f32x2 f32x2", both_words<direct<op::fmul>>},

    {"v_fma_f16", vop3, 518, "f16 = f16 f16 f16", fused},
    {"v_fma_legacy_f16", vop3, 494, "f16 = f16 f16 f16", legacy<fused>},
    {"v_fma_f32", vop3, 459, "f32 = f32 f32 f32", fused},
    {"v_fma_f64", vop3, 460, "f64 = f64 f64 f64", fused},
    {"v_fmac_f32", vop2, 59, "f32 = f32 f32", fused, both, no_sdwa},
    {"v_fmac_f64", vop2, 4, "f64 = f64 f64", fused},
    {"v_fmamk_f32", vop2, 23, "f32 = f32 k:f32 f32", fused},
    {"v_fmaak_f32", vop2, 24, "f32 = f32 f32 k:f32", fused},
    {"v_pk_fma_f16", vop3p, 14, "f16x2 = f16x2 f16x2 f16x2", fused},
    {"v_pk_fmac_f16", vop2, 60, "f16x2 = f16x2 f16x2", fused},
    {"v_pk_fma_f32", vop3p, 48, "f32x2 = f32x2 f32x2 f32x2", both_words<fused>},
    {"v_mad_f16", vop3, 515, "f16 = f16 f16 f16", unfused},
    {"v_mad_legacy_f16", vop3, 490, "f16 = f16 f16 f16", legacy<unfused>},
    {"v_mac_f16", vop2, 35, "f16 = f16 f16", unfused, both, no_sdwa},
    {"v_madmk_f16", vop2, 36, "f16 = f16 k:f16 f16", unfused},
    {"v_madak_f16", vop2, 37, "f16 = f16 f16 k:f16", unfused},
    {"v_fma_mix_f32", vop3p, 32, "f32 = f32 f32 f32", mixed, both, quirk::mix},
    {"v_fma_mixlo_f16", vop3p, 33, "f16 = f32 f32 f32", mixed_to_half<0>, both, quirk::mix, assumed},
    {"v_fma_mixhi_f16", vop3p, 34, "f16 = f32 f32 f32", mixed_to_half<16>, both, quirk::mix, assumed},
    {"v_dot2_f32_f16", vop3p, 35, "f32 = f16x2 f16x2 f32", dot<false>, both, 0, assumed},
    {"v_dot2_f32_bf16", vop3p, 26, "f32 = bf16x2 bf16x2 f32", dot<true>, gfx950, 0, assumed},
    {"v_dot2c_f32_f16", vop2, 55, "f32 = f16x2 f16x2", dot<false>, both, no_sdwa, assumed},
    {"v_dot2c_f32_bf16", vop2, 22, "f32 = bf16x2 bf16x2", dot<false>, gfx950, no_sdwa, assumed},

    {"v_min_f16", vop2, 46, "f16 = f16 f16", extreme<op::min_num>},
    {"v_max_f16", vop2, 45, "f16 = f16 f16", extreme<op::max_num>},
    {"v_min_f32", vop2, 10, "f32 = f32 f32", extreme<op::min_num>},
    {"v_max_f32", vop2, 11, "f32 = f32 f32", extreme<op::max_num>},
    {"v_min_f64", vop3, 642, "f64 = f64 f64", extreme<op::min_num>},
    {"v_max_f64", vop3, 643, "f64 = f64 f64", extreme<op::max_num>},
    {"v_pk_min_f16", vop3p, 17, "f16x2 = f16x2 f16x2", extreme<op::min_num>},
    {"v_pk_max_f16", vop3p, 18, "f16x2 = f16x2 f16x2", extreme<op::max_num>},
    {"v_min3_f16", vop3, 500, "f16 = f16 f16 f16", extreme<op::min_num>},
    {"v_max3_f16", vop3, 503, "f16 = f16 f16 f16", extreme<op::max_num>},
    {"v_med3_f16", vop3, 506, "f16 = f16 f16 f16", extreme<op::median>},
    {"v_min3_f32", vop3, 464, "f32 = f32 f32 f32", extreme<op::min_num>},
    {"v_max3_f32", vop3, 467, "f32 = f32 f32 f32", extreme<op::max_num>},
    {"v_med3_f32", vop3, 470, "f32 = f32 f32 f32", extreme<op::median>},
    {"v_minimum3_f32", vop3, 680, "f32 = f32 f32 f32", chained<op::fminimum>, gfx950},
    {"v_maximum3_f32", vop3, 681, "f32 = f32 f32 f32", chained<op::fmaximum>, gfx950},
    {"v_pk_minimum3_f16", vop3p, 27, "f16x2 = f16x2 f16x2 f16x2", chained<op::fminimum>, gfx950},
    {"v_pk_maximum3_f16", vop3p, 28, "f16x2 = f16x2 f16x2 f16x2", chained<op::fmaximum>, gfx950},

    {"v_cubeid_f32", vop3, 452, "f32 = f32 f32 f32", cube<Cube::face>},
    {"v_cubesc_f32", vop3, 453, "f32 = f32 f32 f32", cube<Cube::s>},
    {"v_cubetc_f32", vop3, 454, "f32 = f32 f32 f32", cube<Cube::t>},
    {"v_cubema_f32", vop3, 455, "f32 = f32 f32 f32", cube<Cube::major>},
};
// clang-format on

}  // namespace

std::vector<Row> vector_float_rows() { return rows_of(table); }

}  // namespace lanewise::parser::amdgpu
