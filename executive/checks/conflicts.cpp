#include "executive/checks/conflicts.h"

#include <algorithm>
#include <cstring>

namespace lanewise::executive::checks {
namespace {

using Scope = ir::Ordering::Scope;

constexpr std::size_t most_deferred = 4096, most_repeats = 1024;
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
  deferred_.clear();
  repeats_.clear();
  found_.clear();
}

inline Page& Conflicts::page_at(Memory memory, u64 address) {
  if (memory == Memory::global) return global_.page(address);
  if (memory == Memory::tensor) return tensor_[address / Page::bytes];
  return shared_[(address >> block_address_bits) * block_pages_ +
                 (address & low_bits(block_address_bits)) / Page::bytes];
}

template <void (Conflicts::*visit)(const Conflicts::Stretch&)>
void Conflicts::sweep(const Access& access) {
  const Patch& patch = access.patch;
  const Site& site = layout_.site_of(access.record);
  const bool locks = threaded_ && patch.memory == Memory::global;
  const bool opens = patch.writes && patch.memory == Memory::shared && !states_.empty();
  Page* page = nullptr;
  u64 number = ~u64{0};
  std::unique_lock<Page> lock;
  patch.for_each_run([&](unsigned lane, u32 bytes) __attribute__((always_inline)) {
    // Of lanes that read or update one place, the first and the last stand for all.
    if (visit != &Conflicts::write && (patch.lanes << 1 & patch.lanes >> 1) >> lane & 1 &&
        patch.offsets[lane - 1] == patch.offsets[lane] &&
        patch.offsets[lane + 1] == patch.offsets[lane]) {
      return;
    }
    for (u32 done = 0; done < bytes;) {
      const u64 address = patch.address + patch.offsets[lane] + done;
      const u32 part = std::min<u32>(bytes - done, Page::bytes - address % Page::bytes);
      if (std::exchange(number, address / Page::bytes) != number) {
        if (opens && states_[number].has_deferred_reads) enter_deferred();
        if (opens) states_[number].writes = SharedPage::Writes::open;
        page = &page_at(patch.memory, address);
        if (locks) {
          lock = {};
          lock = std::unique_lock(*page);
        }
      }
      page->divide(std::countr_zero(address | part | done), layout_, arena_);
      (this->*visit)({access, site, *page, address, part, lane, done});
      done += part;
    }
  });
}

template <class Visit>
[[gnu::always_inline]] inline void Conflicts::for_each_cell(const Stretch& stretch, Visit visit) {
  const unsigned shift = stretch.page.shift();
  const bool has_lanes = stretch.site.channel != Channel::signalled;
  u32 cell = stretch.address % Page::bytes >> shift;
  for (u32 byte = 0; byte < stretch.bytes; byte += 1 << shift, ++cell) {
    const u32 lane = stretch.lane + ((stretch.skipped + byte) >> stretch.site.lane_shift);
    visit(cell, stretch.access.record + layout_.lane_bits(has_lanes ? lane : 0));
  }
}

[[gnu::always_inline]] inline void Conflicts::remember(const Stretch& stretch, unsigned plane,
                                                       u32 cell, Record record) {
  const auto gives_way = [&](Record old) {
    return old == 0 || layout_.distance(old, record) == 0 ||
           order_.precedes(old, record, stretch.access.wave, 1 << stretch.page.shift());
  };
  Record& first = stretch.page.plane(plane, arena_)[cell];
  if (gives_way(first)) {
    first = record;
    return;
  }
  Record& second = stretch.page.plane(plane + 1, arena_)[cell];
  if (second == 0 || layout_.distance(first, record) >= layout_.distance(first, second) ||
      gives_way(second)) {
    second = record;
  }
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

/// With both records of a pair of planes.
[[gnu::always_inline]] inline void Conflicts::compare_with(const Stretch& stretch, unsigned plane,
                                                           u32 cell, Record record) {
  for (const Record* records : std::span(stretch.page.planes).subspan(plane, 2)) {
    if (records == nullptr) return;
    const Record old = records[cell];
    if (old == 0 || order_.covers(stretch.access.wave.known, old) ||
        may_overlap(old, record, stretch.access.patch.memory) ||
        order_.precedes(old, record, stretch.access.wave, 1 << stretch.page.shift())) {
      continue;
    }
    note(stretch, cell, old, record);
  }
}

/// Whichever of several writes of one value comes before a read, the read gets that value.
bool Conflicts::follows_repeat(const Stretch& stretch, u32 cell, Record record) {
  const u32 bytes = 1 << stretch.page.shift();
  const u64 address = stretch.address / Page::bytes * Page::bytes + u64{cell} * bytes;
  return std::ranges::any_of(repeats_, [&](const Repeat& repeat) {
    if (address - repeat.address >= repeat.bytes) return false;
    const u32 lanes = (address - repeat.address) >> layout_.site_of(repeat.record).lane_shift;
    return order_.precedes(repeat.record + layout_.lane_bits(lanes), record, stretch.access.wave,
                           bytes);
  });
}

void Conflicts::read(const Stretch& stretch) {
  HappensBefore::State& wave = stretch.access.wave;
  const Memory memory = stretch.access.patch.memory;
  const Record* writes = stretch.page.planes[Page::write];
  const bool by_proxy = stretch.site.async_proxy && memory == Memory::shared;
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    if (const Record old = writes == nullptr ? 0 : writes[cell]; old != 0) {
      if (!order_.precedes(old, record, wave, 1 << stretch.page.shift())) {
        if (!may_overlap(old, record, memory) && !follows_repeat(stretch, cell, record))
          note(stretch, cell, old, record);
      } else if (by_proxy && layout_.site_of(old).channel == Channel::plain &&
                 !order_.is_proxied(old, wave)) {
        note(stretch, cell, old, record, true);
      }
    }
    compare_with(stretch, Page::updates, cell, record);
    remember(stretch, Page::reads, cell, record);
  });
}

