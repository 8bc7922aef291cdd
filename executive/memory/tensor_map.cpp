#include "executive/memory/tensor_map.h"

namespace lanewise::executive {
namespace {

using ir::Type;
using Field = TensorMap::Field;

constexpr std::array formats{Type::u8,  Type::u16, Type::u32, Type::s32, Type::u64, Type::s64,
                             Type::f16, Type::f32, Type::f32, Type::f64, Type::bf16};
constexpr unsigned f32_format = 7, flushed_f32_format = 8;

constexpr Field stride_low(unsigned axis) { return {64 + 32 * axis, 32}; }
constexpr Field stride_high(unsigned axis) { return {220 + 4 * axis, 4}; }

}  // namespace

u64 TensorMap::get(Field field) const {
  return words.at(field.bit / 64) >> field.bit % 64 & low_bits(field.width);
}

s64 TensorMap::get_signed(Field field) const {
  return static_cast<s64>(get(field) << (64 - field.width)) >> (64 - field.width);
}

void TensorMap::set(Field field, u64 value) {
  words.at(field.bit / 64) ^= ((get(field) ^ value) & low_bits(field.width)) << field.bit % 64;
}

u64 TensorMap::stride(unsigned axis) const {
  return (get(stride_low(axis)) | get(stride_high(axis)) << 32) * stride_unit;
}

void TensorMap::set_stride(unsigned axis, u64 distance) {
  set(stride_low(axis), distance / stride_unit);
  set(stride_high(axis), distance / stride_unit >> 32);
}

void TensorMap::set_element(unsigned code) {
  const bool is_tf32 = code >= formats.size();
  set(format, is_tf32 ? f32_format + code - formats.size() : code);
  set(rounds_to_tf32, is_tf32 ? 1 : 0);
}

Type TensorMap::element() const { return formats.at(get(format)); }
bool TensorMap::flushes() const { return get(format) == flushed_f32_format; }

std::string TensorMap::defect() const {
  constexpr Field version{65, 3}, spare_low{83, 2}, spare_high{86, 10};
  if (get(version) != 0 || get(spare_low) != 0 || get(spare_high) != 0 || rank() > most_axes ||
      get(format) >= formats.size() || get(interleave) > 2 ||
      (get(rounds_to_tf32) != 0 && element() != Type::f32)) {
    return "these bytes are not a tensor map";
  }
  if (words == TensorMap{}.words) return "all its bytes are zero";
  if (rank() < 3 && (get(im2col) != 0 || get(interleave) != 0))
    return "im2col and interleaved layouts need three dimensions or more";
  if (get(nan_fill) != 0 && !is_float(element())) return "integers cannot be filled with NaN";
  if (get(address) % stride_unit != 0) return "its address is not a multiple of 16";
  if (row_bytes() % 16 != 0)
    return fmt::format("a row of its box has {} bytes, not a multiple of 16", row_bytes());
  if (get(interleave) == 0 && get(swizzle) != 0 && row_bytes() > swizzle_span()) {
    return fmt::format("a row of its box has {} bytes, more than the swizzle's {}", row_bytes(),
                       swizzle_span());
  }
  return {};
}

}  // namespace lanewise::executive
