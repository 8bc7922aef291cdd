// Meanings of ir/ops/math.inc, but for the steps of a division.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include "executive/semantics/bits.h"
#include "executive/semantics/floating.h"

namespace lanewise::semantics {

/// The minNum and maxNum of IEEE 754-2008: a signalling NaN wins, and a quiet one is ignored.
template <bool greater, class T>
T extreme_number(Mode mode, T a, T b) {
  const auto x = input(mode, a), y = input(mode, b);
  const auto of_equals = greater ? a.bits & b.bits : a.bits | b.bits;  // They may be -0 and +0.
  const bool by_nan = __builtin_isnan(x) ? (a.bits & T::quiet_bit) == 0
                                         : __builtin_isnan(y) && (b.bits & T::quiet_bit) != 0;
  const auto of_unequals = by_nan || (greater ? x > y : x < y) ? a.bits : b.bits;
  return canonicalize(mode, T{x == y ? of_equals : of_unequals});
}

template <class T>
T min_num(Mode mode, T a, T b) {
  return extreme_number<false>(mode, a, b);
}

template <class T>
T max_num(Mode mode, T a, T b) {
  return extreme_number<true>(mode, a, b);
}

/// The greater of the two that are not the greatest. With any NaN, it is the least by `min_num`.
template <class T>
T median(Mode mode, T a, T b, T c) {
  const auto x = input(mode, a), y = input(mode, b), z = input(mode, c);
  const bool drop_a = x >= y && x >= z, drop_c = !drop_a && y < z;
  const T middle = max_num(mode, T{drop_a ? b.bits : a.bits}, T{drop_c ? b.bits : c.bits});
  const T least = min_num(mode, min_num(mode, a, b), c);
  return {a.is_nan() || b.is_nan() || c.is_nan() ? least.bits : middle.bits};
}

template <Floating T>
auto normalized(T a, bool flush = false) {
  return numerics::unpack(a.bits, T::format, flush).normalized();
}

/// The exponent as it is stored, which is zero for a subnormal.
template <Floating T>
s32 exponent_field(T a) {
  return static_cast<s32>(a.magnitude() >> T::format.fraction_bits);
}

template <class T>
T ldexp(Mode mode, T a, s32 count) {
  if constexpr (std::same_as<T, F32>) {
    if (__builtin_constant_p(mode.rounding) && mode == Mode{.nan = ir::NanRule::propagate}) {
      const u64 field = max(-300, min(count, 300)) + F64::format.bias;
      return finish(mode,
                    static_cast<float>(host(a) * host(F64{field << F64::format.fraction_bits})), a);
    }
  }
  constexpr s32 beyond_any_range = 4096;
  auto value = normalized(a, mode.flush_inputs);
  value.exponent += max(-beyond_any_range, min(count, beyond_any_range));
  return {numerics::pack(value, T::format, rules(mode))};
}

/// A magnitude in [0.5, 1) and its exponent. Zero, infinity and NaN have the exponent 0.
template <class T>
Both<T, s32> frexp(Mode mode, T a) {
  auto value = normalized(a, mode.flush_inputs);
  const bool special = value.significand == 0 || value.infinite || value.nan;
  const auto exponent = static_cast<s32>(special ? 0 : value.exponent + 1);
  value.exponent = -1;
  return {{numerics::pack(value, T::format, rules(mode))}, exponent};
}

/// a - floor(a), kept below one.
template <class T>
T fract(Mode mode, T a) {
  const auto x = input(mode, a);
  const T part = finish(mode, x - __builtin_elementwise_floor(x), a);
  return {part.bits == T::one ? T::one - 1 : part.bits};
}

/// The sine of an angle in whole turns, after `quarters` quarter turns more. The angle is reduced
/// exactly, so the zeros are exact.
inline double sine_of_turns(double turns, double quarters) {
  const double within = turns - std::rint(turns), nearest_quarter = std::rint(4 * within);
  const double angle = 2 * std::numbers::pi * (within - nearest_quarter / 4);
  const double quadrant = std::fmod(nearest_quarter + quarters + 4, 4);
  const double value = quadrant == 1 || quadrant == 3 ? std::cos(angle) : std::sin(angle);
  return quadrant >= 2 ? 0 - value : value;
}

template <class T>
T sin_turns(Mode mode, T a) {
  const double turns = input(mode, a);
  return finish(mode, turns == 0 ? turns : sine_of_turns(turns, 0), a);
}

template <class T>
T cos_turns(Mode mode, T a) {
  return finish(mode, sine_of_turns(input(mode, a), 1), a);
}

/// 53 bits of 2/pi, with their weight: the `part`th such run among those that matter to the
/// fraction of a * 2/pi. For a huge `a` the result is 2^128 times larger, to keep it normal.
template <class T>
T two_over_pi_part(Mode mode, T a, u32 part) {
  // The first 1,201 bits after the point.
  static constexpr std::array<u64, 19> digits{
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};
  const auto word = [](u32 index) { return index < digits.size() ? digits[index] : 0; };
  const s32 exponent = exponent_field(a);
  const u32 skipped = part % 32 * 53 + max(exponent - 1077, 0);
  const u64 run =
      shl(word(skipped / 64), skipped % 64) | shr(word(skipped / 64 + 1), 64 - skipped % 64);
  auto value = numerics::unpack_integer(run >> 11);
  value.exponent += (exponent >= 1968 ? 128 : 0) - 53 - s64{skipped};
  mode.rounding = ir::Rounding::toward_zero;
  return {numerics::pack(value, T::format, rules(mode))};
}

}  // namespace lanewise::semantics
