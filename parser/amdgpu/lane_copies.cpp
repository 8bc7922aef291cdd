#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "ir/simplify.h"
#include "parser/amdgpu/pinned_passes.h"

namespace lanewise::parser::amdgpu {
namespace {

using ir::Instruction;
using ir::Operand;
namespace op = ir::op;

bool is_lane_copy(const Instruction& instruction) {
  return instruction.is(op::mov) && !instruction.is_scalar() && !instruction.guard;
}

/// Whether each active lane reads and writes only its own words, and no other lane does anything.
bool keeps_to_its_lanes(const Instruction& instruction) {
  if (instruction.space != ir::Space::none) return !instruction.is_scalar();
  return !instruction.is_scalar() && !instruction.op->has(ir::trait::varies) &&
         !instruction.op->has(ir::trait::effect);
}

void read_originals(ir::Kernel& kernel) {
  const std::vector<bool> single = single_assignments(kernel);
  std::unordered_map<u32, Operand> originals;  // For the lanes that are active now.
  for (Instruction& instruction : kernel.code) {
    if (instruction.is(op::label) || instruction.is(op::set_active)) originals.clear();
    if (keeps_to_its_lanes(instruction)) {
      for (Operand& input : instruction.inputs) {
        const auto found = originals.find(input.value);
        if (input.kind == Operand::Kind::lane && found != originals.end()) input = found->second;
      }
    }
    for (const Operand result : instruction.results) originals.erase(result.value);
    if (!is_lane_copy(instruction)) continue;
    const Operand from = instruction.inputs[0];
    if (from.is_constant() ||
        (single[from.value] && kernel.registers[from.value].life == ir::Register::Life::variable)) {
      originals[instruction.results[0].value] = from;
    }
  }
}

void remove_unread(ir::Kernel& kernel) {
  // Going backwards: until the wave ends, only what is `listed` matters; otherwise all but that.
  bool ends = false;
  std::unordered_set<u32> listed;
  const auto note = [&](Operand operand, bool matters) {
    if (matters == ends) {
      listed.insert(operand.value);
    } else {
      listed.erase(operand.value);
    }
  };
  for (Instruction& instruction : std::views::reverse(kernel.code)) {
    if (instruction.op->has(ir::trait::branches) || instruction.op->has(ir::trait::ends) ||
        instruction.is(op::set_active)) {
      ends = instruction.is(op::exit);
      listed.clear();
    }
    if (is_lane_copy(instruction) && listed.contains(instruction.results[0].value) != ends) {
      instruction.op = nullptr;
      continue;
    }
    if (keeps_to_its_lanes(instruction) && !instruction.guard) {
      for (const Operand result : instruction.results) note(result, false);
    }
    for_each_read(instruction, [&](Operand read) { note(read, true); });
  }
  std::erase_if(kernel.code, [](const Instruction& each) { return each.op == nullptr; });
}

}  // namespace

void remove_lane_copies(ir::Kernel& kernel) {
  read_originals(kernel);
  remove_unread(kernel);
}

}  // namespace lanewise::parser::amdgpu
