// Floating-point arithmetic.
#include <bit>

#include "ir/ops/approximate.inc"
#include "ir/ops/bits.inc"
#include "ir/ops/compare.inc"
#include "ir/ops/floating.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

Value bitwise(Context& c, const ir::Op& op, const Value& a, const Value& b) {
  return c.ir.compute(op, ir::integer_type(c.type().bits, false), {a, b});
}

/// add, sub and mul. With no rounding modifier they may be fused.
template <const ir::Op& op>
void arithmetic(Context& c) {
  lower_directly(c, op);
  if (!c.which("rn|rz|rm|rp")) c.function.fusion.note_unrounded(c.ir);
}

/// The hardware computes these with a routine that has branches.
template <void (*lower)(Context&)>
void by_routine(Context& c) {
  c.function.fusion.note_branch(c.ir);
  lower(c);
}

void absolute(Context& c) {
  const Type type = c.type().type;
  const Value a = c.in(1);
  Value size = bitwise(c, op::bit_and, a, ~sign_bits(type));
  if (type == Type::f64) {  // Its NaNs keep their sign.
    const Operand is_nan = c.ir.compare(ir::Relation::unordered, type, a, a);
    size = c.ir.compute(op::select, Type::u64, {is_nan, a, size});
  }
  c.ir.emit(op::canonicalize, type, {c.out()}, {size}, c.mode());
}

/// As on the hardware, this is arithmetic: a subtraction from -0.
void negate(Context& c) {
  const Type type = c.type().type;
  c.ir.emit(op::fsub, type, {c.out()}, {sign_bits(type), c.in(1)}, c.mode());
}

/// fma.oob gives +0 where a factor is the NaN that a tensor copy puts in out-of-bounds elements.
void multiply_add_in_bounds(Context& c) {
  constexpr u32 out_of_bounds = 0x7ff7;
  const DataType& type = c.type();
  Value result = c.ir.compute(op::fma, type.type, {c.in(1), c.in(2), c.in(3)}, c.mode());
  for (unsigned half = 0; half < type.count; ++half) {
    for (const unsigned factor : {1, 2}) {
      const Value code = c.ir.compute(op::extract, Type::u32, {c.in(factor), 16 * half, 15});
      const Operand marked = c.ir.compare(ir::Relation::equal, Type::u32, code, out_of_bounds);
      const Value cleared = c.ir.compute(op::insert, Type::u32, {0, result, 16 * half, 16});
      result = c.ir.compute(op::select, Type::u32, {marked, cleared, result});
    }
  }
  c.ir.assign(c.out(), result);
}

void copy_sign(Context& c) {
  const u64 sign = sign_bits(c.type().type);
  c.ir.assign(c.out(), bitwise(c, op::bit_or, bitwise(c, op::bit_and, c.in(1), sign),
                               bitwise(c, op::bit_and, c.in(2), ~sign)));
}

template <const ir::Op& ignoring_nan, const ir::Op& giving_nan>
void extreme(Context& c) {
  const ir::Op& op = c.has("NaN") ? giving_nan : ignoring_nan;
  if (!c.has("xorsign")) return lower_directly(c, op);
  const Type type = c.type().type;
  const u64 sign = sign_bits(type);
  const Value a = c.in(1), b = c.in(2);
  const Value size = c.ir.compute(
      op, type, {bitwise(c, op::bit_and, a, ~sign), bitwise(c, op::bit_and, b, ~sign)}, c.mode());
  const Value product_sign = bitwise(c, op::bit_and, bitwise(c, op::bit_xor, a, b), sign);
  c.ir.emit(op::canonicalize, type, {c.out()}, {bitwise(c, op::bit_or, size, product_sign)},
            c.mode());
}

Value number(Type type, double value) {
  return type == Type::f64 ? std::bit_cast<u64>(value)
                           : std::bit_cast<u32>(static_cast<float>(value));
}

void reciprocal(Context& c) {
  const Type type = c.type().type;
  ir::Mode mode = c.mode();
  if (type == Type::f64) mode.flush_inputs = mode.flush_outputs = false;  // .ftz has no effect.
  c.ir.emit(op::fdiv, type, {c.out()}, {number(type, 1), c.in(1)}, mode);
}

