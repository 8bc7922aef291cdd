// The blocks that one host thread keeps resident together. It is reused for cluster after cluster.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "executive/interpreter/block.h"
#include "executive/interpreter/cluster_barrier.h"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/observer.h"

namespace lanewise::executive {

class SumObserver;
class Interruption;

class Cluster {
 public:
  /// A test of an mbarrier whose phase was not over.
  struct FailedWait {
    const Wave* wave;
    const Step* at;
    const std::byte* mbarrier;
  };

  explicit Cluster(const Launch& launch);

  /// Runs the cluster with this rank in the grid. Once it is abandoned, a cluster that is still
  /// looping stops where it is. Throws on a fault, a deadlock or the step limit.
  void run(u64 rank, Interruption& interruption);

  /// Where a block of the cluster with this rank lies in the grid.
  static Dim3 block_position(const Launch& launch, u64 rank, u32 block);

  /// `run` in parts, for clusters that must take turns with one another.
  void start(u64 rank);
  /// Gives each wave a turn. Returns false once all have ended.
  bool take_round();
  [[nodiscard]] u64 steps() const { return steps_; }
  [[noreturn]] void fail_step_limit() const;

  /// Takes over the next cluster that this thread would have run, and gives its first block.
  std::optional<Dim3> cancel_next();

  /// A failed wait returns, so a kernel that waits for ever still runs. It is taken for deadlocked
  /// once very many turns in a row have had such a wait, and no mbarrier has changed.
  void note_failed_wait(const FailedWait& wait) { failed_waits_.push_back(wait); }
  void note_progress() { idle_turns_ = 0; }

  const Launch& launch;
  SumObserver* sum_observer = nullptr;
  std::vector<Window> windows;  ///< One for each step that accesses global memory.
  std::vector<std::unique_ptr<Block>> blocks;
  ClusterBarrier barrier{*this};
  std::vector<std::unique_ptr<Watcher>> watchers;  ///< One for each of the program's observers.
  /// Gives the rank of a cluster that has not started, and that now never will.
  std::function<std::optional<u64>()> take_unstarted;

 private:
  [[nodiscard]] std::string describe(const Wave& wave) const;
  [[noreturn]] void fail_stuck(ErrorKind kind, const std::string& headline) const;

  void report_work();

  const u64 clusters_;  ///< Of the grid.
  u64 steps_ = 0, idle_turns_ = 0;
  u64 unreported_ = 0, ahead_ = 0;  ///< Steps run, and an estimate of those left in the launch.
  std::vector<FailedWait> failed_waits_;  ///< Of this round.
};

}  // namespace lanewise::executive
