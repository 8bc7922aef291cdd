#include "executive/memory/slab_heap.h"

#include <algorithm>

namespace lanewise::executive {
namespace {

constexpr u64 table_bytes = 128 << 10, slab_bytes = 2 << 20, block_sizes = 16;
/// The library tells a large block from a small one by this alignment.
constexpr u64 page_bytes = 4096;

}  // namespace

u64 SlabHeap::table() {
  const std::scoped_lock lock(lock_);
  if (table_ == 0) table_ = memory_.allocate(table_bytes, "the heap's records");
  return table_;
}

u64 SlabHeap::allocate(u64 size) {
  const std::scoped_lock lock(lock_);
  if (size != slab_bytes) return memory_.heap.allocate(size, page_bytes);
  if (spare_slabs_.size() == block_sizes) return memory_.heap.allocate(size, slab_bytes);
  return spare_slabs_.emplace_back(memory_.allocate(size, "a slab of the heap", slab_bytes));
}

void SlabHeap::release(u64 address) {
  const std::scoped_lock lock(lock_);
  // Only a block that happens to have a slab's size is freed, and memory cannot end during a
  // launch.
  if (std::ranges::find(spare_slabs_, address) != spare_slabs_.end()) return;
  if (!memory_.heap.release(address))
    fail(ErrorKind::illegal_address, "free of {:#x}, which is not a live block of the heap",
         address);
}

}  // namespace lanewise::executive
