// The products that are chains of ordinary IEEE 754 operations.
#pragma once

#include "executive/interpreter/frame.h"

namespace lanewise::executive::matrix {

/// The `mma` op on f64: a fused multiply-add for each k in turn, starting from c.
void multiply_doubles(const Frame& frame);

/// The `mma_quads` op. Only Volta had this in hardware; later devices run f32 instructions for it.
void multiply_quads(const Frame& frame);

}  // namespace lanewise::executive::matrix