/// Multiplies by the divisor's reciprocal, after scaling both if that keeps subnormals from the
/// special function unit. `full` also keeps the reciprocal from being one.
void divide_approximately(Context& c, const std::optional<Value>& dividend, const Value& divisor,
                          bool full) {
  const ir::Mode mode = c.mode();
  Value inverse, scaled;
  if (mode.flush_inputs && !full) {
    inverse = dividend ? c.ir.temporary() : c.out();
    c.ir.emit(op::sfu_rcp, Type::f32, {inverse}, {divisor}, mode);
    if (!dividend) return;
    scaled = *dividend;
  } else {
    inverse = c.ir.temporary();
    scaled = c.ir.temporary();
    c.ir.emit(full ? op::sfu_full_divisor : op::sfu_divisor, Type::f32, {inverse, scaled},
              {divisor}, mode);
    if (dividend) scaled = c.ir.compute(op::fmul, Type::f32, {*dividend, scaled}, mode);
  }
  c.ir.emit(op::fmul, Type::f32, {c.out()}, {scaled, inverse}, mode);
  c.function.fusion.note_unrounded(c.ir);
}

void approximate_quotient(Context& c) {
  divide_approximately(c, c.in(1), c.in(2), c.which("approx|full") == 1);
}

void approximate_reciprocal(Context& c) {
  divide_approximately(c, std::nullopt, c.in(1), !c.has("ftz"));
}

void test_class(Context& c) {
  using namespace ir::float_class;
  static constexpr u32 finite = zero | subnormal | normal;
  static constexpr u32 classes[] = {finite, infinite,      finite | infinite,
                                    nan,    normal | zero, subnormal};
  const unsigned kind = c.which("finite|infinite|number|notanumber|normal|subnormal").value_or(0);
  c.ir.emit(op::in_class, c.type().type, {c.out()}, {c.in(1), classes[kind]});
}

