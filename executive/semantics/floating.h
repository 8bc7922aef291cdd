// Meanings of ir/ops/floating.inc. Ops with the `rounds` trait run with the host set to their
// rounding. For 16-bit formats that first rounding does no harm: two roundings in one direction
// equal one, and a float has over twice their precision, which is enough for sums and products.
#pragma once

#include "executive/semantics/host_float.h"

namespace lanewise::semantics {

template <class T>
T fadd(Mode mode, T a, T b) {
  return finish(mode, input(mode, a) + input(mode, b), a, b);
}

template <class T>
T fsub(Mode mode, T a, T b) {
  return finish(mode, input(mode, a) - input(mode, b), a, b);
}

template <class T>
T fmul(Mode mode, T a, T b) {
  const auto x = input(mode, a), y = input(mode, b);
  return finish(mode, unless_tiny<T>(mode, x * y, (x + x) * y), a, b);
}

/// a + b rounded to odd, from their sum rounded to nearest.
template <std::floating_point Host>
Host sum_to_odd(Host a, Host b, Host sum) {
  const Host from_b = sum - a;
  const Host error =
      (a - (sum - from_b)) + (b - from_b);  // Knuth's two-sum; NaN if sum is infinite.
  const auto bits = from_host(sum).bits;
  const auto truncated = (error < 0) == (sum < 0) ? bits : bits - 1;
  return std::bit_cast<Host>(error < 0 || error > 0 ? truncated | 1 : bits);
}

template <class T>
T fma(Mode mode, T a, T b, T c) {
  const auto x = input(mode, a), y = input(mode, b), z = input(mode, c);
  if constexpr (T::format.bits() == 16) {
    // A sum rounded to odd can be rounded again. The product is exact, unless one of bf16 overflows
    // or underflows, and then the fused sum is either exact or not a tie.
    const float product = x * y;
    const float fused = std::same_as<T, F16> ? product + z : __builtin_elementwise_fma(x, y, z);
    const float sum =
        mode.rounding == ir::Rounding::nearest_even ? sum_to_odd(product, z, fused) : fused;
    return finish(mode, unless_tiny<T>(mode, sum, sum + sum), a, b, c);
  } else {
    const auto doubled = __builtin_elementwise_fma(x + x, y, z + z);
    return finish(mode, unless_tiny<T>(mode, __builtin_elementwise_fma(x, y, z), doubled), a, b, c);
  }
}

template <class T>
T fdiv(Mode mode, T a, T b) {
  const auto x = input(mode, a), y = input(mode, b);
  return finish(mode, unless_tiny<T>(mode, x / y, (x + x) / y), a, b);
}

template <class T>
T sqrt(Mode mode, T a) {
  return finish(mode, __builtin_elementwise_sqrt(input(mode, a)), a);
}

/// Applies a mode's flushing, NaN rule and clamp, and nothing else.
template <class T>
T canonicalize(Mode mode, T a) {
  const T number = a.flushed(mode.flush_inputs || mode.flush_outputs);
  return clamped(mode, T{a.is_nan() ? nan_result(mode, a).bits : number.bits});
}

/// The lesser or greater of two values, with -0 below +0. One NaN wins or is ignored.
template <bool greater, bool nan_wins, class T>
T extreme(Mode mode, T a, T b) {
  const auto rank = [](T x) {
    return x.negative() ? T::magnitude_mask - x.magnitude() : x.bits | T::sign_bit;
  };
  const bool by_value = greater ? rank(b) > rank(a) : rank(b) < rank(a);
  const bool by_nan = a.is_nan() ? !nan_wins && !b.is_nan() : nan_wins;
  const bool take_b = a.is_nan() || b.is_nan() ? by_nan : by_value;
  return canonicalize(mode, T{take_b ? b.bits : a.bits});
}

template <class T>
T fmin(Mode mode, T a, T b) {
  return extreme<false, false>(mode, a, b);
}

template <class T>
T fmax(Mode mode, T a, T b) {
  return extreme<true, false>(mode, a, b);
}

template <class T>
T fminimum(Mode mode, T a, T b) {
  return extreme<false, true>(mode, a, b);
}

template <class T>
T fmaximum(Mode mode, T a, T b) {
  return extreme<true, true>(mode, a, b);
}

template <std::floating_point Host>
Host whole(ir::Rounding rounding, Host value) {
  if (rounding == ir::Rounding::toward_zero) return __builtin_elementwise_trunc(value);
  if (rounding == ir::Rounding::down) return __builtin_elementwise_floor(value);
  if (rounding == ir::Rounding::up) return __builtin_elementwise_ceil(value);
  return __builtin_elementwise_rint(value);
}

template <class T>
T round_integral(Mode mode, T a) {
  return finish(mode, whole(mode.rounding, input(mode, a)), a);
}

}  // namespace lanewise::semantics
