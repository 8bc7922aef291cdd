// mbarriers. One lives in its eight bytes of shared memory, laid out as on an H100.
#pragma once

#include <string>

#include "executive/interpreter/access.h"

namespace lanewise::executive {

struct Mbarrier {
  u32 expected = 0, pending = 0;  ///< Arrivals: in each later phase, and still to come in this one.
  s32 bytes = 0;                  ///< Expected and not yet written. Below zero if they came first.
  u32 parity = 0;

  static Mbarrier read(const std::byte* host);
  [[nodiscard]] u64 packed() const;
  [[nodiscard]] std::string describe() const;
};

/// Fails the launch unless the address is one that an mbarrier can have.
std::byte* locate_mbarrier(const Frame& frame, unsigned lane, ir::Space space, u64 address);

/// The same for an address in the shared memory of any block of the cluster.
inline std::byte* locate_cluster_mbarrier(const Frame& frame, unsigned lane, u32 address) {
  return locate_mbarrier(frame, lane, ir::Space::generic, ir::shared_window | address);
}

void initialise_mbarrier(const Frame& frame, unsigned lane, std::byte* host, u32 arrivals);

struct MbarrierChange {
  u32 arrivals = 0;
  u32 leavers = 0;  ///< Those among them that later phases no longer expect.
  s64 bytes = 0;
};

/// Applies a change, and starts the next phase if that completes this one. Returns the old state.
Mbarrier update_mbarrier(const Frame& frame, unsigned lane, std::byte* host,
                         const MbarrierChange& change);

}  // namespace lanewise::executive
