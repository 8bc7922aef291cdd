// Vector logic, shifts and bit fields.
#include <bit>

#include "ir/ops/bits.inc"
#include "ir/ops/fused.inc"
#include "ir/ops/integer.inc"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using enum Chip;

/// A source as a shift count for a value of this type, which wraps.
Operand count(Alu& alu, unsigned index, Type of = Type::u32) {
  return alu.bits(alu.in(index)[0], 0, std::countr_zero(bits(of)));
}

template <const ir::Op& op>
Value shift(Alu& alu) {
  const Operand places = count(alu, 0, alu.type(1));
  return alu.compute(op, alu.type(1), {alu.in(1), places});
}

Value shift_then_add(Alu& alu) {
  Operand places = alu.in(1)[0];
  if (alu.type() == Type::u64) {
    // Counts above four act as zero.
    places = alu.bits(places, 0, 3);
    if (places.is_register()) {
      places =
          alu.select(alu.context.compare(ir::Relation::less, Type::u32, places, 5), places, 0)[0];
    } else if (places.value == 0 || places.value > 4) {
      return alu.compute(op::add, Type::u64, {alu.in(0), alu.in(2)});
    }
  }
  return alu.compute(op::shl_add, alu.type(), {alu.in(0), places, alu.in(2)});
}

Value shift_then_or(Alu& alu) {
  return alu.word(op::bit_or, {alu.word(op::shl, {alu.in(0), count(alu, 1)}), alu.in(2)});
}

Value add_then_shift(Alu& alu) {
  return alu.word(op::shl, {alu.word(op::add, {alu.in(0), alu.in(1)}), count(alu, 2)});
}

Value complement(Alu& alu) { return alu.word(op::bit_xor, {alu.in(0), ~0U}); }

Value equivalence(Alu& alu) { return alu.word(op::bit_xor, {direct<op::bit_xor>(alu), ~0U}); }

Value by_table(Alu& alu) {
  return alu.word(op::bit_logic,
                  {alu.in(0), alu.in(1), alu.in(2), alu.context.field(Field::bitop3)});
}

Value merge_by_mask(Alu& alu) {
  const Value zeros = alu.in(2);
  const Operand differing = alu.word(op::bit_xor, {alu.in(1), zeros});
  return alu.word(op::bit_xor, {alu.word(op::bit_and, {alu.in(0), differing}), zeros});
}

Value extract_field(Alu& alu) {
  return alu.word(op::extract, {alu.in(0), count(alu, 1), count(alu, 2)}, alu.type());
}

Value field_mask(Alu& alu) { return alu.word(op::insert, {~0U, 0, count(alu, 1), count(alu, 0)}); }

Value align_bits(Alu& alu) {
  return alu.word(op::funnel_shift, {alu.in(1), alu.in(0), count(alu, 2)});
}

Value align_bytes(Alu& alu) {
  const Operand places = alu.word(op::shl, {alu.bits(alu.in(2)[0], 0, 2), 3});
  return alu.word(op::funnel_shift, {alu.in(1), alu.in(0), places});
}

Value permute(Alu& alu) {
  const Value from{alu.in(1)[0], alu.in(0)[0]};
  const Operand selector = alu.in(2)[0];
  const auto code = [&](unsigned place) { return selector.value >> 8 * place & 0xff; };
  if (selector.is_register() || (selector.value & ~0x07070707) != 0) {
    return alu.word(op::pick_bytes, {from[0], from[1], selector});
  }
  // Moving each run of neighbouring bytes as one field is much faster.
  Operand result{};
  for (unsigned place = 0; place < 4; ++place) {
    if (place > 0 && code(place) == code(place - 1) + 1 && code(place) != 4) continue;
    const Operand run = alu.from_bit(from[code(place) / 4], 8 * (code(place) % 4));
    result = place == 0 ? run : alu.word(op::insert, {run, result, 8 * place, 32});
  }
  return result;
}

Value count_ones(Alu& alu) {
  const Operand ones = alu.word(op::popcount, {alu.in(0)}), start = alu.in(1)[0];
  return start == ir::constant(0) ? ones : alu.word(op::add, {ones, start});
}

/// The zeros before the first one, or -1 if there is none.
Value first_one(Alu& alu, const Value& value) {
  const Operand is_zero = alu.context.compare(ir::Relation::equal, Type::u32, value, 0);
  return alu.select(is_zero, ~0U, alu.word(op::leading_zeros, {value}));
}

