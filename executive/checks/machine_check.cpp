#include "executive/checks/machine_check.h"

#include <algorithm>

#include "executive/checks/footprint.h"
#include "ir/flow.h"
#include "ir/ops/control.inc"

namespace lanewise::executive::checks {
namespace {

using ir::MachineInstruction;
using ir::RegisterRun;
using Queue = Counters::Queue;

/// For each register that a load may still hold, how many younger operations surely follow that
/// load in its queue.
class Loading {
 public:
  Loading() { std::ranges::fill(ages_, finished); }

  /// Returns true if that changed it.
  bool merge(const Loading& other) {
    u8 changes = 0;
    for (std::size_t i = 0; i < ages_.size(); ++i) {
      changes |= static_cast<u8>(other.ages_[i] < ages_[i]);
      ages_[i] = std::min(ages_[i], other.ages_[i]);
    }
    return changes != 0;
  }

  bool holds_any(Queue queue) { return std::ranges::min(of(queue)) != finished; }

  /// Returns true if the instruction may name a register too early.
  bool pass(const MachineInstruction& instruction) {
    bool early = false;
    for (const Queue queue : {Queue::memory, Queue::shared, Queue::scalar}) {
      const std::span ages = of(queue);
      const auto is_held = [&](RegisterRun run) {
        return std::ranges::min(ages.subspan(run.first, run.count)) != finished;
      };
      const bool in_order = instruction.queue == queue && queue != Queue::scalar;
      early = early || std::ranges::any_of(instruction.reads, is_held) ||
              (!in_order && std::ranges::any_of(instruction.writes, is_held));
      if (in_order) {
        for (u8& age : ages) age = std::min<u8>(age, finished - 1) + 1;
      }
      if (instruction.waits()) {
        const u8 count =
            queue == Queue::memory ? instruction.memory_count : instruction.local_count;
        for (u8& age : ages) age = age >= count ? finished : age;
      }
      if (instruction.queue == queue ||
          (instruction.queue == Queue::flat && queue != Queue::scalar)) {
        for (const RegisterRun run : instruction.writes)
          std::ranges::fill(ages.subspan(run.first, run.count), 0);
      }
    }
    return early;
  }

 private:
  static constexpr u8 finished = 0xff;

  std::span<u8> of(Queue queue) {
    return std::span(ages_).subspan((static_cast<std::size_t>(queue) - 1) * RegisterRun::file_size,
                                    RegisterRun::file_size);
  }

  std::array<u8, std::size_t{3} * RegisterRun::file_size> ages_;
};

/// Looks along the paths through a kernel, so that running it need look at few instructions.
class Survey {
 public:
  Survey(const ir::Kernel& kernel, MachinePlan& plan)
      : code_(kernel.code), plan_(plan), blocks_(basic_blocks(kernel.code)) {}

  void find_early_uses() {
    std::vector<Loading> entries(blocks_.size());
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t block = 0; block < blocks_.size(); ++block) {
        Loading loading = entries[block];
        for (u32 at = blocks_[block].begin; at < blocks_[block].end; ++at) {
          if (plan_.starts[at] != nullptr && loading.pass(*plan_.starts[at]))
            plan_.may_be_early[code_[at].origin] = plan_.follows_loads = true;
          if (code_[at].is(ir::op::barrier) && loading.holds_any(Queue::shared))
            plan_.has_late_reads = true;
        }
        for (const u32 next : blocks_[block].successors)
          changed |= entries[next].merge(loading) && next <= block;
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
        path_.clear();
        walk(block, at + 1, 0);
      }
    }
  }

