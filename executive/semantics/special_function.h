// Meanings of the sfu_ and folded_ ops in ir/ops/approximate.inc: NVIDIA's special function unit
// with the steps that ptxas puts around it. docs/approx.md describes both.
#pragma once

#include <cmath>

#include "executive/semantics/sfu.h"

namespace lanewise::semantics {
namespace sfu {

// What ptxas adds to keep subnormals from the unit, where the mode does not flush them.

inline bool needs_scaling(Mode mode, float x) {
  return !mode.flush_inputs && __builtin_elementwise_abs(x) < least_normal;
}

/// A product that may be a NaN only if `value` is, and then is the unit's.
inline F32 scaled(float value, float factor) {
  return {__builtin_isnan(value) != 0 ? nan : bits(value * factor)};
}

template <float (*unit)(float)>
F32 full_range_exp2(Mode mode, float x) {
  const bool tiny = !mode.flush_inputs && x < -126;
  const float result = unit(x * (tiny ? 0.5F : 1));
  return mode.flush_inputs ? from_host(result) : scaled(result, tiny ? result : 1);
}

template <float (*unit)(float)>
F32 full_range_log2(Mode mode, float x) {
  const bool tiny = needs_scaling(mode, x);
  const float result = unit(x * (tiny ? 0x1p24F : 1));
  return from_host(tiny && __builtin_isnan(result) == 0 ? result - 24 : result);
}

template <F32 (*unit)(F32), bool full>
Both<F32, F32> divisor(Mode mode, float x) {
  const float upward = needs_scaling(mode, x) ? 0x1p24F : 1;
  const float scale = full && __builtin_elementwise_abs(x) > 0x1p126F ? 0.25F : upward;
  return {unit(from_host(x * scale)), from_host(scale)};
}

/// What ptxas puts in the unit's place for a constant.
template <double (*function)(double)>
float rounded(float x) {
  constexpr Mode flushing{.flush_inputs = true, .flush_outputs = true};
  return host(finish(flushing, function(input(flushing, from_host(x))), from_host(x)));
}

inline double inverse(double x) { return 1 / x; }
inline F32 rounded_reciprocal(F32 a) { return from_host(rounded<inverse>(host(a))); }

}  // namespace sfu

template <class T>
T sfu_rcp(T a) {
  return sfu::reciprocal(a);
}

template <class T>
Both<T, T> sfu_divisor(Mode mode, T a) {
  return sfu::divisor<sfu::reciprocal, false>(mode, host(a));
}

template <class T>
Both<T, T> sfu_full_divisor(Mode mode, T a) {
  return sfu::divisor<sfu::reciprocal, true>(mode, host(a));
}

template <class T>
T sfu_sqrt(Mode mode, T a) {
  if (mode.flush_inputs) return from_host(sfu::root(host(a)));
  const bool tiny = sfu::needs_scaling(mode, host(a));
  return sfu::scaled(sfu::root(host(a) * (tiny ? 0x1p24F : 1)), tiny ? 0x1p-12F : 1);
}

template <class T>
T sfu_rsqrt(Mode mode, T a) {
  if (mode.flush_inputs) return sfu::reciprocal_root(a);
  const bool tiny = a.magnitude() < T::least_normal;
  if constexpr (std::same_as<T, F32>) {
    const F32 estimate = sfu::reciprocal_root(from_host(host(a) * (tiny ? 0x1p24F : 1)));
    return sfu::scaled(host(estimate), tiny ? 0x1p12F : 1);
  } else {
    // One step of second order refines the estimate.
    const double x = host(a) * (tiny ? 0x1p54 : 1), y = host(sfu::reciprocal_root(from_host(x)));
    const double error = __builtin_elementwise_fma(x, -(y * y), 1.0);
    const double weight = __builtin_elementwise_fma(error, 0.375, 0.5);
    const double refined = __builtin_elementwise_fma(weight, y * error, y) * (tiny ? 0x1p27 : 1);
    const double not_negative = x == 0 || x == HUGE_VAL ? y : refined;
    return {x >= 0 ? from_host(not_negative).bits : nan_result(mode, a).bits};
  }
}

template <class T>
T sfu_exp2(Mode mode, T a) {
  if constexpr (std::same_as<T, F32>) return sfu::full_range_exp2<sfu::exp2>(mode, host(a));
  return sfu::truncated_to<T>(sfu::exp2(host(a)));
}

template <class T>
T sfu_log2(Mode mode, T a) {
  return sfu::full_range_log2<sfu::log2>(mode, host(a));
}

template <class T>
T sfu_sin(T a) {
  return sfu::sine(a, 0, a.bits & T::sign_bit);
}

template <class T>
T sfu_cos(T a) {
  return sfu::sine(a, 1, 0);
}

template <class T>
T sfu_tanh(T a) {
  return sfu::truncated_to<T>(sfu::tanh(host(a)));
}

template <class T>
T folded_rcp(T a) {
  return sfu::rounded_reciprocal(a);
}

template <class T>
Both<T, T> folded_divisor(Mode mode, T a) {
  return sfu::divisor<sfu::rounded_reciprocal, false>(mode, host(a));
}

template <class T>
Both<T, T> folded_full_divisor(Mode mode, T a) {
  return sfu::divisor<sfu::rounded_reciprocal, true>(mode, host(a));
}

template <class T>
T folded_exp2(Mode mode, T a) {
  return sfu::full_range_exp2<sfu::rounded<std::exp2>>(mode, host(a));
}

template <class T>
T folded_log2(Mode mode, T a) {
  return sfu::full_range_log2<sfu::rounded<std::log2>>(mode, host(a));
}

template <class T>
T folded_sin(T a) {
  return from_host(sfu::rounded<std::sin>(host(a)));
}

template <class T>
T folded_cos(T a) {
  return from_host(sfu::rounded<std::cos>(host(a)));
}

}  // namespace lanewise::semantics
