// A block's tensor memory: 128 lanes of 512 columns of 32 bits, allocated by columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executive/interpreter/storage.h"

namespace lanewise::executive {

class Block;
struct Frame;

struct TmemAddress {
  u32 lane, column;

  explicit TmemAddress(u32 word) : lane(word >> 16), column(word & 0xffff) {}
};

class TensorMemory {
 public:
  /// The host keeps this many lanes together, column after column. Each warp has two such slabs.
  static constexpr u32 slab_lanes = 16, slabs = 8, warp_lanes = 32, columns = 512;

  /// Only for allocated columns.
  [[nodiscard]] u32* cell(u32 lane, u32 column) const {
    return reinterpret_cast<u32*>(cells_->data()) +
           (std::size_t{lane / slab_lanes} * columns + column) * slab_lanes + lane % slab_lanes;
  }

  /// Fails the launch unless `count` columns from `first` are allocated. `what` names their use.
  void require(const Frame& frame, unsigned lane, u32 first, u32 count,
               std::string_view what) const;

  /// The first place where both this and another have room for a power of two of columns.
  [[nodiscard]] std::optional<u32> find_room(u32 count, const TensorMemory& other) const;
  /// The columns start as zero.
  void allocate(u32 first, u32 count);
  void free(u32 first, u32 count);
  void free_all() {
    taken_ = 0;
    may_allocate = true;
    made_by_peer.clear();
  }

  [[nodiscard]] bool is_empty() const { return taken_ == 0; }
  /// Such as "columns 0 to 63 and 128 to 255".
  [[nodiscard]] std::string describe() const;

  bool may_allocate = true;
  /// The first of a pair to ask allocates for both. These are the columns that this block has yet
  /// to ask for.
  std::vector<u32> made_by_peer;

 private:
  u32 taken_ = 0;  ///< A bit for each 32 columns.
  std::optional<Storage> cells_;
};

/// The blocks that an op works on: its own, or the even and then the odd block of its pair.
class BlockGroup {
 public:
  BlockGroup(const Frame& frame, unsigned lane, unsigned count);

  [[nodiscard]] Block* const* begin() const { return blocks_; }
  [[nodiscard]] Block* const* end() const { return blocks_ + count_; }
  Block& operator[](unsigned index) const { return *blocks_[index]; }

 private:
  Block* blocks_[2] = {};
  unsigned count_;
};

/// The value of an operand that all 32 threads of a warp must give alike.
u32 warp_uniform(const Frame& frame, unsigned operand, std::string_view what);

}  // namespace lanewise::executive
