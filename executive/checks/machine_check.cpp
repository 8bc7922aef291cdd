#include "executive/checks/machine_check.h"

#include <algorithm>
#include <bitset>

#include "ir/flow.h"
#include "ir/ops/control.inc"

namespace lanewise::executive::checks {
namespace {

using ir::MachineInstruction;
using ir::RegisterRun;
using Queue = Counters::Queue;
using Registers = std::bitset<RegisterRun::file_size>;

/// Looks along the paths through a kernel, so that running it need look at few instructions.
class Survey {
 public:
  Survey(const ir::Kernel& kernel, MachinePlan& plan)
      : code_(kernel.code), plan_(plan), blocks_(basic_blocks(kernel.code)) {}

  /// A register is in doubt from a load until the next instruction that names it.
  void find_early_uses() {
    std::vector<Registers> entries(blocks_.size());
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t block = 0; block < blocks_.size(); ++block) {
        Registers loading = entries[block];
        for (u32 at = blocks_[block].begin; at < blocks_[block].end; ++at) step(at, loading);
        for (const u32 next : blocks_[block].successors) {
          changed |= (loading & ~entries[next]).any();
          entries[next] |= loading;
        }
      }
    }
  }

  void find_suspects() {
    for (u32 block = 0; block < blocks_.size(); ++block) {
      for (u32 at = blocks_[block].begin; at < blocks_[block].end; ++at) {
        if (plan_.starts[at] == nullptr) continue;
        first_ = code_[at].origin;
        reach_ = plan_.machine->reach(first_);
        nearest_.clear();
        walk(block, at + 1, 0);
      }
    }
  }

 private:
  void step(u32 at, Registers& loading) {
    const MachineInstruction* instruction = plan_.starts[at];
    if (instruction == nullptr) return;
    for (const auto* runs : {&instruction->reads, &instruction->writes}) {
      const bool loads = runs == &instruction->writes && instruction->queue != Queue::none;
      for (const RegisterRun run : *runs) {
        for (u32 number = run.first; number < run.first + run.count; ++number) {
          if (loading[number]) plan_.may_be_early[code_[at].origin] = true;
          loading[number] = loads;
        }
      }
    }
  }

  void walk(u32 block, u32 at, u32 passed) {  // NOLINT(misc-no-recursion): as deep as the reach
    for (; at < blocks_[block].end && passed < reach_; ++at) {
      if (plan_.starts[at] == nullptr) continue;
      const ir::Hazard hazard = plan_.machine->hazard(first_, code_[at].origin);
      if (passed < hazard.wait_states) add_suspect(code_[at].origin, hazard);
      passed += plan_.starts[at]->wait_states;
    }
    if (passed >= reach_) return;
    for (const u32 next : blocks_[block].successors) {
      const auto [entry, fresh] = nearest_.try_emplace(next, passed);
      if (!fresh && entry->second <= passed) continue;
      entry->second = passed;
      walk(next, blocks_[next].begin, passed);
    }
  }

  void add_suspect(u32 second, ir::Hazard hazard) {
    for (auto [each, end] = plan_.suspects.equal_range(second); each != end; ++each) {
      if (each->second.first == first_) return;
    }
    plan_.suspects.insert({second, {first_, hazard}});
  }

  const std::vector<ir::Instruction>& code_;
  MachinePlan& plan_;
  const std::vector<ir::BasicBlock> blocks_;
  u32 first_ = 0, reach_ = 0;
  std::map<u32, u32> nearest_;  ///< The fewest wait states to each block.
};

/// Whether an op is sure to be shown to a watcher whenever its source instruction runs.
bool always_shows(const ir::Kernel& kernel, const ir::Instruction& each) {
  if (each.guard || each.is(ir::op::label) || each.is(ir::op::poll)) return false;
  return each.op->has(ir::trait::effect) ||
         std::ranges::any_of(each.results, [&](ir::Operand result) {
           return kernel.registers[result.value].life == ir::Register::Life::pinned;
         });
}

/// A flat access counts as surely only in the queue of the memory that it goes to.
Queue queue_of(const Frame& frame, const MachineInstruction& instruction) {
  if (instruction.queue != Queue::flat) return instruction.queue;
  const bool shared = frame.active != 0 && frame.source().space == ir::Space::generic &&
                      frame.words(1)[frame.first_lane()] == ir::shared_window >> 32;
  return shared ? Queue::shared : Queue::memory;
}

}  // namespace

void MachinePlan::mark_starts(ir::Kernel& kernel) {
  std::vector<bool> shown(kernel.origins.size());
  for (const ir::Instruction& each : kernel.code) {
    if (always_shows(kernel, each)) shown[each.origin] = true;
  }
  for (ir::Instruction& each : std::exchange(kernel.code, {})) {
    if (!shown[each.origin]) kernel.code.push_back({.op = &ir::op::mark, .origin = each.origin});
    shown[each.origin] = true;
    kernel.code.push_back(std::move(each));
  }
}

