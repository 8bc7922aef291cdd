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
    bool is_part = false;  ///< Other lanes of the instruction are in other patches.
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
  enum class Kind : u8 { read, deferred_read, write, update };
  /// One cell of an access.
  struct Cell {
    const Access& access;
    Page& page;
    u64 address;
    Record record;
    u32 place;  ///< In the access's data.

    [[nodiscard]] u32 bytes() const { return 1 << page.shift(); }
    [[nodiscard]] u32 index() const { return address % Page::bytes >> page.shift(); }
  };
  template <Kind kind>
  class Sweep;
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

  // See sweep.cpp.
  void enter(const Access& access);
  void enter_deferred();
  Page& page_at(Memory memory, u64 address) {
    if (memory == Memory::global) return global_.page(address);
    if (memory == Memory::tensor) return tensor_[address / Page::bytes];
    return shared_[(address >> block_address_bits) * block_pages_ +
                   (address & low_bits(block_address_bits)) / Page::bytes];
  }

  void read(const Cell& cell);
  void write(const Cell& cell);
  void update(const Cell& cell);
  void remember(const Cell& cell, unsigned plane);
  void compare(const Cell& cell, Record old);
  void compare_with(const Cell& cell, unsigned plane);
  void compare_with_write(const Cell& cell);
  bool precedes(Record old, const Cell& cell) {
    return order_.precedes(old, cell.record, cell.access.wave, cell.bytes());
  }
  [[nodiscard]] bool may_overlap(Record earlier, Record later, Memory memory) const;
  [[nodiscard]] bool is_same_store(const Cell& cell, Record old) const;
  [[nodiscard]] bool follows_broadcast(const Cell& cell) const;
  bool repeats_value(const Cell& cell, Record old);
  bool follows_repeat(const Cell& cell, Record old);

  // See deferred_reads.cpp.
  bool defer(const Access& access);
  bool is_settled(u32 page);

  void note(const Cell& cell, Record earlier, bool lacks_proxy_fence = false);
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
