// NVIDIA's special function unit. It reads subnormals as zero, and truncates its results.
// docs/approx.md describes it.
#pragma once

#include "executive/semantics/host_float.h"
#include "executive/semantics/interpolator.h"

namespace lanewise::semantics::sfu {

constexpr u32 nan = F32::magnitude_mask, sign_bit = F32::sign_bit;
constexpr unsigned fraction_bits = F32::format.fraction_bits;
constexpr float least_normal = 0x1p-126F;

inline u32 bits(float value) { return from_host(value).bits; }
inline float number(u32 word) { return host(F32{word}); }

/// The bits of high * step + low, rounded toward zero. The product is exact, and zero or above low.
inline u32 truncated(s32 high, float step, float low) {
  const float whole = static_cast<float>(high) * step, sum = whole + low;
  return bits(sum) - (sum - whole > low ? 1 : 0);
}

/// For a sum that is at most 1 + 2^-24.
inline u32 truncated(Sum sum) {
  const auto low = static_cast<s32>((sum.top & 0x7f) << rest_bits | sum.rest);
  return truncated(static_cast<s32>(sum.top >> 7), 0x1p-24F, static_cast<float>(low) * 0x1p-40F);
}

/// An f32, or the upper word of an f64.
template <class T>
struct Upper {
  static constexpr unsigned dropped = T::format.bits() - 32;
  static constexpr unsigned point = T::format.fraction_bits - dropped;
  static constexpr u32 unit = 1 << point, one = T::one >> dropped;
  static constexpr u32 infinity = T::infinity >> dropped;

  u32 word;

  explicit Upper(T a) : word(a.bits >> dropped) {}
  static T result(u32 word) { return {typename T::Word{word} << dropped}; }

