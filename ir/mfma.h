// The shape, types and controls of an `mfma` op.
#pragma once

#include <array>
#include <optional>

#include "ir/instruction.h"

namespace lanewise::ir {

/// D = A * B + C for each of `blocks` sets of matrices. The input types choose the rule of
/// accumulation. The op's mode may saturate results, and may flush A and B if they are f32.
struct Mfma final : Detail {
  unsigned size = 0;   ///< M, which is also N.
  unsigned depth = 0;  ///< K.
  unsigned blocks = 1;
  Type a = Type::none, b = Type::none;

  /// If set, A stores two of every four values, and their indices start at this bit of a word.
  std::optional<u8> index_shift;
  /// If set, these bytes of two words are the e8m0 scales of A and of B.
  std::optional<std::array<u8, 2>> scale_bytes;
  /// If set, the lane from which each lane takes its A, and the same for B.
  std::optional<std::array<u8, 64>> a_lanes, b_lanes;
  bool negate_a = false, negate_b = false, negate_c = false;  ///< Only for f64.
  unsigned saturation_depth = 0;  ///< An integer sum saturates after every this many products.

  /// The number of products in one result.
  [[nodiscard]] unsigned products() const { return index_shift ? depth / 2 : depth; }
  /// The rows of A, or the columns of B, in all blocks together.
  [[nodiscard]] unsigned lines() const { return size * blocks; }
  [[nodiscard]] Type sum_type() const {
    if (a == Type::s8) return Type::s32;
    return a == Type::f64 ? Type::f64 : Type::f32;
  }

  // The registers that each matrix takes.
  [[nodiscard]] unsigned a_words() const { return lines() * products() * bits(a) / 2048; }
  [[nodiscard]] unsigned b_words() const { return lines() * depth * bits(b) / 2048; }
  [[nodiscard]] unsigned sum_words() const { return lines() * size * words(sum_type()) / 64; }

  [[nodiscard]] std::string describe() const override;
};

}  // namespace lanewise::ir
