// Which accesses of a cluster happen before which. A wave has one vector clock, and a table for the
// order among its own lanes. Lanes that have acquired something since the warp last met share it.
#pragma once

#include <deque>

#include "executive/checks/counters.h"
#include "executive/checks/releases.h"
#include "executive/checks/sites.h"

namespace lanewise::executive::checks {

class HappensBefore {
 public:
  /// All that a barrier hands on.
  struct View {
    Clock known;
    Clock flushed;    ///< By a fence for the device, so that any atomic write releases it.
    ReleaseSet seen;  ///< By atomic reads, so that any fence for the device acquires it.
  };
  struct Group {
    u32 time;
    u64 mark;  ///< The lanes that committed it, or its number in a counter's queue.
  };
  struct State : View {
    u32 index = 0;  ///< In the cluster.
    /// For each channel, the wave's own operations before this time have finished.
    std::array<u32, wave_channels> finished{};
    std::array<std::deque<Group>, 2> unfinished;  ///< Copies; then bulk copies or writes to LDS.
    std::array<u32, 64> product_groups{};         ///< Their times, by their numbers.
    Clock fenced, observed;  ///< Like `flushed` and `seen`, within the cluster.
    Releases::Snapshot published;
    std::vector<u32> met;  ///< For lanes a and b, when b last came to a collective that a has left.
    std::array<u32, 32> arrival{}, members{};
    u32 meeting = 0;   ///< The lanes in a collective of part of the warp.
    u32 unjoined = 0;  ///< The lanes that have made accesses since the warp last met.
    /// The lanes that took no part in an acquire since then, and all that they know.
    u32 uninformed = 0;
    Clock common;
    std::unordered_map<u32, Releases::Snapshot> acquired;  ///< The last found, by cluster.
  };

  HappensBefore(const Layout& layout, Releases& releases, const Cluster& cluster);
  void start(u64 rank);

  State& state_of(const Wave& wave) {
    return states_[wave.block.rank * layout_.block_waves + wave.index];
  }
  [[nodiscard]] Record record(u32 actor, u32 site) const {
    return layout_.record(now_, cluster_, actor, site);
  }
  [[nodiscard]] bool is_here(Record record) const { return layout_.cluster(record) == cluster_; }
  [[nodiscard]] bool covers(const Clock& clock, Record record) const {
    return is_here(record) && layout_.time(record) < clock.times[layout_.actor(record)];
  }
  /// `bytes` is the size of the cell that both records are of.
  bool precedes(Record earlier, Record later, State& wave, u32 bytes) {
    if (!is_here(earlier) && wave.known.releases.empty() && wave.seen.empty()) return false;
    return covers(wave.known, earlier) || precedes_otherwise(earlier, later, wave, bytes);
  }
  /// Whether a plain write is ordered before the wave's accesses through the async proxy.
  [[nodiscard]] bool is_proxied(Record write, const State& wave) const;
  /// Whether it is an asynchronous operation that no wait has seen finish.
  [[nodiscard]] bool is_in_flight(Record record) const;

  /// Whether no wave has an access to LDS or a bulk copy that a wait has yet to see.
  [[nodiscard]] bool has_drained() const;

  // Barriers: see barriers.cpp.
  void join_lanes(State& wave);
  void enter_collective(const Frame& frame);
  void leave_collective(const Frame& frame);
  void arrive(const Frame& frame, u32 barrier);
  /// Gives what all waves of the block now know, if all of them waited.
  const Clock* complete(const Block& block, u32 barrier, u32 waiting, bool whole);
  void complete_cluster_barrier();
  [[nodiscard]] bool precedes_cluster_barrier(u32 time) const { return time < cluster_met_; }
  void leave_cluster_barrier(const Frame& frame);
  void reset_mbarrier(const std::byte* host);
  u32 actor_of_mbarrier(const Frame& frame, const std::byte* host);
  /// `channel` is what the arrival stands for: the thread, some of its operations, or a copy.
  void signal(const Frame& frame, const std::byte* host, Channel channel, bool completed);
  void await(const Frame& frame, const std::byte* host);

  // Atomics and fences.
  void fence(const Frame& frame, const ir::Ordering& ordering);
  void release(const Frame& frame, const Site& site, const Patch& patch);
  void acquire(const Frame& frame, const Site& site, const Patch& patch);

  // Asynchronous operations: see channels.cpp.
  void commit(const Frame& frame, Channel channel);
  void wait(const Frame& frame, Channel channel, u32 unfinished);
  void commit_products(const Frame& frame);
  void wait_products(const Frame& frame);
  void count(State& wave, Channel channel, const Counters& counters);
  static void retire(State& wave, const Counters& counters);

 private:
  struct Mbarrier {
    Clock pending, done;
    u32 actor = 0;
  };

  u32 tick() { return now_ += now_ < ~u32{0} ? 1 : 0; }
  bool precedes_otherwise(Record earlier, Record later, State& wave, u32 bytes);
  bool precedes_from_afar(Record earlier, Record later, State& wave, const Event& event);
  /// Adds all that the wave knows, and that these lanes have done.
  void deposit(Clock& clock, const State& wave, u64 lanes = ~u64{0});
  void add_finished(Clock& clock, const State& wave) const;
  /// The clock to which the active lanes add what they acquire.
  Clock& learning(const Frame& frame);
  void deposit(View& view, const State& wave);
  static void absorb(State& wave, const View& view);
  static void set_finished(State& wave, Channel channel, u32 time);
  Clock& clock_at(u64 address);

  const Layout& layout_;
  Releases& releases_;
  const bool lockstep_;
  /// ROCm's `grid.sync()` and `malloc` pass data on with relaxed atomics.
  const bool relaxed_suffices_;
  u32 cluster_ = 0, now_ = 1;
  u32 cluster_met_ = 0;  ///< When the cluster's barrier last completed.
  std::vector<State> states_;
  std::vector<View> gates_;  ///< Of each barrier of each block.
  View cluster_gate_, cluster_passed_, passed_;
  std::unordered_map<const std::byte*, Mbarrier> mbarriers_;
  std::vector<u32> signalling_;  ///< How many mbarriers of each block have an actor.
  std::vector<Clock> released_;  ///< Within the cluster, by a hash of the address.
  std::vector<Clock*> in_use_;   ///< Those of them that are not empty.
  Clock scratch_;
};

}  // namespace lanewise::executive::checks
