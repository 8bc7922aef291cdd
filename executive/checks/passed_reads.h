// Loads from global memory whose value only passes, lane by lane, into stores to global memory.
//
// Triton has every thread load a scalar, and one thread store the new value, with no barrier
// between. The other threads' reads do race, but nothing comes of them. So such a read counts only
// for the lanes that run one of its stores.
#pragma once

#include <vector>

#include "executive/checks/sites.h"

namespace lanewise::executive::checks {

struct PassedReads {
  static constexpr u32 none = ~u32{0};

  PassedReads(const ir::Kernel& kernel, const Sites& sites);

  u32 count = 0;
  std::vector<u32> numbers;  ///< By instruction: its number among these loads.
  std::vector<std::vector<u32>>
      taken;  ///< By instruction: the numbers of the loads that it stores.
};

}  // namespace lanewise::executive::checks
