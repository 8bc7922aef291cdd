// What a wave's `s_waitcnt` counters guarantee.
#pragma once

#include <algorithm>
#include <array>

#include "ir/machine.h"

namespace lanewise::executive::checks {

/// The operations of each queue are numbered from 1 as they are issued.
class Counters {
 public:
  using Queue = ir::MachineInstruction::Queue;

  [[nodiscard]] u64 issued(Queue queue) const { return of(queue).issued; }
  [[nodiscard]] bool has_finished(Queue queue, u64 number) const {
    return number <= of(queue).finished;
  }

  /// A full counter holds the wave back until the oldest operation has finished.
  void issue(Queue queue) {
    ++of(queue).issued;
    if (queue == Queue::memory) leave(queue, ir::MachineInstruction::most_memory);
    if (queue == Queue::shared) leave(queue, ir::MachineInstruction::most_local);
  }

  void wait(const ir::MachineInstruction& instruction) {
    leave(Queue::memory, instruction.memory_count);
    leave(Queue::shared, instruction.local_count);
    if (instruction.local_count == 0) leave(Queue::scalar, 0);
  }

 private:
  struct Count {
    u64 issued = 0, finished = 0;
  };

  Count& of(Queue queue) { return counts_[static_cast<u8>(queue)]; }
  [[nodiscard]] const Count& of(Queue queue) const { return counts_[static_cast<u8>(queue)]; }
  void leave(Queue queue, u64 unfinished) {
    Count& count = of(queue);
    count.finished = std::max(count.finished, count.issued - std::min(count.issued, unfinished));
  }

  std::array<Count, static_cast<u8>(Queue::flat)> counts_{};
};

}  // namespace lanewise::executive::checks
