#include "inputs.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "executive/numerics/convert.h"

namespace lanewise::recorder {
namespace {

using numerics::Format;

std::vector<u64> integer_edges(unsigned width) {
  const u64 top = u64{1} << (width - 1), half = u64{1} << width / 2;
  std::vector<u64> edges{0,   1,      2,      3,        7,    8,        16,      31,
                         32,  33,     63,     64,       65,   127,      128,     255,
                         256, 0x7fff, 0x8000, 0x1'0001, half, half - 1, top - 1, top};
  for (const u64 value : {1, 2, 3, 32, 128, 129, 0x8000, 0x8001}) edges.push_back(0 - value);
  edges.insert(edges.end(), {top + 1, top / 2, 0 - half, 1 << 23, (1 << 24) + 1, 0xffff});
  return edges;
}

std::vector<u64> float_edges(const Format& format) {
  const u64 normal = format.fraction_mask() + 1, one = normal * format.bias;
  const u64 largest = format.largest_finite(), all = format.magnitude_mask();
  // (one - 2) * (normal + 1) is a hair below the least normal number; all - 8 is TMA's filler.
  std::vector<u64> edges{
      0,           1,       normal - 1,  normal,      normal + 1,       one - normal,
      one - 2,     one - 1, one,         one + 1,     one + normal / 2, one + normal + normal / 4,
      largest - 1, largest, largest + 1, largest + 2, all - 8,          all};
  for (std::size_t i = 0, count = edges.size(); i < count; ++i)
    edges.push_back(edges[i] | format.sign_bit());
  return edges;
}

/// A value at or beside a tie of some narrower format, often near an end of that one's range.
u64 near_tie(const Format& format, Random& random) {
  static constexpr int exponents[] = {-150, -127, -126, -63, -25, -15, -14, -10, -7, -1, 0,
                                      1,    2,    7,    8,   15,  16,  31,  32,  63, 64, 127};
  static constexpr unsigned kept_bits[] = {0, 1, 2, 3, 4, 7, 8, 10, 11, 23, 24};
  const int exponent = random.below(2) == 0 ? exponents[random.below(std::size(exponents))]
                                            : static_cast<int>(random.below(25)) - 12;
  const u64 field = std::clamp(exponent + format.bias, 0, (1 << format.exponent_bits) - 2);
  const u64 fraction = (random.below(3) == 0 ? ~u64{0} : random.next()) & format.fraction_mask();
  const unsigned kept =
      std::min(kept_bits[random.below(std::size(kept_bits))], format.fraction_bits - 1);
  const unsigned cut = format.fraction_bits - 1 - kept;
  const u64 tie = field << format.fraction_bits | (fraction >> cut | 1) << cut;
  const u64 nudged = tie + random.below(3) - 1;
  return nudged | random.below(2) * format.sign_bit();
}

u64 plain_float(const Format& format, Random& random) {
  const u64 fraction = random.next() & (numerics::f64.fraction_mask() | numerics::f64.sign_bit());
  const u64 wide = fraction | (numerics::f64.bias - 3 + random.below(6)) << 52;
  return numerics::convert(wide, numerics::f64, format);
}

u64 varied_integer(unsigned width, Random& random) {
  const u64 word = random.next();
  const u64 shortened = (word & low_bits(width)) >> random.below(width);
  const u64 kinds[] = {word, shortened, 0 - shortened, word % 72};
  return kinds[random.below(4)];
}

u64 varied_float(const Format& format, Random& random) {
  const u64 kind = random.below(4);
  if (kind == 0) return random.next();
  return kind == 1 ? plain_float(format, random) : near_tie(format, random) << format.padding_bits;
}

}  // namespace

u64 hash(std::string_view bytes, u64 seed) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(u64)) {
    u64 word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    seed = Random(seed ^ word).next();
  }
  return seed;
}

u64 Random::next() {
  u64 mixed = state_ += 0x9e37'79b9'7f4a'7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58'476d'1ce4'e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d0'49bb'1331'11eb;
  return mixed ^ mixed >> 31;
}

std::string make_input(ir::Type element, Fill fill, unsigned place, std::size_t count,
                       unsigned slot_bytes, unsigned pack) {
  const Format* format = numerics::find_format(name(element));
  const unsigned width = bits(element);
  const std::vector<u64> edges = format != nullptr ? float_edges(*format) : integer_edges(width);
  const std::size_t crossed = edges.size() * edges.size();
  Random random(hash(name(element), place));
  const auto draw = [&](std::size_t index, unsigned part) -> u64 {
    if (fill == Fill::bits) return random.next();
    if (fill == Fill::plain)
      return format != nullptr ? plain_float(*format, random) : random.below(16);
    if (index >= crossed)
      return format != nullptr ? varied_float(*format, random) : varied_integer(width, random);
    const std::size_t edge = place == 0 ? index : index / edges.size();
    return edges[(place < 2 && part == 0 ? edge : random.next()) % edges.size()]
           << (format != nullptr ? format->padding_bits : 0);
  };
  std::string bytes(count * slot_bytes, '\0');
  for (std::size_t index = 0; index < count && fill != Fill::zero; ++index) {
    u64 value = 0;
    for (unsigned part = 0; part < pack; ++part)
      value |= (draw(index, part) & low_bits(width)) << part * width;
    std::memcpy(&bytes[index * slot_bytes], &value, slot_bytes);
  }
  return bytes;
}

}  // namespace lanewise::recorder
