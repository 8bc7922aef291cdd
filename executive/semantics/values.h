// The C++ types that lane functions work on. An op's meaning is one function of one lane, with the
// op's name: its parameters follow the op's inputs, after a Mode if it needs one, and a mask is a
// bool. It is given a packed pair one half at a time. Lane functions choose between values and do
// not branch around work, so that the compiler can vectorise the loop over lanes.
#pragma once

#include <bit>
#include <concepts>
#include <type_traits>

#include "executive/numerics/convert.h"
#include "ir/mode.h"
#include "ir/type.h"

namespace lanewise::semantics {

using ir::Mode;

/// The bits of a floating-point value. The host's types appear only where arithmetic is done.
template <ir::Type Kind>
struct Float {
  static constexpr ir::Type type = Kind;
  static constexpr numerics::Format format = *numerics::find_format(name(Kind));
  using Word = std::conditional_t<(ir::bits(Kind) > 32), u64, u32>;
  static constexpr Word sign_bit = format.sign_bit(), magnitude_mask = format.magnitude_mask();
  static constexpr Word infinity = format.largest_finite() + 1;
  static constexpr Word least_normal = format.fraction_mask() + 1, quiet_bit = least_normal / 2;
  static constexpr Word one = least_normal * format.bias;

  Word bits;

  // These hold for the formats that have infinities.
  [[nodiscard]] constexpr Word magnitude() const { return bits & magnitude_mask; }
  [[nodiscard]] constexpr bool negative() const { return (bits & sign_bit) != 0; }
  [[nodiscard]] constexpr bool is_nan() const { return magnitude() > infinity; }
  [[nodiscard]] constexpr Float flushed(bool flush) const {
    return {flush && magnitude() < least_normal ? bits & sign_bit : bits};
  }
};

using F16 = Float<ir::Type::f16>;
using BF16 = Float<ir::Type::bf16>;
using F32 = Float<ir::Type::f32>;
using F64 = Float<ir::Type::f64>;

template <class T>
concept Floating = requires { T::format; };

/// Two results.
template <class First, class Second>
struct Both {
  First first;
  Second second;
};

template <ir::Type type>
constexpr auto example_value() {
  if constexpr (is_float(type)) {
    return Float<type>{};
  } else {
    using Unsigned =
        std::conditional_t<(bits(type) > 16), std::conditional_t<(bits(type) > 32), u64, u32>,
                           std::conditional_t<(bits(type) > 8), u16, u8>>;
    return std::conditional_t<is_signed(type), std::make_signed_t<Unsigned>, Unsigned>{};
  }
}

/// The C++ type for an IR type, or for each half of a packed one.
template <ir::Type type>
using ValueOf = decltype(example_value<element(type)>());

template <class T>
constexpr unsigned width = 8 * sizeof(T);

/// Reads a value from the low bits of a register.
template <class T>
constexpr T from_bits(u64 bits) {
  if constexpr (Floating<T>) {
    return {static_cast<T::Word>(bits & low_bits(T::format.bits()))};
  } else {
    return static_cast<T>(bits);
  }
}

/// A value as a register holds it. A narrow signed integer is extended.
template <class T>
constexpr u64 to_bits(T value) {
  if constexpr (Floating<T>) {
    return value.bits;
  } else {
    return static_cast<u64>(value);  // NOLINT(bugprone-signed-char-misuse)
  }
}

constexpr numerics::Rules rules(Mode mode) {
  static_assert(static_cast<u8>(ir::Rounding::stochastic) ==
                static_cast<u8>(numerics::Rounding::stochastic));
  return {static_cast<numerics::Rounding>(mode.rounding),
          static_cast<numerics::Overflow>(mode.overflow), static_cast<numerics::NanRule>(mode.nan),
          mode.flush_inputs, mode.flush_outputs};
}

}  // namespace lanewise::semantics
