// Which bits of a cluster's shared, local and tensor memory are unset.
#pragma once

#include "executive/checks/footprint.h"

namespace lanewise::executive::checks {

/// Some bytes of memory, as they were at one time.
class Holding {
 public:
  void add(std::byte* host, std::byte* bits, u32 bytes) {
    pieces_.push_back({host, bits, bytes});
    saved_.insert(saved_.end(), host, host + bytes);
  }
  [[nodiscard]] bool empty() const { return pieces_.empty(); }
  void clear() {
    pieces_.clear();
    saved_.clear();
  }

  /// Puts them back, and perhaps with their unset bits flipped.
  void flip(bool flipped) const;
  /// The bits that have changed since become unset, and the others set.
  void mark_changes() const;

 private:
  struct Piece {
    std::byte *host, *bits;
    u32 bytes;
  };

  std::vector<Piece> pieces_;
  std::vector<std::byte> saved_;
};

class UnsetMemory {
 public:
  UnsetMemory(const Cluster& cluster, bool has_tensor_memory);
  void start();

  /// Whether all shared and tensor memory has been seen to be set.
  [[nodiscard]] bool is_all_set() const { return doubtful_chunks_ == 0; }
  /// The lanes of a patch whose bytes have an unset bit.
  u64 unset_lanes(const Frame& frame, const Patch& patch);
  void fill(const Frame& frame, const Patch& patch, u64 lanes, bool unset);

  /// Adds these lanes' bytes to `held`.
  void hold(const Frame& frame, const Patch& patch, u64 lanes);
  [[nodiscard]] bool holds_any() const { return !held.empty(); }
  void release() { held.clear(); }

  Holding held;

 private:
  static constexpr unsigned chunk_bytes = 512;
  enum class Chunk : u8 { mixed, changed, set };

  /// Where a patch of shared or tensor memory starts in `near_`.
  [[nodiscard]] std::size_t start_of(const Patch& patch) const;
  std::byte* bits_of(const Frame& frame, const Patch& patch);
  /// Those that a patch may lie in.
  std::span<Chunk> chunks_of(const Patch& patch);
  void mark_changed(std::span<Chunk> chunks);

  const std::size_t size_;                        ///< Of a block's shared memory.
  const std::size_t shared_bytes_, local_bytes_;  ///< The room for a block, and for a wave.
  const std::size_t reserved_;  ///< The start of a block's, which the driver sets.
  const std::size_t tensor_start_;
  std::vector<std::byte> near_,
      local_;  ///< The first has all shared memory, and then all tensor memory.
  std::vector<Chunk> chunks_;
  std::size_t doubtful_chunks_ = 0;
};

}  // namespace lanewise::executive::checks
