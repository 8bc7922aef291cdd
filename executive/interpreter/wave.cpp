#include "executive/interpreter/wave.h"

#include <algorithm>
#include <cstring>

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/frame.h"

namespace lanewise::executive {
namespace {

using State = Strand::State;

const ir::Instruction& source_of(const Launch& launch, const Step* step) {
  return launch.program.kernel.code[step->instruction];
}

std::size_t local_size(const ir::Kernel& kernel) {
  return align_up(kernel.local_bytes, sizeof(u32)) * wave_lanes(kernel.control);
}

}  // namespace

Wave::Wave(Block& block, u32 index)
    : windows(block.cluster.windows.data()),
      shared{.host = block.shared.data(),
             .bias = -block.shared_address(),
             .count = block.cluster.launch.shared_bytes()},
      parameters(block.cluster.launch.parameters.data()),
      lanes(wave_lanes(block.cluster.launch.program.kernel.control)),
      lockstep(block.cluster.launch.program.kernel.control == ir::Control::lockstep),
      block(block),
      launch(block.cluster.launch),
      index(index),
      registers(launch.program.layout.bytes),
      local(local_size(launch.program.kernel)),
      first_{launch.program.step_at(launch.program.body),
             low_bits(std::min<u64>(lanes, launch.block.volume() - u64{index} * lanes))},
      past_steps_(launch.program.step_at(launch.program.steps.size() * sizeof(u64))),
      local_bytes_(local_size(launch.program.kernel)) {
  std::memset(registers.data(), 0, launch.program.layout.bytes);
  for (const ConstantRegister& constant : launch.program.layout.constants) {
    std::fill_n(reinterpret_cast<u32*>(registers.data() + constant.offset), constant.words,
                constant.value);
  }
  run({launch.program.step_at(0), low_bits(lanes)});
}

void Wave::park_among_others(const Step* at, u64 which, State state) {
  if (sole_.at != nullptr) strands_.push_back({std::exchange(sole_.at, nullptr), sole_.lanes});
  for (Strand& strand : strands_) {
    if (strand.at == at && strand.state == state) {
      strand.lanes |= which;
      return;
    }
  }
  Strand& strand = strands_.emplace_back();
  strand.at = at;
  strand.lanes = which;
  strand.state = state;
}

Wave::Ready Wave::take_lowest() {
  const Step* lowest = next_parked = past_steps_;
  if (sole_.at != nullptr) return {std::exchange(sole_.at, nullptr), sole_.lanes};
  for (const Strand& strand : strands_) {
    if (strand.state != State::ready || strand.at == lowest) continue;
    next_parked = std::min(next_parked, std::max(strand.at, lowest));
    lowest = std::min(lowest, strand.at);
  }
  if (lowest == past_steps_) return {};
  u64 taken = 0;
  for (std::size_t i = strands_.size(); i-- > 0;) {
    if (strands_[i].state != State::ready || strands_[i].at != lowest) continue;
    taken |= strands_[i].lanes;
    if (i + 1 < strands_.size()) strands_[i] = strands_.back();
    strands_.pop_back();
  }
  return {lowest, taken};
}

void Wave::run_strands() {
  while (steps_left > 0 && can_run()) {
    if (const Ready lowest = take_lowest(); lowest.at != nullptr) {
      // The count outlasts parking, or a loop that diverges or calls would never use it up.
      if (polls_left < 0) polls_left = turn_polls;
      run(lowest);
      continue;
    }
    stalled_ = true;
    for (Strand& strand : strands_) {
      if (strand.state != State::yielded) continue;
      strand.state = State::ready;
      stalled_ = false;
    }
    break;
  }
}

void Wave::gather(const Step* at, u64 which, u32 members, Body exchange) {
  strands_.push_back({at, which, State::gathering, members, exchange});
  release_gathered();
}

void Wave::release_gathered() {
  for (const Strand& leader : strands_) {
    if (leader.state != State::gathering) continue;
    const auto meets_leader = [&](const Strand& other) {
      if (other.state != State::gathering || other.members != leader.members) return false;
      if (other.at == leader.at || leader.exchange == nullptr) return other.at == leader.at;
      const ir::Instruction &a = source_of(launch, leader.at), &b = source_of(launch, other.at);
      return a.op == b.op && a.type == b.type && a.variant == b.variant;
    };
    u64 present = 0;
    for (const Strand& other : strands_) present |= meets_leader(other) ? other.lanes : 0;
    if ((leader.members & alive & ~present) != 0) continue;

    std::vector<Strand*> group;
    for (Strand& other : strands_) {
      if (meets_leader(other)) group.push_back(&other);
    }
    // Strands at one step merge and run it again, now with all its members.
    if (std::ranges::any_of(group, [&](const Strand* other) { return other->at != leader.at; }))
      exchange(group);
    for (Strand* member : group) member->state = State::ready;
  }
}

/// Runs a collective once for strands at different instructions, on copies of their operands.
void Wave::exchange(const std::vector<Strand*>& group) {
  const Step& model = *group.front()->at;
  const ir::Instruction& source = source_of(launch, &model);
  struct {
    Step step;
    std::array<u32, RegisterLayout::exchange_registers> operands;
  } merged{model, {}};
  for (u32 i = 0; i < merged.operands.size(); ++i) {
    merged.operands[i] = launch.program.layout.exchange_offset + i * lanes * sizeof(u32);
  }
  const auto copy = [&](const Step* from, const Step* to, u64 which, bool results) {
    const Frame reader{from, registers.data(), which, *this},
        writer{to, registers.data(), which, *this};
    const std::size_t count = results ? source.results.size() : source.inputs.size();
    for (unsigned i = 0; i < count; ++i) {
      const unsigned operand = results ? reader.result(i) : i;
      if (operand_letter(results ? source.op->results : source.op->inputs, source.type, i) == 'm') {
        writer.set_mask(operand, reader.mask(operand));
        continue;
      }
      for (const unsigned lane : SetBits{which})
        writer.words(operand)[lane] = reader.words(operand)[lane];
    }
  };
  u64 everyone = 0;
  for (const Strand* strand : group) {
    copy(strand->at, &merged.step, strand->lanes, false);
    everyone |= strand->lanes;
  }
  group.front()->exchange({&merged.step, registers.data(), everyone, *this});
  for (Strand* strand : group) {
    copy(&merged.step, strand->at, strand->lanes, true);
    strand->at = strand->at->next();
  }
}

std::string Wave::describe_strands() const {
  std::string text;
  for (const Strand& strand :
       sole_.at != nullptr ? std::vector<Strand>{{sole_.at, sole_.lanes}} : strands_) {
    std::string doing = "run at";
    u32 origin = source_of(launch, strand.at).origin;
    if (strand.state == State::gathering) {
      doing = fmt::format("wait for lanes {:#x} at", strand.members & alive & ~strand.lanes);
    } else if (barrier) {
      doing = barrier == ClusterBarrier::number ? "wait at the cluster barrier,"
                                                : fmt::format("wait at barrier {},", *barrier);
      if (strand.at->handler != observe::after)
        origin = launch.program.kernel.code[strand.at->instruction - 1].origin;
    }
    text += fmt::format("\n    wave {}: lanes {:#x} {} {}", index, strand.lanes, doing,
                        launch.program.kernel.describe_origin(origin));
  }
  return text;
}

}  // namespace lanewise::executive
