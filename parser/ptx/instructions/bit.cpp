// Logic, shifts and bit fields.
#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/wave.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

Value masked(Context& c, const Value& value, u32 mask) {
  return value[0].is_constant() ? ir::constant(value[0].value & mask)
                                : c.ir.compute(op::bit_and, Type::u32, {value, mask});
}

/// A shift count under .wrap or .clamp.
Value count(Context& c, unsigned index) {
  return c.which("wrap|clamp") == 0 ? masked(c, c.in(index), 31)
                                    : c.ir.compute(op::min, Type::u32, {c.in(index), 32});
}

template <ir::Logic table>
void predicate_logic(Context& c) {
  c.ir.emit(op::mask_logic, {c.out()}, {c.in(1), c.operand_count() > 2 ? c.in(2) : 0}).with(table);
}

void invert(Context& c) { c.ir.emit(op::bit_xor, c.type().type, {c.out()}, {c.in(1), -1}); }

void logical_not(Context& c) {
  const Type type = c.type().type;
  c.ir.emit(op::select, type, {c.out()},
            {c.ir.compare(ir::Relation::equal, type, c.in(1), 0), 1, 0});
}

void three_input_logic(Context& c) {
  const Value result =
      c.ir.compute(op::bit_logic, Type::u32, {c.in(1), c.in(2), c.in(3), c.immediate(4)});
  if (const std::optional<unsigned> join = c.which("and|or")) {
    const Operand nonzero = c.ir.compare(ir::Relation::not_equal, Type::u32, result, 0);
    c.ir.assign(c.second_out(),
                c.ir.logic(join == 0 ? ir::Logic::both : ir::Logic::either, nonzero, c.in(5)[0]));
  }
  c.ir.assign(c.out(), result);
}

void funnel_shift(Context& c) {
  Value right = count(c, 3);
  if (c.which("l|r") == 0) right = c.ir.compute(op::sub, Type::u32, {32, right});
  c.ir.emit(op::funnel_shift, Type::u32, {c.out()}, {c.in(1), c.in(2), right});
}

/// The 32-bit forms of bfe and bfi read only the low byte of a position or length.
Value field_operand(Context& c, unsigned index) {
  if (c.operand(index).is_number() && c.immediate(index) > 0xff)
    c.invalid(c.operand(index), "a position or length must be from 0 to 255");
  return c.type().bits == 32 ? masked(c, c.in(index), 0xff) : c.in(index);
}

void extract(Context& c) {
  c.ir.emit(op::extract, c.type().type, {c.out()},
            {c.in(1), field_operand(c, 2), field_operand(c, 3)});
}

void insert(Context& c) {
  c.ir.emit(op::insert, c.type().type, {c.out()},
            {c.in(1), c.in(2), field_operand(c, 3), field_operand(c, 4)});
}

void extend(Context& c) {
  c.ir.emit(op::extract, c.type().type, {c.out()}, {c.in(1), 0, count(c, 2)});
}

void bit_mask(Context& c) {
  c.ir.emit(op::insert, Type::u32, {c.out()}, {-1, 0, count(c, 1), count(c, 2)});
}

void find_top_bit(Context& c) {
  const Type type = c.type().type;
  Value value = c.in(1);
  if (is_signed(type))
    value =
        c.ir.compute(op::bit_xor, type, {value, c.ir.compute(op::shr, type, {value, bits(type)})});
  const Value zeros = c.ir.compute(op::leading_zeros, type, {value});
  if (c.has("shiftamt")) {
    c.ir.emit(op::select, Type::u32, {c.out()},
              {c.ir.compare(ir::Relation::equal, Type::u32, zeros, bits(type)), -1, zeros});
  } else {
    c.ir.emit(op::sub, Type::u32, {c.out()}, {bits(type) - 1, zeros});
  }
}

