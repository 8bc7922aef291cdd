// How a machine instruction goes through the processor, as far as the code itself must take care of
// that: the registers it names, the counters that follow it, and the wait states it needs.
#pragma once

#include <string>
#include <vector>

#include "ir/base.h"

namespace lanewise::ir {

/// Consecutive registers of one file in which all kinds of register lie.
struct RegisterRun {
  static constexpr u32 file_size = 768;

  u16 first = 0, count = 0;

  [[nodiscard]] bool overlaps(RegisterRun other) const {
    return count != 0 && other.count != 0 && first < other.first + other.count &&
           other.first < first + count;
  }
  bool operator==(const RegisterRun&) const = default;
};

struct MachineInstruction {
  /// The operations of one queue finish in order, but for those of `scalar` and `flat`.
  enum class Queue : u8 { none, memory, shared, scalar, flat };
  /// The counters wrap no further than these: an older operation has finished.
  static constexpr u8 most_memory = 63, most_local = 15;

  std::vector<RegisterRun> reads, writes;
  Queue queue = Queue::none;
  /// It waits until the counters are at most these. `memory` and `flat` count in the first, and
  /// every queue but `memory` in the second.
  u8 memory_count = most_memory, local_count = most_local;
  u8 wait_states = 1;  ///< That it puts between its neighbours.

  [[nodiscard]] bool waits() const {
    return memory_count < most_memory || local_count < most_local;
  }
};

/// What must lie between two instructions, because the hardware does not wait by itself.
struct Hazard {
  static constexpr u32 longest = 20;

  u32 wait_states = 0;
  const char* reason = "";
};

/// Instructions go by the numbers of their origins.
class Machine {
 public:
  virtual ~Machine() = default;

  /// An origin that is no instruction has no registers and no wait states.
  [[nodiscard]] virtual const MachineInstruction& instruction(u32 origin) const = 0;
  [[nodiscard]] virtual Hazard hazard(u32 first, u32 second) const = 0;
  /// Whether an instruction between two others takes the place of the first in their hazard.
  [[nodiscard]] virtual bool supersedes(u32 between, u32 first, u32 second) const = 0;
  /// The most wait states that any instruction needs after this one.
  [[nodiscard]] virtual u32 reach(u32 origin) const = 0;
  [[nodiscard]] virtual std::string register_name(u32 number) const = 0;
  [[nodiscard]] virtual bool has_lanes(u32 number) const = 0;
};

}  // namespace lanewise::ir
