// One thread's `tmem_product`, with its descriptors taken apart and checked.
#pragma once

#include "executive/interpreter/tensor_memory.h"
#include "ir/tensor_memory.h"
#include "ir/warp_product.h"

namespace lanewise::executive {

/// Fails the launch unless this is a matrix descriptor that tcgen05 can use.
void check_matrix_descriptor(const Frame& frame, unsigned lane, u64 descriptor, bool transposed,
                             unsigned element_bits);

/// Each slab of 16 lanes computes 16 rows of D, and finds all that it needs of tensor memory in its
/// own lanes. With fewer than 128 rows in a block, either half of the slabs are idle, or the rows
/// repeat and each repeat has its own part of the columns.
class TmemPlan {
 public:
  using Input = ir::TmemProduct::Input;

  /// Fails the launch unless the product is legal and all its tensor memory is allocated.
  TmemPlan(const Frame& frame, unsigned thread);

  [[nodiscard]] u32 word(unsigned input) const;
  [[nodiscard]] u64 pair(unsigned input) const;

  /// Whether the slab that starts at a lane has any of D.
  [[nodiscard]] bool uses(u32 lane) const {
    return !half_idle_ || lane % TensorMemory::warp_lanes == d.lane;
  }
  /// The slab's first row, among those of its block.
  [[nodiscard]] u32 row_at(u32 lane) const {
    return half_idle_ ? lane / TensorMemory::warp_lanes * TensorMemory::slab_lanes : lane % rows_;
  }
  [[nodiscard]] u32 part_at(u32 lane) const { return lane * parts / ir::tmem_lanes; }

  /// A bit for each of 16 columns of B, from `first` on within a part, that count as zero.
  [[nodiscard]] u32 zeroed_columns(u32 part, u32 first) const;

  const Frame& frame;
  const unsigned thread;
  const ir::TmemProduct& form;
  const unsigned blocks;
  const BlockGroup group;
  const TmemAddress d;

  ir::WarpProduct product;  ///< Of one slab. An e2m1 that has a byte to itself counts as an e2m3.
  ir::Type sums = ir::Type::f32;
  unsigned a_packed = 8, b_packed = 8;  ///< 6 or 4 where shared memory has them with padding.
  unsigned parts = 1;
  u32 column_shift = 0;  ///< The first column of B.
  // Columns of tensor memory, and the first byte that the scales have in each word.
  u32 a_column = 0, metadata_column = 0, a_scale_column = 0, b_scale_column = 0;
  unsigned a_scale_byte = 0, b_scale_byte = 0;

 private:
  [[nodiscard]] u32 field(unsigned first, unsigned width) const;
  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> format, const Args&... args) const;
  void read_types();
  void read_shape();
  void read_scales();
  void read_sparsity();
  void check_shared();
  /// Checks an operand in tensor memory, and returns its first column.
  [[nodiscard]] u32 place(u32 address, u32 columns, std::string_view what) const;

  u32 rows_ = 0;  ///< In one block.
  bool half_idle_ = false;
};

/// Tells the watchers of an access to some columns of one slab.
void note_columns(const Frame& frame, const u32* cells, u32 columns, bool writes);

}  // namespace lanewise::executive
