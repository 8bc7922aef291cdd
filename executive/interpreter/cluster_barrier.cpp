#include "executive/interpreter/cluster_barrier.h"

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/frame.h"

namespace lanewise::executive {

ClusterBarrier::State& ClusterBarrier::state_of(const Frame& frame) {
  const Block& block = frame.wave.block;
  states_.resize(cluster_.blocks.size() * block.waves.size());
  return states_[block.rank * block.waves.size() + frame.wave.index];
}

void ClusterBarrier::arrive(const Frame& frame) {
  State& state = state_of(frame);
  if (state == State::arrived) release_if_complete();
  if (state == State::arrived) {
    frame.fail(ErrorKind::illegal_instruction, frame.first_lane(),
               "a second arrival at the cluster barrier before it has completed");
  }
  for (const auto& watcher : cluster_.watchers) watcher->arrived(frame, number);
  state = State::arrived;
  open_ = true;
}

void ClusterBarrier::wait(const Frame& frame) {
  State& state = state_of(frame);
  if (state == State::away) {
    frame.fail(ErrorKind::illegal_instruction, frame.first_lane(),
               "a wait at the cluster barrier with no arrival before it");
  }
  if (state == State::arrived) frame.wave.barrier = number;
  if (state == State::released) state = State::away;
}

bool ClusterBarrier::is_complete() const {
  auto state = states_.begin();
  for (const auto& block : cluster_.blocks) {
    for (const Wave& wave : block->waves) {
      if (*state++ != State::arrived && wave.alive != 0) return false;
    }
  }
  return true;
}

void ClusterBarrier::release() {
  for (const auto& watcher : cluster_.watchers) watcher->cluster_barrier_completed();
  auto state = states_.begin();
  for (const auto& block : cluster_.blocks) {
    for (Wave& wave : block->waves) {
      const bool waits = wave.barrier == number;
      if (waits) wave.barrier.reset();
      *state++ = waits ? State::away : State::released;
    }
  }
  open_ = false;
}

}  // namespace lanewise::executive
