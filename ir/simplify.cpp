#include "ir/simplify.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "ir/liveness.h"
#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/wave.inc"
#include "ir/variants.h"

namespace lanewise::ir {
namespace {

using Life = Register::Life;

bool is_copy(const Instruction& instruction) {
  return instruction.is(op::mov) ||
         (instruction.is(op::mask_logic) && instruction.variant == static_cast<u8>(Logic::first));
}

std::vector<u32> count_reads(const Kernel& kernel) {
  std::vector<u32> reads(kernel.registers.size());
  for (const Instruction& instruction : kernel.code) {
    for_each_read(instruction, [&](Operand read) { ++reads[read.value]; });
  }
  return reads;
}

void erase_cleared(Kernel& kernel) {
  std::erase_if(kernel.code,
                [](const Instruction& instruction) { return instruction.op == nullptr; });
}

void remove_idle_control(Kernel& kernel) {
  std::vector<Instruction>& code = kernel.code;
  std::vector<bool> used(kernel.labels);
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].is(op::jump) && i + 1 < code.size() && code[i + 1].is(op::label) &&
        code[i + 1].inputs == code[i].inputs) {
      code[i].op = nullptr;
    } else if (code[i].op->has(trait::branches)) {
      for (const Operand input : code[i].inputs) {
        if (input.kind == Operand::Kind::label) used[input.value] = true;
      }
    }
  }
  for (Instruction& instruction : code) {
    if (instruction.is(op::label) && !used[instruction.inputs[0].value]) instruction.op = nullptr;
  }
  erase_cleared(kernel);
}

/// Turns "t = op; x = t" into "x = op". Lowering writes the copies directly after the op.
void forward_results(Kernel& kernel) {
  const std::vector<u32> reads = count_reads(kernel);
  Instruction* producer = nullptr;
  for (Instruction& instruction : kernel.code) {
    Instruction* const before = std::exchange(producer, &instruction);
    if (before == nullptr || !is_copy(instruction) || before->guard != instruction.guard) continue;
    const Operand from = instruction.inputs[0], to = instruction.results[0];
    Operand* const result = std::ranges::find(before->results, from);
    if (result == before->results.end() || from.kind != to.kind || reads[from.value] != 1 ||
        kernel.registers[from.value].life != Life::temporary ||
        std::ranges::find(before->results, to) != before->results.end()) {
      continue;
    }
    *result = to;
    instruction.op = nullptr;
    producer = before;
  }
  erase_cleared(kernel);
}

/// Lets a register be read wherever `other` is.
void outlive(Kernel& kernel, Operand longer, Operand other) {
  if (kernel.registers[other.value].life == Life::variable)
    kernel.registers[longer.value].life = Life::variable;
}

void propagate_copies(Kernel& kernel, const std::vector<bool>& single) {
  std::vector<std::optional<Operand>> copied_from(kernel.registers.size());
  const auto replace = [&](Operand& read) {
    while (read.is_register()) {
      const std::optional<Operand> source = copied_from[read.value];
      if (!source) return;
      read = *source;
    }
  };
  for (Instruction& instruction : kernel.code) {
    if (!instruction.is(op::mov)) continue;
    replace(instruction.inputs[0]);
    const Operand from = instruction.inputs[0], to = instruction.results[0];
    if (from == to || !single[to.value] || (from.is_register() && !single[from.value])) continue;
    copied_from[to.value] = from;
    if (from.is_register()) outlive(kernel, from, to);
  }
  for (Instruction& instruction : kernel.code) for_each_read(instruction, replace);
}

