// Vector integer arithmetic.
#include "ir/ops/bits.inc"
#include "ir/ops/fused.inc"
#include "ir/ops/integer.inc"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using enum Chip;

enum class Sum : u8 { add, subtract, reverse_subtract };

template <Sum sum>
std::pair<Value, Value> terms(Alu& alu) {
  const Value a = alu.in(0), b = alu.in(1);
  return sum == Sum::reverse_subtract ? std::pair(b, a) : std::pair(a, b);
}

template <Sum sum>
Value plain_sum(Alu& alu) {
  const auto [a, b] = terms<sum>(alu);
  const ir::Op& saturating = sum == Sum::add ? op::add_saturated : op::sub_saturated;
  const ir::Op& wrapping = sum == Sum::add ? op::add : op::sub;
  return alu.compute(alu.clamps() ? saturating : wrapping, alu.type(), {a, b});
}

template <Sum sum>
Value carrying_sum(Alu& alu) {
  const auto [a, b] = terms<sum>(alu);
  const Value carry_in = alu.source_count() > 2 ? alu.in(2) : ir::constant(0);
  const Value result = alu.context.temporary();
  const Operand carry = alu.context.temporary_mask();
  alu.context.emit(sum == Sum::add ? op::add_carry : op::sub_borrow, Type::u32, {result, carry},
                   {a, b, carry_in});
  alu.write(alu.clamps() ? alu.select(carry, sum == Sum::add ? ~0U : 0, result) : result);
  alu.write_mask(carry, 1);
  return {};
}

/// The nearest value of the type `to` to one of the signed or unsigned type `from`.
Operand saturated(Alu& alu, Value value, Type from, Type to) {
  const s64 most = low_bits(bits(to) - (is_signed(to) ? 1 : 0));
  if (is_signed(from)) value = alu.compute(op::max, from, {value, is_signed(to) ? ~most : 0});
  return alu.compute(op::min, from, {value, most})[0];
}

/// The sum of products of `count` fields of the first two sources, and of `start`.
Value sum_of_products(Alu& alu, unsigned count, unsigned width, Value start) {
  const Type type = alu.result_type(), word = ir::integer_type(32, is_signed(type));
  const Operand a = alu.in(0)[0], b = alu.in(1)[0];
  const bool clamps = alu.clamps();
  if (clamps) start = alu.context.extend(start, type, 2);
  const auto factor = [&](Operand from, unsigned index) {
    const bool high_bits_matter = clamps || width < bits(type);
    return high_bits_matter ? alu.bits(from, index * width, width, is_signed(type)) : from;
  };
  for (unsigned i = 0; i < count; ++i) {
    start = alu.compute(clamps ? op::mad_wide : op::mad, word, {factor(a, i), factor(b, i), start});
  }
  return clamps ? saturated(alu, start, Type::s64, type) : start;
}

template <unsigned width>
Value multiply_add(Alu& alu) {
  return sum_of_products(alu, 1, width, alu.source_count() > 2 ? alu.in(2) : ir::constant(0));
}

template <unsigned width>
Value dot(Alu& alu) {
  return sum_of_products(alu, 32 / width, width, alu.addend());
}

template <const ir::Op& op>
Value packed_multiply(Alu& alu) {
  return alu.clamps() ? halves<multiply_add<16>>(alu) : direct<op>(alu);
}

Value multiply_high_24(Alu& alu) {
  const auto factor = [&](unsigned i) {
    return alu.bits(alu.in(i)[0], 0, 24, is_signed(alu.type()));
  };
  return alu.compute(op::mul_high, alu.type(), {factor(0), factor(1)});
}

Value multiply_add_wide(Alu& alu) {
  Context& context = alu.context;
  Value sum = context.temporary(2);
  const Operand carry = context.temporary_mask();
  context.emit(op::mad_wide_carry, alu.type(), {sum, carry}, {alu.in(0), alu.in(1), alu.in(2)});
  if (alu.clamps() && is_signed(alu.type())) {
    const Operand negative = context.compare(ir::Relation::less, Type::s32, sum[1], 0);
    const Value bound =
        context.compute(op::select, Type::u64, {carry, ~low_bits(63), low_bits(63)});
    sum = alu.select(context.logic(ir::Logic::differ, carry, negative), bound, sum);
  } else if (alu.clamps()) {
    sum = alu.select(carry, ~u64{0}, sum);
  }
  alu.write(sum);
  alu.write_mask(carry, 1);
  return {};
}

Value median(Alu& alu) {
  const Type type = alu.type();
  const Value a = alu.in(0), b = alu.in(1);
  const Value upper = alu.compute(op::min, type, {alu.compute(op::max, type, {a, b}), alu.in(2)});
  return alu.compute(op::max, type, {alu.compute(op::min, type, {a, b}), upper});
}

