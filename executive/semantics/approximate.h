// Meanings of ir/ops/approximate.inc. Each result here is within one unit in the last place of the
// true value. That is inside AMD's error bounds, but need not be the hardware's bits.
#pragma once

#include <cmath>
#include <numbers>

#include "executive/semantics/host_float.h"
#include "executive/semantics/special_function.h"

namespace lanewise::semantics {

/// (2^x - 1) / x by its Taylor series, for |x| <= 1/2.
template <unsigned terms, std::floating_point Host, unsigned term = 1>
Host exp2_series(Host x, double coefficient = std::numbers::ln2) {
  if constexpr (term == terms) {
    return static_cast<Host>(coefficient);
  } else {
    const double next = coefficient * std::numbers::ln2 / (term + 1);
    return __builtin_elementwise_fma(exp2_series<terms, Host, term + 1>(x, next), x,
                                     static_cast<Host>(coefficient));
  }
}

inline float power_of_two(s32 exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

template <class T>
T exp2(Mode mode, T a) {
  const float x = input(mode, a), capped = x < 160 ? x : 160, held = capped > -160 ? capped : -160;
  const float whole = __builtin_elementwise_rint(held), rest = held - whole;
  const float fraction = __builtin_elementwise_fma(exp2_series<7>(rest), rest, 1.0F);
  // Neither half of the exponent can overflow.
  const auto exponent = static_cast<s32>(whole), half = exponent >> 1;
  return finish(mode,
                a.is_nan() ? x : fraction * power_of_two(half) * power_of_two(exponent - half), a);
}

template <class T>
T log2(Mode mode, T a) {
  const double x = input(mode, a);
  // x = 2^exponent * m, with m between the roots of 1/2 and 2; ln m = 2 artanh((m - 1) / (m + 1)).
  const s64 bits = std::bit_cast<s64>(__builtin_elementwise_abs(x));
  const s64 exponent = (bits - std::bit_cast<s64>(std::numbers::sqrt2 / 2)) >> 52;
  const auto m = std::bit_cast<double>(bits - (exponent << 52));
  const double s = (m - 1) / (m + 1), z = s * s;
  const double series =
      1 + z * (1. / 3 + z * (1. / 5 + z * (1. / 7 + z * (1. / 9 + z * (1. / 11)))));
  const double result = static_cast<s32>(exponent) + 2 * std::numbers::log2e * s * series;
  const double not_finite = x < 0 ? NAN : x, special = x == 0 ? -HUGE_VAL : not_finite;
  return finish(mode, x > 0 && x < HUGE_VAL ? result : special, a);
}

template <class T>
T rsqrt(Mode mode, T a) {
  return finish(mode, 1 / __builtin_elementwise_sqrt(double{input(mode, a)}), a);
}

}  // namespace lanewise::semantics
