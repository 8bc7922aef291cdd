#include "executive/interpreter/tensor_memory.h"

#include <algorithm>

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/frame.h"
#include "ir/tensor_memory.h"

namespace lanewise::executive {
namespace {

constexpr u32 unit = ir::tmem_least_allocation;

/// A bit for each unit that these columns touch.
u32 units_of(u32 first, u32 count) {
  return low_bits(align_up(first + count, unit) / unit) & ~low_bits(first / unit);
}

}  // namespace

void TensorMemory::require(const Frame& frame, unsigned lane, u32 first, u32 count,
                           std::string_view what) const {
  if (u64{first} + count <= columns && (units_of(first, count) & ~taken_) == 0) return;
  const bool own = this == &frame.wave.block.tensor_memory;
  frame.fail(
      ErrorKind::illegal_address, lane,
      fmt::format("out-of-bounds {} in columns {} to {} of tensor memory; the {} has {}", what,
                  first, u64{first} + count - 1, own ? "block" : "block's peer", describe()));
}

std::optional<u32> TensorMemory::find_room(u32 count, const TensorMemory& other) const {
  for (u32 first = 0; first < columns; first += count) {
    if ((units_of(first, count) & (taken_ | other.taken_)) == 0) return first;
  }
  return std::nullopt;
}

void TensorMemory::allocate(u32 first, u32 count) {
  if (!cells_) cells_.emplace(sizeof(u32) * ir::tmem_lanes * columns);
  for (u32 lane = 0; lane < ir::tmem_lanes; lane += slab_lanes)
    std::fill_n(cell(lane, first), count * slab_lanes, 0);
  taken_ |= units_of(first, count);
}

void TensorMemory::free(u32 first, u32 count) { taken_ &= ~units_of(first, count); }

std::string TensorMemory::describe() const {
  std::string text;
  for (u32 rest = taken_; rest != 0;) {
    const u32 first = std::countr_zero(rest), end = first + std::countr_one(rest >> first);
    text +=
        fmt::format("{} {} to {}", text.empty() ? "columns" : " and", first * unit, end * unit - 1);
    rest &= ~low_bits(end);
  }
  return text.empty() ? "no columns" : text;
}

BlockGroup::BlockGroup(const Frame& frame, unsigned lane, unsigned count) : count_(count) {
  blocks_[0] = &frame.wave.block;
  if (count == 1) return;
  const auto& all = frame.wave.block.cluster.blocks;
  if (all.size() % 2 != 0) {
    frame.fail(
        ErrorKind::illegal_instruction, lane,
        fmt::format(".cta_group::2 needs a cluster of pairs of blocks, not one of {}", all.size()));
  }
  for (unsigned i = 0; i < 2; ++i) blocks_[i] = all[frame.wave.block.rank / 2 * 2 + i].get();
  if (blocks_[0]->finished() || blocks_[1]->finished())
    frame.fail(ErrorKind::illegal_instruction, lane, "the other block of the pair has ended");
}

u32 warp_uniform(const Frame& frame, unsigned operand, std::string_view what) {
  if (frame.active != low_bits(32)) {
    frame.fail(ErrorKind::illegal_instruction, frame.first_lane(),
               "this instruction needs all 32 threads of its warp");
  }
  const u32* words = frame.words(operand);
  u32 differences = 0;
  for (unsigned lane = 0; lane < 32; ++lane) differences |= words[lane] ^ words[0];
  if (differences == 0) return words[0];
  const u32* other = std::find_if(words, words + 32, [&](u32 word) { return word != words[0]; });
  frame.fail(
      ErrorKind::illegal_instruction, other - words,
      fmt::format("all threads must give the same {}, but this one gives {:#x} and the first "
                  "{:#x}",
                  what, *other, words[0]));
}

}  // namespace lanewise::executive
