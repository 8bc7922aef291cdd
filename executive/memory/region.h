// A range of addresses that may be accessed.
#pragma once

#include <cstddef>
#include <iterator>
#include <string>

#include "ir/base.h"

namespace lanewise::executive {

struct Region {
  u64 begin = 0;
  u64 size = 0;
  bool read_only = false;
  bool transient = false;  ///< It may end while a kernel runs, so nothing may remember it.

  [[nodiscard]] bool holds(u64 address, u64 bytes) const {
    return address - begin <= size && bytes <= size - (address - begin);
  }
  [[nodiscard]] u64 end() const { return begin + size; }
  /// Zero for a byte inside, one for a byte next to it, and so on.
  [[nodiscard]] u64 distance(u64 address) const {
    if (address < begin) return begin - address;
    return address < end() ? 0 : address - end() + 1;
  }
};

/// Searches a map from first addresses to things that have a `region`. An empty one gives its end.
template <class Table>
auto nearest_entry(const Table& table, u64 address) {
  const auto after = table.upper_bound(address);
  if (after == table.begin()) return after;
  const auto before = std::prev(after);
  if (after == table.end()) return before;
  return before->second.region.distance(address) <= after->first - address ? before : after;
}

inline std::byte* host_pointer(u64 address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

/// Says where an access lies, such as "0 bytes past the end of `what` (16 bytes at 0x1000)".
std::string describe_position(u64 address, u64 bytes, const Region& region, std::string_view what);

}  // namespace lanewise::executive
