#include "executive/interpreter/block.h"

#include <bit>
#include <cstring>

#include "executive/interpreter/cluster.h"
#include "ir/async.h"

namespace lanewise::executive {

Block::Block(Cluster& cluster, u32 rank)
    : cluster(cluster), rank(rank), shared(cluster.launch.shared_bytes() + shared_slack) {
  const unsigned lanes = wave_lanes(cluster.launch.program.kernel.control);
  const u32 count = align_up(cluster.launch.block.volume(), lanes) / lanes;
  waves.reserve(count);
  for (u32 index = 0; index < count; ++index) waves.emplace_back(*this, index);
}

void Block::start(Dim3 position) {
  id = position;
  if (const u32 bytes = waves[0].shared.count; bytes != 0) std::memset(shared.data(), 0, bytes);
  if (std::exchange(open_barriers_, 0) != 0) barriers_ = {};
  tensor_memory.free_all();
  running_waves_ = waves.size();
  for (Wave& wave : waves) wave.start();
}

void Block::fail_leak() const {
  fail(ErrorKind::illegal_instruction, "the block ended without freeing {} of tensor memory\n  {}",
       tensor_memory.describe(), describe());
}

void Block::release_complete() {
  for (const unsigned number : SetBits{open_barriers_}) release_if_complete(barriers_[number]);
}

void Block::release_if_complete(Barrier& barrier) {
  if (barrier.arrived < (barrier.expected != 0 ? barrier.expected : running_waves_)) return;
  const u32 number = &barrier - barriers_.data();
  for (const auto& watcher : cluster.watchers) {
    watcher->barrier_completed(*this, number, barrier.waiting,
                               barrier.expected == 0 || barrier.arrived == waves.size());
  }
  for (const unsigned index : SetBits{barrier.waiting}) {
    waves[index].barrier.reset();
    waves[index].ayes = barrier.ayes;
  }
  barrier = {};
  open_barriers_ &= ~(u32{1} << number);
}

u32 Block::shared_address() const {
  const ir::Kernel& kernel = cluster.launch.program.kernel;
  return kernel.shared_base + (kernel.ranked_shared ? rank << ir::shared_rank_shift : 0);
}

std::string Block::describe() const {
  return fmt::format("in kernel '{}', block ({}, {}, {})", cluster.launch.program.kernel.name, id.x,
                     id.y, id.z);
}

}  // namespace lanewise::executive
