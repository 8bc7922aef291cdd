#include "executive/memory/quarantine.h"

#include <sys/mman.h>

#include <deque>
#include <mutex>

namespace lanewise::executive {
namespace {

constexpr u64 most_allocations = 1024, most_bytes = u64{1} << 30, page = 4096;

struct Freed {
  Region region;
  std::string name;
  std::unique_ptr<void, void (*)(void*)> storage;
};

struct Quarantine {
  std::mutex lock;
  std::deque<Freed> list;
  u64 bytes = 0;
};

/// Never destroyed: a program may free memory while it exits.
Quarantine& instance() {
  static auto* const only = new Quarantine;
  return *only;
}

}  // namespace

void quarantine(const Region& region, std::string name,
                std::unique_ptr<void, void (*)(void*)> storage) {
  const u64 first = align_up(region.begin, page), end = (region.begin + region.size) / page * page;
  if (first + page < end) madvise(host_pointer(first), end - first, MADV_DONTNEED);
  auto& [lock, list, bytes] = instance();
  const std::scoped_lock held(lock);
  list.push_back({region, std::move(name), std::move(storage)});
  bytes += region.size;
  while (list.size() > most_allocations || (bytes > most_bytes && list.size() > 1)) {
    bytes -= list.front().region.size;
    list.pop_front();
  }
}

std::optional<std::string> describe_freed(u64 address, u64 bytes) {
  const std::scoped_lock held(instance().lock);
  for (const Freed& freed : instance().list) {
    if (freed.region.holds(address, 1))
      return describe_position(address, bytes, freed.region, freed.name) + ", which has been freed";
  }
  return std::nullopt;
}

}  // namespace lanewise::executive
