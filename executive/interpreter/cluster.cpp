#include "executive/interpreter/cluster.h"

#include "executive/interpreter/interruption.h"
#include "executive/interpreter/mbarrier.h"
#include "executive/jit/tiering.h"

namespace lanewise::executive {
namespace {

/// A turn that only waits in vain counts against the step limit as if it had this many steps.
constexpr u64 idle_turn_steps = 2048;
/// The JIT hears of work in portions of about this many steps.
constexpr u64 reported_steps = 1 << 14;

}  // namespace

Cluster::Cluster(const Launch& launch)
    : launch(launch),
      windows(launch.program.windows),
      clusters_(launch.grid.volume() / launch.cluster.volume()) {
  for (u32 rank = 0; rank < launch.cluster.volume(); ++rank) {
    blocks.push_back(std::make_unique<Block>(*this, rank));
  }
  for (Observation* observation : launch.observations)
    watchers.push_back(observation->watch(*this));
}

void Cluster::run(u64 rank, Interruption& interruption) {
  start(rank);
  while (take_round()) {
    if (unreported_ >= reported_steps) report_work();
    if (steps_ > Wave::turn_steps && interruption.abandoned()) return;
    if (steps_ > launch.step_limit) fail_step_limit();
  }
  const ir::Kernel& kernel = launch.program.kernel;
  const u64 straight = kernel.code.size() * blocks.size() * blocks[0]->waves.size();
  unreported_ += straight;
  ahead_ = (steps_ + straight) * (clusters_ - 1 - rank);
  if (unreported_ >= reported_steps || ahead_ == 0) report_work();
}

void Cluster::report_work() {
  if (launch.program.tiering) launch.program.tiering->note_work(unreported_, ahead_);
  unreported_ = 0;
}

Dim3 Cluster::block_position(const Launch& launch, u64 rank, u32 block) {
  if (launch.cluster == Dim3{}) return launch.grid.position(rank);
  const Dim3 size = launch.cluster, inside = size.position(block);
  const Dim3 corner =
      Dim3{launch.grid.x / size.x, launch.grid.y / size.y, launch.grid.z / size.z}.position(rank);
  return {corner.x * size.x + inside.x, corner.y * size.y + inside.y, corner.z * size.z + inside.z};
}

std::optional<Dim3> Cluster::cancel_next() {
  const std::optional<u64> rank = take_unstarted ? take_unstarted() : std::nullopt;
  if (!rank) return std::nullopt;
  steps_ = 0;  // The step limit is for one cluster's work.
  return block_position(launch, *rank, 0);
}

void Cluster::start(u64 rank) {
  for (const auto& block : blocks) block->start(block_position(launch, rank, block->rank));
  barrier.reset();
  steps_ = idle_turns_ = 0;
  for (const auto& watcher : watchers) watcher->start(rank);
}

bool Cluster::take_round() {
  failed_waits_.clear();
  bool unfinished = false, ran = false;
  u64 total = 0;
  for (const auto& block : blocks) {
    for (Wave& wave : block->waves) {
      if (!wave.can_run()) continue;
      const u64 steps = wave.take_turn();
      const bool failed = !failed_waits_.empty() && failed_waits_.back().wave == &wave;
      if (failed && steps < idle_turn_steps) [[unlikely]] {
        ++idle_turns_;
      } else {
        idle_turns_ = 0;
      }
      total += steps;
      ran = true;
    }
    unfinished |= !block->finished();
  }
  steps_ += total;
  unreported_ += total;
  if (!unfinished) return false;
  if (!ran || idle_turns_ > launch.step_limit / idle_turn_steps)
    fail_stuck(ErrorKind::deadlock, "deadlock: every wave waits for another");
  barrier.release_if_complete();
  return true;
}

void Cluster::fail_step_limit() const {
  fail_stuck(ErrorKind::step_limit,
             fmt::format("a block is still looping after {} steps; if it would end, raise "
                         "LANEWISE_STEP_LIMIT",
                         launch.step_limit));
}

std::string Cluster::describe(const Wave& wave) const {
  const ir::Kernel& kernel = launch.program.kernel;
  std::string text;
  for (const FailedWait& wait : failed_waits_) {
    if (wait.wave != &wave) continue;
    text += fmt::format("\n    wave {}: waits for the mbarrier at {:#x}, which {}, at {}",
                        wave.index, kernel.shared_base + (wait.mbarrier - wave.shared.host),
                        Mbarrier::read(wait.mbarrier).describe(),
                        kernel.describe_origin(kernel.code[wait.at->instruction].origin));
  }
  return text.empty() ? wave.describe_strands() : text;
}

void Cluster::fail_stuck(ErrorKind kind, const std::string& headline) const {
  std::string message = headline;
  for (const auto& block : blocks) {
    if (block->finished()) continue;
    message += "\n  " + block->describe();
    for (const Wave& wave : block->waves) message += describe(wave);
  }
  throw Error(kind, message);
}

}  // namespace lanewise::executive
