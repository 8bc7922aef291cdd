#include "executive/memory/tensor_map.h"

namespace lanewise::executive {
namespace {

using ir::Type;
using Field = TensorMap::Field;

constexpr std::array formats{Type::u8,   Type::u16, Type::u32, Type::s32, Type::u64,
                             Type::s64,  Type::f16, Type::f32, Type::f32, Type::f64,
                             Type::bf16, Type::u4,  Type::u4,  Type::u8};
constexpr unsigned f32_format = 7, flushed_f32_format = 8;
constexpr unsigned packed_u4_format = 11, padded_u4_format = 12, padded_u6_format = 13;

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
  constexpr unsigned tf32_code = 11, tf32_codes = 2;
  const bool is_tf32 = code >= tf32_code && code < tf32_code + tf32_codes;
  if (code >= tf32_code) code -= is_tf32 ? tf32_code - f32_format : tf32_codes;
  set(format, code);
  set(rounds_to_tf32, is_tf32 ? 1 : 0);
}

Type TensorMap::element() const { return formats.at(get(format)); }
bool TensorMap::flushes() const { return get(format) == flushed_f32_format; }

bool TensorMap::is_padded() const { return get(format) >= padded_u4_format; }

unsigned TensorMap::element_bits() const {
  return get(format) == padded_u6_format ? 6 : bits(element());
}

u32 TensorMap::atom_bytes() const {
  static constexpr std::array<u32, 4> sizes{16, 32, 32, 64};
  return sizes.at(get(atomicity));
}

std::string TensorMap::defect(unsigned device) const {
  constexpr Field version{65, 3}, spare{86, 10};
  const bool too_new = device < 100 && (get(atomicity) != 0 || get(format) >= packed_u4_format);
  if (get(version) != 0 || too_new || get(spare) != 0 || rank() > most_axes ||
      get(format) >= formats.size() || get(interleave) > 2 ||
      (get(rounds_to_tf32) != 0 && element() != Type::f32)) {
    return "these bytes are not a tensor map";
  }
  if (words == TensorMap{}.words) return "all its bytes are zero";
  if (rank() < 3 && (get(im2col) != 0 || get(interleave) != 0))
    return "im2col and interleaved layouts need three dimensions or more";
  if (get(nan_fill) != 0 && !is_float(element())) return "integers cannot be filled with NaN";
  if (get(address) % stride_unit != 0) return "its address is not a multiple of 16";
  if (get(atomicity) != 0 && swizzle_span() != 128)
    return "only a swizzle of 128 bytes has wide atoms";
  if (get(format) == packed_u4_format && (get(size(0)) % 2 == 0 || get(box(0)) % 2 == 0))
    return "a row of 4-bit elements must end at a byte";
  if (is_padded()) {
    if (row_bytes() != 128 || (get(size(0)) + 1) % 128 != 0)
      return "a padded type needs 128 elements in a row of its box, and a multiple of that in a "
             "row";
    bool aligned = get(address) % 32 == 0;
    for (unsigned axis = 1; axis < rank(); ++axis) aligned &= stride(axis) % 32 == 0;
    if (!aligned) return "a padded type needs an address and strides that are multiples of 32";
    if (get(interleave) != 0) return "a padded type cannot be interleaved";
  }
  if (row_bytes() % 16 != 0)
    return fmt::format("a row of its box has {} bytes, not a multiple of 16", row_bytes());
  if (get(interleave) == 0 && get(swizzle) != 0 && row_bytes() > swizzle_span()) {
    return fmt::format("a row of its box has {} bytes, more than the swizzle's {}", row_bytes(),
                       swizzle_span());
  }
  return {};
}

}  // namespace lanewise::executive
