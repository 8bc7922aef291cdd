// The barrier that all threads of a cluster share.
#pragma once

#include <vector>

#include "ir/base.h"

namespace lanewise::executive {

class Cluster;
struct Frame;

class ClusterBarrier {
 public:
  /// What `Wave::barrier` holds while a wave waits here.
  static constexpr u32 number = ~u32{0};

  explicit ClusterBarrier(Cluster& cluster) : cluster_(cluster) {}

  void reset() {
    states_.clear();
    open_ = false;
  }
  void arrive(const Frame& frame);
  /// Stops the wave unless all have arrived.
  void wait(const Frame& frame);
  /// Lets waiting waves go on, if every wave has arrived or ended.
  void release_if_complete() {
    if (open_ && is_complete()) release();
  }

 private:
  enum class State : u8 { away, arrived, released };

  State& state_of(const Frame& frame);
  [[nodiscard]] bool is_complete() const;
  void release();

  Cluster& cluster_;
  std::vector<State> states_;  ///< Of each wave, block after block. Empty until it is needed.
  bool open_ = false;
};

}  // namespace lanewise::executive
