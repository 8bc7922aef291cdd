// The terms of a dot product, in integers, for the slow models of matrix instructions. It shares no
// code with the interpreter or the converter.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "ir/base.h"

namespace lanewise::testing {

struct Encoding {
  enum class Specials : u8 { ieee, top_nan, fnuz, none };
  int exponent_bits, fraction_bits, bias;
  Specials specials = Specials::ieee;
  int ignored_bits = 0;

  [[nodiscard]] int bits() const { return 1 + exponent_bits + fraction_bits + ignored_bits; }
};

constexpr Encoding single{8, 23, 127};

/// significand * 2^last, which aligns at `exponent`. An infinity has the significand 1 or -1.
struct Term {
  s64 significand = 0;
  int last = 0, exponent = -9999;
  bool infinite = false, nan = false;
};

inline Term decode(u64 code, const Encoding& encoding) {
  using enum Encoding::Specials;
  code >>= encoding.ignored_bits;
  const s64 one = s64{1} << encoding.fraction_bits, fraction = code % one;
  const int fields = 1 << encoding.exponent_bits, field = code / one % fields;
  const s64 sign = code / one / fields % 2 == 1 ? -1 : 1;
  if (encoding.specials == ieee && field == fields - 1)
    return {.significand = sign, .infinite = fraction == 0, .nan = fraction != 0};
  if (encoding.specials == top_nan && field == fields - 1 && fraction == one - 1)
    return {.nan = true};
  if (encoding.specials == fnuz && sign < 0 && field == 0 && fraction == 0) return {.nan = true};
  const int exponent = std::max(field, 1) - encoding.bias;
  return {sign * (field == 0 ? fraction : one + fraction), exponent - encoding.fraction_bits,
          exponent};
}

/// The exponent of the leading bit.
inline int leading(s64 significand, int last) {
  return last + std::bit_width(static_cast<u64>(std::abs(significand))) - 1;
}

/// Exact, and not normalised: the exponents simply add.
inline Term exact_product(const Term& a, const Term& b) {
  const s64 significand = a.significand * b.significand;
  const bool infinite = a.infinite || b.infinite;
  if (a.nan || b.nan || (infinite && significand == 0)) return {.nan = true};
  if (significand == 0) return {};
  if (infinite) return {.significand = significand < 0 ? -1 : 1, .infinite = true};
  return {significand, a.last + b.last, a.exponent + b.exponent};
}

/// In units of 2^unit, rounded toward minus infinity.
inline s64 down(s64 significand, int last, int unit) {
  if (significand == 0) return 0;
  return last >= unit ? significand << (last - unit) : significand >> std::min(unit - last, 63);
}

/// The same, rounded toward zero.
inline s64 chopped(const Term& term, int unit) {
  const s64 size = down(std::abs(term.significand), term.last, unit);
  return term.significand < 0 ? -size : size;
}

/// The code of a finite value, rounded to nearest even or else toward zero. Overflow gives an
/// infinity, and a zero is positive.
inline u32 encode(s64 significand, int last, const Encoding& to, bool nearest = true) {
  if (significand == 0) return 0;
  const int exponent = std::max(leading(significand, last), 1 - to.bias);
  const int half = exponent - to.fraction_bits - 1;
  const s64 size = std::abs(significand), halves = down(size, last, half);
  const bool is_tie = half <= last || size % (s64{1} << std::min(half - last, 62)) == 0;
  const s64 rounded = !nearest || (is_tie && halves % 4 == 1) ? halves / 2 : (halves + 1) / 2;
  const u32 code = std::min<s64>((s64{exponent + to.bias - 1} << to.fraction_bits) + rounded,
                                 low_bits(to.exponent_bits) << to.fraction_bits);
  return significand < 0 && code != 0 ? code | 1U << (to.bits() - 1) : code;
}

}  // namespace lanewise::testing
