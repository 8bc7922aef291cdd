// Reads a matrix that a descriptor places in shared memory.
#pragma once

#include "executive/interpreter/vectorised/simd.h"

namespace lanewise::executive::matrix {

/// Some rows of A or columns of B.
struct LineRange {
  unsigned first;
  unsigned count;  ///< 16, or 8 and then the upper lanes repeat them.
  unsigned words;  ///< In each line.
};

/// The descriptor is in an operand and the next. A transposed matrix has 16-bit elements, and those
/// at one k lie together.
void read_shared(const Frame& frame, unsigned operand, bool transposed, LineRange range,
                 Words* words);

}  // namespace lanewise::executive::matrix