/// Averages each byte. The low bit of each byte of the third source rounds a half up.
Value average_bytes(Alu& alu) {
  const Value a = alu.in(0), b = alu.in(1);
  const Operand odd = alu.word(op::bit_xor, {a, b});
  const Operand halved = alu.word(op::bit_and, {alu.from_bit(odd, 1), 0x7f7f7f7f});
  const Operand up = alu.word(op::bit_and, {alu.word(op::bit_and, {odd, alu.in(2)}), 0x01010101});
  return alu.word(op::add3, {alu.word(op::bit_and, {a, b}), halved, up});
}

/// The sum of absolute differences of fields. If `masked`, a zero in the reference counts nothing.
Operand distance(Alu& alu, Operand value, Operand reference, unsigned width, bool masked) {
  Operand sum{};
  for (unsigned low = 0; low < 32; low += width) {
    const Operand wanted = alu.bits(reference, low, width);
    Operand part = alu.word(op::abs_difference, {alu.bits(value, low, width), wanted});
    if (masked) {
      part = alu.select(alu.context.compare(ir::Relation::equal, Type::u32, wanted, 0), 0, part)[0];
    }
    sum = low == 0 ? part : alu.word(op::add, {sum, part});
  }
  return sum;
}

Operand accumulated(Alu& alu, Operand sum, Operand start, Type type = Type::u32) {
  return alu.word(alu.clamps() ? op::add_saturated : op::add, {sum, start}, type);
}

template <unsigned width, bool masked = false, unsigned shift = 0>
Value add_distance(Alu& alu) {
  const Operand sum = distance(alu, alu.in(0)[0], alu.in(1)[0], width, masked);
  return accumulated(alu, shift == 0 ? sum : alu.word(op::shl, {sum, shift}), alu.in(2)[0]);
}

/// The distance at each of four byte offsets, added to four sums of 16 or 32 bits.
template <bool masked>
Value add_four_distances(Alu& alu) {
  const Value window = alu.in(0), starts = alu.in(2);
  const auto at = [&](unsigned offset) {
    const Operand bytes = alu.word(op::funnel_shift, {window[0], window[1], 8 * offset});
    return distance(alu, bytes, alu.in(1)[0], 8, masked);
  };
  Value sums;
  for (unsigned i = 0; i < starts.size(); ++i) {
    sums.push_back(starts.size() == 4
                       ? accumulated(alu, at(i), starts[i])
                       : accumulated(alu, alu.context.pack({{at(2 * i), at(2 * i + 1)}}, 16),
                                     starts[i], Type::u16x2));
  }
  return sums;
}

/// Two values of the sources' type, saturated and packed.
template <Type to>
Value pack_saturated(Alu& alu, const Value& low, const Value& high) {
  const Type from = alu.type();
  return alu.context.pack({{saturated(alu, low, from, to), saturated(alu, high, from, to)}},
                          bits(to));
}

template <Type to>
Value narrow_pair(Alu& alu) {
  const auto part = [&](unsigned index) {
    if (alu.source_count() == 2) return alu.in(index);
    return alu.compute(op::shr, Type::s32, {alu.in(index), alu.bits(alu.in(2)[0], 0, 5)});
  };
  return pack_saturated<to>(alu, part(0), part(1));
}

Value narrow_halves(Alu& alu) {
  const Operand pair = alu.in(0)[0];
  return pack_saturated<Type::u8>(alu, alu.bits(pair, 0, 16, true), alu.bits(pair, 16, 16, true));
}

