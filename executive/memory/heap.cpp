#include "executive/memory/heap.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <mutex>

namespace lanewise::executive {
namespace {

/// The least alignment of a block, and the padding after it.
constexpr u64 grain = 16;

}  // namespace

void Heap::add_gap(u64 begin, u64 end) {
  if (begin == end) return;
  gaps_[begin] = end;
  gaps_by_size_.emplace(end - begin, begin);
}

void Heap::remove_gap(u64 begin, u64 end) {
  gaps_.erase(begin);
  gaps_by_size_.erase({end - begin, begin});
}

void Heap::recycle() {
  for (const u64 address : std::exchange(freed_, {})) {
    Block block = blocks_.extract(address).mapped();
    if (const auto after = gaps_.find(block.end); after != gaps_.end()) {
      block.end = after->second;
      remove_gap(after->first, block.end);
    }
    if (const auto next = gaps_.lower_bound(block.begin); next != gaps_.begin()) {
      const auto [begin, end] = *std::prev(next);
      if (end == block.begin) {
        remove_gap(begin, end);
        block.begin = begin;
      }
    }
    add_gap(block.begin, block.end);
  }
}

u64 Heap::allocate(u64 size, u64 alignment) {
  if (size > capacity_ || alignment > capacity_ || !std::has_single_bit(alignment)) return 0;
  alignment = std::max(alignment, grain);
  const std::unique_lock lock(lock_);
  if (!storage_) {
    storage_ = {std::calloc(capacity_ + grain, 1), std::free};
    if (!storage_) fail(ErrorKind::out_of_memory, "cannot allocate a heap of {} bytes", capacity_);
    add_gap(address_of(storage_.get()) + grain, address_of(storage_.get()) + grain + capacity_);
  }
  const std::pair<u64, u64> wanted{align_up(size, grain) + alignment, 0};
  if (gaps_by_size_.lower_bound(wanted) == gaps_by_size_.end()) recycle();
  const auto gap = gaps_by_size_.lower_bound(wanted);
  if (gap == gaps_by_size_.end()) return 0;
  const auto [room, begin] = *gap;
  const u64 address = align_up(begin, alignment), end = address + align_up(size, grain) + grain;
  remove_gap(begin, begin + room);
  add_gap(end, begin + room);
  blocks_.emplace(address, Block{size, begin, end});
  std::memset(host_pointer(address), 0, size);
  return address;
}

bool Heap::release(u64 address) {
  const std::unique_lock lock(lock_);
  const auto found = blocks_.find(address);
  if (found == blocks_.end() || std::exchange(found->second.freed, true)) return false;
  freed_.push_back(address);
  return true;
}

std::optional<Region> Heap::find(u64 address) const {
  const std::shared_lock lock(lock_);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return std::nullopt;
  const auto& [start, block] = *std::prev(after);
  const Region region{.begin = start, .size = block.size, .transient = true};
  return !block.freed && region.holds(address, 1) ? std::optional(region) : std::nullopt;
}

std::optional<std::string> Heap::describe_nearest(u64 address, u64 bytes) const {
  const std::shared_lock lock(lock_);
  if (blocks_.empty() || address - address_of(storage_.get()) >= capacity_ + grain)
    return std::nullopt;
  auto nearest = blocks_.upper_bound(address + grain / 2);
  if (nearest != blocks_.begin()) --nearest;
  return describe_position(
      address, bytes, {nearest->first, nearest->second.size},
      nearest->second.freed ? "a freed block of the heap" : "a block of the heap");
}

}  // namespace lanewise::executive
