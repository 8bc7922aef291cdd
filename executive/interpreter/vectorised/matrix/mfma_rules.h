// How AMD's matrix unit adds products to an accumulator. docs/amd-matrix.md states the rules.
#pragma once

#include <algorithm>

#include "executive/interpreter/vectorised/matrix/panel.h"
#include "executive/semantics/floating.h"
#include "ir/mfma.h"

namespace lanewise::executive::matrix {

/// For each 32 values of k, the exponent of each line's scale.
struct Scales {
  static constexpr unsigned depth = 32;
  /// Stands for a NaN scale. It makes even a product of zeros special.
  static constexpr s32 nan = 2 * special_exponent;

  Integers exponents[Panel::most_depth / depth];
};

/// Some of the 16 rows of a product of two panels. A row is a vector with a lane for each column.
struct Tile {
  const Frame& frame;
  const ir::Mfma& form;
  ir::Mode mode;
  const Panel &a, &b;
  const Scales &a_scales, &b_scales;
  Words* const* rows;  ///< They hold C, and then D.
  unsigned first_row, end_row;
};

using Rule = void (*)(const Tile&);

/// For any form but f64. The panels of an s8 or f32 form need only their values.
Rule find_rule(const ir::Mfma& form);

/// One row of the f32 and f64 forms: a fused multiply-add for each k.
template <class T, class Host>
[[gnu::always_inline]] inline Vector<Host> fused_row(const Vector<Host>* a_rows, unsigned row,
                                                     const Vector<Host>* b, unsigned depth,
                                                     Vector<Host> c, ir::Overflow overflow) {
  const Host* a = reinterpret_cast<const Host*>(a_rows) + row;
  Vector<Host> sums = c;
#pragma nounroll
  for (unsigned k = 0; k < depth; ++k)
    sums = __builtin_elementwise_fma(Vector<Host>(a[k * chunk_lanes]), b[k], sums);

  // A sum that is finite was so at every step. The others are done again, for their exact bits.
  const u64 finite = mask_of(__builtin_elementwise_abs(sums) <= std::numeric_limits<Host>::max());
  for (const unsigned lane : SetBits{finite ^ low_bits(chunk_lanes)}) {
    T sum = semantics::from_host(Host{c[lane]});
    for (unsigned k = 0; k < depth; ++k) {
      const T x = semantics::from_host(a[k * chunk_lanes]);
      const T y = semantics::from_host(Host{b[k][lane]});
      const bool from_finite =
          std::max({x.magnitude(), y.magnitude(), sum.magnitude()}) < T::infinity;
      sum = semantics::fma({.nan = ir::NanRule::propagate}, x, y, sum);
      if (overflow != ir::Overflow::special && from_finite && sum.magnitude() == T::infinity)
        --sum.bits;
    }
    sums[lane] = semantics::host(sum);
  }
  return sums;
}

}  // namespace lanewise::executive::matrix
