// Reads a matrix that a descriptor places in shared memory.
#pragma once

#include "executive/interpreter/vectorised/simd.h"
#include "ir/warp_product.h"

namespace lanewise::executive::matrix {

/// Some rows of A or columns of B.
struct LineRange {
  unsigned first;
  unsigned count;  ///< 16, or 8 or 4 and then the upper lanes repeat them.
  unsigned words;  ///< In each line.
};

struct SharedMatrix {
  const std::byte* host;  ///< The shared memory of a block of the cluster.
  u64 descriptor;
  /// If the elements at one k lie together, their bits once they are unpacked. Otherwise 0.
  unsigned transposed_bits;
  /// 6 or 4 if each 16 bytes have 16 such elements and padding. They come as bytes of e2m3 or e3m2.
  unsigned packed_bits;
};

inline SharedMatrix shared_factor(const std::byte* host, u64 descriptor,
                                  ir::WarpProduct::Factor factor, unsigned packed_bits = 8) {
  const bool transposed = factor.source == ir::WarpProduct::Source::shared_transposed;
  return {host, descriptor, transposed ? stored_bits(factor.type) : 0, packed_bits};
}

void read_shared(const Frame& frame, const SharedMatrix& matrix, LineRange range, Words* words);

}  // namespace lanewise::executive::matrix
