#include "executive/interpreter/vectorised/matrix/panel.h"

#include "executive/numerics/convert.h"

namespace lanewise::executive::matrix {
namespace {

using numerics::Format;
using numerics::Specials;
using Halves = Vector<u16, 2 * chunk_lanes>;

/// The codes at k and k + 1, each at the top of its half of a lane.
template <unsigned bits>
[[gnu::always_inline]] inline Halves read_pair(const Words* words, unsigned k, unsigned stride) {
  if constexpr (bits == 16) return __builtin_bit_cast(Halves, words[k / 2]);
  const unsigned first = k * stride, shift = first % 32;
  Words both = words[first / 32] >> shift;
  if (shift + stride + bits > 32) both |= words[first / 32 + 1] << (32 - shift);
  constexpr u32 top = low_bits(bits) << (16 - bits);
  return __builtin_bit_cast(
      Halves, (both << (16 - bits) & top) | (both << (32 - bits - stride) & top << 16));
}

/// Nonzero for each code that is an infinity or a NaN.
template <const Format& format>
[[gnu::always_inline]] inline ExponentPairs find_specials(Halves codes) {
  constexpr u16 largest = format.largest_finite() << (16 - format.bits());
  if constexpr (format.specials == Specials::minus_zero) return codes == 0x8000;
  return (codes & 0x7fff) > largest;
}

template <const Format& format>
[[gnu::always_inline]] inline ExponentPairs find_exponents(Halves codes) {
  const auto magnitude = __builtin_bit_cast(ExponentPairs, codes & 0x7fff);
  const ExponentPairs field = magnitude >> (15 - format.exponent_bits);
  const ExponentPairs normal =
      __builtin_elementwise_max(field, ExponentPairs(1)) - static_cast<s16>(format.bias);
  const ExponentPairs finite = magnitude == 0 ? ExponentPairs(zero_exponent) : normal;
  return find_specials<format>(codes) != 0 ? ExponentPairs(special_exponent) : finite;
}

template <const Format& format>
[[gnu::always_inline]] inline void find_values(Halves codes, Floats* values) {
  constexpr bool ieee = format.specials == Specials::ieee;
  if constexpr (format.exponent_bits == 8) {
    const auto both = __builtin_bit_cast(Words, codes);
    values[0] = __builtin_bit_cast(Floats, both << 16);
    values[1] = __builtin_bit_cast(Floats, both & 0xffff0000);
  } else if constexpr (format.exponent_bits < 5 || ieee) {
    // With its exponent field widened the code is an f16, up to the bias, and hosts convert those.
    constexpr unsigned widening = 5 - format.exponent_bits;
    Halves half = (codes & 0x8000) | (codes & 0x7fff) >> widening;
    if constexpr (!ieee) half = find_specials<format>(codes) != 0 ? Halves(0x7fff) : half;
    const auto both = __builtin_bit_cast(Vector<_Float16, 2 * chunk_lanes>, half);
    constexpr float rebias = 1 << (numerics::f16.bias - format.bias);
    values[0] = __builtin_convertvector(both.even, Floats) * rebias;
    values[1] = __builtin_convertvector(both.odd, Floats) * rebias;
  } else {
    const auto both = __builtin_bit_cast(Words, codes);
    for (unsigned half = 0; half < 2; ++half) {
      u32 codes_of_half[chunk_lanes];
      store_vector(codes_of_half, both << (16 - 16 * half) >> (32 - format.bits()));
      for (u32& code : codes_of_half) code = numerics::convert(code, format, numerics::f32);
      values[half] = load_vector<Floats>(codes_of_half);
    }
  }
}

template <const Format& format>
void decode_as(const Words* words, unsigned depth, Panel& panel, unsigned stride) {
  if (stride == 0 || format.bits() >= 8) stride = format.bits();
  for (unsigned k = 0; k < depth; k += 4) {
    unrolled<2>([&](unsigned pair) {
      const Halves codes = read_pair<format.bits()>(words, k + 2 * pair, stride);
      panel.exponents[k / 2 + pair] = find_exponents<format>(codes);
      find_values<format>(codes, &panel.values[k + 2 * pair]);
    });
  }
}

void decode_tf32(const Words* words, unsigned depth, Panel& panel) {
  constexpr u32 kept = ~u32{0} << numerics::tf32.padding_bits;
  for (unsigned k = 0; k < depth; k += 2) {
    Words exponents[2];
    unrolled<2>([&](unsigned i) {
      panel.values[k + i] = __builtin_bit_cast(Floats, words[k + i] & kept);
      exponents[i] = __builtin_bit_cast(Words, exponent_of(panel.values[k + i]));
    });
    panel.exponents[k / 2] =
        __builtin_bit_cast(ExponentPairs, (exponents[0] & 0xffff) | exponents[1] << 16);
  }
}

}  // namespace

void decode(ir::Type type, const Words* words, unsigned depth, Panel& panel, unsigned stride) {
  switch (type) {
#define LANEWISE_FORMAT(name) \
  case ir::Type::name:        \
    return decode_as<numerics::name>(words, depth, panel, stride);
    LANEWISE_FORMAT(f16)
    LANEWISE_FORMAT(bf16)
    LANEWISE_FORMAT(e4m3)
    LANEWISE_FORMAT(e5m2)
    LANEWISE_FORMAT(e4m3fnuz)
    LANEWISE_FORMAT(e5m2fnuz)
    LANEWISE_FORMAT(e2m3)
    LANEWISE_FORMAT(e3m2)
    LANEWISE_FORMAT(e2m1)
#undef LANEWISE_FORMAT
    case ir::Type::tf32:
      return decode_tf32(words, depth, panel);
    default:
      fail(ErrorKind::internal, "{} is not the type of a matrix operand", name(type));
  }
}

}  // namespace lanewise::executive::matrix
