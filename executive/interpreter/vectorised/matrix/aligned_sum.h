// What every vendor's matrix unit does with a block of products: it finds their largest exponent,
// cuts each product toward zero at a fixed distance below it, and adds the pieces exactly.
//
// Sixteen dot products are done at once. The arithmetic is the host's, on `float` where
// `suits_float` proves that exact, and otherwise on `double`, which holds any product.
#pragma once

#include <concepts>

#include "executive/interpreter/vectorised/matrix/panel.h"

namespace lanewise::executive::matrix {

/// The products, from k = `first` on, of each lane of one panel with one lane of another.
struct Products {
  const Panel& each;
  const Panel& one;
  unsigned lane;
  unsigned first;  ///< Even.
};

/// The largest exponent among the products at even k, and among those at odd k.
struct LargestExponents {
  Integers even, odd;

  [[nodiscard, gnu::always_inline]] Integers overall() const {
    return __builtin_elementwise_max(even, odd);
  }
};

/// Of `count` products. A product is not normalised: its exponent is the sum of its factors'.
template <unsigned count>
[[gnu::always_inline]] inline LargestExponents largest_exponents(const Products& products) {
  const ExponentPairs* each = &products.each.exponents[products.first / 2];
  const u32* one =
      reinterpret_cast<const u32*>(&products.one.exponents[products.first / 2]) + products.lane;
  ExponentPairs largest = -32768;
  unrolled<count / 2>([&](unsigned pair) {
    const auto other = __builtin_bit_cast(ExponentPairs, Words(one[pair * chunk_lanes]));
    largest = __builtin_elementwise_max(largest, each[pair] + other);
  });
  const auto both = __builtin_bit_cast(Words, largest);
  return {__builtin_bit_cast(Integers, both << 16) >> 16, __builtin_bit_cast(Integers, both) >> 16};
}

/// Nonzero where `float` can cut terms whose largest exponent is this one, `kept` bits below it:
/// none overflows, any that underflows is cut to zero, and 2^(exponent - kept) is normal.
[[gnu::always_inline]] inline Integers suits_float(Integers exponent, s32 kept) {
  return (exponent >= kept - 125 & exponent <= 126) | is_nothing(exponent);
}

/// 2^exponent, with the exponent limited to the normal range of the type.
template <std::floating_point Real>
[[gnu::always_inline]] inline Vector<Real> power_of_two(Integers exponent) {
  constexpr bool narrow = std::same_as<Real, float>;
  constexpr s32 bias = narrow ? 127 : 1023;
  const Integers field = __builtin_elementwise_min(
      __builtin_elementwise_max(exponent + bias, Integers(1)), Integers(2 * bias));
  if constexpr (narrow) {
    return __builtin_bit_cast(Floats, field << 23);
  } else {
    return __builtin_bit_cast(Doubles, convert_vector<s64>(field) << 52);
  }
}

/// A count of units. The double is an integer too, unless it is infinite or NaN.
template <std::floating_point Real>
using Units = std::conditional_t<std::same_as<Real, float>, Integers, Doubles>;

/// Rounds toward zero. A float must be below 2^31 in magnitude.
[[gnu::always_inline]] inline Integers chop(Floats value) { return convert_vector<s32>(value); }
[[gnu::always_inline]] inline Doubles chop(Doubles value) {
  return __builtin_elementwise_trunc(value);
}

struct Unchanged {
  template <class Product>
  [[gnu::always_inline]] Product operator()(unsigned /*k*/, Product product) const {
    return product;
  }
};

/// The sum of `count` products, each cut toward zero to a multiple of 2^`unit`, in those units.
/// It takes every `step`th product, starting `skip` after the first. `adjust(k, product)` may
/// replace an exact product before it is cut.
///
/// With `float` the sum must fit 32 bits, as 16 products with 25 bits kept do. With `double` an
/// infinity or a NaN among the products gives the sum that IEEE 754 would, whatever the unit.
template <std::floating_point Real, unsigned count, unsigned step = 1, class Adjust = Unchanged>
[[gnu::always_inline]] inline Units<Real> chopped_sum(const Products& products, Integers unit,
                                                      unsigned skip = 0, Adjust adjust = {}) {
  const Vector<Real> scale = power_of_two<Real>(-unit);
  const unsigned first = products.first + skip;
  const Floats* each = &products.each.values[first];
  const float* one = reinterpret_cast<const float*>(&products.one.values[first]) + products.lane;
  Units<Real> sum = 0;
  const auto add = [&] [[gnu::always_inline]] (unsigned i) {
    const unsigned k = i * step;
    const Vector<Real> product = convert_vector<Real>(each[k]) * Real{one[k * chunk_lanes]};
    sum += chop(adjust(first + k, product) * scale);
  };
  if constexpr (std::same_as<Real, float>) {
    unrolled<count>(add);
  } else {
#pragma nounroll
    for (unsigned i = 0; i < count; ++i) add(i);
  }
  return sum;
}

}  // namespace lanewise::executive::matrix
