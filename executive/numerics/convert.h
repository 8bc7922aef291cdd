// The converter: unpack any format to one common form, then round it once into any other.
// It uses integers only, so the host's floating-point state has no effect, and it branches only on
// formats and rules, so a loop over it vectorises.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "format.h"

namespace lanewise::numerics {

enum class Rounding : std::uint8_t {
  nearest_even,
  toward_zero,
  down,
  up,
  nearest_away,
  odd,         ///< Toward zero, then the last bit is set if anything was lost.
  stochastic,  ///< Away from zero if the lost fraction plus random / 2^32 reaches one.
};

/// What a value too large for the format becomes. A format with no specials always saturates.
enum class Overflow : std::uint8_t {
  special,          ///< Infinity, or NaN if there is none. Rounding toward zero stays finite.
  saturate,         ///< The largest finite value, for an infinite input too.
  saturate_finite,  ///< The largest finite value, but an infinite input stays special.
};

/// What a NaN becomes. A format with no NaN gives its largest value, with this rule's sign.
enum class NanRule : std::uint8_t {
  canonical,  ///< Every bit but the sign is set.
  propagate,  ///< The sign and the leading payload bits stay, and the NaN is made quiet.
};

struct Rules {
  Rounding rounding = Rounding::nearest_even;
  Overflow overflow = Overflow::special;
  NanRule nan = NanRule::propagate;
  bool flush_inputs = false;   ///< A subnormal input counts as a zero of its sign.
  bool flush_outputs = false;  ///< A result that is subnormal after rounding becomes one.
};

/// The common form. A finite value is significand * 2^(exponent - (width of Word - 1)).
template <std::unsigned_integral Word>
struct Unpacked {
  Word significand;  ///< Of a NaN, its payload, aligned in the same way.
  std::make_signed_t<Word> exponent;
  bool negative;
  bool infinite = false;
  bool nan = false;

  static constexpr unsigned width = std::numeric_limits<Word>::digits;