constexpr Form forms[] = {
    {"add {$round} {ftz} {sat} f32", "T T T", {}, arithmetic<op::fadd>},
    {"add {$round} f64", "T T T", {}, arithmetic<op::fadd>},
    {"add {rn} {ftz} {sat} f16|f16x2", "T T T", {53, 42}, arithmetic<op::fadd>},
    {"add {rn} bf16|bf16x2", "T T T", {90, 78}, arithmetic<op::fadd>},
    {"sub {$round} {ftz} {sat} f32", "T T T", {}, arithmetic<op::fsub>},
    {"sub {$round} f64", "T T T", {}, arithmetic<op::fsub>},
    {"sub {rn} {ftz} {sat} f16|f16x2", "T T T", {53, 42}, arithmetic<op::fsub>},
    {"sub {rn} bf16|bf16x2", "T T T", {90, 78}, arithmetic<op::fsub>},
    {"mul {$round} {ftz} {sat} f32", "T T T", {}, arithmetic<op::fmul>},
    {"mul {$round} f64", "T T T", {}, arithmetic<op::fmul>},
    {"mul {rn} {ftz} {sat} f16|f16x2", "T T T", {53, 42}, arithmetic<op::fmul>},
    {"mul {rn} bf16|bf16x2", "T T T", {90, 78}, arithmetic<op::fmul>},
    {"min {ftz} {NaN@80:70} f32|f16@80:70|f16x2@80:70",
     "T T T",
     {},
     extreme<op::fmin, op::fminimum>},
    {"min {NaN} bf16|bf16x2", "T T T", {80, 70}, extreme<op::fmin, op::fminimum>},
    {"min f64", "T T T", {}, extreme<op::fmin, op::fminimum>},
    {"min {ftz} {NaN} xorsign abs f32|f16|f16x2",
     "T T T",
     {86, 72},
     extreme<op::fmin, op::fminimum>},
    {"min {NaN} xorsign abs bf16|bf16x2", "T T T", {86, 72}, extreme<op::fmin, op::fminimum>},
    {"max {ftz} {NaN@80:70} f32|f16@80:70|f16x2@80:70",
     "T T T",
     {},
     extreme<op::fmax, op::fmaximum>},
    {"max {NaN} bf16|bf16x2", "T T T", {80, 70}, extreme<op::fmax, op::fmaximum>},
    {"max f64", "T T T", {}, extreme<op::fmax, op::fmaximum>},
    {"max {ftz} {NaN} xorsign abs f32|f16|f16x2",
     "T T T",
     {86, 72},
     extreme<op::fmax, op::fmaximum>},
    {"max {NaN} xorsign abs bf16|bf16x2", "T T T", {86, 72}, extreme<op::fmax, op::fmaximum>},
    {"fma $round {ftz} {sat} f32", "T T T T", {20, 20}, direct<op::fma>},
    {"fma $round f64", "T T T T", {}, direct<op::fma>},
    {"fma rn {ftz} {sat|relu@80:70} f16|f16x2", "T T T T", {53, 42}, direct<op::fma>},
    {"fma rn {relu} bf16|bf16x2", "T T T T", {80, 70}, direct<op::fma>},
    {"fma rn oob {sat|relu} f16|f16x2", "T T T T", {90, 81}, multiply_add_in_bounds},
    {"fma rn oob {relu} bf16|bf16x2", "T T T T", {90, 81}, multiply_add_in_bounds},
    {"mad {ftz} {sat} f32", "T T T T", {}, direct<op::fma>, Since{20, 32}},
    {"mad f64", "T T T T", {}, direct<op::fma>, Since{0, 14}},
    {"mad $round {ftz} {sat} f32", "T T T T", {20, 20}, direct<op::fma>},
    {"mad $round f64", "T T T T", {}, direct<op::fma>},
    {"div $round {ftz} f32", "T T T", {20, 14}, by_routine<direct<op::fdiv>>},
    {"div $round f64", "T T T", {}, by_routine<direct<op::fdiv>>},
    {"div approx|full {ftz} f32", "T T T", {}, approximate_quotient},
    {"rcp $round {ftz} f32|f64", "T T", {}, by_routine<reciprocal>},
    {"rcp approx {ftz} f32", "T T", {}, approximate_reciprocal},
    {"rcp approx ftz f64", "T T", {20, 21}, direct<op::sfu_rcp>},
    {"sqrt $round {ftz} f32", "T T", {20, 20}, by_routine<direct<op::sqrt>>},
    {"sqrt $round f64", "T T", {}, by_routine<direct<op::sqrt>>},
    {"sqrt approx {ftz} f32", "T T", {}, direct<op::sfu_sqrt>},
    {"rsqrt approx {ftz} f32", "T T", {}, direct<op::sfu_rsqrt>},
    {"rsqrt approx f64", "T T", {}, by_routine<direct<op::sfu_rsqrt>>},
    {"rsqrt approx ftz f64", "T T", {20, 40}, direct<op::sfu_rsqrt>},
    {"sin approx {ftz} f32", "T T", {}, direct<op::sfu_sin>},
    {"cos approx {ftz} f32", "T T", {}, direct<op::sfu_cos>},
    {"lg2 approx {ftz} f32", "T T", {}, direct<op::sfu_log2>},
    {"ex2 approx {ftz} f32", "T T", {}, direct<op::sfu_exp2>},
    {"ex2 approx f16|f16x2", "T T", {75, 70}, direct<op::sfu_exp2>},
    {"ex2 approx ftz bf16|bf16x2", "T T", {90, 78}, direct<op::sfu_exp2>},
    {"tanh approx f32|f16|f16x2|bf16@90:78|bf16x2@90:78", "T T", {75, 70}, direct<op::sfu_tanh>},
    {"abs {ftz} f32|f16@53:65|f16x2@53:65", "T T", {}, absolute},
    {"abs f64|bf16@80:70|bf16x2@80:70", "T T", {}, absolute},
    {"neg {ftz} f32|f16@53:60|f16x2@53:60", "T T", {}, negate},
    {"neg f64|bf16@80:70|bf16x2@80:70", "T T", {}, negate},
    {"copysign f32|f64", "T T T", {20, 20}, copy_sign},
    {"testp finite|infinite|number|notanumber|normal|subnormal f32|f64",
     "pred T",
     {20, 20},
     test_class},
    // ptxas takes these, but an H100 ignores their rounding or computes nonsense.
    {"fma rz|rm|rp {oob@90:81} {relu} bf16|bf16x2", "T T T T", {80, 70}},
};

}  // namespace

std::span<const Form> floating_forms() { return forms; }

}  // namespace lanewise::parser::ptx