 private:
  void walk(u32 block, u32 at, u32 passed) {  // NOLINT(misc-no-recursion): as deep as the reach
    for (; at < blocks_[block].end && passed < reach_; ++at) {
      if (plan_.starts[at] == nullptr) continue;
      const ir::Hazard hazard = plan_.machine->hazard(first_, code_[at].origin);
      const auto supersedes = [&](u32 origin) {
        return plan_.machine->supersedes(origin, first_, code_[at].origin);
      };
      if (passed < hazard.wait_states && std::ranges::none_of(path_, supersedes))
        add_suspect(code_[at].origin, hazard);
      path_.push_back(code_[at].origin);
      passed += plan_.starts[at]->wait_states;
    }
    if (passed >= reach_) return;
    const std::size_t length = path_.size();
    for (const u32 next : blocks_[block].successors) {
      // Where two paths join, LLVM may count only the longer. So a branch forwards is enough.
      if (next > block + 1) continue;
      const auto [entry, fresh] = nearest_.try_emplace(next, passed);
      if (!fresh && entry->second <= passed) continue;
      entry->second = passed;
      walk(next, blocks_[next].begin, passed);
      path_.resize(length);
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
  std::vector<u32> path_;       ///< The origins since the first.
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
  // With no load to follow, the counters matter only for what is written to LDS.
  const bool loads_into_shared = std::ranges::any_of(
      kernel.origins, [](const ir::Origin& each) { return each.ordering.into_shared; });
  const bool writes_shared = std::ranges::any_of(kernel.code, [](const ir::Instruction& each) {
    return each.space == ir::Space::shared && Shape::of(each).kind > Shape::Kind::read;
  });
  const auto matters = [&](const MachineInstruction& each) {
    if (follows_loads || loads_into_shared) return each.queue != Queue::none || each.waits();
    return writes_shared && (each.queue == Queue::shared || each.queue == Queue::flat ||
                             each.local_count < MachineInstruction::most_local);
  };
  for (u32 at = 0; at < starts.size(); ++at) {
    if (starts[at] != nullptr && suspects.empty() && !matters(*starts[at]) &&
        !may_be_early[kernel.code[at].origin])
      starts[at] = nullptr;
    interests[at].before |= starts[at] != nullptr;
  }
}

MachineCheck::MachineCheck(const MachinePlan& plan, std::size_t waves, Log& log)
    : plan_(plan), log_(log), waves_(waves) {
  for (State& wave : waves_) wave.loads.resize(plan.follows_loads ? RegisterRun::file_size : 0);
}

void MachineCheck::start() {
  for (State& wave : waves_) {
    wave.counters.wait({.memory_count = 0, .local_count = 0});
    wave.wait_states += ir::Hazard::longest;
  }
}

void MachineCheck::report_early(const Frame& frame, u32 number, bool writes) {
  const State& wave = waves_[frame.wave.index];
  const Load& load = wave.loads[number];
  const u64 lanes = load.lanes & frame.active;
  Party first = Party::of(frame, "load", lanes);
  first.origin = load.origin;
  Finding* finding = log_.note("wait", first, Party::of(frame, writes ? "write" : "use", lanes));
  if (finding == nullptr) return;
  const u64 younger =
      load.queue == Queue::scalar ? 0 : wave.counters.issued(load.queue) - load.number;
  finding->problem = fmt::format(
      "{} is {} while a load into it may be unfinished; s_waitcnt {}({}) would wait for that",
      plan_.machine->register_name(number), writes ? "written" : "used",
      load.queue == Queue::memory ? "vmcnt" : "lgkmcnt", younger);
}

void MachineCheck::check_registers(const Frame& frame, const MachineInstruction& instruction,
                                   Queue queue) {
  const State& wave = waves_[frame.wave.index];
  const auto is_early = [&](u32 number, bool writes) {
    const Load& load = wave.loads[number];
    if (wave.counters.has_finished(load.queue, load.number)) return false;
    if (writes && queue == load.queue && queue != Queue::scalar) return false;
    return (load.lanes & frame.active) != 0 || !plan_.machine->has_lanes(number);
  };
  for (const bool writes : {false, true}) {
    for (const RegisterRun run : writes ? instruction.writes : instruction.reads) {
      for (u32 number = run.first, end = run.first + run.count; number < end; ++number) {
        if (is_early(number, writes)) return report_early(frame, number, writes);
      }
    }
  }
}

void MachineCheck::check_wait_states(const Frame& frame, const MachineInstruction& instruction) {
  State& wave = waves_[frame.wave.index];
  const u32 origin = frame.source().origin;
  const u32 at = frame.step->instruction, from = std::exchange(wave.last, at) + 1;
  const auto is_start = [](const MachineInstruction* each) { return each != nullptr; };
  if (from < at && std::any_of(&plan_.starts[from], &plan_.starts[at], is_start))
    wave.wait_states += ir::Hazard::longest;  // It has branched forwards.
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
  if (!plan_.follows_loads) return true;
  for (const RegisterRun run : instruction.writes) {
    std::fill_n(&wave.loads[run.first], run.count,
                Load{wave.counters.issued(queue), frame.active, origin, queue});
  }
  return true;
}

}  // namespace lanewise::executive::checks
