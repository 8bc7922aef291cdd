// A tensor map: 128 bytes that describe a tensor in global memory and the box that one copy moves.
// Libraries edit bits of these in spite of the manual, so the fields lie where an H100 has them.
#pragma once

#include <array>
#include <string>

#include "ir/type.h"

namespace lanewise::executive {

struct TensorMap {
  static constexpr unsigned most_axes = 5, bytes = 128, alignment = 64;
  static constexpr u64 stride_unit = 16;

  struct Field {
    unsigned bit, width;
  };
  static constexpr Field address{0, 64}, im2col{64, 1}, last_axis{68, 3}, format{71, 4},
      interleave{75, 2}, swizzle{77, 2}, nan_fill{79, 1}, rounds_to_tf32{80, 1}, promotion{81, 2},
      atomicity{83, 2};
  /// The value of `atomicity` that also swaps halves of chunks.
  static constexpr u64 flipping_atoms = 2;
  // These hold one less than their number.
  static constexpr Field size(unsigned axis) { return {256 + 32 * axis, 32}; }
  static constexpr Field step(unsigned axis) { return {416 + 3 * axis, 3}; }
  static constexpr Field box(unsigned axis) { return {440 + 8 * axis, 8}; }
  static constexpr Field pixels{480, 10};
  /// A signed offset of an im2col map's bounding box. The image's axes share 16 bits a corner.
  [[nodiscard]] Field corner(bool upper, unsigned image_axis) const {
    const unsigned width = 16 / (rank() - 2);
    return {(upper ? 464 : 448) + width * image_axis, width};
  }

  [[nodiscard]] u64 get(Field field) const;
  [[nodiscard]] s64 get_signed(Field field) const;
  /// Keeps the bits of the value that fit.
  void set(Field field, u64 value);

  [[nodiscard]] unsigned rank() const { return get(last_axis) + 1; }
  /// The bytes from one index to the next, along any axis but the first.
  [[nodiscard]] u64 stride(unsigned axis) const;
  void set_stride(unsigned axis, u64 distance);

  /// Takes the number that tensormap.replace has for a type.
  void set_element(unsigned code);
  [[nodiscard]] ir::Type element() const;
  /// In global memory.
  [[nodiscard]] unsigned element_bits() const;
  /// Whether 16 elements of 6 or 4 bits take 16 bytes in shared memory.
  [[nodiscard]] bool is_padded() const;
  [[nodiscard]] bool flushes() const;

  /// The bytes of the box along the first axis, in shared memory, if the layout is not
  /// interleaved.
  [[nodiscard]] u32 row_bytes() const {
    return (get(box(0)) + 1) * (is_padded() ? 8 : element_bits()) / 8;
  }
  /// The width within which the swizzle moves chunks of 16 bytes.
  [[nodiscard]] u32 swizzle_span() const { return 16 << get(swizzle); }

  /// The bytes that the swizzle keeps together.
  [[nodiscard]] u32 atom_bytes() const;

  /// Why no copy on a device of this version can use the map, or nothing if one can.
  [[nodiscard]] std::string defect(unsigned device) const;

  std::array<u64, bytes / sizeof(u64)> words{};
};

}  // namespace lanewise::executive
