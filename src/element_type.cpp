#include "src/element_type.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace lanewise {
namespace {

using numerics::Format;

static_assert(std::numeric_limits<long double>::digits >= 64);

constexpr ElementType types[] = {
    {"u8", 8, nullptr, false, "u1"},
    {"s8", 8, nullptr, true, "i1"},
    {"u16", 16, nullptr, false, "u2"},
    {"s16", 16, nullptr, true, "i2"},
    {"u32", 32, nullptr, false, "u4"},
    {"s32", 32, nullptr, true, "i4"},
    {"u64", 64, nullptr, false, "u8"},
    {"s64", 64, nullptr, true, "i8"},
    {"u4x2", 4},
    {"s4x2", 4, nullptr, true},
    {"f64", 64, &numerics::f64, true, "f8"},
    {"f32", 32, &numerics::f32, true, "f4"},
    {"tf32", 32, &numerics::tf32, true, "f4"},
    {"f16", 16, &numerics::f16, true, "f2"},
    {"bf16", 16, &numerics::bf16, true},
    {"e4m3", 8, &numerics::e4m3, true},
    {"e5m2", 8, &numerics::e5m2, true},
    {"e4m3fnuz", 8, &numerics::e4m3fnuz, true},
    {"e5m2fnuz", 8, &numerics::e5m2fnuz, true},
    {"e2m3", 8, &numerics::e2m3, true},
    {"e3m2", 8, &numerics::e3m2, true},
    {"e2m1", 8, &numerics::e2m1, true},
    {"e2m1x2", 4, &numerics::e2m1, true},
    {"e8m0", 8, &numerics::e8m0},
    {"ue4m3", 8, &numerics::ue4m3},
};

bool in_range(const Format& format, long double value) {
  if (std::isnan(value)) return format.specials != numerics::Specials::none;
  if (std::isinf(value)) return format.specials == numerics::Specials::ieee;
  if ((value < 0 && !format.has_sign) || (value == 0 && !format.has_zero)) return false;
  // With room above its largest value, a format shows an overflow that it would otherwise saturate.
  Format roomy = format;
  roomy.exponent_bits += 1;
  roomy.has_sign = false;
  roomy.padding_bits = 0;
  // 64 bits leave f64 no room, but it does not saturate either.
  const Format& probe = format.bits() == 64 ? format : roomy;
  return pack(unpack_number(std::fabs(value)), probe, {}) <= format.largest_finite();
}

std::string describe_range(const ElementType& type) {
  if (type.format == nullptr) {
    const u64 largest = low_bits(type.bits - (type.is_signed ? 1 : 0));
    return fmt::format("whole numbers from {} to {}", type.decimal(largest + 1), largest);
  }
  const Format& format = *type.format;
  const u64 largest = format.largest_finite() << format.padding_bits;
  const u64 least = format.has_sign ? largest | format.sign_bit() << format.padding_bits : 0;
  return fmt::format("numbers from {} to {}", type.decimal(least), type.decimal(largest));
}

std::optional<u64> try_encode(const ElementType& type, long double value) {
  if (type.format != nullptr) {
    if (!in_range(*type.format, value)) return std::nullopt;
    return numerics::pack(unpack_number(value), *type.format, {});
  }
  const long double limit =
      std::ldexp(1.0L, static_cast<int>(type.bits) - (type.is_signed ? 1 : 0));
  if (value != std::trunc(value) || value >= limit || value < (type.is_signed ? -limit : 0))
    return std::nullopt;
  return (value < 0 ? -static_cast<u64>(-value) : static_cast<u64>(value)) & low_bits(type.bits);
}

[[noreturn]] void refuse(const ElementType& type, std::string_view value) {
  fail(ErrorKind::invalid_value, "{} is out of range for {}, which holds {}", value, type.name,
       describe_range(type));
}

}  // namespace

numerics::Unpacked<u64> unpack_number(long double value) {
  const bool negative = std::signbit(value);
  if (!std::isfinite(value)) return {0, 0, negative, std::isinf(value), std::isnan(value)};
  int exponent = 0;
  const long double scaled = std::ldexp(std::frexp(std::fabs(value), &exponent), 64);
  const auto leading = static_cast<u64>(scaled);
  return {leading | (leading != scaled ? 1 : 0), exponent - 1, negative};
}

long double ElementType::value(u64 code) const {
  if (format != nullptr) return std::bit_cast<double>(convert(code, *format, numerics::f64));
  const unsigned unused = 64 - bits;
  if (is_signed) return static_cast<s64>(code << unused) >> unused;
  return code & low_bits(bits);
}

u64 ElementType::encode(long double value) const {
  if (const std::optional<u64> code = try_encode(*this, value)) return *code;
  refuse(*this, fmt::format("{}", static_cast<double>(value)));
}

u64 ElementType::parse(std::string_view text) const {
  if (text.starts_with("0x") || text.starts_with("0X")) {
    u64 code = 0;
    const auto [end, error] = std::from_chars(text.begin() + 2, text.end(), code, 16);
    if (end == text.end()) {
      if (error == std::errc{} && code <= low_bits(code_bits())) return code;
      fail(ErrorKind::invalid_value, "{} is not a code of {}, which has {} bits", text, name,
           code_bits());
    }
  }
  const std::optional<long double> number = parse_number(text);
  if (!number) fail(ErrorKind::invalid_value, "'{}' is not a number", text);
  if (const std::optional<u64> code = try_encode(*this, *number)) return *code;
  refuse(*this, text);
}

std::string ElementType::decimal(u64 code) const {
  const long double number = value(code);
  if (format == nullptr)
    return is_signed ? std::to_string(static_cast<s64>(number))
                     : std::to_string(static_cast<u64>(number));
  if (std::isnan(number)) return "nan";
  return bits == 64 ? fmt::format("{}", static_cast<double>(number))
                    : fmt::format("{}", static_cast<float>(number));
}

std::string ElementType::hexadecimal(u64 code) const {
  return fmt::format("0x{:0{}x}", code, bits / 4);
}

const ElementType* find_type(std::string_view name) {
  const std::string spelling =
      name.starts_with('i') ? fmt::format("s{}", name.substr(1)) : std::string(name);
  const ElementType* found = std::ranges::find(types, spelling, &ElementType::name);
  return found == std::end(types) ? nullptr : found;
}

const ElementType* find_numpy_type(std::string_view spelling) {
  const ElementType* found =
      std::ranges::find(types, spelling == "b1" ? "u1" : spelling, &ElementType::numpy);
  return found == std::end(types) || spelling.empty() ? nullptr : found;
}

const ElementType& element_type(std::string_view name) {
  if (const ElementType* found = find_type(name)) return *found;
  std::string names;
  for (const ElementType& type : types) names += fmt::format(" {}", type.name);
  fail(ErrorKind::invalid_value, "unknown type '{}'; the types are:{}", name, names);
}

std::optional<long double> parse_number(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  const auto read = [&](int direction) {
    std::fesetround(direction);
    const long double value = std::strtold(terminated.c_str(), &end);
    std::fesetround(FE_TONEAREST);
    return value;
  };
  const long double below = read(FE_DOWNWARD), above = read(FE_UPWARD);
  if (text.empty() || end != terminated.c_str() + text.size()) return std::nullopt;
  if (std::isinf(below) || std::isinf(above)) return above > 0 ? below : above;
  int exponent = 0;
  const long double whole =
      std::ldexp(std::frexp(below, &exponent), std::numeric_limits<long double>::digits);
  return std::fmod(whole, 2) != 0 ? below : above;
}

}  // namespace lanewise
