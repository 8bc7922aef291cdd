// Handlers that manage tensor memory and order its use. Those that move data are vectorised.
#include "ir/tensor_memory.h"

#include <algorithm>

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/mbarrier.h"
#include "executive/interpreter/tmem_plan.h"
#include "ir/async.h"
#include "ir/ops/tensor_memory.inc"

namespace lanewise::executive {
namespace {

u32 read_columns(const Frame& frame, unsigned operand) {
  const u32 count = warp_uniform(frame, operand, "number of columns");
  const std::string_view problem =
      ir::columns_problem(count, frame.source().is(ir::op::tmem_allocate));
  if (!problem.empty())
    frame.fail(ErrorKind::illegal_instruction, 0, fmt::format("{}, not {}", problem, count));
  return count;
}

std::optional<u32> take_columns(const Frame& frame, u32 count) {
  TensorMemory& own = frame.wave.block.tensor_memory;
  if (!own.may_allocate)
    frame.fail(ErrorKind::illegal_instruction, 0, "the block has given up its permit to allocate");
  if (!own.made_by_peer.empty()) {
    const u32 first = own.made_by_peer.front();
    own.made_by_peer.erase(own.made_by_peer.begin());
    own.require(frame, 0, first, count, "allocation");
    return first;
  }
  const BlockGroup group(frame, 0, frame.constant(after_address + 1));
  const std::optional<u32> first =
      group[0].tensor_memory.find_room(count, group.end()[-1]->tensor_memory);
  if (!first) return first;
  for (Block* block : group) {
    block->tensor_memory.allocate(*first, count);
    if (block != &frame.wave.block) block->tensor_memory.made_by_peer.push_back(*first);
  }
  return first;
}

/// Returns false if the warp must wait for another to free some columns.
bool try_to_allocate(const Frame& frame) {
  const u32 count = read_columns(frame, after_address);
  const Place result = locate(frame, 0, access_of(frame, 0, sizeof(u32), true));
  if (const std::optional<u32> first = take_columns(frame, count)) {
    result.write(&*first, sizeof(u32));
    note_touch(frame, {Touch::Memory::shared, true, 0, result.host, sizeof(u32)});
    return true;
  }
  for (const auto& block : frame.wave.block.cluster.blocks) {
    for (const Wave& other : block->waves) {
      if (&other != &frame.wave && other.can_run()) return false;
    }
  }
  frame.fail(ErrorKind::deadlock, 0,
             fmt::format("deadlock: tensor memory has no room for {} columns, as the block has {}",
                         count, frame.wave.block.tensor_memory.describe()));
}

void allocate(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive) return wave.gather(step, active, ~u32{0}, nullptr);
  if (!try_to_allocate({step, registers, active, wave})) {
    wave.steps_left = 0;
    return wave.park(step, active, Strand::State::yielded);
  }
  LANEWISE_GO(step->next());
}

void deallocate(const Frame& frame) {
  const u32 address = warp_uniform(frame, 0, "address"), count = read_columns(frame, 1);
  if (address >= ir::tmem_columns || address % ir::tmem_least_allocation != 0) {
    frame.fail(ErrorKind::illegal_address, 0,
               fmt::format("{:#x} is not the address of an allocation of tensor memory", address));
  }
  TensorMemory& memory = frame.wave.block.tensor_memory;
  memory.require(frame, 0, address, count, "deallocation");
  for (u32 lane = 0; lane < ir::tmem_lanes; lane += TensorMemory::slab_lanes)
    note_columns(frame, memory.cell(lane, address), count, true);
  memory.free(address, count);
}

void relinquish(const Frame& frame) { frame.wave.block.tensor_memory.may_allocate = false; }

/// In each warp's 32 lanes, every lane but the last takes 32 bytes from the one after it.
void shift(const Frame& frame) {
  constexpr u32 width = 8, warp_lanes = TensorMemory::warp_lanes;
  for (const unsigned thread : frame.lanes()) {
    const TmemAddress address(frame.words(0)[thread]);
    if (address.lane % warp_lanes != 0 || address.lane >= ir::tmem_lanes) {
      frame.fail(ErrorKind::illegal_address, thread,
                 fmt::format("a shift starts at lane 0, 32, 64 or 96, not {}", address.lane));
    }
    for (const Block* block : BlockGroup(frame, thread, frame.constant(1))) {
      const TensorMemory& memory = block->tensor_memory;
      memory.require(frame, thread, address.column, width, "shift");
      for (u32 lane = 0; lane < ir::tmem_lanes; ++lane) {
        if (lane % TensorMemory::slab_lanes == 0)
          note_columns(frame, memory.cell(lane, address.column), width, true);
        if (lane % warp_lanes == warp_lanes - 1) continue;
        for (u32 column = address.column; column < address.column + width; ++column)
          *memory.cell(lane, column) = *memory.cell(lane + 1, column);
      }
    }
  }
}

void commit(const Frame& frame) {
  for (const unsigned lane : frame.lanes()) {
    const auto arrive = [&](u32 address) {
      update_mbarrier(frame, lane, locate_cluster_mbarrier(frame, lane, address), {.arrivals = 1});
    };
    const u32 address = frame.words(0)[lane];
    if (frame.source().variant == 0) {
      arrive(address);
      continue;
    }
    for (const unsigned rank : SetBits{frame.words(1)[lane] & 0xffff})
      arrive(ir::at_rank(address, rank));
  }
}

void already_finished(const Frame& /*frame*/) {}

}  // namespace

void note_columns(const Frame& frame, const u32* cells, u32 columns, bool writes) {
  note_touch(frame, {Touch::Memory::tensor, writes, 0, reinterpret_cast<const std::byte*>(cells),
                     u64{columns} * TensorMemory::slab_lanes * sizeof(u32)});
}

void add_tensor_memory_handlers(Registry& registry) {
  registry.add<allocate>(ir::op::tmem_allocate);
  registry.add<aligned<deallocate>>(ir::op::tmem_free);
  registry.add<aligned<relinquish>>(ir::op::tmem_relinquish);
  registry.add<simple<shift>>(ir::op::tmem_shift);
  registry.add<simple<commit>>(ir::op::tmem_commit);
  registry.add<aligned<already_finished>>(ir::op::tmem_wait);
  registry.add<simple<already_finished>>(ir::op::tmem_fence);
}

}  // namespace lanewise::executive
