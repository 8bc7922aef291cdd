// A slow model of one result of an AMD matrix instruction, in integers. It shares no code with the
// interpreter or the converter.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "tests/support/matrix_terms.h"

namespace lanewise::testing::mfma {

/// A product can overflow by itself.
inline Term multiply(const Term& a, const Term& b) {
  const Term product = exact_product(a, b);
  if (product.significand == 0 || leading(product.significand, product.last) < 128) return product;
  return {.significand = product.significand < 0 ? -1 : 1, .infinite = true};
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
    for (const Term& product : run) units += chopped(product, unit);
    sum = {down(sum.significand, sum.last, top - 24) + down(units, unit, top - 24), top - 24, top};
  }

  const int top = std::max(sum.exponent + scale.exponent, c.exponent);
  s64 total = down(sum.significand, sum.last + scale.exponent, top - 32);
  if (rule == Rule::a || c.exponent >= top - 25)
    total += down(c.significand, c.last, top - 24) * 256;
  const int unit = std::max(leading(total, top - 32), -126) - 31;
  return encode(down(total, top - 32, unit), unit, single);
}

/// What MODE.FP16_OVFL does after each pass.
inline u32 saturate(u32 bits) {
  const Term value = decode(bits, single);
  if (value.nan) return 0;
  return value.infinite ? (bits & 0x80000000) | 0x7f7fffff : bits;
}

}  // namespace lanewise::testing::mfma
