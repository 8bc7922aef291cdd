#include "operands.h"

namespace lanewise::testing::mfma {
namespace {

Registers fill(int words, int bits, auto next) {
  Registers registers(words);
  for (int lane = 0; lane < 64; ++lane) {
    for (int item = 0; item < words * 32 / bits; ++item)
      write_item(registers, lane, item, bits, next());
  }
  return registers;
}

}  // namespace

/// A finite value, with the exponent brought into the encoding's range.
u64 OperandSource::code(const Encoding& encoding, int exponent, u64 fraction, bool negative) {
  const int top =
      low_bits(encoding.exponent_bits) - (encoding.specials == Encoding::Specials::ieee ? 1 : 0);
  const u64 field = std::clamp(exponent + encoding.bias, 0, top);
  const u64 bits = (u64{negative} << encoding.exponent_bits | field) << encoding.fraction_bits |
                   (fraction & low_bits(encoding.fraction_bits));
  const u64 whole = bits << encoding.ignored_bits | (random_() & low_bits(encoding.ignored_bits));
  return decode(whole, encoding).nan ? 0 : whole;
}

u64 OperandSource::factor(const Encoding& encoding, Mix mix, bool is_a) {
  const bool negative = one_in(2);
  const int bias = encoding.bias;
  switch (mix) {
    case Mix::ordinary:
      return code(encoding, between(-3, 1), random_(), negative);
    case Mix::spread:
      return code(encoding, between(-16, 15), random_(), negative);
    case Mix::ties:
      return one_in(2) ? 0 : code(encoding, between(-7, 2), one_in(4) ? random_() : 0, negative);
    case Mix::heavy:
      return code(encoding, 0, one_in(30) ? random_() : ~u64{0}, false);
    case Mix::tiny:
      if (one_in(3)) return 0;
      return code(encoding, between(-8, 4) - (is_a ? bias : between(0, 10)), random_(), negative);
    case Mix::huge:
      return code(encoding, bias / 2 + between(-3, one_in(8) ? 1 : 0), random_(), negative);
    default:
      if (one_in(60))
        return low_bits(encoding.exponent_bits + (negative ? 1 : 0))
               << (encoding.fraction_bits + encoding.ignored_bits);
      return one_in(4) ? random_() : code(encoding, -between(0, 2 * bias), 0, negative);
  }
}

u64 OperandSource::addend(const Encoding& encoding, Mix mix) {
  if (one_in(12)) return code(encoding, -9999, 0, one_in(20));
  const u64 near_power = one_in(2) ? between(0, 3) : -between(1, 4);
  switch (mix) {
    case Mix::ordinary:
    case Mix::spread:
      return code(encoding, between(-32, 44), random_(), one_in(2));
    case Mix::ties:
      return code(encoding, one_in(4) ? between(-32, -18) : between(0, 27), near_power, one_in(2));
    case Mix::heavy:
      return code(encoding, between(3, 8), one_in(2) ? near_power : random_(), !one_in(4));
    case Mix::tiny:
      return code(encoding, between(-10, one_in(20) ? 40 : 4) - encoding.bias, random_(),
                  one_in(2));
    case Mix::huge:
      return code(encoding, encoding.bias - between(0, 1), near_power, one_in(2));
    default:
      return factor(encoding, mix, true);
  }
}

u64 OperandSource::scale(Mix mix) {
  if (mix == Mix::any_bits) return one_in(20) ? 255 : random_();
  if (mix == Mix::tiny) return between(50, 80);
  if (mix == Mix::huge) return between(183, 190);
  return mix == Mix::heavy ? 127 : between(123, 131);
}

Operands OperandSource::make(const Instruction& form, Mix mix) {
  const Encoding a = form.a_encoding(), b = form.b_encoding(), c = form.is("f64") ? a : single;
  const auto integer = [&] {
    return (mix == Mix::ordinary ? 0 : 1U << 31) + between(-50000, 50000);
  };
  const auto index_pair = [&] { return std::array{0x4, 0x8, 0xc, 0x9, 0xd, 0xe}[between(0, 5)]; };
  return {
      fill(form.a_words(), a.bits(), [&] { return factor(a, mix, true); }),
      fill(form.b_words(), b.bits(), [&] { return factor(b, mix, false); }),
      fill(form.c_words(), c.bits(), [&] { return form.is("i8") ? integer() : addend(c, mix); }),
      form.sparse ? fill(2, 4, index_pair) : fill(2, 8, [&] { return scale(mix); })};
}

}  // namespace lanewise::testing::mfma
