// The check of memory: races, and accesses to bytes that an asynchronous operation still holds.
#pragma once

#include "executive/checks/conflicts.h"
#include "executive/checks/passed_reads.h"
#include "executive/checks/targets.h"
#include "executive/checks/visits.h"

namespace lanewise::executive::checks {

/// What the check does at each instruction of a program.
struct MemoryPlan {
  enum class Role : u8 {
    none,
    access,
    mbarrier_test,
    collective,
    whole_warp,
    cluster_wait,
    fence,
    commit,
    wait,
    commit_products,
    wait_products,
    allocate,
    exit,
  };

  MemoryPlan(const ir::Kernel& kernel, bool late_reads, std::vector<Interest>& interests);

  Sites sites;
  Provenance provenance;
  PassedReads passed_reads;
  std::vector<Role> roles;
  std::vector<bool> quiet_after;
};

/// What the clusters of a launch share.
struct LaunchMemory {
  LaunchMemory(const MemoryPlan& plan, const Launch& launch)
      : layout(plan.sites, launch), targets(plan.provenance, launch) {}

  Layout layout;
  Targets targets;
  PageTable pages;
  Releases releases;
};

class MemoryCheck {
 public:
  MemoryCheck(const MemoryPlan& plan, LaunchMemory& shared, const Cluster& cluster,
              Selection selection, Log& log);

  void start(u64 rank);
  /// `counters` are the wave's, in code that has them.
  void before(const Frame& frame, Footprint& footprint, const Counters* counters);
  /// Whether an instruction is a read that cannot race, so that `before` has nothing to do.
  [[nodiscard]] bool ignores(u32 at) const {
    const Site& site = plan_.sites.list[plan_.sites.of(at, false)];
    if (site.only_reads_global) return !shared_.targets.may_reach(plan_.provenance.of_address[at]);
    return quiet_ && site.only_reads_shared && !site.ordering.is_strong() && !site.whole_warp;
  }
  void after(const Frame& frame, Footprint& footprint);
  void touched(const Frame& frame, const Patch& patch);
  void arrived(const Frame& frame, u32 barrier);
  void barrier_completed(const Block& block, u32 barrier, u32 waiting, bool whole);
  void mbarrier_changed(const Frame& frame, const std::byte* mbarrier, bool completed);

  HappensBefore order;

 private:
  /// A passed read, for the lanes that have yet to store its value.
  struct HeldRead {
    Patch patch;
    Record record;
  };

  HeldRead& held_read(const HappensBefore::State& wave, u32 number) {
    return held_reads_[wave.index * plan_.passed_reads.count + number];
  }
  bool hold_read(const Frame& frame, const Conflicts::Access& access);
  void check_held_reads(const Frame& frame, HappensBefore::State& wave);
  void access(const Frame& frame, Footprint& footprint, const Counters* counters);
  void check(const Frame& frame, const Conflicts::Access& access);
  [[nodiscard]] bool is_followed(const Patch& patch);
  const std::byte* data_of(const Frame& frame, const Patch& patch);

  const MemoryPlan& plan_;
  LaunchMemory& shared_;
  const Selection selection_;
  Log& log_;
  Conflicts conflicts_;
  Visits visits_;
  std::vector<HeldRead> held_reads_;  ///< Empty until one is needed.
  std::vector<Patch> unsignalled_;    ///< Of a bulk copy that has yet to tell its mbarrier.
  std::vector<std::byte> bulk_data_;  ///< What a bulk store has read and has yet to write.
  /// Whether shared memory stays as it is until the next barrier, and as far as the waves that
  /// have come to that tell, after it.
  bool quiet_ = false, next_quiet_ = true;
  u64 allocated_bytes_[32] = {};
  alignas(64) std::array<u32, std::size_t{64} * 8> data_{};
};

}  // namespace lanewise::executive::checks
