#include "parser/ptx/data_type.h"

#include <bit>

#include "parser/ptx/name_map.h"

namespace lanewise::parser::ptx {
namespace {

using enum DataType::Kind;
using ir::Type;

constexpr DataType types[] = {
    {"pred", predicate, Type::none, 1},
    {"b8", untyped, Type::u8, 8},
    {"b16", untyped, Type::u16, 16},
    {"b32", untyped, Type::u32, 32},
    {"b64", untyped, Type::u64, 64},
    {"b128", untyped, Type::b128, 128},
    {"u8", integer, Type::u8, 8},
    {"u16", integer, Type::u16, 16},
    {"u32", integer, Type::u32, 32},
    {"u64", integer, Type::u64, 64},
    {"s8", integer, Type::s8, 8},
    {"s16", integer, Type::s16, 16},
    {"s32", integer, Type::s32, 32},
    {"s64", integer, Type::s64, 64},
    {"f16", floating, Type::f16, 16},
    {"f16x2", floating, Type::f16x2, 32, 2},
    {"f32", floating, Type::f32, 32},
    {"f64", floating, Type::f64, 64},
    {"u16x2", alternate, Type::u16x2, 32, 2},
    {"s16x2", alternate, Type::s16x2, 32, 2},
    {"u8x4", alternate, Type::u8, 32, 4},
    {"s8x4", alternate, Type::s8, 32, 4},
    {"bf16", alternate, Type::bf16, 16},
    {"bf16x2", alternate, Type::bf16x2, 32, 2},
    {"tf32", alternate, Type::tf32, 32},
    {"e4m3", alternate, Type::e4m3, 8},
    {"e5m2", alternate, Type::e5m2, 8},
    {"e4m3x2", alternate, Type::e4m3, 16, 2},
    {"e5m2x2", alternate, Type::e5m2, 16, 2},
    {"e2m3", alternate, Type::e2m3, 8},
    {"e3m2", alternate, Type::e3m2, 8},
    {"e2m1", alternate, Type::e2m1, 4},
    {"ue8m0", alternate, Type::e8m0, 8},
    {"ue4m3", alternate, Type::ue4m3, 8},
    {"e2m3x2", alternate, Type::e2m3, 16, 2},
    {"e3m2x2", alternate, Type::e3m2, 16, 2},
    {"e2m1x2", alternate, Type::e2m1, 8, 2},
    {"ue8m0x2", alternate, Type::e8m0, 16, 2},
    {"e4m3x4", alternate, Type::e4m3, 32, 4},
    {"e5m2x4", alternate, Type::e5m2, 32, 4},
    {"e2m3x4", alternate, Type::e2m3, 32, 4},
    {"e3m2x4", alternate, Type::e3m2, 32, 4},
    {"e2m1x4", alternate, Type::e2m1, 16, 4},
    {"f32x2", alternate, Type::f32, 64, 2},
    {"b1", alternate, Type::b1, 1},
    {"u4", alternate, Type::u4, 4},
    {"s4", alternate, Type::s4, 4},
};

}  // namespace

const DataType* find_data_type(std::string_view name) {
  static const auto by_name = [] {
    NameMap<const DataType*> map;
    for (const DataType& type : types) map.add(type.name, &type);
    return map;
  }();
  const auto* found = by_name.find(name);
  return found == nullptr ? nullptr : *found;
}

const DataType& data_type(std::string_view name) {
  const DataType* type = find_data_type(name);
  if (type == nullptr) fail(ErrorKind::internal, "a PTX table names the unknown type '{}'", name);
  return *type;
}

const DataType& widened(const DataType& type) {
  return data_type(name(ir::integer_type(2 * type.bits, is_signed(type.type))));
}

bool holds(const DataType& declared, const DataType& wanted, Fit fit) {
  if (declared.kind == predicate || wanted.kind == predicate) return declared.kind == wanted.kind;
  const bool pair_as_integer = declared.count == 2 && wanted.kind == integer;
  if (declared.kind != wanted.kind && declared.kind != untyped && wanted.kind != untyped &&
      !pair_as_integer) {
    return false;
  }
  if (declared.kind == floating && wanted.kind == floating) return &declared == &wanted;
  return declared.bits == wanted.bits || (fit == Fit::or_wider && declared.bits > wanted.bits);
}

std::optional<u64> literal_bits(const Expression& number, const DataType& type) {
  if (type.count != 1) return std::nullopt;
  if (number.kind == Expression::Kind::integer)
    return is_float(type.type) ? std::nullopt : std::optional(number.bits);
  const bool single = number.kind == Expression::Kind::f32;
  if (type.kind == untyped)
    return type.bits == (single ? 32U : 64U) ? std::optional(number.bits) : std::nullopt;
  if (type.type == Type::f32) {
    return single ? number.bits
                  : std::bit_cast<u32>(static_cast<float>(std::bit_cast<double>(number.bits)));
  }
  if (type.type == Type::f64) {
    return single ? std::bit_cast<u64>(double{std::bit_cast<float>(static_cast<u32>(number.bits))})
                  : number.bits;
  }
  return std::nullopt;
}

}  // namespace lanewise::parser::ptx
