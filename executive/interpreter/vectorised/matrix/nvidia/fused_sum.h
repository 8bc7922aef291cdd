// NVIDIA's accumulation: a block of products and c are aligned together, cut, added and rounded.
#pragma once

#include <span>

#include "executive/interpreter/vectorised/matrix/nvidia/rules.h"
#include "executive/interpreter/vectorised/matrix/nvidia/scales.h"

namespace lanewise::executive::matrix {

struct FusedBlock {
  const Panel& a;
  const Panel& b;
  unsigned first, count;  ///< The range of k. The count is a power of two from 4 to 64.
  const NvidiaRule& rule;
  bool into_f16;
  /// If set, for each k the rows of A that have a gap there. It is needed only if B is not finite.
  const u16* gaps = nullptr;
  /// If set, the exponents of its first scales are added to those of the products.
  const ProductScales* scales = nullptr;
};

/// Adds the block's products to up to 16 columns of accumulators, one for each lane of B. An f16
/// accumulator is held as the f32 of the same value.
void accumulate(const FusedBlock& block, std::span<Floats> columns);

/// For a product and a sum that are exact, so that the host may fuse them or not.
[[gnu::always_inline]] inline Floats exact_multiply_add(Floats a, float b, Floats c) {
#pragma clang fp contract(fast)
  return a * b + c;
}

[[gnu::always_inline]] inline Floats rounded_to_f16(Floats value) {
  return convert_vector<float>(convert_vector<_Float16>(value));
}

[[gnu::always_inline]] inline Floats with_canonical_nan(Floats value) {
  const auto bits = __builtin_bit_cast(Integers, value);
  return __builtin_bit_cast(Floats, (bits & 0x7fffffff) > 0x7f800000 ? Integers(0x7fffffff) : bits);
}

}  // namespace lanewise::executive::matrix
