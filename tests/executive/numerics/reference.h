// A slow converter that shares no code or table with the real one. It finds a value's two
// neighbours by searching the target's values, and then reads the rules as docs/numerics.md words
// them. A long double holds every value, and every difference that it takes, exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "executive/numerics/convert.h"

namespace lanewise::testing::reference {

using Code = std::uint64_t;
using numerics::Rounding;
using numerics::Rules;

/// A format as its standard gives it. The codes here have no padding.
struct Facts {
  std::string_view name;
  int precision;             ///< Significant bits of a normal number.
  long double least_normal;  ///< Below it are subnormals, unless the format has no zero.
  long double largest_value;
  Code largest, sign;
  std::optional<Code> infinity, nan;  ///< `nan` is the canonical one.
  bool has_zero = true;
  int padding = 0;

  [[nodiscard]] Code per_binade() const { return Code{1} << (precision - 1); }
  [[nodiscard]] bool has_minus_zero() const { return nan != sign; }
  [[nodiscard]] Code code_count() const { return 2 * (sign != 0 ? sign : nan.value_or(0) / 2 + 1); }

  /// The value that has this many values below it. It counts on past the largest.
  [[nodiscard]] long double value(Code rank) const {
    static const std::vector<long double> powers = [] {
      std::vector<long double> table{1};
      while (table.size() < 2100) table.push_back(2 * table.back());
      return table;
    }();
    const long double unit = least_normal / per_binade();
    if (!has_zero) return least_normal * powers[rank];
    if (rank < per_binade()) return rank * unit;
    return (per_binade() + (rank & (per_binade() - 1))) * unit *
           powers[(rank >> (precision - 1)) - 1];
  }
};

// clang-format off
inline constexpr Facts all_facts[] = {
    {"f64",      53, 0x1p-1022L, 0x1.fffffffffffffp1023L, 0x7fefffffffffffff, 0x8000000000000000, 0x7ff0000000000000, 0x7fffffffffffffff},
    {"f32",      24, 0x1p-126L,  0x1.fffffep127L, 0x7f7fffff, 0x80000000, 0x7f800000, 0x7fffffff},
    {"tf32",     11, 0x1p-126L,  0x1.ffcp127L,    0x3fbff,    0x40000,    0x3fc00,    0x3ffff, true, 13},
    {"f16",      11, 0x1p-14L,   65504,           0x7bff,     0x8000,     0x7c00,     0x7fff},
    {"bf16",      8, 0x1p-126L,  0x1.fep127L,     0x7f7f,     0x8000,     0x7f80,     0x7fff},
    {"e4m3",      4, 0x1p-6L,    448,             0x7e,       0x80,       {},         0x7f},
    {"e5m2",      3, 0x1p-14L,   57344,           0x7b,       0x80,       0x7c,       0x7f},
    {"e4m3fnuz",  4, 0x1p-7L,    240,             0x7f,       0x80,       {},         0x80},
    {"e5m2fnuz",  3, 0x1p-15L,   57344,           0x7f,       0x80,       {},         0x80},
    {"e2m3",      4, 1,          7.5,             0x1f,       0x20,       {},         {}},
    {"e3m2",      3, 0.25,       28,              0x1f,       0x20,       {},         {}},
    {"e2m1",      2, 1,          6,               0x7,        0x8,        {},         {}},
    {"e8m0",      1, 0x1p-127L,  0x1p127L,        0xfe,       0,          {},         0xff, false},
    {"ue4m3",     4, 0x1p-6L,    448,             0x7e,       0,          {},         0x7f},
};
// clang-format on

struct Number {
  enum class Kind : std::uint8_t { finite, infinite, nan };
  Kind kind;
  bool negative;
  long double magnitude = 0;  ///< Of a NaN, its payload as a fraction of one.
  bool subnormal = false;
};

inline Number decode(const Facts& from, Code code) {
  code >>= from.padding;
  if (from.code_count() != 0) code %= from.code_count();
  const bool negative = from.sign != 0 && code >= from.sign;
  const Code rank = negative ? code - from.sign : code;
  if (rank == from.infinity) return {Number::Kind::infinite, negative};
  if (rank > from.largest || code == from.nan) {
    const long double payload = from.infinity ? rank - *from.infinity : 0;
    return {Number::Kind::nan, negative, payload / from.per_binade()};
  }
  return {Number::Kind::finite, negative, from.value(rank), from.value(rank) < from.least_normal};
}

/// Where a magnitude lies among a format's values.
struct Place {
  Code below = 0;
  long double fraction = 0;  ///< Of the way to the next value.
};

inline Place search(const Facts& to, long double magnitude) {
  if (magnitude <= to.value(0)) return {};
  if (magnitude >= to.value(to.largest + 1)) return {to.largest + 1, 0};
  Code low = 0, high = to.largest + 1;
  while (high - low > 1) {
    const Code middle = low + (high - low) / 2;
    (to.value(middle) <= magnitude ? low : high) = middle;
  }
  return {low, (magnitude - to.value(low)) / (to.value(high) - to.value(low))};
}

/// The least random word with which stochastic rounding goes away from zero; 2^32 if none does.
inline Code stochastic_threshold(const Place& place) {
  return (Code{1} << 32) - static_cast<Code>(static_cast<double>(place.fraction) * 0x1p32);
}

inline bool goes_away(const Place& place, bool negative, Rounding rounding, std::uint32_t random) {
  if (place.fraction == 0) return false;
  switch (rounding) {
    case Rounding::nearest_even:
      return place.fraction > 0.5 || (place.fraction == 0.5 && place.below % 2 == 1);
    case Rounding::nearest_away:
      return place.fraction >= 0.5;
    case Rounding::down:
      return negative;
    case Rounding::up:
      return !negative;
    case Rounding::odd:
      return place.below % 2 == 0;
    case Rounding::stochastic:
      return random >= stochastic_threshold(place);
    default:
      return false;
  }
}

inline Code encode_nan(const Facts& to, const Rules& rules, Code sign, long double payload) {
  if (rules.nan == numerics::NanRule::canonical) return to.nan.value_or(to.largest);
  if (!to.infinity) return sign | to.nan.value_or(to.largest);
  return sign | *to.infinity | to.per_binade() / 2 | static_cast<Code>(payload * to.per_binade());
}

inline Code encode_overflow(const Facts& to, const Rules& rules, Code sign, bool infinite) {
  const Rounding inward = sign != 0 ? Rounding::up : Rounding::down;
  const bool stays_finite = rules.overflow == numerics::Overflow::saturate_finite ||
                            rules.rounding == Rounding::toward_zero ||
                            rules.rounding == Rounding::odd || rules.rounding == inward;
  if (!to.nan || rules.overflow == numerics::Overflow::saturate || (!infinite && stays_finite))
    return sign | to.largest;
  return to.infinity ? sign | *to.infinity : encode_nan(to, rules, sign, 0);
}

/// Gives a code without its padding. `place` is what `search` says of the number.
inline Code encode(const Number& number, Place place, const Facts& to, const Rules& rules,
                   std::uint32_t random) {
  const Code sign = number.negative ? to.sign : 0;
  if (number.kind == Number::Kind::nan) return encode_nan(to, rules, sign, number.magnitude);
  if (number.kind == Number::Kind::infinite) return encode_overflow(to, rules, sign, true);
  if (number.subnormal && rules.flush_inputs) place = {};
  Code rank = place.below + (goes_away(place, sign != 0, rules.rounding, random) ? 1 : 0);
  if (rank > to.largest) return encode_overflow(to, rules, sign, false);
  if (rules.flush_outputs && to.has_zero && rank < to.per_binade()) rank = 0;
  return rank == 0 && !to.has_minus_zero() ? 0 : sign | rank;
}

}  // namespace lanewise::testing::reference
