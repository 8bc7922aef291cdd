// The detail of the `mma` op: one warp's share of an NVIDIA matrix product.
#pragma once

#include "ir/instruction.h"

namespace lanewise::ir {

/// A factor of 6 bits takes a byte.
constexpr unsigned stored_bits(Type type) { return bits(type) == 6 ? 8 : bits(type); }

/// For `load_matrix` and `store_matrix`. A row of 6- or 4-bit elements has 16 of them and then
/// padding, and a load puts each in the low bits of a byte.
enum class MatrixMove : u8 {
  plain,
  transposed,
  transposed_bytes,
  six_bits,
  transposed_six_bits,
  four_bits,
  transposed_four_bits
};

struct WarpProduct final : Detail {
  /// Where a factor is. In shared memory its operand is a 64-bit matrix descriptor.
  enum class Source : u8 { registers, shared, shared_transposed };

  struct Factor {
    Type type = Type::none;
    Source source = Source::registers;
  };

  Factor a, b;
  unsigned rows = 16;  ///< Or 8. In a warpgroup each of four warps has 16 of the rows.
  unsigned columns = 8;
  unsigned depth = 0;     ///< K, with the gaps of a sparse A.
  bool sparse = false;    ///< Half of A is stored, and the metadata says which.
  unsigned selector = 0;  ///< Which lanes of each four hold the metadata.
  bool negated = false;   ///< Every product changes sign.
  bool saturates = false;
  bool counts_differences = false;  ///< Single bits are combined by xor, not by and.
  unsigned scales = 0;  ///< For each row of A and column of B. Each covers an equal part of K.
  Type scale_type = Type::none;

  [[nodiscard]] bool by_warpgroup() const { return b.source != Source::registers; }
  /// The 32-bit words in a column of B, and in a stored row of A.
  [[nodiscard]] unsigned column_words() const { return depth * stored_bits(b.type) / 32; }
  [[nodiscard]] unsigned row_words() const { return column_words() / (sparse ? 2 : 1); }
  /// Sparsity keeps two of every four units: an f16, half a tf32, a byte or two nibbles.
  [[nodiscard]] unsigned sparse_unit_bits() const { return bits(a.type) >= 16 ? 16 : 8; }
  /// How many lanes of each four hold metadata.
  [[nodiscard]] unsigned metadata_holders() const { return row_words() * 4 / sparse_unit_bits(); }

  // How many operands each matrix takes.
  [[nodiscard]] unsigned a_operands() const {
    return a.source == Source::registers ? rows * row_words() / 32 : 2;
  }
  [[nodiscard]] unsigned b_operands() const {
    return by_warpgroup() ? 2 : columns * column_words() / 32;
  }
  [[nodiscard]] unsigned c_operands(Type type) const { return rows * columns * bits(type) / 1024; }

  [[nodiscard]] std::string describe() const override;
};

}  // namespace lanewise::ir
