// One operand of a matrix product, decoded: 16 rows of A or 16 columns of B, one to a lane.
#pragma once

#include "executive/interpreter/vectorised/simd.h"
#include "ir/type.h"

namespace lanewise::executive::matrix {

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Integers = Vector<s32>;
/// In each lane, the exponent at an even k and then the one at the next k.
using ExponentPairs = Vector<s16, 2 * chunk_lanes>;

/// Exponents that stand for what has none. They are so far out that a product's exponent, the sum
/// of two, still tells what the product is: see `is_nothing` and `is_special`.
constexpr s16 zero_exponent = -2000, special_exponent = 6000;
/// For the gaps in a sparse operand, which hide even an infinity or a NaN opposite them.
constexpr s16 gap_exponent = -12000;

/// Nonzero where the exponent is that of a zero, or of a product of zero and a finite value.
[[gnu::always_inline]] inline Integers is_nothing(Integers exponent) {
  return exponent < zero_exponent / 2;
}

/// Nonzero where the exponent is that of an infinity or a NaN, or of a product with one.
[[gnu::always_inline]] inline Integers is_special(Integers exponent) {
  return exponent > special_exponent / 2;
}

struct Panel {
  static constexpr unsigned most_depth = 128;

  Floats values[most_depth];  ///< Exact, infinities and NaNs included, but without NaN payloads.
  /// The exponents that alignment sees: a subnormal has the least normal one of its format.
  ExponentPairs exponents[most_depth / 2];
};

/// Fills a panel from k = 0 to `depth`, which is a multiple of 4, or of 2 for tf32. The element at
/// k starts at bit k * `stride` of a lane's words; a stride of 0 means the width of the type. The
/// type is tf32 or any floating type of 16 bits or fewer that has a sign.
void decode(ir::Type type, const Words* words, unsigned depth, Panel& panel, unsigned stride = 0);

/// The exponent that alignment sees in f32 values, in the terms of a panel.
[[gnu::always_inline]] inline Integers exponent_of(Floats value) {
  const Integers magnitude = __builtin_bit_cast(Integers, value) & 0x7fffffff;
  const Integers field = magnitude >> 23;
  const Integers finite = __builtin_elementwise_max(field, Integers(1)) - 127;
  const Integers nonzero = field == 255 ? Integers(special_exponent) : finite;
  return magnitude == 0 ? Integers(zero_exponent) : nonzero;
}

}  // namespace lanewise::executive::matrix
