// Rounding to whole numbers, exponents, transcendental functions and the steps of a division.
#include "ir/ops/approximate.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/math.inc"
#include "parser/amdgpu/kernel_lowering.h"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using enum Chip;
using enum ir::Rounding;

template <ir::Rounding rounding>
Value to_whole(Alu& alu) {
  ir::Mode mode = alu.mode(alu.type());
  mode.rounding = rounding;
  return alu.context.compute(op::round_integral, alu.type(), {alu.in(0)}, mode);
}

Value scale(Alu& alu) {
  return alu.compute(op::ldexp, alu.type(),
                     {alu.in(0), alu.context.extend(alu.in(1), alu.type(1), 1)});
}

/// The significand or the exponent, as the result's type says.
Value split(Alu& alu) {
  const Type type = alu.type();
  const Value significand = alu.context.temporary(words(type)), exponent = alu.context.temporary();
  alu.context.emit(op::frexp, type, {significand, exponent}, {alu.in(0)}, alu.mode(type));
  return is_float(alu.result_type()) ? significand : exponent;
}

/// These ignore MODE's rounding. In f32 they have no subnormals, but for sine and cosine.
template <const ir::Op& op>
Value transcendental(Alu& alu) {
  Context& context = alu.context;
  const Type type = alu.type();
  ir::Mode mode{.nan = ir::NanRule::propagate, .flush_inputs = true, .flush_outputs = true};
  if (type != Type::f32 || &op == &op::sin_turns || &op == &op::cos_turns) mode = alu.mode(type);
  mode.rounding = nearest_even;
  const auto apply = [&](Type in, const Value& value) {
    if (&op != &op::fdiv) return context.compute(op, in, {value}, mode);
    return context.compute(op, in, {constant_bits(code::half + 2, 0, in), value}, mode);
  };
  if (op.types.contains(type)) return apply(type, alu.in(0));
  const Value wide = apply(Type::f32, alu.convert(Type::f32, type, alu.in(0)));
  return context.convert(type, Type::f32, wide, mode);
}

Value division_scale(Alu& alu) {
  const Type type = alu.type();
  const Value scaled = alu.context.temporary(words(type));
  const Operand unequal = alu.context.temporary_mask();
  alu.context.emit(op::division_scale, type, {scaled, unequal}, {alu.in(0), alu.in(1), alu.in(2)},
                   alu.mode(type));
  alu.write(scaled);
  alu.write_mask(unequal, 1);
  return {};
}

/// It is a plain fma but in the lanes of VCC, which are rare.
Value division_fma(Alu& alu) {
  Context& context = alu.context;
  ir::Mode mode = alu.mode(alu.type());
  mode.flush_inputs = false;
  const Value a = alu.in(0), b = alu.in(1), c = alu.in(2);
  const Value result = context.compute(op::fma, alu.type(), {a, b, c}, mode);
  context.set_guard(ir::Guard{Context::as_mask(KernelLowering::scalar(code::vcc))});
  context.emit(op::division_fma, alu.type(), {result}, {a, b, c}, mode);
  context.set_guard(std::nullopt);
  return result;
}

constexpr Basis bound = Basis::error_bound, model = Basis::published_model;

