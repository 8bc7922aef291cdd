// Runs a program over a grid.
#pragma once

#include <functional>
#include <span>

#include "executive/interpreter/program.h"
#include "executive/interpreter/wave_counters.h"
#include "executive/memory/global_memory.h"
#include "ir/device_model.h"

namespace lanewise::executive {

class HostServices;
class Observation;

/// Counts the launches of this process, from 1.
u64 next_launch_id();

struct Launch {
  const Program& program;
  const ir::DeviceModel& device;
  GlobalMemory& memory;
  Dim3 grid, block;
  Dim3 cluster;  ///< The blocks of one cluster are resident together.
  u32 dynamic_shared_bytes;
  std::span<const std::byte> parameters;  ///< The whole block, hidden parameters included.
  std::span<const u64> segments;          ///< The address of each of the module's segments.
  unsigned threads;                       ///< The most host threads to use.
  u64 step_limit;                         ///< The most steps that one cluster's loops may run.
  bool explicit_cluster = false;          ///< Whether anything asked for the cluster's size.
  /// Zeroed memory for a barrier over the grid. If there is some, all blocks are resident together.
  u64 grid_workspace = 0;
  const std::function<bool()>* cancelled = nullptr;  ///< See `Interruption`.
  HostServices* services = nullptr;
  u64 id = next_launch_id();
  mutable WaveCounters wave_counters;
  mutable std::vector<Observation*> observations;  ///< One for each of the program's observers.

  [[nodiscard]] u32 shared_bytes() const {
    return program.kernel.shared_bytes + dynamic_shared_bytes;
  }
};

/// Returns when the grid has finished. If blocks fault, it throws the fault of the first of them.
void run(const Launch& launch);

}  // namespace lanewise::executive
