// What the ops in ops/tensor_memory.inc need. Variants are in the order of their rows.
#pragma once

#include "ir/instruction.h"

namespace lanewise::ir {

constexpr u32 tmem_lanes = 128, tmem_columns = 512, tmem_least_allocation = 32;

/// Why this many columns cannot be allocated, or freed; empty if they can.
std::string_view columns_problem(u64 count, bool allocates);

/// For `tmem_load` and `tmem_store`: the lanes, and the bits of each, that one repeat moves.
enum class TmemShape : u8 { l32b32, l16b32_twice, l16b64, l16b128, l16b256 };

/// For `tmem_copy`: the rows of the source, their bits, and which warps get the same rows.
enum class TmemCopy : u8 { r128b256, r128b128, r4b256, r64_02_13, r64_01_23, r32b128 };

/// The detail of `tmem_product`. The rest is in its instruction descriptor, known only at run time.
struct TmemProduct final : Detail {
  enum class Kind : u8 { f16, tf32, f8f6f4, i8, mxf8f6f4, mxf4, mxf4nvf4 };

  /// The op's inputs. Those that a form lacks are zero.
  struct Input {
    static constexpr unsigned d = 0, blocks = 1, a = 2, b = 4, descriptor = 6, accumulates = 7,
                              metadata = 8, a_scales = 9, b_scales = 10, column_mask = 11;
    static constexpr unsigned disabled_lanes = 13;  ///< Four words for each block, or none.
  };

  Kind kind = Kind::f16;
  bool a_in_tmem = false;  ///< Then A is an address, and otherwise a matrix descriptor.
  bool sparse = false;
  bool stationary = false;  ///< The .ws form.
  unsigned scales = 0;      ///< For each row of A and column of B.
  unsigned halvings = 0;    ///< Of D, before it is added.

  [[nodiscard]] std::string describe() const override;
};

}  // namespace lanewise::ir
