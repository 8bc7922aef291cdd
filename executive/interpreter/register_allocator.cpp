#include "executive/interpreter/register_allocator.h"

#include <algorithm>
#include <array>
#include <functional>
#include <queue>

#include "ir/liveness.h"

namespace lanewise::executive {
namespace {

using Kind = ir::Operand::Kind;

constexpr u32 cache_line = 64;
/// Room for 65,536 live registers at 64 lanes.
constexpr u32 most_register_bytes = 16 << 20;

}  // namespace

RegisterAllocator::RegisterAllocator(const ir::Kernel& kernel, std::size_t prologue)
    : lanes_(wave_lanes(kernel.control)), offsets_(kernel.registers.size()) {
  place_pinned(kernel);
  std::vector<ir::LiveRange> ranges = live_ranges(kernel.code, kernel.registers);
  std::vector<u32> by_start;
  for (u32 number = 0; number < ranges.size(); ++number) {
    ir::LiveRange& range = ranges[number];
    if (range.empty() || kernel.registers[number].life == ir::Register::Life::pinned) continue;
    if (range.first < prologue) range = {.first = 0, .last = static_cast<u32>(kernel.code.size())};
    by_start.push_back(number);
  }
  std::ranges::stable_sort(by_start, {}, [&](u32 number) { return ranges[number].first; });

  // Writes touch only active lanes, so sharing is safe however the lanes have diverged.
  using Ending = std::pair<u32, u32>;  // The last use of a register, and its number.
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> live;
  std::array<std::vector<u32>, 2> spare;
  const auto spare_like = [&](u32 number) -> std::vector<u32>& {
    return spare[kernel.registers[number].kind == Kind::lane ? 1 : 0];
  };
  for (const u32 number : by_start) {
    for (; !live.empty() && live.top().first < ranges[number].first; live.pop()) {
      spare_like(live.top().second).push_back(offsets_[live.top().second]);
    }
    std::vector<u32>& places = spare_like(number);
    if (places.empty()) places.push_back(reserve(size_of(kernel.registers[number].kind)));
    offsets_[number] = places.back();
    places.pop_back();
    live.emplace(ranges[number].last, number);
  }
}

void RegisterAllocator::place_pinned(const ir::Kernel& kernel) {
  for (const Kind kind : {Kind::lane, Kind::scalar}) {
    for (u32 number = 0; number < offsets_.size(); ++number) {
      const ir::Register& candidate = kernel.registers[number];
      if (candidate.life != ir::Register::Life::pinned || candidate.kind != kind) continue;
      offsets_[number] = reserve(kind == Kind::lane ? size_of(kind) : sizeof(u32));
    }
  }
  layout_.pinned_bytes = layout_.bytes;
}

u32 RegisterAllocator::size_of(Kind kind) const {
  return kind == Kind::lane ? lanes_ * sizeof(u32) : sizeof(u64);
}

u32 RegisterAllocator::reserve(u32 bytes) {
  const u32 offset = align_up(layout_.bytes, std::min(bytes, cache_line));
  layout_.bytes = offset + bytes;
  if (layout_.bytes > most_register_bytes) {
    fail(ErrorKind::out_of_resources,
         "a kernel's live registers and constants take over {} MiB a wave",
         most_register_bytes >> 20);
  }
  return offset;
}

u32 RegisterAllocator::offset(ir::Operand operand, Kind kind) {
  if (operand.is_register()) return offsets_[operand.value];
  const u32 value = kind == Kind::mask && operand.value != 0 ? ~u32{0} : operand.value;
  const u32 size = size_of(kind);
  const auto [entry, fresh] = constants_.try_emplace({value, size});
  if (fresh) {
    entry->second = reserve(size);
    layout_.constants.push_back({entry->second, value, size / 4});
  }
  return entry->second;
}

RegisterLayout RegisterAllocator::finish() && {
  layout_.exchange_offset = reserve(RegisterLayout::exchange_registers * size_of(Kind::lane));
  return std::move(layout_);
}

}  // namespace lanewise::executive
