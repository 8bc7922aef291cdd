#include "executive/interpreter/prepare.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "ir/huge_pages.h"
#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "ir/simplify.h"

namespace lanewise::executive {
namespace {

using ir::Instruction;
using ir::Operand;

/// Each value that the prologue computes holds a register for good, so there is a limit.
constexpr std::size_t most_prologue_results = 256;

bool can_stop_lanes(const ir::Op& op) {
  return op.has(ir::trait::suspends) || op.has(ir::trait::branches) || op.has(ir::trait::ends);
}

/// Gives the instruction a lane copy of each scalar that it reads as a lane value.
void spread_scalars(Instruction& instruction, ir::Kernel& kernel) {
  if (instruction.is_scalar() || instruction.is(ir::op::mov)) return;
  for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
    Operand& input = instruction.inputs[i];
    if (input.kind != Operand::Kind::scalar ||
        operand_letter(instruction.op->inputs, instruction.type, i) == 's') {
      continue;
    }
    const Operand copy{Operand::Kind::lane, static_cast<u32>(kernel.registers.size())};
    kernel.registers.push_back({copy.kind, ir::Register::Life::temporary});
    kernel.code.push_back({.op = &ir::op::mov,
                           .type = ir::Type::u32,
                           .origin = instruction.origin,
                           .guard = instruction.guard,
                           .results = {copy},
                           .inputs = {input}});
    input = copy;
  }
}

/// Only a jump can stop some lanes and let the others go on.
bool needs_branch(const Instruction& instruction) {
  return instruction.guard && can_stop_lanes(*instruction.op) && !instruction.is(ir::op::jump);
}

void expand(ir::Kernel& kernel) {
  if (std::ranges::count(kernel.registers, Operand::Kind::scalar, &ir::Register::kind) == 0 &&
      std::ranges::none_of(kernel.code, needs_branch)) {
    return;
  }
  std::vector<Instruction> old = std::exchange(kernel.code, {});
  ir::reserve_large(kernel.code, old.size() + old.size() / 2);
  for (Instruction& instruction : old) {
    spread_scalars(instruction, kernel);
    if (!needs_branch(instruction)) {
      kernel.code.push_back(std::move(instruction));
      continue;
    }
    const Operand around{Operand::Kind::label, kernel.labels++};
    const ir::Guard skip{instruction.guard->mask, !instruction.guard->negated};
    const u32 origin = instruction.origin;
    instruction.guard.reset();
    kernel.code.push_back(
        {.op = &ir::op::jump, .origin = origin, .guard = skip, .inputs = {around}});
    kernel.code.push_back(std::move(instruction));
    kernel.code.push_back({.op = &ir::op::label, .origin = origin, .inputs = {around}});
  }
}

std::size_t hoist_prologue(ir::Kernel& kernel, bool observed) {
  const std::vector<bool> single = single_assignments(kernel);
  std::vector<bool> invariant(kernel.registers.size());
  std::vector<Instruction> prologue;
  auto past_last = kernel.code.begin();
  std::size_t results = 0;
  for (Instruction& instruction : kernel.code) {
    const bool hoisted =
        !instruction.op->has(ir::trait::effect) && !instruction.op->has(ir::trait::varies) &&
        !(observed && instruction.stand_in) && results < most_prologue_results &&
        std::ranges::all_of(
            instruction.results, [&](Operand result) { return single[result.value]; }) &&
        std::ranges::all_of(
            instruction.inputs,
            [&](Operand input) { return input.is_constant() || invariant[input.value]; });
    if (!hoisted) continue;
    for (const Operand result : instruction.results) invariant[result.value] = true;
    results += instruction.results.size();
    prologue.push_back(std::exchange(instruction, {}));
    past_last = kernel.code.begin() + (&instruction - kernel.code.data()) + 1;
  }
  // Closing the gaps towards the back leaves room at the front, and later code stays where it is.
  const auto gap = std::remove_if(std::reverse_iterator(past_last), kernel.code.rend(),
                                  [](const Instruction& each) { return each.op == nullptr; });
  std::ranges::move(std::views::reverse(prologue), gap);
  return prologue.size();
}

}  // namespace

std::size_t prepare(ir::Kernel& kernel, std::span<const std::unique_ptr<Observer>> observers) {
  using Fidelity = Observer::Fidelity;
  Fidelity fidelity = Fidelity::simplified;
  for (const auto& observer : observers) fidelity = std::max(fidelity, observer->fidelity());
  if (observers.empty()) {
    std::erase_if(kernel.code, [](const Instruction& each) { return each.is(ir::op::mark); });
    if (kernel.optimise != nullptr) kernel.optimise(kernel);
  }
  simplify(kernel, fidelity == Fidelity::source);
  expand(kernel);
  for (const auto& observer : observers) observer->adapt(kernel);
  return fidelity == Fidelity::simplified ? hoist_prologue(kernel, !observers.empty()) : 0;
}

}  // namespace lanewise::executive
