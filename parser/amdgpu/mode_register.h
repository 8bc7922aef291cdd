// What is known of a wave's MODE register at one place in the code.
#pragma once

#include "ir/base.h"

namespace lanewise::parser::amdgpu {

struct BitField {
  unsigned low, width = 1;

  [[nodiscard]] constexpr u32 mask() const { return low_bits(width) << low; }
  [[nodiscard]] constexpr u32 of(u32 word) const { return (word & mask()) >> low; }
};

/// The fields of MODE. Those named "other" are for f64 and f16.
namespace mode {
constexpr BitField round_f32{0, 2}, round_other{2, 2}, denorm_f32{4, 2}, denorm_other{6, 2};
constexpr BitField dx10_clamp{8}, ieee{9}, fp16_overflow{23}, gpr_idx{27}, vskip{28};
constexpr BitField fork_depth{29, 3};
}  // namespace mode

/// The fields of M0 while vector registers are indexed. The second has src0 to src2, then dst.
constexpr BitField m0_index{0, 8}, m0_indexed_operands{12, 4};

/// A word of which some bits are the same on every path to a place.
struct KnownBits {
  u32 known = 0, bits = 0;  ///< A bit that is not known is 0.

  static constexpr KnownBits exactly(u32 word) { return {~u32{0}, word}; }
  [[nodiscard]] bool knows(BitField field) const { return (~known & field.mask()) == 0; }
  [[nodiscard]] KnownBits extract(BitField field) const {
    return {~field.of(~known), field.of(bits)};
  }
  void insert(BitField field, KnownBits value) {
    known = (known & ~field.mask()) | (value.known << field.low & field.mask());
    bits = (bits & ~field.mask()) | (value.bits << field.low & field.mask());
  }
  /// Forgets each bit that `other` does not share.
  void meet(KnownBits other) {
    known &= other.known & ~(bits ^ other.bits);
    bits &= known;
  }
  bool operator==(const KnownBits&) const = default;
};

}  // namespace lanewise::parser::amdgpu
