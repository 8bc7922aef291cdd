// Compares each access with those that the shadow remembers, and reports the pairs with no order.
#pragma once

#include "executive/checks/checks.h"
#include "executive/checks/happens_before.h"
#include "executive/checks/shadow.h"

namespace lanewise::executive::checks {

class Conflicts {
 public:
  struct Access {
    const Patch& patch;
    Record record;  ///< Without its lane.
    HappensBefore::State& wave;
    /// What a plain write stores, lane after lane from `data_lane` on, if that is known.
    const std::byte* data = nullptr;
    u32 data_lane = 0;
  };

  Conflicts(const Layout& layout, HappensBefore& order, PageTable& global, const Cluster& cluster);

  void start();
  void check(const Access& access) {
    if (access.patch.writes || !defer(access)) enter(access);
  }
  /// Every wave of the only block has passed a barrier, and knows this much.
  void settle(const Clock& known);
  /// Whether every write to the only block's shared memory is known to all its waves.
  [[nodiscard]] bool is_all_settled();
  /// Forgets memory that is given to a new owner.
  void forget(Memory memory, u64 address, u64 bytes);
  /// Reports what the accesses of this instruction have met.
  void report(const Frame& frame, Selection selection, Log& log) {
    if (!found_.empty()) report_found(frame, selection, log);
  }

 private:
  /// Part of a run of lanes, within one page.
  struct Stretch {
    const Access& access;
    const Site& site;
    Page& page;
    u64 address;
    u32 bytes;
    u32 lane, skipped;  ///< The run's first lane, and its bytes before this part.

    [[nodiscard]] std::byte* host() const {
      return access.patch.host + (address - access.patch.address);
    }
    [[nodiscard]] const std::byte* data() const {
      if (access.data == nullptr) return nullptr;
      return access.data + std::size_t{lane - access.data_lane} * access.patch.bytes + skipped;
    }
  };
  struct Found {
    Record earlier, later;
    u64 earlier_lanes, later_lanes;
    Memory memory;
    u64 address;
    u32 bytes;
    bool lacks_proxy_fence;
  };
  /// A write that stored what an unordered one had stored.
  struct Repeat {
    u64 address = 0;
    u32 bytes = 0;
    Record record = 0, original = 0;
  };
  /// Most reads of shared memory are of pages that nothing has written since a barrier, and that
  /// nothing writes before the next. They go to the shadow only if a write does come.
  struct DeferredRead {
    Patch patch;
    Record record;
    HappensBefore::State* wave;
  };
  struct SharedPage {
    enum class Writes : u8 { unknown, settled, open };
    Writes writes = Writes::settled;
    bool has_deferred_reads = false;
    bool is_used = false;            ///< Its shadow has records.
    bool outlasts_barriers = false;  ///< An access to it may be in flight at one.
  };

  void enter(const Access& access);
  Page& page_at(Memory memory, u64 address);
  template <void (Conflicts::*visit)(const Stretch&)>
  void sweep(const Access& access);
  template <class Visit>
  void for_each_cell(const Stretch& stretch, Visit visit);
  void read(const Stretch& stretch);
  void read_cell(const Stretch& stretch, u32 cell, Record old, Record record);
  void only_remember(const Stretch& stretch);
  void write(const Stretch& stretch);
  bool repeats_value(const Stretch& stretch, u32 cell, Record old, Record record);
  void update(const Stretch& stretch);
  void remember(const Stretch& stretch, unsigned plane, u32 cell, Record record);
  void remember_more(const Stretch& stretch, unsigned plane, u32 cell, Record record);
  void compare(const Stretch& stretch, u32 cell, Record old, Record record);
  void compare_with(const Stretch& stretch, unsigned plane, u32 cell, Record record);
  [[nodiscard]] bool may_overlap(Record earlier, Record later, Memory memory) const;
  [[nodiscard]] bool is_same_store(const Stretch& stretch, u32 cell, Record earlier,
                                   Record later) const;
  bool follows_repeat(const Stretch& stretch, u32 cell, Record old, Record record);

  // See deferred_reads.cpp.
  bool defer(const Access& access);
  bool is_settled(u32 page);
  void enter_deferred();

  void note(const Stretch& stretch, u32 cell, Record earlier, Record later,
            bool lacks_proxy_fence = false);
  [[nodiscard]] Party party_of(Record record, u64 lanes) const;
  void report_found(const Frame& frame, Selection selection, Log& log);

  const Layout& layout_;
  HappensBefore& order_;
  const Cluster& cluster_;
  const bool lockstep_, threaded_;
  PageTable::Cursor global_;
  Arena& arena_;
  const u32 block_pages_;
  std::vector<Page> shared_, tensor_;
  std::vector<SharedPage> states_;  ///< Empty in a cluster of several blocks.
  Clock settled_;
  std::vector<DeferredRead> deferred_;
  std::size_t deferred_count_ = 0;
  std::vector<Repeat> repeats_;
  std::size_t repeat_count_ = 0;
  std::vector<Found> found_;
};

}  // namespace lanewise::executive::checks
