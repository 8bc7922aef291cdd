// The state behind `wave_sync`, shared by all threads of a launch.
#pragma once

#include <map>
#include <mutex>

#include "ir/base.h"

namespace lanewise::executive {

class Wave;

struct WaveCounters {
  struct Counter {
    u32 count = 0;
    u32 phase = 0;                      ///< How often it has completed as a barrier.
    std::map<const Wave*, u32> queued;  ///< With the phase in which each wave came.
  };

  std::mutex lock;
  std::map<u32, Counter> counters;
};

}  // namespace lanewise::executive
