// A range of addresses that may be accessed.
#pragma once

#include <cstddef>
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
};

inline std::byte* host_pointer(u64 address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

/// Says where an access lies, such as "0 bytes past the end of `what` (16 bytes at 0x1000)".
std::string describe_position(u64 address, u64 bytes, const Region& region, std::string_view what);

}  // namespace lanewise::executive
