#include "executive/interpreter/vectorised/matrix/nvidia/fused_sum.h"

#include <cmath>

#include "executive/interpreter/vectorised/matrix/aligned_sum.h"
#include "executive/numerics/convert.h"

namespace lanewise::executive::matrix {
namespace {

[[gnu::always_inline]] inline Integers scale_exponent(const FusedBlock& block, unsigned column) {
  if (block.scales == nullptr) return 0;
  return block.scales->a.exponents[0] + block.scales->b.exponent(0, column);
}

/// The largest exponent among the terms of each dot product.
template <unsigned piece, unsigned pieces, bool into_f16>
[[gnu::always_inline]] inline Integers largest_term(const FusedBlock& block, unsigned column,
                                                    Floats c) {
  Integers of_c = exponent_of(c);
  if constexpr (into_f16) {
    const Integers subnormal = ~is_nothing(of_c) & (of_c < numerics::f16.min_exponent());
    of_c = subnormal != 0 ? Integers(numerics::f16.min_exponent()) : of_c;
  }
  const Products products{block.a, block.b, column, block.first};
  return __builtin_elementwise_max(
      of_c, largest_exponents<piece * pieces>(products).overall() + scale_exponent(block, column));
}

template <bool into_f16>
[[gnu::always_inline]] inline Integers unit_below(Integers exponent, const NvidiaRule& rule) {
  const s32 floor = (into_f16 ? numerics::f16 : numerics::f32).min_exponent() - rule.floor_margin;
  return __builtin_elementwise_max(exponent, Integers(floor)) - rule.kept;
}

u32 dropped_bits(const NvidiaRule& rule) {
  return low_bits(numerics::f32.fraction_bits - rule.result_bits);
}

/// Rounds an exact sum. Unlike IEEE 754, it overflows to infinity even when it rounds toward zero,
/// and it has no negative zero.
float round_sum(double sum, const FusedBlock& block) {
  using namespace numerics;
  const Rules rules{block.into_f16 ? Rounding::nearest_even : Rounding::toward_zero};
  const Format& format = block.into_f16 ? f16 : f32;
  const double value = std::abs(sum) >= 0x1p128 ? sum * INFINITY : sum;
  const u32 code = convert(std::bit_cast<u64>(value), f64, format, rules);
  return std::bit_cast<float>(convert(code, format, f32) & ~dropped_bits(block.rule)) + 0.0F;
}

/// One column, whatever its values.
[[gnu::noinline]] Floats sum_in_doubles(const FusedBlock& block, unsigned column, Integers unit,
                                        Floats c) {
  const auto without_gaps = [&](unsigned k, Doubles product) {
    return flags_of(block.gaps != nullptr ? block.gaps[k] : 0) ? Doubles(0) : product;
  };
  Doubles sum = chop(convert_vector<double>(c) * power_of_two<double>(-unit));
  const Integers unscaled = unit - scale_exponent(block, column);
  for (unsigned k = block.first; k < block.first + block.count; k += 4)
    sum += chopped_sum<double, 4>({block.a, block.b, column, k}, unscaled, 0, without_gaps);
  sum *= power_of_two<double>(unit);
  Floats result;
  for (unsigned row = 0; row < chunk_lanes; ++row) result[row] = round_sum(sum[row], block);
  return with_canonical_nan(result);
}

/// Rounds a sum whose unit suits floats, so that no f32 result is subnormal.
template <bool into_f16>
[[gnu::always_inline]] inline Floats round_units(Words sum, Integers unit, u32 dropped) {
  const auto magnitude =
      __builtin_bit_cast(Words, __builtin_elementwise_abs(__builtin_bit_cast(Integers, sum)));
  // With the bit after the 24th cleared, rounding to nearest is rounding toward zero.
  const Floats cut = convert_vector<float>(magnitude & ~(magnitude >> 24));
  const auto scale = __builtin_bit_cast(
      Floats, __builtin_bit_cast(Words, power_of_two<float>(unit)) | (sum & 1U << 31));
  const auto bits = __builtin_bit_cast(Words, cut * scale);
  if constexpr (!into_f16) return __builtin_bit_cast(Floats, bits & ~dropped);
  // Rounded to odd, it can be rounded again.
  const Words odd = convert_vector<u32>(cut) != magnitude ? bits | 1 : bits;
  return rounded_to_f16(__builtin_bit_cast(Floats, odd)) + 0.0F;
}

/// A block is summed in pieces, each too short to overflow 32 bits.
template <unsigned piece, unsigned pieces, bool into_f16>
void sum_columns(const FusedBlock& shared, std::span<Floats> columns) {
  const FusedBlock block = shared;
  const NvidiaRule rule = block.rule;
  // Finding all the units first keeps their latency out of the loop that sums.
  Integers units[chunk_lanes];
  u32 unusual = block.gaps != nullptr ? ~u32{0} : 0;
  for (unsigned column = 0; column < columns.size(); ++column) {
    const Integers exponent = largest_term<piece, pieces, into_f16>(block, column, columns[column]);
    units[column] = unit_below<into_f16>(exponent, rule);
    unusual |= u32{mask_of(suits_float(exponent, rule.kept) == 0) != 0} << column;
  }
  for (unsigned column = 0; column < columns.size(); ++column) {
    const Integers unit = units[column];
    Floats& c = columns[column];
    if ((unusual >> column & 1) == 0) [[likely]] {
      auto sum = __builtin_bit_cast(Words, chop(c * power_of_two<float>(-unit)));
      Words overflow = 0;
      const Integers unscaled = unit - scale_exponent(block, column);
      unrolled<pieces>([&](unsigned i) {
        const Products products{block.a, block.b, column, block.first + i * piece};
        const auto part = __builtin_bit_cast(Words, chopped_sum<float, piece>(products, unscaled));
        const Words total = sum + part;
        overflow |= (total ^ sum) & (total ^ part);
        sum = total;
      });
      if (mask_of(overflow >> 31) == 0) [[likely]] {
        c = round_units<into_f16>(sum, unit, dropped_bits(rule));
        continue;
      }
    }
    c = sum_in_doubles(shared, column, unit, c);
  }
}

template <bool into_f16>
void sum_block(const FusedBlock& block, std::span<Floats> columns) {
  switch (block.count) {
    case 4:
      return sum_columns<4, 1, into_f16>(block, columns);
    case 8:
      return sum_columns<8, 1, into_f16>(block, columns);
    case 16:
      return sum_columns<16, 1, into_f16>(block, columns);
    case 32:
      return sum_columns<16, 2, into_f16>(block, columns);
    default:
      return sum_columns<16, 4, into_f16>(block, columns);
  }
}

}  // namespace

void accumulate(const FusedBlock& block, std::span<Floats> columns) {
  return block.into_f16 ? sum_block<true>(block, columns) : sum_block<false>(block, columns);
}

}  // namespace lanewise::executive::matrix
