// The core of NVIDIA's special function unit: a quadratic for each segment of a function, summed
// exactly. docs/approx.md describes it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>

#include "executive/semantics/values.h"

namespace lanewise::semantics::sfu {

/// In units of 2^-40, a segment's value is
///   2^14 constant + bias + linear x + quadratic square(x)
/// where x is the place in the segment, of 17 bits.
struct Segment {
  s32 constant, linear, quadratic;
};

constexpr unsigned place_bits = 17, rest_bits = 9;
constexpr u32 rest_mask = low_bits(rest_bits);

/// A function's segments, packed so that a lane needs one look-up.
template <std::size_t size>
struct Table {
  /// The high word is the constant, in units of 2^-31. The low word has the magnitudes of the
  /// other two, whose signs are the same in every segment.
  std::array<u64, size> rows{};
  s32 linear_sign, quadratic_sign;
  u32 bias;
  unsigned quadratic_bits = 32;
  /// Covers the quadratic's bits that are kept below the constant, for want of room.
  u32 spill_mask = 0;

  consteval Table(u32 whole_bias, const Segment (&segments)[size])
      : linear_sign(segments[0].linear < 0 ? -1 : 1),
        quadratic_sign(segments[0].quadratic < 0 ? -1 : 1),
        bias(whole_bias & rest_mask) {
    for (const Segment& segment : segments) {
      const u32 linear = segment.linear * linear_sign;
      quadratic_bits = std::min<unsigned>(quadratic_bits, std::countl_zero(linear));
    }
    quadratic_bits = std::min(quadratic_bits, 15U);  // Its product must fit a signed word.
    u32 constants = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const u32 constant =
          (static_cast<u32>(segments[i].constant) << 5) + (whole_bias >> rest_bits);
      const u64 linear = segments[i].linear * s64{linear_sign};
      const u32 quadratic = segments[i].quadratic * quadratic_sign;
      const u32 spill = quadratic >> quadratic_bits;
      spill_mask |= low_bits(std::bit_width(spill));
      constants |= constant;
      rows[i] = u64{constant | spill} << 32 | linear << quadratic_bits |
                (quadratic & low_bits(quadratic_bits));
    }
    if ((constants & spill_mask) != 0) std::abort();  // The segments do not fit: a compile error.
  }
};

#include "executive/semantics/sfu_tables.inc"

/// x^2 / 2^19 as the hardware forms it, with no partial product that is below 1.
inline u32 square(u32 x) {
  // Among bits 7 to 16, what is dropped is at most 31 more than 8 (upper % 8) - 16, and what is
  // kept is a multiple of 32.
  const u32 upper = x >> 7, own = (upper * upper + 16 - (x >> 4 & 0x38)) >> 5;
  // Each of bits 12 to 16 also adds bits 2 to 6, shifted right by its distance from bit 16. With
  // the shifted copies in the six-bit fields of one word, and their bits in those of another, the
  // top field of the product is the sum.
  constexpr u32 spread = 1 | 1 << 5 | 1 << 10 | 1 << 15 | 1 << 20;
  constexpr u32 shifted = (31 | 15 << 6 | 7 << 12 | 3 << 18 | 1 << 24) << 2;
  constexpr u32 lowest = 1 | 1 << 6 | 1 << 12 | 1 << 18 | 1 << 24;
  return own + (((x & 0x7c) * spread & shifted) * ((x >> 12) * spread & lowest) >> 26);
}

/// A value below 2.
struct Sum {
  u32 top;   ///< In units of 2^-31.
  u32 rest;  ///< The next nine bits.
};

template <const auto& table>
Sum interpolate(u32 row, u32 x) {
  const u64 packed = table.rows[row];
  const u32 constant = packed >> 32, factors = packed, squared = square(x);
  const u32 linear = factors >> table.quadratic_bits;
  const u32 quadratic = factors & low_bits(table.quadratic_bits);
  const u32 spilt = (constant & table.spill_mask) * squared << (table.quadratic_bits - rest_bits);
  const auto low = static_cast<s32>(table.linear_sign * (linear * (x & rest_mask)) +
                                    table.quadratic_sign * (quadratic * squared) + table.bias);
  return {(constant & ~table.spill_mask) + table.linear_sign * (linear * (x >> rest_bits)) +
              table.quadratic_sign * spilt + (low >> rest_bits),
          low & rest_mask};
}

/// For a table of equal segments. The index has 23 bits, or 24 if the table has two binades.
template <const auto& table>
Sum interpolate(u32 index) {
  return interpolate<table>(index >> place_bits, index & low_bits(place_bits));
}

}  // namespace lanewise::semantics::sfu
