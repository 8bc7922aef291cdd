// Checked access to memory, one lane at a time. The vectorised loads and stores fall back on it
// for whatever their windows do not cover, so every diagnostic comes from here.
#pragma once

#include <array>

#include "executive/interpreter/frame.h"
#include "ir/instruction.h"

namespace lanewise::executive {

/// The first operand after an address, its offset and its alignment.
constexpr unsigned after_address = 4;

struct Access {
  ir::Space space;
  u64 address;
  u64 bytes;
  u32 alignment;
  bool writes;
};

/// Where an access lies in the host's memory.
struct Place {
  std::byte* host;
  u32 word_stride;  ///< The distance between its words. It is above 4 only in local memory.

  void read(void* to, std::size_t bytes) const;
  void write(const void* from, std::size_t bytes) const;
};

/// Fails the launch unless this lane may make this access.
Place locate(const Frame& frame, unsigned lane, Access access);

/// Fails the launch if a generic address is not in shared memory. `what` names the access.
void require_shared(const Frame& frame, unsigned lane, const Access& access, std::string_view what);

/// One lane's access for an op whose inputs start with an address, an offset and an alignment.
Access access_of(const Frame& frame, unsigned lane, u64 bytes, bool writes);

/// `locate` for each of some lanes of such an op. The other lanes' places are not set.
using Places = std::array<Place, 64>;
Places locate_lanes(const Frame& frame, u64 lanes, u64 bytes, bool writes);

/// The largest window of global memory for such an op around its first active lane's address. It
/// is empty if that address is not in global memory that it may access.
Window find_window(const Frame& frame, u32 bytes, bool writes);

/// The `load` and `store` ops in full. No lane's access happens unless all are legal.
void load_lanes(const Frame& frame);
void store_lanes(const Frame& frame);

}  // namespace lanewise::executive
