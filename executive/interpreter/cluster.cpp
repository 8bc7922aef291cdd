#include "executive/interpreter/cluster.h"

namespace lanewise::executive {

Cluster::Cluster(const Launch& launch, const std::atomic<bool>& abandoned)
    : launch(launch), windows(launch.program.windows), abandoned_(abandoned) {
  for (u32 rank = 0; rank < launch.cluster.volume(); ++rank) {
    blocks.push_back(std::make_unique<Block>(*this, rank));
  }
}

void Cluster::run(u64 rank) {
  const Dim3 size = launch.cluster;
  const Dim3 corner =
      Dim3{launch.grid.x / size.x, launch.grid.y / size.y, launch.grid.z / size.z}.position(rank);
  for (const auto& block : blocks) {
    const Dim3 inside = size.position(block->rank);
    block->start(
        {corner.x * size.x + inside.x, corner.y * size.y + inside.y, corner.z * size.z + inside.z});
  }
  for (u64 steps = 0;;) {
    bool unfinished = false, progressed = false;
    for (const auto& block : blocks) {
      for (Wave& wave : block->waves) {
        if (!wave.can_run()) continue;
        steps += wave.take_turn();
        progressed = true;
      }
      unfinished |= !block->finished();
    }
    if (!unfinished || (steps > Wave::turn_steps && abandoned_.load(std::memory_order_relaxed)))
      return;
    if (!progressed) fail_stuck(ErrorKind::deadlock, "deadlock: every wave waits for another");
    if (steps > launch.step_limit) {
      fail_stuck(ErrorKind::step_limit,
                 fmt::format("a block is still looping after {} steps; if it would end, raise "
                             "LANEWISE_STEP_LIMIT",
                             launch.step_limit));
    }
  }
}

void Cluster::fail_stuck(ErrorKind kind, const std::string& headline) const {
  std::string message = headline;
  for (const auto& block : blocks) {
    if (block->finished()) continue;
    message += "\n  " + block->describe();
    for (const Wave& wave : block->waves) message += wave.describe_strands();
  }
  throw Error(kind, message);
}

}  // namespace lanewise::executive
