// A resident block: its waves, its shared memory and its barriers.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "executive/interpreter/storage.h"
#include "executive/interpreter/tensor_memory.h"
#include "executive/interpreter/wave.h"
#include "lanewise/dim3.h"

namespace lanewise::executive {

class Cluster;

class Block {
 public:
  static constexpr u32 barrier_count = 16;
  /// Bytes past the end of shared memory that a vector load may read and discard.
  static constexpr u32 shared_slack = 128;

  Block(Cluster& cluster, u32 rank);

  /// Makes this the block at a position in the grid, with zeroed memory.
  void start(Dim3 position);

  /// A wave reaches a barrier that counts `threads`, or with 0 all that have not ended.
  void arrive(Wave& wave, u32 number, u32 threads, u32 ayes, bool waits) {
    Barrier& barrier = barriers_[number];
    open_barriers_ |= u32{1} << number;
    barrier.expected = threads >> std::countr_zero(wave.lanes);
    barrier.ayes += ayes;
    if (waits) {
      barrier.waiting |= u32{1} << wave.index;
      wave.barrier = number;
    }
    if (++barrier.arrived >= running_waves_ || threads != 0) release_if_complete(barrier);
  }
  void wave_ended() {
    if (--running_waves_ == 0 && !tensor_memory.is_empty()) fail_leak();
    if (open_barriers_ != 0) release_complete();
  }

  /// The address that this block has for the first byte of its shared memory.
  [[nodiscard]] u32 shared_address() const;
  [[nodiscard]] bool finished() const { return running_waves_ == 0; }
  [[nodiscard]] std::string describe() const;

  Cluster& cluster;
  const u32 rank;  ///< In the cluster.
  Dim3 id;
  Storage shared;
  TensorMemory tensor_memory;
  std::vector<Wave> waves;

 private:
  struct Barrier {
    u32 arrived = 0, expected = 0;  ///< In waves.
    u32 waiting = 0;                ///< A bit for each wave.
    u32 ayes = 0;
  };

  void release_complete();
  [[noreturn]] void fail_leak() const;
  void release_if_complete(Barrier& barrier);

  std::array<Barrier, barrier_count> barriers_;
  u32 running_waves_ = 0;
  u32 open_barriers_ = 0;  ///< A bit for each that some wave has reached.
};

}  // namespace lanewise::executive
