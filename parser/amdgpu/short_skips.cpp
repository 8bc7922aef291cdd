#include <algorithm>
#include <span>

#include "ir/ops/control.inc"
#include "parser/amdgpu/kernel_lowering.h"
#include "parser/amdgpu/pinned_passes.h"

namespace lanewise::parser::amdgpu {
namespace {

constexpr std::size_t most_skipped = 4;

bool is_short_skip(std::span<const ir::Instruction> code) {
  const ir::Instruction& skip = code.front();
  const Operand exec{Operand::Kind::scalar, code::exec}, exec_high{exec.kind, exec.value + 1};
  if (!skip.is(op::jump_if_zero) || skip.inputs[0] != exec || skip.inputs[1] != exec_high)
    return false;
  for (const ir::Instruction& next : code.subspan(1, std::min(code.size() - 1, most_skipped + 1))) {
    if (next.is(op::label) || next.is(op::jump))
      return !next.guard && next.inputs[0] == skip.inputs[2];
    const auto is_lane = [](Operand result) { return result.kind == Operand::Kind::lane; };
    if (next.op->has(ir::trait::effect) || next.op->has(ir::trait::varies) ||
        !std::ranges::all_of(next.results, is_lane))
      break;
  }
  return false;
}

}  // namespace

void remove_short_skips(ir::Kernel& kernel) {
  for (std::size_t i = 0; i < kernel.code.size(); ++i) {
    if (is_short_skip(std::span(kernel.code).subspan(i))) kernel.code[i].op = nullptr;
  }
  std::erase_if(kernel.code, [](const ir::Instruction& each) { return each.op == nullptr; });
}

}  // namespace lanewise::parser::amdgpu