/// Compilers spell an array access as a wide product with a power of two, and then a 64-bit sum.
/// Each op waits for the one before it, so making them one saves more than a dispatch.
void fuse_indexing(Kernel& kernel, const std::vector<bool>& single) {
  std::vector<const Instruction*> scaled(kernel.registers.size());  // By the low word it writes.
  const auto fuse = [&](Instruction& sum, unsigned product, unsigned base) {
    const Operand low = sum.inputs[product];
    const Instruction* source = low.is_register() ? scaled[low.value] : nullptr;
    if (source == nullptr || source->results[1] != sum.inputs[product + 1]) return false;
    sum.op = &op::add_index;
    sum.type = source->type;
    sum.inputs = {source->inputs[0], source->inputs[1], sum.inputs[base], sum.inputs[base + 1]};
    outlive(kernel, sum.inputs[0], low);
    return true;
  };
  for (Instruction& instruction : kernel.code) {
    Inputs& in = instruction.inputs;
    if (instruction.is(op::add) && instruction.type == Type::u64 && !fuse(instruction, 0, 2))
      fuse(instruction, 2, 0);
    if (!instruction.is(op::mad_wide) || bits(instruction.type) != 32 || !in[1].is_constant() ||
        !std::has_single_bit(in[1].value) || in[1].value >> 31 != 0) {
      continue;
    }
    instruction.op = &op::add_index;
    in[1].value = std::countr_zero(in[1].value);
    const auto stable = [&](Operand operand) {
      return operand.is_register() && single[operand.value];
    };
    if (in[2] == constant(0) && in[3] == constant(0) && stable(in[0]) &&
        std::ranges::all_of(instruction.results, stable)) {
      scaled[instruction.results[0].value] = &instruction;
    }
  }
}

void remove_unused_results(Kernel& kernel) {
  std::vector<u32> reads = count_reads(kernel);
  const auto unused = [&](Operand result) {
    return reads[result.value] == 0 && kernel.registers[result.value].life != Life::pinned;
  };
  for (Instruction& instruction : std::views::reverse(kernel.code)) {
    if (instruction.op->has(trait::effect) || !std::ranges::all_of(instruction.results, unused))
      continue;
    for_each_read(instruction, [&](Operand read) { --reads[read.value]; });
    instruction.op = nullptr;
  }
  erase_cleared(kernel);
}

void zero_unset_variables(Kernel& kernel) {
  const std::vector<LiveRange> ranges = live_ranges(kernel.code, kernel.registers);
  std::vector<Instruction> zeroing;
  for (u32 number = 0; number < ranges.size(); ++number) {
    if (!ranges[number].read_unset) continue;
    const Operand variable{kernel.registers[number].kind, number};
    zeroing.push_back(variable.kind == Operand::Kind::mask
                          ? Instruction{.op = &op::mask_logic,
                                        .results = {variable},
                                        .inputs = {constant(0), constant(0)}}
                          : Instruction{.op = &op::mov,
                                        .type = Type::u32,
                                        .results = {variable},
                                        .inputs = {constant(0)}});
    zeroing.back().stand_in = true;
  }
  kernel.code.insert(kernel.code.begin(), zeroing.begin(), zeroing.end());
}

std::vector<bool> single_assignments(const Kernel& kernel, std::span<const LiveRange> ranges) {
  std::vector<u32> writes(kernel.registers.size());
  for (const Instruction& instruction : kernel.code) {
    for (const Operand result : instruction.results)
      writes[result.value] += instruction.guard ? 2 : 1;
  }
  std::vector<bool> single(writes.size());
  for (std::size_t i = 0; i < single.size(); ++i) {
    single[i] = writes[i] == 1 && !ranges[i].read_unset && kernel.registers[i].life != Life::pinned;
  }
  return single;
}

}  // namespace

std::vector<bool> single_assignments(const Kernel& kernel) {
  return single_assignments(kernel, live_ranges(kernel.code, kernel.registers));
}

void simplify(Kernel& kernel, bool keeps_source) {
  if (keeps_source) return zero_unset_variables(kernel);
  remove_idle_control(kernel);
  forward_results(kernel);
  const std::vector<LiveRange> ranges = live_ranges(kernel.code, kernel.registers);
  const std::vector<bool> single = single_assignments(kernel, ranges);
  propagate_copies(kernel, single);
  fuse_indexing(kernel, single);
  remove_unused_results(kernel);
  // These passes add no read of an unset variable.
  if (std::ranges::any_of(ranges, &LiveRange::read_unset)) zero_unset_variables(kernel);
}

}  // namespace lanewise::ir
