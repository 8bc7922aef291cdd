// The memory that kernels get from `malloc`.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <shared_mutex>
#include <vector>

#include "executive/memory/region.h"

namespace lanewise::executive {

/// Safe to use from any number of threads. Its host memory lasts as long as it does, so an access
/// that races with a `release` harms nothing.
class Heap {
 public:
  explicit Heap(u64 capacity) : capacity_(capacity) {}

  /// Returns the address of zeroed memory, or 0 if there is no room. No other block lies within 16
  /// bytes of it.
  u64 allocate(u64 size, u64 alignment);
  /// Returns false unless a live block starts at the address.
  bool release(u64 address);

  /// The live block that holds this byte.
  [[nodiscard]] std::optional<Region> find(u64 address) const;
  /// `describe_position` for the nearest block, if the access is in the heap.
  [[nodiscard]] std::optional<std::string> describe_nearest(u64 address, u64 bytes) const;

 private:
  struct Block {
    u64 size;
    u64 begin, end;  ///< Of the space that it takes, with its padding.
    bool freed = false;
  };

  void add_gap(u64 begin, u64 end);
  void remove_gap(u64 begin, u64 end);
  void recycle();

  const u64 capacity_;
  mutable std::shared_mutex lock_;
  std::unique_ptr<void, void (*)(void*)> storage_{nullptr, nullptr};
  std::map<u64, Block> blocks_;
  /// These are recycled only when all else is used, so that a stale pointer stays invalid for long.
  std::vector<u64> freed_;
  std::map<u64, u64> gaps_;                     ///< The end of each, by its start.
  std::set<std::pair<u64, u64>> gaps_by_size_;  ///< The size and start of each.
};

}  // namespace lanewise::executive
