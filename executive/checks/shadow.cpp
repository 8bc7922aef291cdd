#include "executive/checks/shadow.h"

#include <algorithm>

#include "ir/huge_pages.h"

namespace lanewise::executive::checks {

Record* Arena::take(unsigned size_shift) {
  const std::size_t size = std::size_t{1} << size_shift;
  Record* run = nullptr;
  if (std::vector<Record*>& spare = spare_[size_shift]; !spare.empty()) {
    run = spare.back();
    spare.pop_back();
  } else {
    if (rest_.size() < size) {
      const std::size_t length = std::size_t{Page::bytes}
                                 << std::min<std::size_t>(chunks_.size(), 10);
      // NOLINTNEXTLINE(*-avoid-c-arrays)
      rest_ = {chunks_.emplace_back(std::make_unique_for_overwrite<Record[]>(length)).get(),
               length};
      ir::prefer_huge_pages(rest_.data(), rest_.size_bytes());
    }
    run = rest_.data();
    rest_ = rest_.subspan(size);
  }
  std::fill_n(run, size, 0);
  return run;
}

void Page::refine(unsigned shift, const Layout& layout, Arena& arena) {
  const unsigned parts_shift = this->shift() - shift;
  const auto refine_plane = [&](Record*& plane) {
    if (plane == nullptr) return;
    Record* finer = arena.take(bits - shift);
    for (u32 cell = 0; cell < 1U << splits; ++cell) {
      const Record record = plane[cell];
      if (record == 0) continue;
      const unsigned lane_shift = layout.site_of(record).lane_shift;
      for (u32 part = 0; part < 1U << parts_shift; ++part)
        finer[cell << parts_shift | part] = record + layout.lane_bits(part << shift >> lane_shift);
    }
    arena.give_back(std::exchange(plane, finer), splits);
  };
  std::ranges::for_each(planes, refine_plane);
  std::ranges::for_each(crowd, refine_plane, &Reader::plane);
  splits = bits - shift;
}

Record* Page::crowd_plane(u32 actor, Arena& arena) {
  const auto found = std::ranges::find(crowd, actor, &Reader::actor);
  return (found != crowd.end() ? *found : crowd.emplace_back(actor, arena.take(splits))).plane;
}

void Page::trim(Arena& arena) {
  const std::span pair = std::span(planes).subspan(reads, 2);
  const auto is_empty = [&](const Record* plane) {
    return plane == nullptr || std::all_of(plane, plane + (1 << splits), std::logical_not{});
  };
  if (!std::ranges::all_of(pair, is_empty)) return;
  for (Record*& plane : pair) {
    if (plane != nullptr) arena.give_back(std::exchange(plane, nullptr), splits);
  }
}

void Page::clear(Arena& arena) {
  for (Record*& plane : planes) {
    if (plane != nullptr) arena.give_back(std::exchange(plane, nullptr), splits);
  }
  for (const Reader& reader : crowd) arena.give_back(reader.plane, splits);
  crowd.clear();
  splits = 0;
}

PageTable::Leaf& PageTable::leaf(u64 number) {
  const std::scoped_lock lock(lock_);
  return leaves_[number];
}

Arena& PageTable::new_arena() {
  const std::scoped_lock lock(lock_);
  return *arenas_.emplace_back(std::make_unique<Arena>());
}

}  // namespace lanewise::executive::checks
