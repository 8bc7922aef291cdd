// Descriptors of floating-point formats.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lanewise::numerics {

/// Which codes are not numbers.
enum class Specials : std::uint8_t {
  ieee,        ///< The top exponent holds infinity and the NaNs.
  top_nan,     ///< Only the largest magnitude is NaN, and there is no infinity.
  minus_zero,  ///< The code of -0 is the one NaN, and there is no infinity (FNUZ).
  none,
};

/// A code is, from the top: a sign if there is one, the exponent, the fraction and the padding.
struct Format {
  std::string_view name;
  unsigned exponent_bits;
  unsigned fraction_bits;
  int bias;
  Specials specials;
  bool has_sign = true;
  bool has_zero = true;       ///< If not, the lowest exponent is a normal one.
  unsigned padding_bits = 0;  ///< Ignored when read, and written as zero.

  [[nodiscard]] constexpr unsigned magnitude_bits() const { return exponent_bits + fraction_bits; }
  [[nodiscard]] constexpr unsigned bits() const {
    return (has_sign ? 1 : 0) + magnitude_bits() + padding_bits;
  }
  /// The exponent of the least normal number.
  [[nodiscard]] constexpr int min_exponent() const { return (has_zero ? 1 : 0) - bias; }

  // Codes without their padding.
  [[nodiscard]] constexpr std::uint64_t magnitude_mask() const {
    return (std::uint64_t{1} << magnitude_bits()) - 1;
  }
  [[nodiscard]] constexpr std::uint64_t fraction_mask() const {
    return (std::uint64_t{1} << fraction_bits) - 1;
  }
  [[nodiscard]] constexpr std::uint64_t sign_bit() const {
    return has_sign ? magnitude_mask() + 1 : 0;
  }
  [[nodiscard]] constexpr std::uint64_t largest_finite() const {
    if (specials == Specials::ieee) return magnitude_mask() - fraction_mask() - 1;
    return magnitude_mask() - (specials == Specials::top_nan ? 1 : 0);
  }
};

inline constexpr Format f64{"f64", 11, 52, 1023, Specials::ieee};
inline constexpr Format f32{"f32", 8, 23, 127, Specials::ieee};
inline constexpr Format tf32{"tf32", 8, 10, 127, Specials::ieee, true, true, 13};
inline constexpr Format f16{"f16", 5, 10, 15, Specials::ieee};
inline constexpr Format bf16{"bf16", 8, 7, 127, Specials::ieee};
inline constexpr Format e4m3{"e4m3", 4, 3, 7, Specials::top_nan};
inline constexpr Format e5m2{"e5m2", 5, 2, 15, Specials::ieee};
inline constexpr Format e4m3fnuz{"e4m3fnuz", 4, 3, 8, Specials::minus_zero};
inline constexpr Format e5m2fnuz{"e5m2fnuz", 5, 2, 16, Specials::minus_zero};
inline constexpr Format e2m3{"e2m3", 2, 3, 1, Specials::none};
inline constexpr Format e3m2{"e3m2", 3, 2, 3, Specials::none};
inline constexpr Format e2m1{"e2m1", 2, 1, 1, Specials::none};
inline constexpr Format e8m0{"e8m0", 8, 0, 127, Specials::top_nan, false, false};
inline constexpr Format ue4m3{"ue4m3", 4, 3, 7, Specials::top_nan, false};

inline constexpr std::array formats{f64,      f32,      tf32, f16,  bf16, e4m3, e5m2,
                                    e4m3fnuz, e5m2fnuz, e2m3, e3m2, e2m1, e8m0, ue4m3};

/// The format with this name, or null.
constexpr const Format* find_format(std::string_view name) {
  for (const Format& format : formats) {
    if (format.name == name) return &format;
  }
  return nullptr;
}

}  // namespace lanewise::numerics
