// Steps that floating-point ops share: moving to and from the host's arithmetic, and applying a
// mode to a result.
#pragma once

#include "executive/semantics/values.h"

namespace lanewise::semantics {

/// The exact value in the host's type: double for f64, and float for the narrower formats.
template <Floating T>
auto host(T a) {
  if constexpr (std::same_as<T, F64>) {
    return std::bit_cast<double>(a.bits);
  } else if constexpr (std::same_as<T, F16>) {
    return static_cast<float>(std::bit_cast<_Float16>(static_cast<u16>(a.bits)));
  } else {
    static_assert(T::format.exponent_bits == 8);
    return std::bit_cast<float>(a.bits << (32 - T::format.bits()));
  }
}

/// An input of an op under its mode.
template <Floating T>
auto input(Mode mode, T a) {
  return host(a.flushed(mode.flush_inputs));
}

inline F32 from_host(float value) { return {std::bit_cast<u32>(value)}; }
inline F64 from_host(double value) { return {std::bit_cast<u64>(value)}; }

/// Rounds a host value into T, which is no wider.
template <Floating T, std::floating_point Host>
T narrow(Mode mode, Host value) {
  const auto wide = from_host(value);
  if constexpr (std::same_as<const T, decltype(wide)>) {
    return wide;
  } else {
    if (std::same_as<T, F16> && sizeof(Host) == 4 && __builtin_constant_p(mode.rounding) &&
        mode.rounding == ir::Rounding::nearest_even && mode.overflow == ir::Overflow::special) {
      return {std::bit_cast<u16>(static_cast<_Float16>(value))};  // One instruction on most hosts.
    }
    mode.flush_inputs = mode.flush_outputs = false;
    return from_bits<T>(numerics::convert(wide.bits, wide.format, T::format, rules(mode)));
  }
}

/// The NaN that an op on these inputs gives.
template <Floating T, std::same_as<T>... Rest>
T nan_result(Mode mode, T first, Rest... rest) {
  if (mode.nan == ir::NanRule::canonical) return {T::magnitude_mask};
  T otherwise{T::sign_bit | T::infinity | T::quiet_bit};
  if constexpr (sizeof...(rest) > 0) otherwise = nan_result(mode, rest...);
  return {first.is_nan() ? first.bits | T::quiet_bit : otherwise.bits};
}

template <Floating T>
T clamped(Mode mode, T value) {
  if (mode.clamp == ir::Clamp::none) return value;
  if (mode.clamp == ir::Clamp::relu) return {value.negative() && !value.is_nan() ? 0 : value.bits};
  const auto capped = value.bits > T::one ? T::one : value.bits;
  return {value.bits > T::infinity ? 0 : capped};
}

/// Turns the host's result for these inputs into the op's result.
template <std::floating_point Host, Floating T, std::same_as<T>... Rest>
T finish(Mode mode, Host value, T first, Rest... rest) {
  const T number = narrow<T>(mode, value).flushed(mode.flush_outputs);
  return clamped(mode,
                 T{__builtin_isnan(value) ? nan_result(mode, first, rest...).bits : number.bits});
}

/// Flushing judges a result by how it would round if exponents had no lower limit, so one that
/// only the coarser subnormal spacing rounds up to the least normal number is flushed too.
/// `doubled` is the host's result for twice the exact value, which is clear of that spacing.
template <Floating T, std::floating_point Host>
Host unless_tiny(Mode mode, Host value, Host doubled) {
  if (!mode.flush_outputs) return value;
  const bool tiny = narrow<T>(mode, value).magnitude() == T::least_normal &&
                    narrow<T>(mode, doubled).magnitude() < 2 * T::least_normal;
  return tiny ? value * 0 : value;
}

}  // namespace lanewise::semantics