// clang-format off
constexpr VectorRow table[] = {
    {"v_add_u32", vop2, 52, "u32 = u32 u32", plain_sum<Sum::add>},
    {"v_sub_u32", vop2, 53, "u32 = u32 u32", plain_sum<Sum::subtract>},
    {"v_subrev_u32", vop2, 54, "u32 = u32 u32", plain_sum<Sum::reverse_subtract>},
    {"v_add_i32", vop3, 668, "s32 = s32 s32", plain_sum<Sum::add>},
    {"v_sub_i32", vop3, 669, "s32 = s32 s32", plain_sum<Sum::subtract>},
    {"v_add_u16", vop2, 38, "u16 = u16 u16", plain_sum<Sum::add>},
    {"v_sub_u16", vop2, 39, "u16 = u16 u16", plain_sum<Sum::subtract>},
    {"v_subrev_u16", vop2, 40, "u16 = u16 u16", plain_sum<Sum::reverse_subtract>},
    {"v_add_i16", vop3, 670, "s16 = s16 s16", plain_sum<Sum::add>},
    {"v_sub_i16", vop3, 671, "s16 = s16 s16", plain_sum<Sum::subtract>},
    {"v_pk_add_i16", vop3p, 2, "s16x2 = s16x2 s16x2", plain_sum<Sum::add>},
    {"v_pk_sub_i16", vop3p, 3, "s16x2 = s16x2 s16x2", plain_sum<Sum::subtract>},
    {"v_pk_add_u16", vop3p, 10, "u16x2 = u16x2 u16x2", plain_sum<Sum::add>},
    {"v_pk_sub_u16", vop3p, 11, "u16x2 = u16x2 u16x2", plain_sum<Sum::subtract>},
    {"v_add3_u32", vop3, 511, "u32 = u32 u32 u32", direct<op::add3>},
    {"v_add_co_u32", vop2, 25, "u32 mask = u32 u32", carrying_sum<Sum::add>},
    {"v_sub_co_u32", vop2, 26, "u32 mask = u32 u32", carrying_sum<Sum::subtract>},
    {"v_subrev_co_u32", vop2, 27, "u32 mask = u32 u32", carrying_sum<Sum::reverse_subtract>},
    {"v_addc_co_u32", vop2, 28, "u32 mask = u32 u32 mask", carrying_sum<Sum::add>},
    {"v_subb_co_u32", vop2, 29, "u32 mask = u32 u32 mask", carrying_sum<Sum::subtract>},
    {"v_subbrev_co_u32", vop2, 30, "u32 mask = u32 u32 mask", carrying_sum<Sum::reverse_subtract>},

    {"v_mul_lo_u32", vop3, 645, "u32 = u32 u32", direct<op::mul>},
    {"v_mul_hi_u32", vop3, 646, "u32 = u32 u32", direct<op::mul_high>},
    {"v_mul_hi_i32", vop3, 647, "s32 = s32 s32", direct<op::mul_high>},
    {"v_mul_i32_i24", vop2, 6, "s32 = s32 s32", multiply_add<24>},
    {"v_mul_u32_u24", vop2, 8, "u32 = u32 u32", multiply_add<24>},
    {"v_mul_hi_i32_i24", vop2, 7, "s32 = s32 s32", multiply_high_24},
    {"v_mul_hi_u32_u24", vop2, 9, "u32 = u32 u32", multiply_high_24},
    {"v_mul_lo_u16", vop2, 41, "u16 = u16 u16", multiply_add<16>},
    {"v_pk_mul_lo_u16", vop3p, 1, "u16x2 = u16x2 u16x2", packed_multiply<op::mul>},
    {"v_mad_i32_i24", vop3, 450, "s32 = s32 s32 s32", multiply_add<24>},
    {"v_mad_u32_u24", vop3, 451, "u32 = u32 u32 u32", multiply_add<24>},
    {"v_mad_u32_u16", vop3, 497, "u32 = u16 u16 u32", multiply_add<16>},
    {"v_mad_i32_i16", vop3, 498, "s32 = s16 s16 s32", multiply_add<16>},
    {"v_mad_u16", vop3, 516, "u16 = u16 u16 u16", multiply_add<16>},
    {"v_mad_i16", vop3, 517, "s16 = s16 s16 s16", multiply_add<16>},
    {"v_mad_legacy_u16", vop3, 491, "u16 = u16 u16 u16", legacy<multiply_add<16>>},
    {"v_mad_legacy_i16", vop3, 492, "s16 = s16 s16 s16", legacy<multiply_add<16>>},
    {"v_pk_mad_i16", vop3p, 0, "s16x2 = s16x2 s16x2 s16x2", packed_multiply<op::mad>},
    {"v_pk_mad_u16", vop3p, 9, "u16x2 = u16x2 u16x2 u16x2", packed_multiply<op::mad>},
    {"v_mad_u64_u32", vop3, 488, "u64 mask = u32 u32 u64", multiply_add_wide},
    {"v_mad_i64_i32", vop3, 489, "s64 mask = s32 s32 s64", multiply_add_wide},

    {"v_dot2_i32_i16", vop3p, 38, "s32 = s16x2 s16x2 s32", dot<16>},
    {"v_dot2_u32_u16", vop3p, 39, "u32 = u16x2 u16x2 u32", dot<16>},
    {"v_dot4_i32_i8", vop3p, 40, "s32 = b32 b32 s32", dot<8>},
    {"v_dot4_u32_u8", vop3p, 41, "u32 = b32 b32 u32", dot<8>},
    {"v_dot8_i32_i4", vop3p, 42, "s32 = b32 b32 s32", dot<4>},
    {"v_dot8_u32_u4", vop3p, 43, "u32 = b32 b32 u32", dot<4>},
    {"v_dot2c_i32_i16", vop2, 56, "s32 = b32 b32", dot<16>, both, quirk::no_sdwa},
    {"v_dot4c_i32_i8", vop2, 57, "s32 = b32 b32", dot<8>, both, quirk::no_sdwa},
    {"v_dot8c_i32_i4", vop2, 58, "s32 = b32 b32", dot<4>, both, quirk::no_sdwa},

    {"v_min_i32", vop2, 12, "s32 = s32 s32", direct<op::min>},
    {"v_max_i32", vop2, 13, "s32 = s32 s32", direct<op::max>},
    {"v_min_u32", vop2, 14, "u32 = u32 u32", direct<op::min>},
    {"v_max_u32", vop2, 15, "u32 = u32 u32", direct<op::max>},
    {"v_max_u16", vop2, 47, "u16 = u16 u16", direct<op::max>},
    {"v_max_i16", vop2, 48, "s16 = s16 s16", direct<op::max>},
    {"v_min_u16", vop2, 49, "u16 = u16 u16", direct<op::min>},
    {"v_min_i16", vop2, 50, "s16 = s16 s16", direct<op::min>},
    {"v_pk_max_i16", vop3p, 7, "s16x2 = s16x2 s16x2", direct<op::max>},
    {"v_pk_min_i16", vop3p, 8, "s16x2 = s16x2 s16x2", direct<op::min>},
    {"v_pk_max_u16", vop3p, 12, "u16x2 = u16x2 u16x2", direct<op::max>},
    {"v_pk_min_u16", vop3p, 13, "u16x2 = u16x2 u16x2", direct<op::min>},
    {"v_min3_i32", vop3, 465, "s32 = s32 s32 s32", chained<op::min>},
    {"v_min3_u32", vop3, 466, "u32 = u32 u32 u32", chained<op::min>},
    {"v_max3_i32", vop3, 468, "s32 = s32 s32 s32", chained<op::max>},
    {"v_max3_u32", vop3, 469, "u32 = u32 u32 u32", chained<op::max>},
    {"v_med3_i32", vop3, 471, "s32 = s32 s32 s32", median},
    {"v_med3_u32", vop3, 472, "u32 = u32 u32 u32", median},
    {"v_min3_i16", vop3, 501, "s16 = s16 s16 s16", chained<op::min>},
    {"v_min3_u16", vop3, 502, "u16 = u16 u16 u16", chained<op::min>},
    {"v_max3_i16", vop3, 504, "s16 = s16 s16 s16", chained<op::max>},
    {"v_max3_u16", vop3, 505, "u16 = u16 u16 u16", chained<op::max>},
    {"v_med3_i16", vop3, 507, "s16 = s16 s16 s16", median},
    {"v_med3_u16", vop3, 508, "u16 = u16 u16 u16", median},

    {"v_lerp_u8", vop3, 461, "b32 = b32 b32 b32", average_bytes},
    {"v_sad_u8", vop3, 473, "u32 = b32 b32 u32", add_distance<8>},
    {"v_sad_hi_u8", vop3, 474, "u32 = b32 b32 u32", add_distance<8, false, 16>},
    {"v_sad_u16", vop3, 475, "u32 = b32 b32 u32", add_distance<16>},
    {"v_sad_u32", vop3, 476, "u32 = u32 u32 u32", add_distance<32>},
    {"v_msad_u8", vop3, 484, "u32 = b32 b32 u32", add_distance<8, true>},
    {"v_qsad_pk_u16_u8", vop3, 485, "b64 = b64 b32 b64", add_four_distances<false>},
    {"v_mqsad_pk_u16_u8", vop3, 486, "b64 = b64 b32 b64", add_four_distances<true>},
    {"v_mqsad_u32_u8", vop3, 487, "b128 = b64 b32 v:b128", add_four_distances<true>},

    {"v_cvt_pk_u16_u32", vop3, 663, "b32 = u32 u32", narrow_pair<Type::u16>},
    {"v_cvt_pk_i16_i32", vop3, 664, "b32 = s32 s32", narrow_pair<Type::s16>},
    {"v_ashr_pk_i8_i32", vop3, 613, "b16 = s32 s32 u32", narrow_pair<Type::s8>, gfx950},
    {"v_ashr_pk_u8_i32", vop3, 614, "b16 = s32 s32 u32", narrow_pair<Type::u8>, gfx950},
    {"v_sat_pk_u8_i16", vop1, 79, "b16 = s32", narrow_halves},
};
// clang-format on

}  // namespace

std::vector<Row> vector_integer_rows() { return rows_of(table); }

}  // namespace lanewise::parser::amdgpu
