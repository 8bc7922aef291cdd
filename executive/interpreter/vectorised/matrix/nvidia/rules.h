// How each NVIDIA device accumulates floating-point products. docs/matrix.md gives the evidence.
#pragma once

#include "ir/base.h"

namespace lanewise::executive::matrix {

struct NvidiaRule {
  unsigned block_bytes;  ///< The operand bytes whose products are summed before one rounding.
  s32 kept;              ///< The fraction bits that each term keeps below the largest exponent.
  s32 floor_margin;      ///< How far that exponent can be below the result's least normal one.
  unsigned result_bits = 23;  ///< The fraction bits of an f32 result.
  /// The compiler makes two f16 products from zero of this, and then adds c.
  bool through_f16 = false;
};

struct NvidiaDevice {
  unsigned version;
  NvidiaRule wide;           ///< For tf32, f16 and bf16.
  NvidiaRule fp8;            ///< For `mma`.
  NvidiaRule warpgroup_fp8;  ///< For `wgmma` and `tcgen05`, and for fp6 and fp4 in bytes.
};

constexpr NvidiaRule ampere{16, 24, 6}, hopper{32, 25, 7};
constexpr NvidiaRule ada_fp8{16, 13, 6, 13}, hopper_fp8{32, 13, 7, 13};
constexpr NvidiaRule emulated_fp8{16, 25, 7, 23, true};
/// On every device that has them, for the sums of groups of packed e2m1 products.
constexpr NvidiaRule packed_fp4{32, 35, 13};

/// A device has no rule for what it cannot load.
constexpr NvidiaDevice nvidia_devices[] = {
    {80, ampere},
    {89, ampere, ada_fp8},
    {90, hopper, emulated_fp8, hopper_fp8},
    {100, hopper, emulated_fp8, hopper},
    {120, hopper, hopper},
};

}  // namespace lanewise::executive::matrix
