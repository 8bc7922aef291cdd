// Which allocations a launch may write. Reads of any other cannot race, and they are most reads.
#pragma once

#include <atomic>
#include <set>
#include <vector>

#include "executive/interpreter/launch.h"

namespace lanewise::executive::checks {

/// For each instruction that has an address, where that may have come from: a bit for each eight
/// bytes of the parameters, and one for all else. A value counts as coming from all its inputs.
class Provenance {
 public:
  static constexpr unsigned parameters = 62;
  static constexpr u64 anywhere = u64{1} << 63;

  explicit Provenance(const ir::Kernel& kernel);

  std::vector<u64> of_address;
  std::set<u64> of_writes;  ///< To global memory.
};

class Targets {
 public:
  Targets(const Provenance& provenance, const Launch& launch);

  /// False if no address with this provenance is in an allocation that is written.
  [[nodiscard]] bool may_reach(u64 provenance) const {
    return (provenance & written_.load(std::memory_order_relaxed)) != 0;
  }
  [[nodiscard]] bool holds(u64 address) const;
  /// A write that strays outside the targets makes all memory one.
  void note_write(u64 address) {
    if (!holds(address)) written_ = ~u64{0};
  }

 private:
  std::vector<Region> regions_;
  std::atomic<u64> written_ = Provenance::anywhere;
};

}  // namespace lanewise::executive::checks
