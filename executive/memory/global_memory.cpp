#include "executive/memory/global_memory.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "executive/memory/quarantine.h"
#include "ir/huge_pages.h"

namespace lanewise::executive {
namespace {

constexpr u64 gap = 256;

}  // namespace

u64 GlobalMemory::allocate(u64 size, std::string name, u64 alignment, bool read_only) {
  alignment = std::max(alignment, gap);
  const std::unique_lock lock(table_lock_);
  // calloc leaves untouched pages unmapped, so a large buffer costs only what is used.
  std::unique_ptr<void, void (*)(void*)> storage(
      size <= capacity - bytes_ ? std::calloc(size + alignment + gap, 1) : nullptr, std::free);
  if (!storage) fail(ErrorKind::out_of_memory, "cannot allocate {} bytes", size);
  const u64 address = align_up(address_of(storage.get()), alignment);
  ir::prefer_huge_pages(host_pointer(address), size);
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
  auto& [region, name, storage] = found->second;
  quarantine(region, std::move(name), std::move(storage));
  table_.erase(found);
}

u64 GlobalMemory::borrow(const Region& region, std::string name) {
  const std::unique_lock lock(table_lock_);
  return loans_.add(region, name.empty() ? "host memory" : std::move(name));
}

void GlobalMemory::give_back(u64 address, u64 ticket) {
  const std::unique_lock idle(in_use_), lock(table_lock_);
  loans_.remove(address, ticket);
}

std::optional<Region> GlobalMemory::find(u64 address) const {
  const std::shared_lock lock(table_lock_);
  const auto own = nearest_entry(table_, address);
  if (own != table_.end() && own->second.region.holds(address, 1)) return own->second.region;
  if (const Region* borrowed = loans_.find(address)) return *borrowed;
  const std::optional<Region> block = heap.find(address);
  return block || !host_ ? block : host_->find(address);
}

std::string GlobalMemory::describe_nearest(u64 address, u64 bytes) const {
  if (const std::optional<std::string> text = heap.describe_nearest(address, bytes)) return *text;
  if (const std::optional<std::string> text = describe_freed(address, bytes)) return *text;
  if (host_) {
    const std::optional<Region> mapping = host_->find(address);
    return mapping ? describe_position(address, bytes, *mapping, "a mapping of the process")
                   : "outside the memory that the process can read";
  }
  const std::shared_lock lock(table_lock_);
  const auto own = nearest_entry(table_, address);
  const Loans::Loan* loan = loans_.nearest(address);
  if (loan != nullptr && (own == table_.end() ||
                          loan->region.distance(address) < own->second.region.distance(address))) {
    return describe_position(address, bytes, loan->region, loan->name);
  }
  if (own == table_.end()) return "with nothing allocated";
  return describe_position(address, bytes, own->second.region, own->second.name);
}

u64 GlobalMemory::bytes_in_use() const {
  const std::shared_lock lock(table_lock_);
  return bytes_;
}

}  // namespace lanewise::executive
