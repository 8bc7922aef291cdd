// A block's shared memory goes when the block ends, so other blocks must be done with it by then.
#pragma once

#include <map>

#include "executive/checks/happens_before.h"

namespace lanewise::executive::checks {

class Visits {
 public:
  Visits(const Layout& layout, HappensBefore& order, Log& log)
      : layout_(layout), order_(order), log_(log) {}

  void start();
  /// For an access to the shared memory of another block.
  void note(const Frame& frame, const Patch& patch, Record record);
  /// Some lanes end. When the cluster's last have, it reports.
  void leave(const Frame& frame);

 private:
  struct Visit {
    Party party;
    Record record;
    u64 address;
    u32 bytes;
  };

  const Layout& layout_;
  HappensBefore& order_;
  Log& log_;
  std::map<std::pair<u32, u32>, Visit> last_;  ///< By the block visited, and the visiting wave.
  std::map<u32, Party> ends_;                  ///< By block.
  u32 ended_waves_ = 0;
};

}  // namespace lanewise::executive::checks
