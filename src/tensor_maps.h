// Makes tensor maps from the numbers that the CUDA driver takes. The checks are those that NVIDIA's
// driver makes on an H100.
#pragma once

#include "executive/memory/tensor_map.h"

namespace lanewise {

/// What both kinds of map have. Each array has `rank` items, but `strides` lacks the first axis.
struct MappedTensor {
  u32 type, rank;
  u64 address;
  const u64 *sizes, *strides;
  const u32* steps;
  u32 interleave, swizzle, promotion, fill;
};

/// The corners have an item for each axis but the first and the last.
struct Im2colBox {
  const s32 *lower, *upper;
  u32 channels, pixels;
};

/// `device` is the version of an NVIDIA device, here and below.
void require_tensor_maps(unsigned device);
executive::TensorMap tiled_map(unsigned device, const MappedTensor& tensor, const u32* box);
executive::TensorMap im2col_map(unsigned device, const MappedTensor& tensor, const Im2colBox& box);
void set_tensor_address(executive::TensorMap& map, u64 address,
                        u64 alignment = executive::TensorMap::stride_unit);

}  // namespace lanewise