MachinePlan::MachinePlan(const ir::Kernel& kernel, bool judges, std::vector<Interest>& interests)
    : machine(kernel.machine()), starts(kernel.code.size()), may_be_early(kernel.origins.size()) {
  std::vector<u32> start_of(kernel.origins.size(), ~u32{0});
  for (u32 at = 0; at < kernel.code.size(); ++at) {
    const ir::Instruction& each = kernel.code[at];
    u32& start = start_of[each.origin];
    if (start == ~u32{0} && always_shows(kernel, each)) start = at;
  }
  for (u32 origin = 0; origin < start_of.size(); ++origin) {
    if (start_of[origin] != ~u32{0}) starts[start_of[origin]] = &machine->instruction(origin);
  }
  if (judges) {
    Survey survey(kernel, *this);
    survey.find_early_uses();
    survey.find_suspects();
  }
  for (u32 at = 0; at < starts.size(); ++at) {
    const MachineInstruction* each = starts[at];
    if (each != nullptr && suspects.empty() && each->queue == Queue::none && !each->waits() &&
        !may_be_early[kernel.code[at].origin]) {
      starts[at] = nullptr;
    }
    interests[at].before |= starts[at] != nullptr;
  }
}

void MachineCheck::start() {
  for (State& wave : waves_) {
    wave.counters.wait({.memory_count = 0, .local_count = 0});
    wave.wait_states += ir::Hazard::longest;
  }
}

void MachineCheck::check_registers(const Frame& frame, const MachineInstruction& instruction,
                                   Queue queue) {
  const State& wave = waves_[frame.wave.index];
  for (const auto* runs : {&instruction.reads, &instruction.writes}) {
    const bool writes = runs == &instruction.writes;
    for (const RegisterRun run : *runs) {
      for (u32 number = run.first; number < run.first + run.count; ++number) {
        const Load& load = wave.loads[number];
        if (wave.counters.has_finished(load.queue, load.number)) continue;
        if (writes && queue == load.queue && queue != Queue::scalar) continue;
        const u64 lanes = load.lanes & frame.active;
        if (lanes == 0 && plan_.machine->has_lanes(number)) continue;
        Party first = Party::of(frame, "load", lanes);
        first.origin = load.origin;
        Finding* finding =
            log_.note("wait", first, Party::of(frame, writes ? "write" : "use", lanes));
        if (finding == nullptr) return;
        const u64 younger =
            load.queue == Queue::scalar ? 0 : wave.counters.issued(load.queue) - load.number;
        finding->problem = fmt::format(
            "{} is {} while a load into it may be unfinished; s_waitcnt {}({}) would wait for that",
            plan_.machine->register_name(number), writes ? "written" : "used",
            load.queue == Queue::memory ? "vmcnt" : "lgkmcnt", younger);
        return;
      }
    }
  }
}

void MachineCheck::check_wait_states(const Frame& frame, const MachineInstruction& instruction) {
  State& wave = waves_[frame.wave.index];
  const u32 origin = frame.source().origin;
  for (auto [each, end] = plan_.suspects.equal_range(origin); each != end; ++each) {
    const auto& [first_origin, hazard] = each->second;
    const auto left = wave.passed.find(first_origin);
    if (left == wave.passed.end() || wave.wait_states - left->second >= hazard.wait_states)
      continue;
    Party first = Party::of(frame, "first", frame.active);
    first.origin = first_origin;
    if (Finding* finding = log_.note("wait", first, Party::of(frame, "second", frame.active))) {
      finding->problem = fmt::format("{} wait state{} must lie between {}, but {} do{}",
                                     hazard.wait_states, hazard.wait_states == 1 ? "" : "s",
                                     hazard.reason, wave.wait_states - left->second,
                                     wave.wait_states - left->second == 1 ? "es" : "");
    }
  }
  wave.passed[origin] = wave.wait_states += instruction.wait_states;
}

bool MachineCheck::before(const Frame& frame, const MachineInstruction& instruction) {
  State& wave = waves_[frame.wave.index];
  const u32 origin = frame.source().origin;
  const Queue queue = queue_of(frame, instruction);
  if (plan_.may_be_early[origin]) check_registers(frame, instruction, queue);
  if (!plan_.suspects.empty()) check_wait_states(frame, instruction);
  if (queue == Queue::none) {
    if (instruction.waits()) wave.counters.wait(instruction);
    return instruction.waits();
  }
  wave.counters.issue(queue);
  for (const RegisterRun run : instruction.writes) {
    std::fill_n(&wave.loads[run.first], run.count,
                Load{wave.counters.issued(queue), frame.active, origin, queue});
  }
  return true;
}

}  // namespace lanewise::executive::checks
