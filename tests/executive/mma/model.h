// The slow model of NVIDIA's accumulation, and of how a warp's registers hold a matrix.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/matrix_terms.h"

namespace lanewise::testing {

inline const Encoding& encoding(const std::string& name) {
  static const std::map<std::string, Encoding> all{
      {"f32", single},
      {"tf32", {8, 10, 127, Encoding::Specials::ieee, 13}},
      {"f16", {5, 10, 15}},
      {"bf16", {8, 7, 127}},
      {"e5m2", {5, 2, 15}},
      {"e4m3", {4, 3, 7, Encoding::Specials::top_nan}},
      {"e3m2", {3, 2, 3, Encoding::Specials::none}},
      {"e2m3", {2, 3, 1, Encoding::Specials::none}},
      {"e2m1", {2, 1, 1, Encoding::Specials::none}}};
  return all.at(name);
}

using Terms = std::vector<Term>;

inline std::optional<u32> special_result(const Terms& terms, const Encoding& to) {
  const auto has_infinity = [&](s64 sign) {
    return std::ranges::any_of(terms,
                               [&](const Term& t) { return t.infinite && t.significand == sign; });
  };
  if (std::ranges::any_of(terms, &Term::nan) || (has_infinity(1) && has_infinity(-1)))
    return low_bits(to.bits() - 1);
  if (has_infinity(1) || has_infinity(-1)) return encode(has_infinity(1) ? 1 : -1, 999, to);
  return std::nullopt;
}

inline bool is_zero(const Term& term) { return term.significand == 0 && !term.nan; }

/// Every term takes part in the alignment, and c does unless it is zero.
inline u32 fused_sum(Terms terms, u32 c, const Encoding& to, int kept, int floor) {
  if (!is_zero(decode(c, to))) terms.push_back(decode(c, to));
  if (const std::optional<u32> special = special_result(terms, to)) return *special;
  int top = floor;
  for (const Term& term : terms) top = std::max(top, term.exponent);
  s64 total = 0;
  for (const Term& term : terms) total += chopped(term, top - kept);
  return encode(total, top - kept, to, to.bits() == 16);
}

/// A matrix in the registers of a warp, by the manual's formulas.
struct Fragment {
  Encoding type;
  int lines, length, run;
  std::vector<u32> codes = std::vector<u32>(std::size_t{1} * lines * length);

  [[nodiscard]] int words() const { return lines * length * type.bits() / 1024; }
  u32& at(int line, int place) { return codes[line * length + place]; }

  /// Each register of all lanes in turn.
  [[nodiscard]] std::vector<u32> registers() const {
    std::vector<u32> all(std::size_t{32} * words());
    for (int i = 0; i < lines * length; ++i) {
      const int line = i / length, place = i % length;
      const int bit =
          ((place / (4 * run) * (lines / 8) + line / 8) * run + place % run) * type.bits();
      all[bit / 32 * 32 + line % 8 * 4 + place / run % 4] |= codes[i] << bit % 32;
    }
    return all;
  }
};

}  // namespace lanewise::testing
