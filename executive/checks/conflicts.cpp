#include "executive/checks/conflicts.h"

#include <algorithm>
#include <cstring>

namespace lanewise::executive::checks {
namespace {

using Scope = ir::Ordering::Scope;

constexpr std::size_t most_repeats = 1024;
constexpr u32 tensor_pages = (1 << block_address_bits) / Page::bytes;

/// The common sizes take no call.
[[gnu::always_inline]] inline void copy_short(std::byte* to, const std::byte* from, u32 bytes) {
  switch (bytes) {
    case 1:
      *to = *from;
      return;
    case 2:
      std::memcpy(to, from, 2);
      return;
    case 4:
      std::memcpy(to, from, 4);
      return;
    default:
      std::memcpy(to, from, bytes);
  }
}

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
  const bool has_states = patch.memory == Memory::shared && !states_.empty();
  const u64 inner = visit == &Conflicts::write ? 0 : patch.lanes << 1 & patch.lanes >> 1;
  Page* page = nullptr;
  u64 number = ~u64{0};
  std::unique_lock<Page> lock;
  patch.for_each_run(patch.lanes, [&](unsigned lane, u32 bytes) __attribute__((always_inline)) {
    // Of lanes that read or update one place, the first and the last stand for all.
    if ((inner >> lane & 1) != 0 && patch.offsets[lane - 1] == patch.offsets[lane] &&
        patch.offsets[lane + 1] == patch.offsets[lane]) {
      return;
    }
    for (u32 done = 0; done < bytes;) {
      const u64 address = patch.address + patch.offsets[lane] + done;
      const u32 part = std::min<u32>(bytes - done, Page::bytes - address % Page::bytes);
      if (std::exchange(number, address / Page::bytes) != number) {
        if (has_states) {
          SharedPage& state = states_[number];
          if (patch.writes && state.has_deferred_reads) enter_deferred();
          if (patch.writes) state.writes = SharedPage::Writes::open;
          state.is_used = true;
          state.outlasts_barriers |= site.channel > Channel::shared_writes;
        }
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
  const bool has_lanes = stretch.site.has_lanes();
  u32 cell = stretch.address % Page::bytes >> shift;
  for (u32 byte = 0; byte < stretch.bytes; byte += 1 << shift, ++cell) {
    const u32 lane = stretch.lane + ((stretch.skipped + byte) >> stretch.site.lane_shift);
    visit(cell, stretch.access.record + layout_.lane_bits(has_lanes ? lane : 0));
  }
}

[[gnu::always_inline]] inline void Conflicts::remember(const Stretch& stretch, unsigned plane,
                                                       u32 cell, Record record) {
  Record& first = stretch.page.plane(plane, arena_)[cell];
  if (first == 0 || order_.covers(stretch.access.wave.known, first)) {
    first = record;
  } else {
    remember_more(stretch, plane, cell, record);
  }
}

void Conflicts::remember_more(const Stretch& stretch, unsigned plane, u32 cell, Record record) {
  const bool is_global = stretch.access.patch.memory == Memory::global;
  const auto gives_way = [&](Record old) {
    return old == 0 || layout_.distance(old, record) == 0 ||
           order_.precedes(old, record, stretch.access.wave, 1 << stretch.page.shift());
  };
  Record& first = stretch.page.planes[plane][cell];
  if (gives_way(first)) {
    first = record;
    return;
  }
  Record& second = stretch.page.plane(plane + 1, arena_)[cell];
  if (gives_way(second)) {
    second = record;
    return;
  }
  if (layout_.distance(first, record) >= layout_.distance(first, second)) std::swap(second, record);
  const u64 moment = layout_.moment(record);
  if (is_global || plane != Page::reads || moment == layout_.moment(first) ||
      moment == layout_.moment(second)) {
    return;
  }
  Record& kept = stretch.page.crowd_plane(layout_.actor(record), arena_)[cell];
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

[[gnu::always_inline]] inline void Conflicts::compare(const Stretch& stretch, u32 cell, Record old,
                                                      Record record) {
  const u32 bytes = 1 << stretch.page.shift();
  if (old != 0 && !order_.covers(stretch.access.wave.known, old) &&
      !layout_.is_one_thread(old, record, bytes) &&
      !may_overlap(old, record, stretch.access.patch.memory) &&
      !order_.precedes(old, record, stretch.access.wave, bytes)) {
    note(stretch, cell, old, record);
  }
}

/// With both records of a pair of planes.
[[gnu::always_inline]] inline void Conflicts::compare_with(const Stretch& stretch, unsigned plane,
                                                           u32 cell, Record record) {
  const auto& planes = stretch.page.planes;
  if (planes[plane] == nullptr) return;
  compare(stretch, cell, planes[plane][cell], record);
  if (planes[plane + 1] != nullptr) compare(stretch, cell, planes[plane + 1][cell], record);
}

/// Whichever of several writes of one value comes before a read, the read gets that value.
bool Conflicts::follows_repeat(const Stretch& stretch, u32 cell, Record old, Record record) {
  const u32 bytes = 1 << stretch.page.shift();
  const u64 address = stretch.address / Page::bytes * Page::bytes + u64{cell} * bytes;
  return std::ranges::any_of(repeats_, [&](const Repeat& repeat) {
    if (address - repeat.address >= repeat.bytes ||
        layout_.moment(repeat.original) != layout_.moment(old))
      return false;
    const u32 lanes = (address - repeat.address) >> layout_.site_of(repeat.record).lane_shift;
    return order_.precedes(repeat.record + layout_.lane_bits(lanes), record, stretch.access.wave,
                           bytes);
  });
}

/// For a read that the last write does not plainly precede.
void Conflicts::read_cell(const Stretch& stretch, u32 cell, Record old, Record record) {
  HappensBefore::State& wave = stretch.access.wave;
  const Memory memory = stretch.access.patch.memory;
  if (!order_.precedes(old, record, wave, 1 << stretch.page.shift())) {
    if (!may_overlap(old, record, memory) && !follows_repeat(stretch, cell, old, record))
      note(stretch, cell, old, record);
  } else if (stretch.site.async_proxy && memory != Memory::tensor && order_.is_here(old) &&
             layout_.site_of(old).channel == Channel::plain && !order_.is_proxied(old, wave)) {
    note(stretch, cell, old, record, true);
  }
}

[[gnu::always_inline]] inline void Conflicts::read(const Stretch& stretch) {
  const Record* writes = stretch.page.planes[Page::write];
  const Clock& known = stretch.access.wave.known;
  // Each warp of a product reads the same tile, and it is no lane's own.
  Record* own = stretch.site.channel == Channel::products
                    ? stretch.page.crowd_plane(layout_.actor(stretch.access.record), arena_)
                    : nullptr;
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    const Record old = writes == nullptr ? 0 : writes[cell];
    if (old != 0 && (!order_.covers(known, old) ||
                     (stretch.site.async_proxy && layout_.actor(old) < layout_.waves &&
                      !order_.is_proxied(old, stretch.access.wave)))) {
      read_cell(stretch, cell, old, record);
    }
    compare_with(stretch, Page::updates, cell, record);
    if (own != nullptr) {
      own[cell] = record;
    } else {
      remember(stretch, Page::reads, cell, record);
    }
  });
}

[[gnu::always_inline]] inline void Conflicts::only_remember(const Stretch& stretch) {
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    remember(stretch, Page::reads, cell, record);
  });
}

[[gnu::always_inline]] inline void Conflicts::update(const Stretch& stretch) {
  const Record* writes = stretch.page.planes[Page::write];
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    const Record old = writes == nullptr ? 0 : writes[cell];
    if (old != 0 && !order_.precedes(old, record, stretch.access.wave, 1 << stretch.page.shift()) &&
        !may_overlap(old, record, stretch.access.patch.memory) &&
        !follows_repeat(stretch, cell, old, record)) {
      note(stretch, cell, old, record);
    }
    for (const Page::Reader& reader : stretch.page.crowd)
      compare(stretch, cell, reader.plane[cell], record);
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

/// For a write that meets an unordered one. Returns true if it stores the same bytes.
bool Conflicts::repeats_value(const Stretch& stretch, u32 cell, Record old, Record record) {
  const u32 bytes = 1 << stretch.page.shift();
  const u32 at = cell * bytes - stretch.address % Page::bytes;
  const std::byte* data = stretch.data();
  if (data == nullptr || std::memcmp(stretch.host() + at, data + at, bytes) != 0) return false;
  if (repeats_.size() < most_repeats) repeats_.emplace_back();
  repeats_[repeat_count_++ % most_repeats] = {stretch.address + at, bytes, record, old};
  remember(stretch, Page::reads, cell, record);
  return true;
}

/// It stores the data too. Then memory agrees with the shadow, whichever lane or thread looks next.
[[gnu::always_inline]] inline void Conflicts::write(const Stretch& stretch) {
  Page& page = stretch.page;
  const u32 bytes = 1 << page.shift();
  Record* writes = page.plane(Page::write, arena_);
  for_each_cell(stretch, [&](u32 cell, Record record) __attribute__((always_inline)) {
    const Record old = writes[cell];
    if (old != 0 && (!order_.precedes(old, record, stretch.access.wave, bytes) ||
                     (lockstep_ && is_same_store(stretch, cell, old, record)))) {
      if (repeats_value(stretch, cell, old, record)) return;
      note(stretch, cell, old, record);
    }
    writes[cell] = record;
    for (const Page::Reader& reader : page.crowd)
      compare(stretch, cell, std::exchange(reader.plane[cell], 0), record);
    for (const unsigned plane : {Page::reads, Page::updates}) {
      if (page.planes[plane] == nullptr) continue;
      compare_with(stretch, plane, cell, record);
      page.planes[plane][cell] = 0;
      if (page.planes[plane + 1] != nullptr) page.planes[plane + 1][cell] = 0;
    }
  });
  if (stretch.access.data != nullptr) copy_short(stretch.host(), stretch.data(), stretch.bytes);
}

void Conflicts::enter(const Access& access) {
  if (!access.patch.writes) {
    sweep<&Conflicts::read>(access);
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

void Conflicts::enter_deferred() {
  for (const DeferredRead& read : std::span(deferred_).first(std::exchange(deferred_count_, 0)))
    sweep<&Conflicts::only_remember>({read.patch, read.record, *read.wave});
  for (SharedPage& state : states_) state.has_deferred_reads = false;
}

}  // namespace lanewise::executive::checks
