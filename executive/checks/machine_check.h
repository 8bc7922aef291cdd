// The check of AMD's waits in registers: `s_waitcnt` before a load's result, and wait states.
#pragma once

#include "executive/checks/counters.h"
#include "executive/checks/log.h"

namespace lanewise::executive::checks {

struct MachinePlan {
  /// A pair that some path puts too close together. Compiled code has none.
  struct Suspect {
    u32 first;  ///< Its origin.
    ir::Hazard hazard;
  };

  /// Gives a `mark` to each source instruction whose ops are all guarded or may be moved away.
  static void mark_starts(ir::Kernel& kernel);

  /// Without `judges` it only keeps the counters.
  MachinePlan(const ir::Kernel& kernel, bool judges, std::vector<Interest>& interests);

  std::unique_ptr<const ir::Machine> machine;
  /// By instruction: the source instruction, where it starts and must be looked at. Else null.
  std::vector<const ir::MachineInstruction*> starts;
  std::vector<bool> may_be_early;  ///< By origin: it may name a register that a load still holds.
  bool follows_loads = false;      ///< Some instruction is so.
  bool has_late_reads = false;     ///< A read of LDS may be unfinished at a barrier.
  std::multimap<u32, Suspect> suspects;  ///< By the second's origin.
};

class MachineCheck {
 public:
  MachineCheck(const MachinePlan& plan, std::size_t waves, Log& log);

  void start();
  /// Returns true if the wave's counters have moved.
  bool before(const Frame& frame, const ir::MachineInstruction& instruction);
  [[nodiscard]] const Counters& counters(const Wave& wave) const {
    return waves_[wave.index].counters;
  }

 private:
  struct Load {
    u64 number = 0, lanes = 0;
    u32 origin = 0;
    Counters::Queue queue = Counters::Queue::none;
  };
  struct State {
    /// They go on from block to block, so that old loads need no clearing.
    Counters counters;
    std::vector<Load> loads;  ///< By register.
    u64 wait_states = 0;
    u32 last = 0;               ///< The start that it passed last.
    std::map<u32, u64> passed;  ///< The wait states when it last left an origin.
  };

  void check_registers(const Frame& frame, const ir::MachineInstruction& instruction,
                       Counters::Queue queue);
  void report_early(const Frame& frame, u32 number, bool writes);
  void check_wait_states(const Frame& frame, const ir::MachineInstruction& instruction);

  const MachinePlan& plan_;
  Log& log_;
  std::vector<State> waves_;
};

}  // namespace lanewise::executive::checks
