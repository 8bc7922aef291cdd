// The layout step of the `mma` op: its matrices, from registers or shared memory, with a row of A
// or C, or a column of B, in each lane.
#pragma once

#include "executive/interpreter/vectorised/matrix/nvidia/fragments.h"
#include "ir/warp_product.h"

namespace lanewise::executive::matrix {

// The inputs of the op.
constexpr unsigned accumulates_input = 0, metadata_input = 1, first_a_input = 2;

/// The words of 16 rows of A or 16 columns of B.
using FactorWords = std::array<Words, 16>;

/// A sparse A comes with its gaps filled by zeros, and `stored` gets ones in all the other bits.
void read_a(const Frame& frame, const ir::WarpProduct& product, FactorWords& words,
            FactorWords& stored);

/// The columns from `first` on. If only 8 are left, the upper lanes repeat them.
void read_b(const Frame& frame, const ir::WarpProduct& product, unsigned first, FactorWords& words);

/// One vector a column. An f16 is widened to f32.
void read_c(const Frame& frame, const ir::WarpProduct& product, ir::Type type, Words* columns);
void write_d(const Frame& frame, const ir::WarpProduct& product, ir::Type type,
             const Words* columns);

}  // namespace lanewise::executive::matrix
