// The order that collectives, barriers and mbarriers give.
#include <algorithm>

#include "executive/checks/happens_before.h"

namespace lanewise::executive::checks {

void HappensBefore::join_lanes(State& wave) {
  wave.known.times[wave.index] = tick();
  wave.unjoined = wave.uninformed = 0;
  add_finished(wave.known, wave);
}

void HappensBefore::enter_collective(const Frame& frame) {
  State& wave = state_of(frame.wave);
  const u32* members = frame.words(0);
  if (frame.active == frame.wave.alive && (frame.active & ~u64{members[frame.first_lane()]}) == 0)
    return join_lanes(wave);
  wave.meeting |= frame.active;
  tick();
  for (const unsigned lane : frame.lanes()) {
    wave.arrival[lane] = now_;
    wave.members[lane] = members[lane];
  }
}

void HappensBefore::leave_collective(const Frame& frame) {
  State& wave = state_of(frame.wave);
  for (const unsigned lane : SetBits{frame.active & wave.meeting}) {
    if ((wave.members[lane] & ~wave.uninformed) != 0) wave.uninformed &= ~(u32{1} << lane);
    wave.met.resize(std::size_t{32} * 32);
    for (const unsigned other : SetBits{wave.members[lane]})
      wave.met[lane * 32 + other] =
          (frame.wave.alive >> other & 1) != 0 ? wave.arrival[other] : now_;
  }
  wave.meeting &= ~frame.active;
}

void HappensBefore::deposit(View& view, const State& wave) {
  deposit(view.known, wave);
  if (!wave.flushed.times.empty()) view.flushed.join(wave.flushed);
  if (!wave.seen.empty()) unite(view.seen, wave.seen);
}

void HappensBefore::absorb(State& wave, const View& view) {
  wave.known.join(view.known);
  wave.unjoined = wave.uninformed = 0;
  if (!view.flushed.times.empty()) wave.flushed.join(view.flushed);
  if (!view.seen.empty()) unite(wave.seen, view.seen);
}

void HappensBefore::arrive(const Frame& frame, u32 barrier) {
  State& wave = state_of(frame.wave);
  const ir::Kernel& kernel = frame.wave.launch.program.kernel;
  if (barrier != ClusterBarrier::number) {
    deposit(gates_[frame.wave.block.rank * Block::barrier_count + barrier], wave);
  } else if (kernel.origins[frame.source().origin].ordering.releases()) {
    deposit(cluster_gate_, wave);
  } else {
    cluster_gate_.known.join(wave.fenced);
  }
}

const Clock* HappensBefore::complete(const Block& block, u32 barrier, u32 waiting, bool whole) {
  View& gate = gates_[block.rank * Block::barrier_count + barrier];
  bool all_waited = whole;
  for (const Wave& wave : block.waves) {
    if (whole && wave.alive == 0) deposit(gate, state_of(wave));
    all_waited &= wave.alive == 0 || (waiting >> wave.index & 1) != 0;
  }
  for (ReleaseSet* set : {&gate.known.releases, &gate.flushed.releases, &gate.seen})
    releases_.condense(*set);
  for (const unsigned index : SetBits{waiting}) {
    State& wave = state_of(block.waves[index]);
    // The gate has all of these, and perhaps in a shorter form.
    wave.known.releases.clear();
    wave.flushed.releases.clear();
    wave.seen.clear();
    absorb(wave, gate);
  }
  std::swap(gate, passed_);
  gate.known.clear();
  gate.flushed.clear();
  gate.seen.clear();
  return all_waited ? &passed_.known : nullptr;
}

void HappensBefore::complete_cluster_barrier() {
  cluster_met_ = tick();
  cluster_passed_ = std::exchange(cluster_gate_, {});
}

void HappensBefore::leave_cluster_barrier(const Frame& frame) {
  absorb(state_of(frame.wave), cluster_passed_);
}

void HappensBefore::reset_mbarrier(const std::byte* host) {
  Mbarrier& barrier = mbarriers_[host];
  barrier.pending.clear();
  barrier.done.clear();
}

u32 HappensBefore::actor_of_mbarrier(const Frame& frame, const std::byte* host) {
  u32& actor = mbarriers_[host].actor;
  if (actor != 0) return actor;
  const u32 rank = frame.wave.block.rank;
  // It counts among those of the block that first used it, which findings then name.
  return actor = layout_.actor_of(Channel::signalled, rank * Layout::mbarriers +
                                                          signalling_[rank]++ % Layout::mbarriers);
}

void HappensBefore::signal(const Frame& frame, const std::byte* host, Channel channel,
                           bool completed) {
  State& wave = state_of(frame.wave);
  Mbarrier& barrier = mbarriers_[host];
  const ir::Kernel& kernel = frame.wave.launch.program.kernel;
  barrier.pending.times.resize(layout_.actors);
  if (channel == Channel::signalled) {
    barrier.pending.times[actor_of_mbarrier(frame, host)] = tick();
  } else if (channel != Channel::plain) {
    if (layout_.has(channel)) barrier.pending.times[layout_.actor_of(channel, wave.index)] = tick();
    deposit(barrier.pending, wave);
  } else if (kernel.origins[frame.source().origin].ordering.releases()) {
    deposit(barrier.pending, wave, frame.active);
  } else {
    barrier.pending.join(wave.fenced);
  }
  if (completed) barrier.done = barrier.pending;
}

void HappensBefore::await(const Frame& frame, const std::byte* host) {
  const auto found = mbarriers_.find(host);
  if (found == mbarriers_.end()) return;
  State& wave = state_of(frame.wave);
  const ir::Kernel& kernel = frame.wave.launch.program.kernel;
  const bool acquires = kernel.origins[frame.source().origin].ordering.acquires();
  (acquires ? learning(frame) : wave.observed).join(found->second.done);
}

}  // namespace lanewise::executive::checks