Value first_from_top(Alu& alu) {
  const Value value = alu.in(0);
  if (!is_signed(alu.type())) return first_one(alu, value);
  return first_one(alu, alu.word(op::bit_xor, {value, alu.bits(value[0], 31, 1, true)}));
}

Value first_from_bottom(Alu& alu) { return first_one(alu, direct<op::reverse_bits>(alu)); }

// clang-format off
constexpr VectorRow table[] = {
    {"v_and_b32", vop2, 19, "b32 = b32 b32", direct<op::bit_and>},
    {"v_or_b32", vop2, 20, "b32 = b32 b32", direct<op::bit_or>},
    {"v_xor_b32", vop2, 21, "b32 = b32 b32", direct<op::bit_xor>},
    {"v_xnor_b32", vop2, 61, "b32 = b32 b32", equivalence},
    {"v_not_b32", vop1, 43, "b32 = b32", complement},
    {"v_and_or_b32", vop3, 513, "b32 = b32 b32 b32", chained<op::bit_and, op::bit_or>},
    {"v_or3_b32", vop3, 514, "b32 = b32 b32 b32", chained<op::bit_or>},
    {"v_xad_u32", vop3, 499, "u32 = u32 u32 u32", chained<op::bit_xor, op::add>},
    {"v_bfi_b32", vop3, 458, "b32 = b32 b32 b32", merge_by_mask},
    {"v_bitop3_b16", vop3, 563, "b16 = b16 b16 b16", by_table, gfx950, quirk::truth_table},
    {"v_bitop3_b32", vop3, 564, "b32 = b32 b32 b32", by_table, gfx950, quirk::truth_table},

    {"v_lshlrev_b16", vop2, 42, "b16 = u16 b16", shift<op::shl>},
    {"v_lshrrev_b16", vop2, 43, "b16 = u16 b16", shift<op::shr>},
    {"v_ashrrev_i16", vop2, 44, "s16 = u16 s16", shift<op::shr>},
    {"v_lshlrev_b32", vop2, 18, "b32 = u32 b32", shift<op::shl>},
    {"v_lshrrev_b32", vop2, 16, "b32 = u32 b32", shift<op::shr>},
    {"v_ashrrev_i32", vop2, 17, "s32 = u32 s32", shift<op::shr>},
    {"v_lshlrev_b64", vop3, 655, "b64 = u32 b64", shift<op::shl>},
    {"v_lshrrev_b64", vop3, 656, "b64 = u32 b64", shift<op::shr>},
    {"v_ashrrev_i64", vop3, 657, "s64 = u32 s64", shift<op::shr>},
    {"v_pk_lshlrev_b16", vop3p, 4, "u16x2 = u16x2 u16x2", halves<shift<op::shl>>},
    {"v_pk_lshrrev_b16", vop3p, 5, "u16x2 = u16x2 u16x2", halves<shift<op::shr>>},
    {"v_pk_ashrrev_i16", vop3p, 6, "s16x2 = u16x2 s16x2", halves<shift<op::shr>>},
    {"v_lshl_add_u32", vop3, 509, "u32 = u32 u32 u32", shift_then_add},
    {"v_lshl_add_u64", vop3, 520, "u64 = u64 u32 u64", shift_then_add},
    {"v_lshl_or_b32", vop3, 512, "b32 = b32 u32 b32", shift_then_or},
    {"v_add_lshl_u32", vop3, 510, "u32 = u32 u32 u32", add_then_shift},

    {"v_bfe_u32", vop3, 456, "u32 = u32 u32 u32", extract_field},
    {"v_bfe_i32", vop3, 457, "s32 = s32 u32 u32", extract_field},
    {"v_bfm_b32", vop3, 659, "b32 = u32 u32", field_mask},
    {"v_alignbit_b32", vop3, 462, "b32 = b32 b32 u32", align_bits},
    {"v_alignbyte_b32", vop3, 463, "b32 = b32 b32 u32", align_bytes},
    {"v_perm_b32", vop3, 493, "b32 = b32 b32 b32", permute},
    {"v_bfrev_b32", vop1, 44, "b32 = b32", direct<op::reverse_bits>},
    {"v_bcnt_u32_b32", vop3, 651, "u32 = b32 u32", count_ones},
    {"v_ffbh_u32", vop1, 45, "u32 = u32", first_from_top},
    {"v_ffbh_i32", vop1, 47, "u32 = s32", first_from_top},
    {"v_ffbl_b32", vop1, 46, "u32 = b32", first_from_bottom},
};
// clang-format on

}  // namespace

std::vector<Row> vector_bits_rows() { return rows_of(table); }

}  // namespace lanewise::parser::amdgpu
