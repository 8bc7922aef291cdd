// The types that an op can work on.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "ir/base.h"

namespace lanewise::ir {

enum class Family : u8 { none, unsigned_integer, signed_integer, floating };

// name, bits, family, element (another type only for packed pairs)
#define LANEWISE_TYPES(TYPE)              \
  TYPE(none, 0, none, none)               \
  TYPE(b1, 1, unsigned_integer, b1)       \
  TYPE(u4, 4, unsigned_integer, u4)       \
  TYPE(s4, 4, signed_integer, s4)         \
  TYPE(u8, 8, unsigned_integer, u8)       \
  TYPE(s8, 8, signed_integer, s8)         \
  TYPE(u16, 16, unsigned_integer, u16)    \
  TYPE(s16, 16, signed_integer, s16)      \
  TYPE(u32, 32, unsigned_integer, u32)    \
  TYPE(s32, 32, signed_integer, s32)      \
  TYPE(u64, 64, unsigned_integer, u64)    \
  TYPE(s64, 64, signed_integer, s64)      \
  TYPE(b128, 128, unsigned_integer, b128) \
  TYPE(u16x2, 32, unsigned_integer, u16)  \
  TYPE(s16x2, 32, signed_integer, s16)    \
  TYPE(f64, 64, floating, f64)            \
  TYPE(f32, 32, floating, f32)            \
  TYPE(tf32, 32, floating, tf32)          \
  TYPE(f16, 16, floating, f16)            \
  TYPE(bf16, 16, floating, bf16)          \
  TYPE(f16x2, 32, floating, f16)          \
  TYPE(bf16x2, 32, floating, bf16)        \
  TYPE(e4m3, 8, floating, e4m3)           \
  TYPE(e5m2, 8, floating, e5m2)           \
  TYPE(e4m3fnuz, 8, floating, e4m3fnuz)   \
  TYPE(e5m2fnuz, 8, floating, e5m2fnuz)   \
  TYPE(e2m3, 6, floating, e2m3)           \
  TYPE(e3m2, 6, floating, e3m2)           \
  TYPE(e2m1, 4, floating, e2m1)           \
  TYPE(e8m0, 8, floating, e8m0)           \
  TYPE(ue4m3, 7, floating, ue4m3)

enum class Type : u8 {
#define LANEWISE_TYPE(name, ...) name,
  LANEWISE_TYPES(LANEWISE_TYPE)
#undef LANEWISE_TYPE
};

struct TypeInfo {
  std::string_view name;
  unsigned bits;
  Family family;
  Type element;
};

inline constexpr std::array type_table{
#define LANEWISE_TYPE(name, bits, family, element) \
  TypeInfo{#name, bits, Family::family, Type::element},
    LANEWISE_TYPES(LANEWISE_TYPE)
#undef LANEWISE_TYPE
};

constexpr const TypeInfo& info(Type type) { return type_table[static_cast<u8>(type)]; }
constexpr std::string_view name(Type type) { return info(type).name; }
constexpr unsigned bits(Type type) { return info(type).bits; }
constexpr unsigned words(Type type) { return (bits(type) + 31) / 32; }
constexpr Type element(Type type) { return info(type).element; }
constexpr bool is_packed(Type type) { return element(type) != type; }
constexpr bool is_float(Type type) { return info(type).family == Family::floating; }
constexpr bool is_signed(Type type) { return info(type).family == Family::signed_integer; }

constexpr std::optional<Type> find_type(std::string_view wanted) {
  for (std::size_t i = 0; i < type_table.size(); ++i) {
    if (type_table[i].name == wanted) return static_cast<Type>(i);
  }
  return std::nullopt;
}

constexpr Type integer_type(unsigned width, bool with_sign) {
  if (width <= 8) return with_sign ? Type::s8 : Type::u8;
  if (width <= 16) return with_sign ? Type::s16 : Type::u16;
  if (width <= 32) return with_sign ? Type::s32 : Type::u32;
  return with_sign ? Type::s64 : Type::u64;
}

/// A set of types, written as their names with spaces between. "" is the set of `none`.
struct TypeSet {
  u64 members = 0;

  consteval TypeSet(const char* list) {
    std::string_view rest = list;
    if (rest.empty()) members = 1;
    while (!rest.empty()) members |= u64{1} << static_cast<u8>(find_type(take_word(rest)).value());
  }

  [[nodiscard]] constexpr bool contains(Type type) const {
    return (members >> static_cast<u8>(type) & 1) != 0;
  }
};

}  // namespace lanewise::ir
