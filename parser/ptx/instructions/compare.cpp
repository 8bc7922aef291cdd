// Comparison and selection.
#include "ir/ops/bits.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

/// Compares the second and third operands, or one half of each.
Operand compare(Context& c, Type type, unsigned half) {
  // In the order of ir::Relation, and then the unsigned spellings.
  const unsigned index =
      c.which("-|lt|eq|le|gt|ne|ge|num|nan|ltu|equ|leu|gtu|neu|geu|-|-|lo|-|ls|hi|-|hs")
          .value_or(0);
  const auto input = [&](unsigned place) {
    return half == 0 ? c.in(place) : c.ir.compute(op::shr, Type::u32, {c.in(place), 16});
  };
  return c.ir.compare(static_cast<ir::Relation>(index % 16), element(type), input(1), input(2),
                      {.flush_inputs = c.has("ftz")});
}

/// Applies .and, .or or .xor with the fourth operand.
Operand joined(Context& c, Operand truth) {
  static constexpr ir::Logic tables[] = {ir::Logic::both, ir::Logic::either, ir::Logic::differ};
  const std::optional<unsigned> join = c.which("and|or|xor");
  if (join.has_value() != (c.operand_count() == 4))
    c.invalid("a fourth operand goes with .and, .or or .xor");
  return join ? c.ir.logic(tables[*join], truth, c.in(3)[0]) : truth;
}

void set_predicate(Context& c) {
  const Type type = c.type().type;
  const Operand truth = compare(c, type, 0);
  if (c.operand(0).kind != Expression::Kind::pair) return c.ir.assign(c.out(), joined(c, truth));
  const Operand first = joined(c, truth);
  const Operand second =
      joined(c, is_packed(type) ? compare(c, type, 1) : c.ir.logic(ir::Logic::not_first, truth));
  c.ir.assign(c.out(), first);
  c.ir.assign(c.second_out(), second);
}

void set_value(Context& c) {
  const Type to = element(c.type(0).type), from = c.type(1).type;
  u32 yes = ~u32{0};
  if (to == Type::f32 || to == Type::bf16) yes = to == Type::f32 ? 0x3f80'0000 : 0x3f80;
  if (to == Type::f16) yes = 0x3c00;
  std::vector<Operand> halves;
  for (unsigned half = 0; half < c.type(1).count; ++half) {
    halves.push_back(
        c.ir.compute(op::select, Type::u32, {joined(c, compare(c, from, half)), yes, 0})[0]);
  }
  c.ir.assign(c.out(), c.ir.pack(halves, 16));
}

void choose(Context& c, Operand condition) {
  c.ir.emit(op::select, ir::integer_type(c.type().bits, false), {c.out()},
            {condition, c.in(1), c.in(2)});
}

void select_by_predicate(Context& c) { choose(c, c.in(3)[0]); }

void select_by_sign(Context& c) {
  choose(c, c.ir.compare(ir::Relation::greater_equal, c.type(1).type, c.in(3), 0,
                         {.flush_inputs = c.has("ftz")}));
}

constexpr Form forms[] = {
    {"setp eq|ne {and|or|xor} $bits", "pred|pred T T pred?", {}, set_predicate},
    {"setp $ordered {and|or|xor} $int", "pred|pred T T pred?", {}, set_predicate},
    {"setp lo|ls|hi|hs {and|or|xor} u16|u32|u64", "pred|pred T T pred?", {}, set_predicate},
    {"setp $relation {and|or|xor} {ftz} f32|f16x2@53:42", "pred|pred T T pred?", {}, set_predicate},
    {"setp $relation {and|or|xor} f64|bf16x2@90:78", "pred|pred T T pred?", {}, set_predicate},
    {"setp $relation {and|or|xor} {ftz} f16", "pred T T pred?", {53, 42}, set_predicate},
    {"setp $relation {and|or|xor} bf16", "pred T T pred?", {90, 78}, set_predicate},
    {"set eq|ne {and|or|xor} u32|s32|f32|f16@53:42|bf16@90:78 $bits", "T U U pred?", {}, set_value},
    {"set $ordered {and|or|xor} u32|s32|f32|f16@53:42|bf16@90:78 $int",
     "T U U pred?",
     {},
     set_value},
    {"set lo|ls|hi|hs {and|or|xor} u32|s32|f32|f16@53:42|bf16@90:78 u16|u32|u64",
     "T U U pred?",
     {},
     set_value},
    {"set $relation {and|or|xor} {ftz} u32|s32|f32|f16@53:42 f32", "T U U pred?", {}, set_value},
    {"set $relation {and|or|xor} u32|s32|f32|f16@53:42 f64", "T U U pred?", {}, set_value},
    {"set $relation {and|or|xor} {ftz} f16|u16@53:65|s16@53:65|u32@53:65|s32@53:65 f16",
     "T U U pred?",
     {53, 42},
     set_value},
    {"set $relation {and|or|xor} {ftz} f16x2|u32@53:65|s32@53:65 f16x2",
     "T U U pred?",
     {53, 42},
     set_value},
    {"set $relation {and|or|xor} bf16 f16|f32|f64", "T U U pred?", {90, 78}, set_value},
    {"set $relation {and|or|xor} bf16|u16|s16|u32|s32 bf16", "T U U pred?", {90, 78}, set_value},
    {"set $relation {and|or|xor} bf16x2|u32|s32 bf16x2", "T U U pred?", {90, 78}, set_value},
    {"selp $bits|$int|f32|f64", "T T T pred", {}, select_by_predicate},
    {"slct $bits|$int|f32|f64 s32", "T T T U", {}, select_by_sign},
    {"slct {ftz} $bits|$int|f32|f64 f32", "T T T U", {}, select_by_sign},
};

}  // namespace

std::span<const Form> compare_forms() { return forms; }

}  // namespace lanewise::parser::ptx
