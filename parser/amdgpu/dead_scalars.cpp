#include <algorithm>

#include "ir/flow.h"
#include "ir/ops/fused.inc"
#include "ir/ops/integer.inc"
#include "parser/amdgpu/kernel_lowering.h"
#include "parser/amdgpu/pinned_passes.h"

namespace lanewise::parser::amdgpu {
namespace {

using Live = std::bitset<KernelLowering::scalar_count>;

enum class Use : u8 { none, not_last_result, all };

/// Changes an op whose carry nobody reads to a cheaper one that makes none.
void drop_carry(ir::Instruction& instruction) {
  if (instruction.is(op::mad_wide_carry)) {
    instruction.op = &op::mad_wide;
  } else if (instruction.is(op::add_carry) && instruction.inputs.back() == ir::constant(0)) {
    instruction.op = &op::add;
    instruction.inputs.pop_back();
  } else {
    return;
  }
  instruction.results.pop_back();
}

class Sweep {
 public:
  explicit Sweep(ir::Kernel& kernel)
      : kernel_(kernel), read_(kernel.registers.size()), uses_(kernel.code.size()) {}

  void run() {
    const std::vector<ir::BasicBlock> blocks = basic_blocks(kernel_.code);
    std::vector<Live> live_in(blocks.size());
    while (std::exchange(changed_, false)) {
      for (std::size_t i = blocks.size(); i-- > 0;) {
        Live live;
        for (const u32 next : blocks[i].successors) live |= live_in[next];
        for (u32 at = blocks[i].end; at-- > blocks[i].begin;) step_back(at, live);
        changed_ |= std::exchange(live_in[i], live) != live;
      }
    }
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      if (uses_[i] == Use::none) kernel_.code[i].op = nullptr;
      if (uses_[i] == Use::not_last_result) drop_carry(kernel_.code[i]);
    }
    std::erase_if(kernel_.code, [](const ir::Instruction& each) { return each.op == nullptr; });
  }

 private:
  static bool is_pinned_scalar(Operand operand) { return operand.value < Live().size(); }

  static Live covered(Operand operand) {
    if (!is_pinned_scalar(operand)) return {};
    return Live(operand.kind == Operand::Kind::mask ? 3 : 1) << operand.value;
  }

  void step_back(u32 index, Live& live) {
    const ir::Instruction& instruction = kernel_.code[index];
    const auto used = [&](Operand result) {
      if (is_pinned_scalar(result)) return (covered(result) & live).any();
      return read_[result.value] ||
             kernel_.registers[result.value].life == ir::Register::Life::pinned;
    };
    const bool effect = instruction.op->has(ir::trait::effect);
    if (!effect && std::ranges::none_of(instruction.results, used)) return;
    uses_[index] = effect || used(instruction.results.back()) ? Use::all : Use::not_last_result;
    // An op with an effect may leave some of its results as they were.
    if (!effect && !instruction.guard) {
      for (const Operand result : instruction.results) live &= ~covered(result);
    }
    for_each_read(instruction, [&](Operand read) {
      live |= covered(read);
      changed_ |= !read_[read.value];
      read_[read.value] = true;
    });
  }

  ir::Kernel& kernel_;
  std::vector<bool> read_;
  std::vector<Use> uses_;
  bool changed_ = true;
};

}  // namespace

void remove_dead_scalars(ir::Kernel& kernel) { Sweep(kernel).run(); }

}  // namespace lanewise::parser::amdgpu
