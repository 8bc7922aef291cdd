// The blocks that one host thread keeps resident together. It is reused for cluster after cluster.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "executive/interpreter/block.h"
#include "executive/interpreter/launch.h"

namespace lanewise::executive {

class Cluster {
 public:
  /// Once `abandoned` is set, a cluster that is still looping stops where it is.
  Cluster(const Launch& launch, const std::atomic<bool>& abandoned);

  /// Gives each wave turns until all have ended. Throws on a fault, a deadlock or the step limit.
  void run(u64 rank);

  const Launch& launch;
  std::vector<Window> windows;  ///< One for each step that accesses global memory.
  std::vector<std::unique_ptr<Block>> blocks;

 private:
  [[noreturn]] void fail_stuck(ErrorKind kind, const std::string& headline) const;

  const std::atomic<bool>& abandoned_;
};

}  // namespace lanewise::executive
