#include "executive/memory/region.h"

namespace lanewise::executive {

std::string describe_position(u64 address, u64 bytes, const Region& region, std::string_view what) {
  const u64 end = region.begin + region.size;
  std::string where = fmt::format("{} bytes past the end", address - end);
  if (address < end) where = fmt::format("running {} bytes over the end", address + bytes - end);
  if (region.holds(address, bytes)) where = fmt::format("at offset {}", address - region.begin);
  if (static_cast<s64>(address - region.begin) < 0)
    where = fmt::format("{} bytes before the start", region.begin - address);
  return fmt::format("{} of {} ({} bytes at {:#x})", where, what, region.size, region.begin);
}

}  // namespace lanewise::executive