  /// The same value with the top bit of its significand set, unless it is zero.
  [[nodiscard, gnu::always_inline]] constexpr Unpacked normalized() const {
    const Word shift = nan ? 0 : std::countl_zero(static_cast<Word>(significand | 1));
    return {static_cast<Word>(significand << shift),
            exponent - static_cast<std::make_signed_t<Word>>(shift), negative, infinite, nan};
  }
};

/// A subnormal keeps the format's least exponent, and so is not normalised.
template <std::unsigned_integral Word>
[[gnu::always_inline]] constexpr Unpacked<Word> unpack(Word code, const Format& from,
                                                       bool flush = false) {
  code >>= from.padding_bits;
  const Word magnitude = code & static_cast<Word>(from.magnitude_mask());
  const Word field = magnitude >> from.fraction_bits;
  const bool negative = (code & static_cast<Word>(from.sign_bit())) != 0;
  const bool ieee = from.specials == Specials::ieee;
  const auto largest = static_cast<Word>(from.largest_finite());
  const bool infinite = ieee && magnitude == largest + 1;
  const bool nan = from.specials == Specials::minus_zero ? negative && magnitude == 0
                                                         : magnitude > largest && !infinite;
  const bool subnormal = from.has_zero && field == 0;
  Word significand = magnitude & static_cast<Word>(from.fraction_mask());
  significand |= subnormal ? 0 : Word{1} << from.fraction_bits;
  significand = (subnormal && flush) || (nan && !ieee) ? 0 : significand;
  return {static_cast<Word>(significand << (Unpacked<Word>::width - 1 - from.fraction_bits)),
          static_cast<std::make_signed_t<Word>>(subnormal ? 1 : field) - from.bias, negative,
          infinite, nan};
}

template <std::integral Integer>
[[gnu::always_inline]] constexpr auto unpack_integer(Integer value) {
  using Word = std::make_unsigned_t<Integer>;
  const auto raw = static_cast<Word>(value);
  const bool negative = value < 0;
  return Unpacked<Word>{negative ? Word{0} - raw : raw, Unpacked<Word>::width - 1, negative}
      .normalized();
}

namespace detail {

/// True if a directed rounding makes this value's magnitude smaller.
[[gnu::always_inline]] constexpr bool shrinks(Rounding rounding, bool negative) {
  return rounding == Rounding::toward_zero || rounding == Rounding::odd ||
         rounding == (negative ? Rounding::up : Rounding::down);
}

/// The code of a finite value's magnitude. It is above the largest finite code on overflow.
template <std::unsigned_integral Word>
[[gnu::always_inline]] constexpr Word round_magnitude(const Unpacked<Word>& value, const Format& to,
                                                      Rounding rounding, std::uint32_t random) {
  using Signed = std::make_signed_t<Word>;
  constexpr Word width = Unpacked<Word>::width, half = Word{1} << (width - 1), all = ~Word{0};
  const Signed above = value.exponent - to.min_exponent();
  const Word shift = width - 1 - to.fraction_bits + (above < 0 ? -above : 0);
  const Word kept = shift < width ? value.significand >> shift : 0;
  // What is cut off, as a fraction of the last place kept.
  const Word far = shift - width < width ? value.significand >> (shift - width) : 0;
  const Word cut = shift < width ? value.significand << (width - shift) : far;
  const bool lost = shift < width ? cut != 0 : value.significand != 0;

  const Signed top = Signed{1} << to.exponent_bits;
  const Signed binade = above < 0 ? 0 : (above > top ? top : above);  // NOLINT(*nested-cond*)
  const Word one = Word{1} << to.fraction_bits;
  const Word code =
      (static_cast<Word>(binade) << to.fraction_bits) + kept - (to.has_zero ? 0 : one);

  bool away = lost && !shrinks(rounding, value.negative);
  if (rounding == Rounding::nearest_even) away = cut > half - (code & 1);
  if (rounding == Rounding::nearest_away) away = cut >= half;
  if (rounding == Rounding::odd) away = lost && (code & 1) == 0;
  if (rounding == Rounding::stochastic) away = cut > all - (Word{random} << (width - 32));
  const bool least = value.significand == 0 || (!to.has_zero && kept == 0);
  return least ? 0 : code + (away ? 1 : 0);
}

template <std::unsigned_integral Word>
[[gnu::always_inline]] constexpr Word nan_code(const Format& to, NanRule rule, Word sign,
                                               Word significand) {
  const auto all = static_cast<Word>(to.magnitude_mask());
  if (to.specials == Specials::minus_zero) return static_cast<Word>(to.sign_bit());
  if (rule == NanRule::canonical) return all;
  if (to.specials != Specials::ieee) return sign | all;
  const auto quiet = all - static_cast<Word>(to.fraction_mask() >> 1);
  return sign | quiet | significand >> (Unpacked<Word>::width - 1 - to.fraction_bits);
}

}  // namespace detail

/// Rounds into a format. The value must be normalised unless it is below the format's normal range.
/// A format with no sign takes the magnitude; one with no zero gives its least value for anything
/// smaller.
template <std::unsigned_integral Word>
[[gnu::always_inline]] constexpr Word pack(Unpacked<Word> value, const Format& to,
                                           const Rules& rules, std::uint32_t random = 0) {
  value.negative = value.negative && to.has_sign;
  const auto largest = static_cast<Word>(to.largest_finite());
  const Word sign = value.negative ? static_cast<Word>(to.sign_bit()) : 0;
  Word magnitude = detail::round_magnitude(value, to, rules.rounding, random);
  if (rules.flush_outputs && to.has_zero)
    magnitude = magnitude > to.fraction_mask() ? magnitude : 0;

  const bool saturates = to.specials == Specials::none || rules.overflow == Overflow::saturate ||
                         (!value.infinite && (rules.overflow == Overflow::saturate_finite ||
                                              detail::shrinks(rules.rounding, value.negative)));
  const Word special = to.specials == Specials::ieee
                           ? sign | (largest + 1)
                           : detail::nan_code(to, rules.nan, sign, Word{0});
  const Word too_large = saturates ? sign | largest : special;
  const Word finite = to.specials == Specials::minus_zero && magnitude == 0 ? 0 : sign | magnitude;
  const Word number = value.infinite || magnitude > largest ? too_large : finite;
  return (value.nan ? detail::nan_code(to, rules.nan, sign, value.significand) : number)
         << to.padding_bits;
}

/// Converts one code. `Word` has 32 or 64 bits, and must hold both formats.
template <std::unsigned_integral Word>
[[gnu::always_inline]] constexpr Word convert(Word code, const Format& from, const Format& to,
                                              const Rules& rules = {}, std::uint32_t random = 0) {
  const Unpacked<Word> value = unpack(code, from, rules.flush_inputs);
  return pack(from.min_exponent() <= to.min_exponent() ? value : value.normalized(), to, rules,
              random);
}

}  // namespace lanewise::numerics