/// fns. A search downward is a search upward in the reversed mask.
void find_nth_bit(Context& c) {
  const auto compute = [&](const ir::Op& op, ir::Values inputs) {
    return c.ir.compute(op, Type::u32, inputs);
  };
  const Value mask = c.in(1), base = c.in(2), offset = c.in(3);
  const Operand down = c.ir.compare(ir::Relation::less, Type::s32, offset, 0);
  const Operand in_place = c.ir.compare(ir::Relation::equal, Type::s32, offset, 0);
  const Value mirror = compute(op::select, {down, 31, 0});
  const Value upward = compute(op::select, {down, compute(op::reverse_bits, {mask}), mask});
  const Value searched = compute(
      op::shl, {compute(op::select, {in_place, 1, -1}), compute(op::bit_xor, {base, mirror})});
  const Value candidates = compute(op::bit_and, {upward, searched});
  const Value wanted = compute(op::max, {c.ir.compute(op::abs, Type::s32, {offset}), 1});
  const auto too_few_below = [&](const Value& place) {
    const Value below = compute(op::popcount, {compute(op::extract, {candidates, 0, place})});
    return c.ir.compare(ir::Relation::less, Type::u32, below, wanted);
  };
  Value place = ir::constant(0);
  for (unsigned step = 16; step != 0; step /= 2) {
    const Value further = compute(op::add, {place, step});
    place = compute(op::select, {too_few_below(further), further, place});
  }
  place = compute(op::select, {too_few_below(32), -1, compute(op::bit_xor, {place, mirror})});
  // An H100 gives zero for the one offset that has no magnitude.
  const Operand least = c.ir.compare(ir::Relation::equal, Type::u32, offset, 1U << 31);
  c.ir.emit(op::select, Type::u32, {c.out()}, {least, 0, place});
}

void permute(Context& c) {
  // Each mode's selectors for the four values of the control's low bits, the first lowest.
  static constexpr u64 selectors[] = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                      0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                      0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  Value selector = c.in(3);
  if (const std::optional<unsigned> mode = c.which("f4e|b4e|rc8|ecl|ecr|rc16")) {
    const Value place = c.ir.compute(op::shl, Type::u32, {masked(c, selector, 3), 4});
    selector = c.ir.compute(op::shr, Type::u64, {selectors[*mode], place})[0];
  }
  c.ir.emit(op::permute_bytes, Type::u32, {c.out()}, {c.in(1), c.in(2), selector});
}

constexpr Form forms[] = {
    {"and $bits", "T T T", {}, direct<op::bit_and>},
    {"or $bits", "T T T", {}, direct<op::bit_or>},
    {"xor $bits", "T T T", {}, direct<op::bit_xor>},
    {"not $bits", "T T", {}, invert},
    {"and pred", "T T T", {}, predicate_logic<ir::Logic::both>},
    {"or pred", "T T T", {}, predicate_logic<ir::Logic::either>},
    {"xor pred", "T T T", {}, predicate_logic<ir::Logic::differ>},
    {"not pred", "T T", {}, predicate_logic<ir::Logic::not_first>},
    {"cnot $bits", "T T", {}, logical_not},
    {"lop3 b32", "T T T T *", {50, 43}, three_input_logic},
    {"lop3 and|or b32", "T|pred T T T * pred", {70, 82}, three_input_logic},
    {"shl $bits", "T T u32", {}, direct<op::shl>},
    {"shr $bits|$int", "T T u32", {}, direct<op::shr>},
    {"shf l|r clamp|wrap b32", "T T T u32", {32, 31}, funnel_shift},
    {"bfe u32|s32|u64|s64", "T T u32 u32", {20, 20}, extract},
    {"bfi b32|b64", "T T T u32 u32", {20, 20}, insert},
    {"szext clamp|wrap u32|s32", "T T u32", {70, 76}, extend},
    {"bmsk clamp|wrap b32", "u32 u32 u32", {70, 76}, bit_mask},
    {"popc b32|b64", "u32 T", {20, 20}, direct<op::popcount>},
    {"clz b32|b64", "u32 T", {20, 20}, direct<op::leading_zeros>},
    {"brev b32|b64", "T T", {20, 20}, direct<op::reverse_bits>},
    {"bfind {shiftamt} u32|s32|u64|s64", "u32 T", {20, 20}, find_top_bit},
    {"fns b32", "T T T s32", {30, 60}, find_nth_bit},
    {"prmt b32 {f4e|b4e|rc8|ecl|ecr|rc16}", "T T T T", {20, 20}, permute},
};

}  // namespace

std::span<const Form> bit_forms() { return forms; }

}  // namespace lanewise::parser::ptx
