// The allocations of one device. A device pointer is a host address.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>

#include "executive/memory/heap.h"
#include "executive/memory/host_mappings.h"
#include "executive/memory/loans.h"

namespace lanewise::executive {

/// Safe to use from any number of threads.
class GlobalMemory {
 public:
  static constexpr u64 capacity = u64{80} << 30;

  /// With `host_memory`, whatever else the process has mapped counts as allocated too.
  explicit GlobalMemory(u64 heap_bytes, bool host_memory = false)
      : heap(heap_bytes), host_(host_memory ? std::make_unique<HostMappings>() : nullptr) {}

  /// Returns the address of zeroed memory, aligned to 256 bytes or more. No other allocation lies
  /// within 256 bytes of it. `name` appears in diagnostics; without one, allocations are numbered.
  u64 allocate(u64 size, std::string name = {}, u64 alignment = 256, bool read_only = false);

  /// Waits for running launches, which may be using the memory.
  void release(u64 address);

  /// Lets kernels use memory that the host owns. Where it overlaps an allocation, that one's bounds
  /// apply. Returns the ticket that `give_back` takes, which waits as `release` does.
  u64 borrow(const Region& region, std::string name);
  void give_back(u64 address, u64 ticket);

  /// The allocation that holds this byte.
  [[nodiscard]] std::optional<Region> find(u64 address) const;

  /// `describe_position` for the allocation nearest to an access.
  [[nodiscard]] std::string describe_nearest(u64 address, u64 bytes) const;

  [[nodiscard]] u64 bytes_in_use() const;

  /// A launch calls this first. Nothing is released while the result lives.
  [[nodiscard]] std::shared_lock<std::shared_mutex> hold() const {
    if (host_) host_->forget();
    return std::shared_lock(in_use_);
  }

  Heap heap;  ///< `find` and `describe_nearest` know its blocks too.

 private:
  struct Allocation {
    Region region;
    std::string name;
    std::unique_ptr<void, void (*)(void*)> storage;
  };

  mutable std::shared_mutex in_use_, table_lock_;
  std::map<u64, Allocation> table_;
  Loans loans_;
  std::unique_ptr<HostMappings> host_;
  u64 count_ = 0, bytes_ = 0;
};

}  // namespace lanewise::executive
