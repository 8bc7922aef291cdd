// Conversions among integers and floats of 16 bits or more.
#include <bit>

#include "ir/ops/bits.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/integer.inc"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using enum Chip;
using enum ir::Rounding;

Value convert(Alu& alu) { return alu.convert(alu.result_type(), alu.type(), alu.in(0)); }

Value from_bf16(Alu& alu) { return alu.compute(op::shl, Type::u32, {alu.in(0), 16}); }

template <unsigned byte>
Value from_byte(Alu& alu) {
  return alu.convert(Type::f32, Type::s32, alu.bits(alu.in(0)[0], 8 * byte, 8));
}

Value from_sixteenths(Alu& alu) {
  const Value whole = alu.convert(Type::f32, Type::s32, alu.bits(alu.in(0)[0], 0, 4, true));
  return alu.compute(op::fmul, Type::f32, {whole, std::bit_cast<u32>(1.0F / 16)});
}

Value floor_to_integer(Alu& alu) { return alu.convert(Type::s32, Type::f32, alu.in(0), down); }

/// floor(a + 0.5), without rounding the sum up.
Value nearest_to_integer(Alu& alu) {
  const Value sum = alu.context.compute(op::fadd, Type::f32, {alu.in(0), std::bit_cast<u32>(0.5F)},
                                        {.rounding = down});
  return alu.convert(Type::s32, Type::f32, sum, down);
}

Value into_byte(Alu& alu) {
  const Value byte = alu.convert(Type::u8, Type::f32, alu.in(0), alu.mode(Type::f32).rounding);
  const Operand low = alu.word(op::shl, {alu.bits(alu.in(1)[0], 0, 2), 3});
  return alu.word(op::insert, {byte, alu.addend(), low, 8});
}

/// Each source as a fraction of the type's largest value, packed.
template <Type to>
Value normalized(Alu& alu) {
  constexpr s32 most = is_signed(to) ? 32767 : 65535;
  std::vector<Operand> parts;
  for (unsigned i = 0; i < alu.source_count(); ++i) {
    const Value wide = alu.convert(Type::f64, alu.type(), alu.in(i));
    const Value exact =
        alu.context.compute(op::fmul, Type::f64, {wide, std::bit_cast<u64>(double{most})});
    const Value whole = alu.context.convert(to, Type::f64, exact, {});
    parts.push_back(is_signed(to) ? alu.word(op::max, {whole, -most}, Type::s32) : whole[0]);
  }
  return alu.context.pack(parts, 16);
}

template <ir::Rounding rounding>
Value to_pair(Alu& alu) {
  const auto half = [&](unsigned index) {
    return alu.convert(element(alu.result_type()), Type::f32, alu.in(index), rounding)[0];
  };
  return alu.context.pack({{half(0), half(1)}}, 16);
}

Value pack(Alu& alu) { return alu.context.pack({{alu.in(0)[0], alu.in(1)[0]}}, 16); }

constexpr Basis assumed = Basis::assumed;

// clang-format off
constexpr VectorRow table[] = {
    {"v_cvt_f16_f32", vop1, 10, "f16 = f32", convert},
    {"v_cvt_f32_f16", vop1, 11, "f32 = f16", convert},
    {"v_cvt_f32_f64", vop1, 15, "f32 = f64", convert},
    {"v_cvt_f64_f32", vop1, 16, "f64 = f32", convert},
    {"v_cvt_f32_bf16", vop1, 91, "f32 = bf16", from_bf16, gfx950},
    {"v_cvt_pkrtz_f16_f32", vop3, 662, "f16x2 = f32 f32", to_pair<toward_zero>},
    {"v_cvt_pk_f16_f32", vop3, 615, "f16x2 = f32 f32", to_pair<nearest_even>, gfx950},
    {"v_cvt_pk_bf16_f32", vop3, 616, "bf16x2 = f32 f32", to_pair<nearest_even>, gfx950},
    {"v_pack_b32_f16", vop3, 672, "f16x2 = f16 f16", pack},

    {"v_cvt_f16_u16", vop1, 57, "f16 = u16", convert},
    {"v_cvt_f16_i16", vop1, 58, "f16 = s16", convert},
    {"v_cvt_f32_i32", vop1, 5, "f32 = s32", convert},
    {"v_cvt_f32_u32", vop1, 6, "f32 = u32", convert},
    {"v_cvt_f64_i32", vop1, 4, "f64 = s32", convert},
    {"v_cvt_f64_u32", vop1, 22, "f64 = u32", convert},
    {"v_cvt_f32_ubyte0", vop1, 17, "f32 = b32", from_byte<0>},
    {"v_cvt_f32_ubyte1", vop1, 18, "f32 = b32", from_byte<1>},
    {"v_cvt_f32_ubyte2", vop1, 19, "f32 = b32", from_byte<2>},
    {"v_cvt_f32_ubyte3", vop1, 20, "f32 = b32", from_byte<3>},
    {"v_cvt_off_f32_i4", vop1, 14, "f32 = b32", from_sixteenths},

    {"v_cvt_u16_f16", vop1, 59, "u16 = f16", convert},
    {"v_cvt_i16_f16", vop1, 60, "s16 = f16", convert},
    {"v_cvt_u32_f32", vop1, 7, "u32 = f32", convert},
    {"v_cvt_i32_f32", vop1, 8, "s32 = f32", convert},
    {"v_cvt_i32_f64", vop1, 3, "s32 = f64", convert},
    {"v_cvt_u32_f64", vop1, 21, "u32 = f64", convert},
    {"v_cvt_rpi_i32_f32", vop1, 12, "s32 = f32", nearest_to_integer, both, 0, assumed},
    {"v_cvt_flr_i32_f32", vop1, 13, "s32 = f32", floor_to_integer},
    {"v_cvt_pk_u8_f32", vop3, 477, "b32 = f32 u32 b32", into_byte, both, 0, assumed},
    {"v_cvt_pkaccum_u8_f32", vop3, 496, "b32 = f32 u32", into_byte, both, 0, assumed},
    {"v_cvt_norm_i16_f16", vop1, 77, "s16 = f16", normalized<Type::s16>},
    {"v_cvt_norm_u16_f16", vop1, 78, "u16 = f16", normalized<Type::u16>},
    {"v_cvt_pknorm_i16_f32", vop3, 660, "b32 = f32 f32", normalized<Type::s16>},
    {"v_cvt_pknorm_u16_f32", vop3, 661, "b32 = f32 f32", normalized<Type::u16>},
    {"v_cvt_pknorm_i16_f16", vop3, 665, "b32 = f16 f16", normalized<Type::s16>},
    {"v_cvt_pknorm_u16_f16", vop3, 666, "b32 = f16 f16", normalized<Type::u16>},
};
// clang-format on

}  // namespace

std::vector<Row> vector_convert_rows() { return rows_of(table); }

}  // namespace lanewise::parser::amdgpu
