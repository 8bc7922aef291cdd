#include "executive/interpreter/handlers/buffer_format.h"

#include <algorithm>
#include <cmath>

#include "executive/numerics/convert.h"

namespace lanewise::executive {
namespace {

using numerics::Format;

/// The bits of each component, lowest first. A format's name lists them the other way round.
constexpr std::array<u8, 4> data_formats[] = {{},
                                              {8},
                                              {16},
                                              {8, 8},
                                              {32},
                                              {16, 16},
                                              {11, 11, 10},
                                              {10, 11, 11},
                                              {2, 10, 10, 10},
                                              {10, 10, 10, 2},
                                              {8, 8, 8, 8},
                                              {32, 32},
                                              {16, 16, 16, 16},
                                              {32, 32, 32},
                                              {32, 32, 32, 32},
                                              {}};

Format float_of(unsigned width) {
  if (width >= 16) return width == 16 ? numerics::f16 : numerics::f32;
  return {"", 5, width - 5, 15, numerics::Specials::ieee, false};
}

s64 extended(u32 code, unsigned width, bool with_sign) {
  const unsigned unused = 64 - width;
  return with_sign ? static_cast<s64>(u64{code} << unused) >> unused : code & low_bits(width);
}

}  // namespace

BufferFormat::BufferFormat(u32 data_format, u32 number_format, bool halves)
    : widths_(data_formats[data_format]),
      number_(static_cast<Number>(number_format)),
      halves_(halves) {}

bool BufferFormat::valid() const {
  if (bytes() == 0) return true;  // An unbound resource.
  return number_ == Number::floating ? widths_[0] >= 16 || widths_[1] == 11
                                     : number_ != Number::reserved;
}

u32 BufferFormat::one() const {
  if (is_integer()) return 1;
  return halves_ ? 0x3c00 : 0x3f800000;
}

u32 BufferFormat::to_register(u32 code, unsigned width) const {
  const Format& target = halves_ ? numerics::f16 : numerics::f32;
  if (width == 32 && !halves_) return code;
  if (number_ == Number::floating) {
    return width == target.bits() ? code : numerics::convert(code, float_of(width), target);
  }
  const s64 integer = extended(code, width, is_signed());
  if (is_integer()) return integer & low_bits(target.bits());
  auto value = static_cast<double>(integer);
  if (number_ <= Number::snorm)
    value = std::max(-1.0, value / low_bits(width - (is_signed() ? 1 : 0)));
  return numerics::convert(std::bit_cast<u64>(value), numerics::f64, target);
}

u32 BufferFormat::from_register(u32 value, unsigned width) const {
  const Format& source = halves_ ? numerics::f16 : numerics::f32;
  value &= low_bits(source.bits());
  if (width == 32 && !halves_) return value;
  if (number_ == Number::floating) {
    if (width == source.bits()) return value;
    const bool below_zero =
        value > source.sign_bit() && (value ^ source.sign_bit()) <= source.largest_finite() + 1;
    if (width < 16) value = below_zero ? 0 : value & source.magnitude_mask();
    return numerics::convert(value, source, float_of(width));
  }
  const auto most = static_cast<double>(low_bits(width - (is_signed() ? 1 : 0)));
  double number = is_integer()
                      ? extended(value, source.bits(), is_signed())
                      : std::bit_cast<double>(numerics::convert<u64>(value, source, numerics::f64));
  if (std::isnan(number)) return 0;
  if (number_ <= Number::snorm) number = std::rint(std::clamp(number, -1.0, 1.0) * most);
  return static_cast<s64>(std::clamp(number, is_signed() ? -most - 1 : 0, most)) & low_bits(width);
}

Element BufferFormat::unpack(const Element& stored) const {
  Element components{};
  for (unsigned i = 0, at = 0; i < 4 && widths_[i] != 0; at += widths_[i++]) {
    components[i] = to_register(stored[at / 32] >> at % 32 & low_bits(widths_[i]), widths_[i]);
  }
  return components;
}

Element BufferFormat::pack(const Element& components) const {
  Element stored{};
  for (unsigned i = 0, at = 0; i < 4 && widths_[i] != 0; at += widths_[i++]) {
    stored[at / 32] |= from_register(components[i], widths_[i]) << at % 32;
  }
  return stored;
}

}  // namespace lanewise::executive
