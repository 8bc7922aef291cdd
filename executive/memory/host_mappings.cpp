#include "executive/memory/host_mappings.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>

namespace lanewise::executive {
namespace {

constexpr const char* maps_file = "/proc/self/maps";

/// The start of Linux's `procmap_query`, which the headers of older systems lack.
struct Query {
  static constexpr unsigned long request = _IOC(_IOC_READ | _IOC_WRITE, 'f', 17, 104);
  static constexpr u64 readable = 1, writable = 2;
  u64 size = sizeof(Query), needs = readable, address = 0;
  u64 begin = 0, end = 0, flags = 0;
};

/// Linux answers from 6.11 on. The file is not kept open, since it would outlast a fork.
std::vector<Region> ask_around(u64 address) {
  std::vector<Region> regions;
  const int file = open(maps_file, O_RDONLY | O_CLOEXEC);
  for (Query query{.address = address};
       regions.size() < 2 && ioctl(file, Query::request, &query) == 0; query.address = query.end) {
    regions.push_back({query.begin, query.end - query.begin, (query.flags & Query::writable) == 0});
  }
  close(file);
  return regions;
}

std::vector<Region> read_all() {
  std::ifstream file(maps_file);
  if (!file) fail(ErrorKind::unsupported, "host addresses cannot be checked without {}", maps_file);
  std::vector<Region> regions;
  for (std::string line; std::getline(file, line);) {
    std::string_view rest = line;
    const auto number = [&](char end) {
      const std::string_view digits = take_word(rest, end);
      u64 value = 0;
      std::from_chars(digits.begin(), digits.end(), value, 16);
      return value;
    };
    const u64 begin = number('-'), end = number(' ');
    if (rest.starts_with('r')) regions.push_back({begin, end - begin, !rest.starts_with("rw")});
  }
  return regions;
}

}  // namespace

std::optional<Region> HostMappings::find(u64 address) {
  const auto holds = [&](const Region& region) { return region.holds(address, 1); };
  const std::scoped_lock lock(lock_);
  if (std::ranges::none_of(known_, holds)) {
    std::vector<Region> regions = ask_around(address);
    if (regions.empty()) regions = read_all();
    // One buffer may lie across two mappings, and so may one access to it.
    for (std::size_t i = 1; i < regions.size(); ++i) {
      Region& before = regions[i - 1];
      if (before.begin + before.size == regions[i].begin &&
          before.read_only == regions[i].read_only)
        before.size += regions[i].size;
    }
    // The later of two overlapping regions reaches further, so it must be found first.
    known_.insert(known_.end(), regions.rbegin(), regions.rend());
  }
  const auto found = std::ranges::find_if(known_, holds);
  return found == known_.end() ? std::nullopt : std::optional(*found);
}

void HostMappings::forget() {
  const std::scoped_lock lock(lock_);
  known_.clear();
}

}  // namespace lanewise::executive
