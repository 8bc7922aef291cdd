// The floating-point arithmetic that sm_100 adds. All of it is made of plain f32 ops.
#include "ir/ops/bits.inc"
#include "ir/ops/floating.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

template <const ir::Op& op>
void on_pair(Context& c) {
  std::vector<Value> sources;
  for (unsigned i = 1; i < c.operand_count(); ++i) sources.push_back(c.in(i));
  const Value result = c.out();
  for (unsigned half = 0; half < 2; ++half) {
    auto& inputs = c.ir.emit(op, Type::f32, {result[half]}, {}, c.mode()).inputs;
    for (const Value& source : sources) inputs.push_back(source[half]);
    if (!c.which("rn|rz|rm|rp")) c.function.fusion.note_unrounded_half(c.ir);
  }
}

/// Every source but the last has 16 bits. ptxas fuses no product with these.
template <const ir::Op& op>
void mixed(Context& c) {
  const unsigned last = c.operand_count() - 1;
  std::vector<Operand> inputs;
  for (unsigned i = 1; i < last; ++i)
    inputs.push_back(c.ir.convert(Type::f32, c.type(1).type, c.in(i), {})[0]);
  inputs.push_back(c.in(last)[0]);
  c.ir.emit(op, Type::f32, {c.out()}, {}, c.mode()).inputs = inputs;
}

template <const ir::Op& ignoring_nan, const ir::Op& giving_nan>
void extreme_of_three(Context& c) {
  const ir::Op& op = c.has("NaN") ? giving_nan : ignoring_nan;
  const auto source = [&](unsigned index) {
    return c.has("abs") ? c.ir.compute(op::bit_and, Type::u32, {c.in(index), 0x7fff'ffff})
                        : c.in(index);
  };
  const Value of_two = c.ir.compute(op, Type::f32, {source(1), source(2)}, c.mode());
  c.ir.emit(op, Type::f32, {c.out()}, {of_two, source(3)}, c.mode());
}

constexpr Form forms[] = {
    {"add {$round} {ftz} f32x2", "T T T", {100, 86}, on_pair<op::fadd>},
    {"sub {$round} {ftz} f32x2", "T T T", {100, 86}, on_pair<op::fsub>},
    {"mul {$round} {ftz} f32x2", "T T T", {100, 86}, on_pair<op::fmul>},
    {"fma $round {ftz} f32x2", "T T T T", {100, 86}, on_pair<op::fma>},
    {"add {$round} {sat} f32 f16|bf16", "T U T", {100, 86}, mixed<op::fadd>},
    {"sub {$round} {sat} f32 f16|bf16", "T U T", {100, 86}, mixed<op::fsub>},
    {"fma $round {sat} f32 f16|bf16", "T U U T", {100, 86}, mixed<op::fma>},
    {"min {ftz} {NaN} {abs} f32", "T T T T", {100, 88}, extreme_of_three<op::fmin, op::fminimum>},
    {"max {ftz} {NaN} {abs} f32", "T T T T", {100, 88}, extreme_of_three<op::fmax, op::fmaximum>},
};

}  // namespace

std::span<const Form> floating_sm100_forms() { return forms; }

}  // namespace lanewise::parser::ptx
