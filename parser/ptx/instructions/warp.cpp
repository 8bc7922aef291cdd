// Instructions over the lanes of a warp.
#include "ir/ops/bits.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/wave.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

/// The last operand of a .sync form. The older forms take whichever lanes are there.
Value members(Context& c) {
  return c.has("sync") ? c.in(c.operand_count() - 1)
                       : c.ir.compute(op::active_lanes, Type::none, {});
}

void gather(Context& c) { c.ir.emit(op::gather_lanes, {}, {c.in(0)}); }

void shuffle(Context& c) {
  c.ir.emit(op::shuffle, {c.out(), c.second_out()}, {members(c), c.in(1), c.in(2), c.in(3)})
      .with(c.which("up|down|bfly|idx").value_or(0));
}

Value ballot(Context& c, const Value& lanes, Operand truth) {
  return c.ir.compute(op::ballot, Type::none, {lanes, truth});
}

void vote(Context& c) {
  const Value lanes = members(c);
  const Operand truth = c.in(1)[0];
  if (c.has("ballot")) return c.ir.assign(c.out(), ballot(c, lanes, truth));
  const auto nobody = [&](Operand which) {
    return c.ir.compare(ir::Relation::equal, Type::u32, ballot(c, lanes, which), 0);
  };
  if (c.has("any")) return c.ir.assign(c.out(), c.ir.logic(ir::Logic::not_first, nobody(truth)));
  const Operand all = nobody(c.ir.logic(ir::Logic::not_first, truth));
  c.ir.assign(c.out(),
              c.which("all|uni") == 0 ? all : c.ir.logic(ir::Logic::either, all, nobody(truth)));
}

void match_lanes(Context& c) {
  const Value lanes = members(c), alike = c.ir.compute(op::match, c.type().type, {lanes, c.in(1)});
  if (c.has("any")) return c.ir.assign(c.out(), alike);
  const Operand all =
      c.ir.compare(ir::Relation::equal, Type::u32, alike, ballot(c, lanes, ir::constant(1)));
  c.ir.emit(op::select, Type::u32, {c.out()}, {all, alike, 0});
  c.ir.assign(c.second_out(), all);
}

void reduce(Context& c) {
  c.ir.emit(op::reduce, c.type().type, {c.out()}, {members(c), c.in(1)})
      .with(c.which("add|-|min|max|and|or|xor").value_or(0));
}

/// Floats are reduced as integers of the same order. A NaN becomes the one that loses, or with
/// .NaN the one that wins.
void reduce_floats(Context& c) {
  const auto reordered = [&](const Value& value) {
    const Value sign = c.ir.compute(op::shr, Type::s32, {value, 31});
    return c.ir.compute(op::bit_xor, Type::u32,
                        {value, c.ir.compute(op::shr, Type::u32, {sign, 1})});
  };
  const bool least = c.which("min|max") == 0;
  Value value = c.in(1);
  if (c.has("abs")) value = c.ir.compute(op::bit_and, Type::u32, {value, 0x7fff'ffff});
  const Operand is_nan = c.ir.compare(ir::Relation::unordered, Type::f32, value, value);
  const Value key =
      c.ir.compute(op::select, Type::u32,
                   {is_nan, least == c.has("NaN") ? 0x8000'0000 : 0x7fff'ffff, reordered(value)});
  const Value best = c.ir.temporary();
  c.ir.emit(op::reduce, Type::s32, {best}, {members(c), key})
      .with(least ? ir::Combine::min : ir::Combine::max);
  c.ir.emit(op::canonicalize, Type::f32, {c.out()}, {reordered(best)});
}

void active_mask(Context& c) { c.ir.emit(op::active_lanes, {c.out()}); }

constexpr Form forms[] = {
    {"bar warp sync", "b32", {30, 60}, gather},
    {"shfl sync up|down|bfly|idx b32", "T|pred T T T T", {30, 60}, shuffle},
    {"shfl up|down|bfly|idx b32", "T|pred T T T", {30, 30}, shuffle, Since{70, 64}},
    {"vote sync all|any|uni pred", "T T b32", {30, 60}, vote},
    {"vote sync ballot b32", "T pred b32", {30, 60}, vote},
    {"vote all|any|uni pred", "T T", {}, vote, Since{70, 64}},
    {"vote ballot b32", "T pred", {20, 20}, vote, Since{70, 64}},
    {"match any sync b32|b64", "b32 T b32", {70, 60}, match_lanes},
    {"match all sync b32|b64", "b32|pred T b32", {70, 60}, match_lanes},
    {"redux sync add|min|max u32|s32", "T T b32", {80, 70}, reduce},
    {"redux sync and|or|xor b32", "T T b32", {80, 70}, reduce},
    {"redux sync min|max {abs} {NaN} f32", "T T b32", {100, 86, 'f', 103}, reduce_floats},
    {"activemask b32", "T", {30, 62}, active_mask},
};

}  // namespace

std::span<const Form> warp_forms() { return forms; }

}  // namespace lanewise::parser::ptx
