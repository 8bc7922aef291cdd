// Meanings of ir/ops/convert.inc.
#pragma once

#include <limits>

#include "executive/semantics/floating.h"

namespace lanewise::semantics {

/// Any conversion whose result is floating.
template <Floating To, class From>
To to_float(Mode mode, From a, u32 random = 0) {
  using Word = std::conditional_t<sizeof(To) == 8 || sizeof(From) == 8, u64, u32>;
  if constexpr (Floating<From>) {
    Word code = a.bits;
    if constexpr (From::format.specials == numerics::Specials::ieee && From::format.bits() >= 16) {
      // Narrowing keeps the sign, so this can come first, where every format can do it.
      if (mode.clamp == ir::Clamp::relu) code = clamped(mode, a).bits;
    }
    const To result =
        from_bits<To>(numerics::convert(code, From::format, To::format, rules(mode), random));
    return To::format.bits() >= 16 && To::format.padding_bits == 0 ? clamped(mode, result) : result;
  } else {
    using Integer = std::conditional_t<std::is_signed_v<From>, std::make_signed_t<Word>, Word>;
    const auto value = numerics::unpack_integer(Integer{a});
    return clamped(mode, from_bits<To>(numerics::pack(value, To::format, rules(mode))));
  }
}

/// Rounds to a whole number and saturates. NaN gives zero.
template <std::integral To, Floating From>
To to_integer(Mode mode, From a) {
  using Limits = std::numeric_limits<To>;
  using Host = decltype(host(a));
  constexpr Host least = Limits::min(), beyond = __uint128_t{1} << Limits::digits;
  const Host value = whole(mode.rounding, input(mode, a));
  const Host raised = value < least ? least : value;
  const auto inside = static_cast<To>(raised < beyond ? raised : 0);
  return value >= beyond ? Limits::max() : inside;
}

/// True where the host's own conversion is known, at compile time, to do all that a mode asks.
[[gnu::always_inline]] inline bool host_converts(Mode mode) {
  return __builtin_constant_p(mode.rounding) != 0 && mode == Mode{.nan = mode.nan};
}

template <class T>
F32 to_f32(Mode mode, T a) {
  if constexpr (std::integral<T> && sizeof(T) == 4) {
    if (host_converts(mode)) return from_host(static_cast<float>(a));
  } else if constexpr (std::same_as<T, F16>) {
    if (host_converts(mode)) return canonicalize(mode, from_host(host(a)));
  } else if constexpr (std::same_as<T, F64>) {
    const double value = host(a);
    a = {a.is_nan() ? a.bits : from_host(unless_tiny<F32>(mode, value, value + value)).bits};
  }
  return to_float<F32>(mode, a);
}

template <class T>
T from_f32(Mode mode, F32 a) {
  if constexpr (std::integral<T>) {
    return to_integer<T>(mode, a);
  } else {
    if constexpr (std::same_as<T, F16>) {
      if (host_converts(mode)) return canonicalize(mode, narrow<T>(mode, host(a)));
    }
    return to_float<T>(mode, a);
  }
}

/// `random` is a fraction of 2^32 that is added to the bits that rounding cuts off.
template <class T>
T from_f32_stochastic(Mode mode, F32 a, u32 random) {
  mode.rounding = ir::Rounding::stochastic;
  return to_float<T>(mode, a, random);
}

template <class T>
F64 to_f64(Mode mode, T a) {
  // The host's conversion of 32 bits is exact, and keeps a NaN's payload.
  if constexpr (std::same_as<T, F32>) {
    return canonicalize(mode, from_host(double{input(mode, a)}));
  } else if constexpr (sizeof(T) == 4) {
    return clamped(mode, from_host(static_cast<double>(a)));
  }
  return to_float<F64>(mode, a);
}

template <class T>
T from_f64(Mode mode, F64 a) {
  return to_integer<T>(mode, a);
}

}  // namespace lanewise::semantics
