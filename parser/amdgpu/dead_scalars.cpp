#include <algorithm>
#include <ranges>

#include "ir/flow.h"
#include "parser/amdgpu/kernel_lowering.h"

namespace lanewise::parser::amdgpu {
namespace {

using Live = std::bitset<KernelLowering::scalar_count>;

class Sweep {
 public:
  explicit Sweep(ir::Kernel& kernel)
      : kernel_(kernel), read_(kernel.registers.size()), needed_(kernel.code.size()) {}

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
    for (std::size_t i = 0; i < needed_.size(); ++i) {
      if (!needed_[i]) kernel_.code[i].op = nullptr;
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
    needed_[index] = true;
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
  std::vector<bool> read_, needed_;
  bool changed_ = true;
};

}  // namespace

void remove_dead_scalars(ir::Kernel& kernel) { Sweep(kernel).run(); }

}  // namespace lanewise::parser::amdgpu
