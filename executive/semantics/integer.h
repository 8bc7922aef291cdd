// Meanings of ir/ops/integer.inc.
#pragma once

#include <limits>

#include "executive/semantics/values.h"

namespace lanewise::semantics {

template <class T>
using Unsigned = std::make_unsigned_t<T>;

/// The type of twice the width.
template <class T>
using Wide = std::conditional_t<
    sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
    std::conditional_t<sizeof(T) == 4, std::conditional_t<std::is_signed_v<T>, s64, u64>,
                       std::conditional_t<std::is_signed_v<T>, s32, u32>>>;

template <class T>
T add(T a, T b) {
  if constexpr (sizeof(T) == 8) {
    // Registers keep the two words apart, so adding by halves saves joining and splitting them.
    const u32 low = static_cast<u32>(a) + static_cast<u32>(b);
    const u32 carry = low < static_cast<u32>(a) ? 1 : 0;
    return low | u64{static_cast<u32>(a >> 32) + static_cast<u32>(b >> 32) + carry} << 32;
  } else {
    return a + b;
  }
}

template <class T>
T sub(T a, T b) {
  return a - b;
}

template <class T>
T mul(T a, T b) {
  return static_cast<std::common_type_t<T, u32>>(a) * b;
}

template <class T>
T mad(T a, T b, T c) {
  return add(mul(a, b), c);
}

template <class T>
T mul_high(T a, T b) {
  return static_cast<T>(static_cast<Wide<T>>(a) * b >> width<T>);
}

template <class T>
Unsigned<Wide<T>> mad_wide(T a, T b, Unsigned<Wide<T>> c) {
  return add(static_cast<Unsigned<Wide<T>>>(static_cast<Wide<T>>(a) * b), c);
}

template <class T>
u64 add_index(T index, u32 shift, u64 base) {
  const auto high = static_cast<u32>(index >> 1 >> (31 - shift));
  return add(base, static_cast<u32>(index) << shift | u64{high} << 32);
}

/// The nearest value that T can hold.
template <class T>
T saturate(s64 value) {
  constexpr s64 least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
  value = value < least ? least : value;
  return static_cast<T>(value > most ? most : value);
}

template <class T>
T add_saturated(T a, T b) {
  return saturate<T>(s64{a} + b);
}

template <class T>
T sub_saturated(T a, T b) {
  return saturate<T>(s64{a} - b);
}

template <class T>
Both<T, bool> add_carry(T a, T b, bool carry) {
  const T sum = a + b + (carry ? 1 : 0);
  return {sum, carry ? sum <= a : sum < a};
}

template <class T>
Both<T, bool> sub_borrow(T a, T b, bool borrow) {
  return {a - b - (borrow ? 1 : 0), borrow ? a <= b : a < b};
}

/// Division by zero sets every bit, and the one signed overflow wraps, as on an H100.
template <class T>
T div(T a, T b) {
  const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);
  const T divisor = b == 0 || negates ? 1 : b;
  T quotient;
  if constexpr (sizeof(T) < 8) {
    // Exact: a quotient of such integers is never within a double's rounding of a whole number.
    quotient = static_cast<T>(static_cast<double>(a) / divisor);
  } else {
    quotient = a / divisor;
  }
  quotient = negates ? static_cast<T>(Unsigned<T>{0} - static_cast<Unsigned<T>>(a)) : quotient;
  return b == 0 ? static_cast<T>(-1) : quotient;
}

template <class T>
T rem(T a, T b) {
  const auto rest = sub<Unsigned<T>>(a, mul<Unsigned<T>>(div(a, b), b));
  return static_cast<T>(b == 0 ? ~Unsigned<T>{0} : rest);
}

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
  return b > a ? b : a;
}

template <class T>
Unsigned<T> abs_difference(T a, T b) {
  return sub<Unsigned<T>>(max(a, b), min(a, b));
}

template <class T>
Unsigned<T> abs(T a) {
  return abs_difference<T>(a, 0);
}

}  // namespace lanewise::semantics
