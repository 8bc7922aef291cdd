#include "executive/checks/conflicts.h"

#include <algorithm>
#include <cstring>

namespace lanewise::executive::checks {
namespace {

using Scope = ir::Ordering::Scope;

constexpr std::size_t most_repeats = 1024;
constexpr u32 tensor_pages = (1 << block_address_bits) / Page::bytes;

}  // namespace

Conflicts::Conflicts(const Layout& layout, HappensBefore& order, PageTable& global,
                     const Cluster& cluster)
    : layout_(layout),
      order_(order),
      cluster_(cluster),
      lockstep_(cluster.launch.program.kernel.control == ir::Control::lockstep),
      threaded_(cluster.launch.threads > 1),
      global_(global),
      arena_(global.new_arena()),
      block_pages_(align_up(cluster.launch.shared_bytes(), Page::bytes) / Page::bytes),
      shared_(block_pages_ * cluster.blocks.size()),
      tensor_(layout.sites.has_tensor_memory ? tensor_pages * cluster.blocks.size() : 0),
      states_(cluster.blocks.size() == 1 ? block_pages_ : 0) {}

void Conflicts::start() {
  for (Page& page : shared_) page.clear(arena_);
  for (Page& page : tensor_) page.clear(arena_);
  std::ranges::fill(states_, SharedPage{});
  settled_.times.assign(layout_.actors, 0);
  deferred_count_ = 0;
  repeats_.clear();
  repeat_count_ = 0;
  found_.clear();
}

void Conflicts::remember(const Cell& cell, unsigned plane) {
  Record record = cell.record;
  const auto gives_way = [&](Record old) {
    return old == 0 || layout_.distance(old, record) == 0 || precedes(old, cell);
  };
  Record& first = cell.page.plane(plane, arena_)[cell.index()];
  if (gives_way(first)) {
    first = record;
    return;
  }
  Record& second = cell.page.plane(plane + 1, arena_)[cell.index()];
  if (gives_way(second)) {
    second = record;
    return;
  }
  if (layout_.distance(first, record) >= layout_.distance(first, second)) std::swap(second, record);
  const u64 moment = layout_.moment(record);
  if (cell.access.patch.memory == Memory::global || plane != Page::reads ||
      moment == layout_.moment(first) || moment == layout_.moment(second)) {
    return;
  }
  Record& kept = cell.page.crowd_plane(layout_.actor(record), arena_)[cell.index()];
  kept = std::max(kept, record);
}

/// Whether two accesses are atomic for each other, so that they need no order.
bool Conflicts::may_overlap(Record earlier, Record later, Memory memory) const {
  const Site &a = layout_.site_of(earlier), &b = layout_.site_of(later);
  if (a.polls || b.polls) return a.channel != Channel::copies && b.channel != Channel::copies;
  if (!a.ordering.is_strong() || !b.ordering.is_strong()) return false;
  const Scope scope = std::min(a.ordering.scope, b.ordering.scope);
  if (scope == Scope::device) return true;
  if (!order_.is_here(earlier)) return false;
  return scope == Scope::cluster || memory == Memory::shared ||
         layout_.index_of(earlier) / layout_.block_waves ==
             layout_.index_of(later) / layout_.block_waves;
}

inline void Conflicts::compare(const Cell& cell, Record old) {
  if (old != 0 && !may_overlap(old, cell.record, cell.access.patch.memory) && !precedes(old, cell))
    note(cell, old);
}

/// With both records of a pair of planes. The reads include those of the crowd.
inline void Conflicts::compare_with(const Cell& cell, unsigned plane) {
  for (const Record* records : std::span(cell.page.planes).subspan(plane, 2)) {
    if (records != nullptr) compare(cell, records[cell.index()]);
  }
  if (plane != Page::reads) return;
  for (const Page::Reader& reader : cell.page.crowd) compare(cell, reader.plane[cell.index()]);
}

/// Whichever of several writes of one value comes before a read, the read gets that value.
bool Conflicts::follows_repeat(const Cell& cell, Record old) {
  return std::ranges::any_of(repeats_, [&](const Repeat& repeat) {
    const u64 inside = cell.address - repeat.address;
    if (inside >= repeat.bytes || layout_.moment(repeat.original) != layout_.moment(old))
      return false;
    const u32 lanes = inside >> layout_.site_of(repeat.record).lane_shift;
    return precedes(repeat.record + layout_.lane_bits(lanes), cell);
  });
}

/// For an access that is no plain write.
inline void Conflicts::compare_with_write(const Cell& cell) {
  const Record* writes = cell.page.planes[Page::write];
  const Record old = writes == nullptr ? 0 : writes[cell.index()];
  if (old == 0) return;
  const Memory memory = cell.access.patch.memory;
  if (!precedes(old, cell)) {
    if (!may_overlap(old, cell.record, memory) && !follows_repeat(cell, old)) note(cell, old);
  } else if (layout_.site_of(cell.record).async_proxy && memory != Memory::tensor &&
             order_.is_here(old) && layout_.site_of(old).channel == Channel::plain &&
             !order_.is_proxied(old, cell.access.wave)) {
    note(cell, old, true);
  }
}

void Conflicts::read(const Cell& cell) {
  compare_with_write(cell);
  compare_with(cell, Page::updates);
}

void Conflicts::update(const Cell& cell) {
  compare_with_write(cell);
  compare_with(cell, Page::reads);
  compare_with(cell, Page::updates);
  remember(cell, Page::updates);
}

/// Whether an earlier lane of this very instruction made the record.
bool Conflicts::is_same_store(const Cell& cell, Record old) const {
  const Patch& patch = cell.access.patch;
  const u32 lane = layout_.lane(old);
  return old - layout_.lane_bits(lane) == cell.access.record && lane < layout_.lane(cell.record) &&
         (patch.lanes >> lane & 1) != 0 &&
         cell.address - patch.address - patch.offsets[lane] < patch.bytes;
}

/// For a write that meets an unordered one. Returns true if it stores the same bytes.
bool Conflicts::repeats_value(const Cell& cell, Record old) {
  const Access& access = cell.access;
  if (access.data == nullptr) return false;
  const u64 offset = cell.address - access.patch.address;
  const u32 lane = layout_.lane(old);
  const std::byte* stored = is_same_store(cell, old)
                                ? access.data + std::size_t{lane} * access.patch.bytes +
                                      (offset - access.patch.offsets[lane])
                                : access.patch.host + offset;
  if (std::memcmp(stored, access.data + cell.place, cell.bytes()) != 0) return false;
  if (repeats_.size() < most_repeats) repeats_.emplace_back();
  repeats_[repeat_count_++ % most_repeats] = {cell.address, cell.bytes(), cell.record, old};
  remember(cell, Page::reads);
  return true;
}

/// Whether one lane overwrites a scalar in global memory that it has read in one instruction with
/// other lanes of its warp. Triton counts on that instruction being over for them all.
bool Conflicts::follows_broadcast(const Cell& cell) const {
  const Patch& patch = cell.access.patch;
  const Record* seconds = cell.page.planes[Page::reads + 1];
  if (patch.memory != Memory::global || !std::has_single_bit(patch.lanes) || cell.access.is_part ||
      seconds == nullptr)
    return false;
  const Record first = cell.page.planes[Page::reads][cell.index()], second = seconds[cell.index()];
  const u32 lane = layout_.lane(cell.record);
  return first != 0 && !layout_.site_of(first).writes &&
         ((first ^ second) & ~layout_.lane_bits(63)) == 0 &&
         layout_.distance(first, cell.record) <= 1 && layout_.lane(first) <= lane &&
         lane <= layout_.lane(second);
}

/// Lanes in lockstep are in order from one instruction to the next, but not within one.
void Conflicts::write(const Cell& cell) {
  Record& last = cell.page.planes[Page::write][cell.index()];
  if (last != 0 && (!precedes(last, cell) || (lockstep_ && is_same_store(cell, last)))) {
    if (repeats_value(cell, last)) return;
    note(cell, last);
  }
  last = cell.record;
  if (!follows_broadcast(cell)) compare_with(cell, Page::reads);
  compare_with(cell, Page::updates);
  for (Record* others : std::span(cell.page.planes).subspan(Page::reads)) {
    if (others != nullptr) others[cell.index()] = 0;
  }
  for (const Page::Reader& reader : cell.page.crowd) reader.plane[cell.index()] = 0;
}

void Conflicts::forget(Memory memory, u64 address, u64 bytes) {
  for (const u64 end = address + bytes; address < end;) {
    const u32 part = std::min(end - address, Page::bytes - address % Page::bytes);
    Page& page = page_at(memory, address);
    const std::scoped_lock lock(page);
    page.divide(std::countr_zero(address | part), layout_, arena_);
    for (Record* records : page.planes) {
      if (records != nullptr)
        std::fill_n(records + (address % Page::bytes >> page.shift()), part >> page.shift(), 0);
    }
    address += part;
  }
}

}  // namespace lanewise::executive::checks
