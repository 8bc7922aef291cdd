// Gathers what the launches of any devices and threads have found.
#pragma once

#include <mutex>

#include "executive/interpreter/observer.h"
#include "executive/precision/tally.h"

namespace lanewise::executive {

/// A sighting, with its place in time: by launch, then by cluster, then as the cluster ran.
struct TimedSighting {
  std::array<u64, 3> time;
  Sighting sighting;
};
using Sightings = std::array<std::optional<TimedSighting>, 3>;  ///< By `Arrival`.

class PrecisionLog {
 public:
  /// Returns the new launch's number.
  u64 count_launch();
  void add(const std::vector<PrecisionEntry>& entries, const Sightings& sightings);
  [[nodiscard]] PrecisionData data() const;

 private:
  mutable std::mutex lock_;
  u64 launches_ = 0;
  std::map<InstructionPlace, PrecisionEntry> entries_;
  Sightings firsts_;
};

/// An observer for one kernel.
std::unique_ptr<Observer> observe_precision(std::shared_ptr<PrecisionLog> log);

}  // namespace lanewise::executive
