// Which bits of a cluster's shared and local memory are unset.
#pragma once

#include "executive/checks/footprint.h"

namespace lanewise::executive::checks {

class UnsetMemory {
 public:
  explicit UnsetMemory(const Cluster& cluster);
  void start();

  /// The lanes of a patch whose bytes have an unset bit.
  u64 unset_lanes(const Frame& frame, const Patch& patch);
  void fill(const Frame& frame, const Patch& patch, u64 lanes, bool unset);

  /// Remembers these lanes' bytes as they are now, for the calls below.
  void hold(const Frame& frame, const Patch& patch, u64 lanes);
  [[nodiscard]] bool holds_any() const { return !held_.empty(); }
  /// Flips the unset bits of what is held, or puts them back.
  void flip_held(bool flipped);
  /// The bits of what is held that have changed since become unset, and the others set.
  void mark_changes();
  void release() {
    held_.clear();
    saved_.clear();
  }

 private:
  static constexpr unsigned chunk_bytes = 512;
  enum class Chunk : u8 { mixed, changed, set };

  struct Held {
    std::byte *host, *bits;
    u32 bytes;
  };

  std::byte* bits_of(const Frame& frame, const Patch& patch);
  /// The chunks of shared memory that a patch may lie in.
  std::span<Chunk> chunks_of(const Patch& patch);

  const std::size_t size_;                        ///< Of a block's shared memory.
  const std::size_t shared_bytes_, local_bytes_;  ///< The room for a block, and for a wave.
  std::vector<std::byte> shared_, local_;
  std::vector<Chunk> chunks_;
  std::vector<Held> held_;
  std::vector<std::byte> saved_;
};

}  // namespace lanewise::executive::checks
