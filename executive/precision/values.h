// Reads codes of a format that is known only at run time.
#pragma once

#include <bit>
#include <limits>

#include "executive/numerics/convert.h"
#include "ir/type.h"

namespace lanewise::executive {

/// The format of a type or of each half of it. Null for an integer.
inline const numerics::Format* format_of(ir::Type type) {
  return numerics::find_format(name(element(type)));
}

/// Bits above the code are ignored.
[[gnu::always_inline]] inline double value_of(u64 code, const numerics::Format& format) {
  if (format.fraction_bits == 23) return std::bit_cast<float>(static_cast<u32>(code));
  if (format.fraction_bits == 52) return std::bit_cast<double>(code);
  const auto parts = numerics::unpack(static_cast<u32>(code), format);
  if (parts.nan) return std::numeric_limits<double>::quiet_NaN();
  const u64 unit = u64{parts.negative} << 63 | static_cast<u64>(parts.exponent - 31 + 1023) << 52;
  return (parts.infinite ? std::numeric_limits<double>::infinity() : parts.significand) *
         std::bit_cast<double>(unit);
}

inline double largest_value(const numerics::Format& format) {
  return value_of(format.largest_finite() << format.padding_bits, format);
}

/// The shortest text that gives the value back, in f32 if that holds it.
inline std::string number_text(double value) {
  if (value != value) return "nan";
  const auto single = static_cast<float>(value);
  return single == value ? fmt::format("{}", single) : fmt::format("{}", value);
}

}  // namespace lanewise::executive