void Conflicts::only_remember(const Stretch& stretch) {
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    remember(stretch, Page::reads, cell, record);
  });
}

void Conflicts::update(const Stretch& stretch) {
  const Record* writes = stretch.page.planes[Page::write];
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    const Record old = writes == nullptr ? 0 : writes[cell];
    if (old != 0 && !order_.precedes(old, record, stretch.access.wave, 1 << stretch.page.shift()) &&
        !may_overlap(old, record, stretch.access.patch.memory) &&
        !follows_repeat(stretch, cell, record)) {
      note(stretch, cell, old, record);
    }
    compare_with(stretch, Page::reads, cell, record);
    compare_with(stretch, Page::updates, cell, record);
    remember(stretch, Page::updates, cell, record);
  });
}

/// Lanes in lockstep are in order from one instruction to the next, but not within one.
inline bool Conflicts::is_same_store(const Stretch& stretch, u32 cell, Record earlier,
                                     Record later) const {
  const Patch& patch = stretch.access.patch;
  const u32 lane = layout_.lane(earlier);
  const u64 address = stretch.address / Page::bytes * Page::bytes + (cell << stretch.page.shift());
  return earlier - layout_.lane_bits(lane) == stretch.access.record && lane < layout_.lane(later) &&
         (patch.lanes >> lane & 1) != 0 &&
         address - patch.address - patch.offsets[lane] < patch.bytes;
}

/// It stores the data too. Then memory agrees with the shadow, whichever lane or thread looks next.
void Conflicts::write(const Stretch& stretch) {
  const Access& access = stretch.access;
  Page& page = stretch.page;
  const u32 bytes = 1 << page.shift(), first = stretch.address % Page::bytes / bytes;
  std::byte* host = access.patch.host + (stretch.address - access.patch.address);
  const std::byte* data = access.data == nullptr
                              ? nullptr
                              : access.data + stretch.lane * access.patch.bytes + stretch.skipped;
  Record* writes = page.plane(Page::write, arena_);
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    const Record old = writes[cell];
    if (old != 0 && (!order_.precedes(old, record, access.wave, bytes) ||
                     (lockstep_ && is_same_store(stretch, cell, old, record)))) {
      const u32 at = (cell - first) * bytes;
      if (data != nullptr && std::memcmp(host + at, data + at, bytes) == 0) {
        repeats_.resize(std::min(repeats_.size() + 1, most_repeats));
        repeats_[repeats_.size() < most_repeats ? repeats_.size() - 1
                                                : repeat_count_++ % most_repeats] = {
            stretch.address + at, bytes, record};
        return remember(stretch, Page::reads, cell, record);
      }
      note(stretch, cell, old, record);
    }
    compare_with(stretch, Page::reads, cell, record);
    compare_with(stretch, Page::updates, cell, record);
    for (Record* others : std::span(page.planes).subspan(Page::reads)) {
      if (others != nullptr) others[cell] = 0;
    }
    writes[cell] = record;
  });
  if (data != nullptr) std::memcpy(host, data, stretch.bytes);
}

void Conflicts::check(const Access& access) {
  if (!access.patch.writes) {
    if (!defer(access)) sweep<&Conflicts::read>(access);
  } else if (layout_.site_of(access.record).ordering.is_strong()) {
    sweep<&Conflicts::update>(access);
  } else {
    sweep<&Conflicts::write>(access);
  }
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

bool Conflicts::is_settled(const Page& page) const {
  for (const unsigned plane : {+Page::write, +Page::updates, Page::updates + 1}) {
    if (page.planes[plane] == nullptr) continue;
    for (const Record record : std::span(page.planes[plane], 1 << page.splits)) {
      if (record != 0 && !order_.covers(settled_, record)) return false;
    }
  }
  return true;
}

bool Conflicts::defer(const Access& access) {
  using Writes = SharedPage::Writes;
  const Patch& patch = access.patch;
  if (patch.memory != Memory::shared || states_.empty() ||
      layout_.site_of(access.record).channel != Channel::plain) {
    return false;
  }
  if (deferred_.size() == most_deferred) enter_deferred();
  const u32 last = (patch.address + patch.highest + patch.bytes - 1) / Page::bytes;
  for (u32 number = (patch.address + patch.lowest) / Page::bytes; number <= last; ++number) {
    SharedPage& state = states_[number];
    if (state.writes == Writes::unknown)
      state.writes = is_settled(shared_[number]) ? Writes::settled : Writes::open;
    if (state.writes == Writes::open) return false;
    state.has_deferred_reads = true;
  }
  deferred_.emplace_back(patch, access.record, &access.wave);
  return true;
}

void Conflicts::enter_deferred() {
  for (const DeferredRead& read : deferred_)
    sweep<&Conflicts::only_remember>({read.patch, read.record, *read.wave});
  deferred_.clear();
  for (SharedPage& state : states_) state.has_deferred_reads = false;
}

void Conflicts::settle(const Clock& known) {
  if (states_.empty()) return;
  settled_.times = known.times;
  deferred_.clear();
  for (SharedPage& state : states_) {
    if (state.writes == SharedPage::Writes::open) state.writes = SharedPage::Writes::unknown;
    state.has_deferred_reads = false;
  }
}

}  // namespace lanewise::executive::checks
