#include "executive/interpreter/register_allocator.h"

#include <algorithm>
#include <array>

#include "ir/liveness.h"

namespace lanewise::executive {
namespace {

using Kind = ir::Operand::Kind;

constexpr u32 cache_line = 64;
/// Room for 65,536 live registers at 64 lanes.
constexpr u32 most_register_bytes = 16 << 20;

/// A list of registers for each place in the code. A register is in at most one.
class Lists {
 public:
  Lists(std::size_t places, std::size_t registers) : first_(places, none), next_(registers) {}

  void prepend(u32 place, u32 number) { next_[number] = std::exchange(first_[place], number); }
  void for_each(u32 place, auto visit) const {
    for (u32 number = first_[place]; number != none; number = next_[number]) visit(number);
  }

 private:
  static constexpr u32 none = ~u32{0};
  std::vector<u32> first_, next_;
};

}  // namespace

RegisterAllocator::RegisterAllocator(const ir::Kernel& kernel, std::size_t prologue)
    : lanes_(wave_lanes(kernel.control)), offsets_(kernel.registers.size()) {
  place_pinned(kernel);
  std::vector<ir::LiveRange> ranges = live_ranges(kernel.code, kernel.registers);
  Lists starting(kernel.code.size() + 1, ranges.size()), ending = starting;
  for (u32 number = ranges.size(); number-- != 0;) {
    ir::LiveRange& range = ranges[number];
    if (range.empty() || kernel.registers[number].life == ir::Register::Life::pinned) continue;
    if (range.first < prologue) range = {.first = 0, .last = static_cast<u32>(kernel.code.size())};
    starting.prepend(range.first, number);
    ending.prepend(range.last, number);
  }

  // Writes touch only active lanes, so sharing is safe however the lanes have diverged.
  std::array<std::vector<u32>, 2> spare;
  const auto spare_like = [&](u32 number) -> std::vector<u32>& {
    return spare[kernel.registers[number].kind == Kind::lane ? 1 : 0];
  };
  for (u32 at = 0; at < kernel.code.size(); ++at) {
    starting.for_each(at, [&](u32 number) {
      std::vector<u32>& places = spare_like(number);
      if (places.empty()) places.push_back(reserve(size_of(kernel.registers[number].kind)));
      offsets_[number] = places.back();
      places.pop_back();
    });
    ending.for_each(at, [&](u32 number) { spare_like(number).push_back(offsets_[number]); });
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
