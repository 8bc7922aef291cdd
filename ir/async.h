// What the ops in ops/async.inc and ops/cluster.inc need. Variants are in the order of their rows.
#pragma once

#include <optional>
#include <string>

#include "ir/instruction.h"
#include "ir/variants.h"

namespace lanewise::ir {

/// For `async_commit` and `async_wait`. `bulk_read` waits only until the sources have been read.
enum class AsyncGroup : u8 { copy, bulk, bulk_read };

/// For `mbarrier_update`: whether the thread makes it, or its copies do when they finish.
enum class MbarrierUpdate : u8 { thread, no_complete, after_copies };

enum class TensorField : u8 {
  address,
  rank,
  box,
  size,
  stride,
  step,
  element,
  interleave,
  swizzle,
  fill,
  atomicity
};

enum class ClusterState : u8 { rank, is_explicit, workspace_low, workspace_high };

/// An mbarrier's high word has its phase in the top bit, then its pending arrivals, negated.
constexpr unsigned mbarrier_count_bits = 20, mbarrier_pending_shift = 11;

/// Where a shared address holds its block's rank, in a kernel that has `ranked_shared`.
constexpr unsigned shared_rank_shift = 24;

/// The same place in the shared memory of the block with this rank.
constexpr u32 at_rank(u32 address, u32 rank) {
  return (address & low_bits(shared_rank_shift)) | rank << shared_rank_shift;
}

struct BulkTransfer final : Detail {
  bool from_global = false, to_global = false;  ///< Any other end is shared memory in the cluster.
  bool multicast = false;
  std::optional<Combine> reduction;
  unsigned rank = 0;  ///< Of a tensor.
  bool im2col = false;
  bool four_rows = false;  ///< The coordinates are a column and four rows.
  bool paired = false;     ///< A multicast signals the even or the odd block of each pair.
  bool masked = false;     ///< An input after the size says which bytes of each 16 to copy.

  [[nodiscard]] std::string describe() const override;
};

}  // namespace lanewise::ir
