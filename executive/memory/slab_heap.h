// The memory behind `malloc` in ROCm's device library, which cuts small blocks from slabs itself.
#pragma once

#include <mutex>
#include <vector>

#include "executive/memory/global_memory.h"

namespace lanewise::executive {

/// Safe to use from any number of threads, and during a launch.
class SlabHeap {
 public:
  explicit SlabHeap(GlobalMemory& memory) : memory_(memory) {}

  /// Where the library keeps its records. It is made at the first call, and lasts as the device
  /// does.
  u64 table();
  /// A slab or a large block, or 0 if there is no room.
  u64 allocate(u64 size);
  void release(u64 address);

 private:
  GlobalMemory& memory_;
  std::mutex lock_;
  u64 table_ = 0;
  /// Each of the library's sizes needs a slab, however little is used. These are beyond the heap's
  /// limit.
  std::vector<u64> spare_slabs_;
};

}  // namespace lanewise::executive
