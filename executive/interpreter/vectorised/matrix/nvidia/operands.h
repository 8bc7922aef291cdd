// The layout step of the `mma` op: its matrices, from registers or shared memory, with a row of A
// or C, or a column of B, in each lane.
#pragma once

#include "executive/interpreter/vectorised/matrix/nvidia/fragments.h"
#include "executive/interpreter/vectorised/matrix/nvidia/scales.h"
#include "ir/warp_product.h"

namespace lanewise::executive::matrix {

// The inputs of the op.
constexpr unsigned accumulates_input = 0, metadata_input = 1, first_a_input = 2;

/// The words of 16 rows of A or 16 columns of B.
using FactorWords = std::array<Words, 16>;

/// For each row, the positions of its stored units, two bits each. Each word is for four groups of
/// four units, in its low 16 bits.
using Positions = std::array<Words, 4>;

/// Spreads a sparse A with zeros in its gaps. `stored` gets ones in all the other bits.
void fill_gaps(const Frame& frame, const ir::WarpProduct& product, const Positions& metadata,
               FactorWords& words, FactorWords& stored);
void negate(const ir::WarpProduct& product, FactorWords& words);

/// Between an f32 and the f16 in the low half of a word.
[[gnu::always_inline]] inline Words narrowed(Words value) {
  const auto half = convert_vector<_Float16>(__builtin_bit_cast(Vector<float>, value));
  return convert_vector<u32>(__builtin_bit_cast(Vector<u16>, half));
}
[[gnu::always_inline]] inline Words widened(Words value) {
  const auto half = __builtin_bit_cast(Vector<_Float16>, convert_vector<u16>(value));
  return __builtin_bit_cast(Words, convert_vector<float>(half));
}

void read_scales(const Frame& frame, const ir::WarpProduct& product, ProductScales& scales);

/// A sparse A comes with its gaps filled.
void read_a(const Frame& frame, const ir::WarpProduct& product, FactorWords& words,
            FactorWords& stored);

/// The columns from `first` on. If only 8 are left, the upper lanes repeat them.
void read_b(const Frame& frame, const ir::WarpProduct& product, unsigned first, FactorWords& words);

/// One vector a column. An f16 is widened to f32.
void read_c(const Frame& frame, const ir::WarpProduct& product, ir::Type type, Words* columns);
void write_d(const Frame& frame, const ir::WarpProduct& product, ir::Type type,
             const Words* columns);

}  // namespace lanewise::executive::matrix
