#include "executive/memory/global_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

namespace lanewise::executive {
namespace {

constexpr u64 gap = 256, huge_page = 2 << 20;

/// Kernels stride through large buffers, so huge pages save many address translations.
void prefer_huge_pages(u64 address, u64 size) {
  const u64 first = align_up(address, huge_page);
  if (first + huge_page > address + size) return;
  madvise(host_pointer(first), (address + size - first) / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace

u64 GlobalMemory::allocate(u64 size, std::string name, u64 alignment, bool read_only) {
  alignment = std::max(alignment, gap);
  const std::unique_lock lock(table_lock_);
  // calloc leaves untouched pages unmapped, so a large buffer costs only what is used.
  std::unique_ptr<void, void (*)(void*)> storage(
      size <= capacity - bytes_ ? std::calloc(size + alignment + gap, 1) : nullptr, std::free);
  if (!storage) fail(ErrorKind::out_of_memory, "cannot allocate {} bytes", size);
  const u64 address = align_up(address_of(storage.get()), alignment);
  prefer_huge_pages(address, size);
  if (name.empty()) name = fmt::format("allocation {}", ++count_);
  table_.emplace(address,
                 Allocation{{address, size, read_only}, std::move(name), std::move(storage)});
  bytes_ += size;
  return address;
}

void GlobalMemory::release(u64 address) {
  const std::unique_lock idle(in_use_), lock(table_lock_);
  const auto found = table_.find(address);
  if (found == table_.end()) {
    fail(ErrorKind::invalid_value, "{:#x} is not the start of an allocation", address);
  }
  bytes_ -= found->second.region.size;
  table_.erase(found);
}

std::optional<Region> GlobalMemory::find(u64 address) const {
  const std::shared_lock lock(table_lock_);
  const auto after = table_.upper_bound(address);
  if (after == table_.begin()) return heap.find(address);
  const Region& region = std::prev(after)->second.region;
  return region.holds(address, 1) ? region : heap.find(address);
}

std::string GlobalMemory::describe_nearest(u64 address, u64 bytes) const {
  if (const std::optional<std::string> text = heap.describe_nearest(address, bytes)) return *text;
  const std::shared_lock lock(table_lock_);
  if (table_.empty()) return "with nothing allocated";
  auto nearest = table_.upper_bound(address);
  if (nearest != table_.begin()) {
    const Region& below = std::prev(nearest)->second.region;
    const u64 distance = address - std::min(address, below.begin + below.size);
    if (nearest == table_.end() || distance <= nearest->first - address) --nearest;
  }
  return describe_position(address, bytes, nearest->second.region, nearest->second.name);
}

u64 GlobalMemory::bytes_in_use() const {
  const std::shared_lock lock(table_lock_);
  return bytes_;
}

}  // namespace lanewise::executive