  [[nodiscard]] u32 sign() const { return word & sign_bit; }
  [[nodiscard]] s32 magnitude() const { return static_cast<s32>(word & ~sign_bit); }
  [[nodiscard]] bool is_zero() const { return magnitude() < s32{unit}; }
  /// Its place between two powers of four, in 24 bits.
  [[nodiscard]] u32 root_index() const {
    return (word + unit) << (fraction_bits - point) & low_bits(fraction_bits + 1);
  }
  /// The exponent field of the root of the lower of them, in its place.
  [[nodiscard]] u32 root_exponent() const { return (word + one) >> 1 & infinity; }
  [[nodiscard]] bool has_no_root() const { return word > infinity; }
};

template <class T>
T reciprocal(T a) {
  using U = Upper<T>;
  const U x(a);
  const u32 fraction = x.word << (fraction_bits - U::point) & low_bits(fraction_bits);
  const Sum sum = interpolate<rcp_table>(fraction >> 16, fraction << 1 & low_bits(place_bits));
  const auto size = static_cast<s32>(2 * (U::one - U::unit) - (x.word & U::infinity) +
                                     (sum.top >> (30 - U::point)));
  const u32 finite = size < s32{U::unit} ? 0 : size, result = x.is_zero() ? U::infinity : finite;
  return U::result(x.magnitude() > s32{U::infinity} ? nan : result | x.sign());
}

template <class T>
T reciprocal_root(T a) {
  using U = Upper<T>;
  const U x(a);
  const u32 index = x.root_index(), top = interpolate<rsqrt_table>(index).top;
  const u32 significand = index == 0 ? 2 * U::unit : top >> (30 - U::point);
  const u32 finite = 2 * (U::one - U::unit) - x.root_exponent() + significand;
  const u32 positive = x.word == U::infinity ? 0 : finite;
  const u32 not_zero = x.has_no_root() ? nan : positive;
  return U::result(x.is_zero() ? x.sign() | U::infinity : not_zero);
}

inline float root(float a) {
  const Upper x(from_host(a));
  const u32 significand = interpolate<sqrt_table>(x.root_index()).top >> 8;
  const u32 finite = x.root_exponent() - F32::least_normal + significand;
  const u32 positive = x.word == F32::infinity ? x.word : finite;
  const u32 not_zero = x.has_no_root() ? nan : positive;
  return number(x.is_zero() ? x.sign() : not_zero);
}

inline float exp2(float x) {
  const float capped = x < 128 ? x : 128, held = capped > -127 ? capped : -127;
  const auto exact = static_cast<s32>(held * 0x1p23F);
  // A negative input's fraction is inverted, unless it is zero.
  constexpr s32 mask = low_bits(fraction_bits);
  const s32 fixed = exact + ((exact & mask) != 0 ? exact >> 31 : 0);
  const u32 significand = interpolate<ex2_table>(fixed & mask).top >> 8;
  const u32 size = (fixed & ~mask) + F32::one - F32::least_normal + significand;
  const u32 result = x < -126 ? 0 : size;
  return number(__builtin_isnan(x) != 0 ? nan : result);
}

inline float log2(float a) {
  const Upper x(from_host(a));
  const Sum sum = interpolate<lg2_table>(x.word & low_bits(fraction_bits));
  // The exponent joins 36 bits of the sum. A negative total is inverted, not negated.
  const s32 exponent = (x.magnitude() >> fraction_bits) - F32::format.bias, invert = exponent >> 31;
  const auto high = static_cast<s32>(((exponent << 17) + (sum.top >> 14)) ^ invert);
  const auto low = static_cast<s32>(((sum.top << 5 | sum.rest >> 4) ^ invert) & low_bits(19));
  const u32 size = truncated(high, 0x1p-17F, static_cast<float>(low) * 0x1p-36F);
  const u32 finite = x.word == F32::one ? 0 : size | (invert & sign_bit);
  const u32 positive = x.word == F32::infinity ? x.word : finite;
  const u32 not_zero = x.has_no_root() ? nan : positive;
  return number(x.is_zero() ? sign_bit | F32::infinity : not_zero);
}

/// The sine of the angle's magnitude, some quarter turns on. ptxas makes turns of radians, with a
/// product that is rounded toward zero. The unit takes 25 bits of their fraction.
inline F32 sine(F32 angle, u32 quarters, u32 sign) {
  constexpr float turns_per_radian = 0x1.45f306p-3F;
  // Below these bounds the fraction is too small to count, and above them there is none.
  const float radians = number(std::clamp(angle.magnitude(), bits(0x1p-30F), bits(0x1p30F)));
  const float nearest = radians * turns_per_radian;
  const float error = __builtin_elementwise_fma(radians, turns_per_radian, -nearest);
  const float turns = number(bits(nearest) - (bits(error) >> 31));
  const float fraction = turns - static_cast<float>(static_cast<s32>(turns));
  const u32 fixed = static_cast<s32>(fraction * 0x1p25F) + (quarters << fraction_bits);
  const u32 mirrored = (fixed >> fraction_bits & 1) != 0 ? ~fixed : fixed;
  const u32 size = truncated(interpolate<sin_table>(mirrored & low_bits(fraction_bits)));
  return {angle.magnitude() >= F32::infinity ? nan : size | ((fixed << 7 & sign_bit) ^ sign)};
}

/// Segments cover the eleven binades from 2^-8 to 8. The table has sixteen rows for each.
inline float tanh(float a) {
  constexpr s32 least = 0x3b80'0000, limit = 0x4100'0000;
  const Upper x(from_host(a));
  const s32 offset = std::clamp(x.magnitude(), least, limit - 1) - least;
  const s32 binade = offset >> fraction_bits;
  const u32 segment_bits = u32{binade > 2} + u32{binade > 4} + u32{binade > 7} + u32{binade == 9};
  const u32 place = (offset & low_bits(fraction_bits)) << segment_bits >> 6 & low_bits(place_bits);
  const u32 between = truncated(interpolate<tanh_table>(offset >> 19, place));
  const u32 not_small = x.magnitude() < limit ? between : F32::one;
  const u32 result = x.magnitude() < least ? x.word : not_small | x.sign();
  return number(__builtin_isnan(a) != 0 ? nan : result);
}

/// A result in 16 bits is the f32 one, truncated. One that is too great is infinite all the same.
template <class T>
T truncated_to(float value) {
  if constexpr (std::same_as<T, F16>) {
    const float size = __builtin_elementwise_abs(value);
    const u32 normal = (bits(size) - bits(0x1p-15F)) >> 13;
    const auto subnormal = static_cast<s32>((size < 1 ? size : 1) * 0x1p24F);
    const u32 finite = size < 0x1p-14F ? subnormal : std::min(normal, T::infinity);
    return {__builtin_isnan(value) != 0 ? T::magnitude_mask
                                        : finite | (bits(value) >> 16 & T::sign_bit)};
  } else {
    return {bits(value) >> (32 - T::format.bits())};
  }
}

}  // namespace lanewise::semantics::sfu
