// A slow model of one result of an AMD matrix instruction, in integers. It shares no code with the
// interpreter or the converter.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>
#include <vector>

#include "ir/base.h"

namespace lanewise::testing::mfma {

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

inline Term multiply(const Term& a, const Term& b) {
  const s64 significand = a.significand * b.significand;
  const bool infinite = a.infinite || b.infinite;
  if (a.nan || b.nan || (infinite && significand == 0)) return {.nan = true};
  if (significand == 0) return {};
  if (infinite || leading(significand, a.last + b.last) >= 128)
    return {.significand = significand < 0 ? -1 : 1, .infinite = true};
  return {significand, a.last + b.last, a.exponent + b.exponent};
}

/// In units of 2^unit, rounded toward minus infinity.
inline s64 down(s64 significand, int last, int unit) {
  if (significand == 0) return 0;
  return last >= unit ? significand << (last - unit) : significand >> std::min(unit - last, 63);
}

inline u32 round_to_single(s64 significand, int last) {
  if (significand == 0) return 0;
  const int exponent = std::max(leading(significand, last), -126);
  const s64 size = std::abs(significand), halves = down(size, last, exponent - 24);
  const bool is_tie = halves % 2 == 1 && down(halves, exponent - 24, last) == size;
  const s64 rounded = is_tie && halves % 4 == 1 ? halves / 2 : (halves + 1) / 2;
  const u32 bits = std::min<s64>((s64{exponent + 126} << 23) + rounded, 0x7f800000);
  return significand < 0 && bits != 0 ? bits | 0x80000000 : bits;
}

enum class Rule : u8 { a, a8, b };

/// Adds one pass of products, times a scale, to c.
inline u32 add_pass(Rule rule, std::span<const Term> products, const Term& scale, u32 c_bits) {
  const Term c = decode(c_bits, single);
  bool nan = scale.nan || c.nan, infinities[2] = {};
  if (c.infinite) infinities[c.significand < 0 ? 1 : 0] = true;
  for (const Term& product : products) {
    nan |= product.nan;
    if (product.infinite) infinities[product.significand < 0 ? 1 : 0] = true;
  }
  if (nan || (infinities[0] && infinities[1])) return 0xffc00000;
  if (infinities[0] || infinities[1]) return infinities[0] ? 0x7f800000 : 0xff800000;

  std::vector<Term> runs[4];
  for (std::size_t k = 0; k < products.size(); ++k)
    runs[rule == Rule::a8 ? k % 2 : k / 8].push_back(products[k]);
  Term sum;
  for (const std::vector<Term>& run : runs) {
    if (run.empty()) continue;
    const int own = std::ranges::max(run, {}, &Term::exponent).exponent;
    const int unit = own - (rule == Rule::b ? 13 : 24), top = std::max(own, sum.exponent);
    s64 units = 0;
    for (const Term& product : run) {
      const s64 size = down(std::abs(product.significand), product.last, unit);
      units += product.significand < 0 ? -size : size;
    }
    sum = {down(sum.significand, sum.last, top - 24) + down(units, unit, top - 24), top - 24, top};
  }

  const int top = std::max(sum.exponent + scale.exponent, c.exponent);
  s64 total = down(sum.significand, sum.last + scale.exponent, top - 32);
  if (rule == Rule::a || c.exponent >= top - 25)
    total += down(c.significand, c.last, top - 24) * 256;
  const int unit = std::max(leading(total, top - 32), -126) - 31;
  return round_to_single(down(total, top - 32, unit), unit);
}

/// What MODE.FP16_OVFL does after each pass.
inline u32 saturate(u32 bits) {
  const Term value = decode(bits, single);
  if (value.nan) return 0;
  return value.infinite ? (bits & 0x80000000) | 0x7f7fffff : bits;
}

}  // namespace lanewise::testing::mfma