// clang-format off
constexpr VectorRow table[] = {
    {"v_trunc_f16", vop1, 70, "f16 = f16", to_whole<toward_zero>},
    {"v_trunc_f32", vop1, 28, "f32 = f32", to_whole<toward_zero>},
    {"v_trunc_f64", vop1, 23, "f64 = f64", to_whole<toward_zero>},
    {"v_ceil_f16", vop1, 69, "f16 = f16", to_whole<up>},
    {"v_ceil_f32", vop1, 29, "f32 = f32", to_whole<up>},
    {"v_ceil_f64", vop1, 24, "f64 = f64", to_whole<up>},
    {"v_rndne_f16", vop1, 71, "f16 = f16", to_whole<nearest_even>},
    {"v_rndne_f32", vop1, 30, "f32 = f32", to_whole<nearest_even>},
    {"v_rndne_f64", vop1, 25, "f64 = f64", to_whole<nearest_even>},
    {"v_floor_f16", vop1, 68, "f16 = f16", to_whole<down>},
    {"v_floor_f32", vop1, 31, "f32 = f32", to_whole<down>},
    {"v_floor_f64", vop1, 26, "f64 = f64", to_whole<down>},
    {"v_fract_f16", vop1, 72, "f16 = f16", direct<op::fract>},
    {"v_fract_f32", vop1, 27, "f32 = f32", direct<op::fract>},
    {"v_fract_f64", vop1, 50, "f64 = f64", direct<op::fract>},

    {"v_ldexp_f16", vop2, 51, "f16 = f16 s16", scale},
    {"v_ldexp_f32", vop3, 648, "f32 = f32 s32", scale},
    {"v_ldexp_f64", vop3, 644, "f64 = f64 s32", scale},
    {"v_frexp_mant_f16", vop1, 66, "f16 = f16", split},
    {"v_frexp_mant_f32", vop1, 52, "f32 = f32", split},
    {"v_frexp_mant_f64", vop1, 49, "f64 = f64", split},
    {"v_frexp_exp_i16_f16", vop1, 67, "s16 = f16", split},
    {"v_frexp_exp_i32_f32", vop1, 51, "s32 = f32", split},
    {"v_frexp_exp_i32_f64", vop1, 48, "s32 = f64", split},

    {"v_rcp_f16", vop1, 61, "f16 = f16", transcendental<op::fdiv>, both, 0, bound},
    {"v_rcp_f32", vop1, 34, "f32 = f32", transcendental<op::fdiv>, both, 0, bound},
    {"v_rcp_iflag_f32", vop1, 35, "f32 = f32", transcendental<op::fdiv>, both, 0, bound},
    {"v_rcp_f64", vop1, 37, "f64 = f64", transcendental<op::fdiv>, both, 0, bound},
    {"v_sqrt_f16", vop1, 62, "f16 = f16", transcendental<op::sqrt>, both, 0, bound},
    {"v_sqrt_f32", vop1, 39, "f32 = f32", transcendental<op::sqrt>, both, 0, bound},
    {"v_sqrt_f64", vop1, 40, "f64 = f64", transcendental<op::sqrt>, both, 0, bound},
    {"v_rsq_f16", vop1, 63, "f16 = f16", transcendental<op::rsqrt>, both, 0, bound},
    {"v_rsq_f32", vop1, 36, "f32 = f32", transcendental<op::rsqrt>, both, 0, bound},
    {"v_rsq_f64", vop1, 38, "f64 = f64", transcendental<op::rsqrt>, both, 0, bound},
    {"v_exp_f16", vop1, 65, "f16 = f16", transcendental<op::exp2>, both, 0, bound},
    {"v_exp_f32", vop1, 32, "f32 = f32", transcendental<op::exp2>, both, 0, bound},
    {"v_exp_legacy_f32", vop1, 75, "f32 = f32", transcendental<op::exp2>, both, 0, Basis::assumed},
    {"v_log_f16", vop1, 64, "f16 = f16", transcendental<op::log2>, both, 0, bound},
    {"v_log_f32", vop1, 33, "f32 = f32", transcendental<op::log2>, both, 0, bound},
    {"v_log_legacy_f32", vop1, 76, "f32 = f32", transcendental<op::log2>, both, 0, Basis::assumed},
    {"v_sin_f16", vop1, 73, "f16 = f16", transcendental<op::sin_turns>, both, 0, bound},
    {"v_sin_f32", vop1, 41, "f32 = f32", transcendental<op::sin_turns>, both, 0, bound},
    {"v_cos_f16", vop1, 74, "f16 = f16", transcendental<op::cos_turns>, both, 0, bound},
    {"v_cos_f32", vop1, 42, "f32 = f32", transcendental<op::cos_turns>, both, 0, bound},
    {"v_trig_preop_f64", vop3, 658, "f64 = f64 u32", direct<op::two_over_pi_part>},

    {"v_div_scale_f32", vop3, 480, "f32 mask = f32 f32 f32", division_scale, both, 0, model},
    {"v_div_scale_f64", vop3, 481, "f64 mask = f64 f64 f64", division_scale, both, 0, model},
    {"v_div_fmas_f32", vop3, 482, "f32 = f32 f32 f32", division_fma, both, 0, model},
    {"v_div_fmas_f64", vop3, 483, "f64 = f64 f64 f64", division_fma, both, 0, model},
    {"v_div_fixup_f16", vop3, 519, "f16 = f16 f16 f16", direct<op::division_fixup>, both, 0, model},
    {"v_div_fixup_f32", vop3, 478, "f32 = f32 f32 f32", direct<op::division_fixup>, both, 0, model},
    {"v_div_fixup_f64", vop3, 479, "f64 = f64 f64 f64", direct<op::division_fixup>, both, 0, model},
    {"v_div_fixup_legacy_f16", vop3, 495, "f16 = f16 f16 f16", legacy<direct<op::division_fixup>>, both, 0, model},
};
// clang-format on

}  // namespace

std::vector<Row> vector_math_rows() { return rows_of(table); }

}  // namespace lanewise::parser::amdgpu
