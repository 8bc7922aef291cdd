#include "ir/flow.h"

#include <unordered_map>

#include "ir/ops/control.inc"

namespace lanewise::ir {

std::vector<BasicBlock> basic_blocks(std::span<const Instruction> code) {
  std::vector<BasicBlock> blocks;
  std::unordered_map<u32, u32> block_of_label;
  for (u32 i = 0; i < code.size(); ++i) {
    const bool is_label = code[i].is(op::label);
    if (i == 0 || is_label || code[i - 1].op->has(trait::branches) ||
        !code[i - 1].falls_through()) {
      blocks.push_back({.begin = i});
    }
    if (is_label) block_of_label[code[i].inputs[0].value] = blocks.size() - 1;
    blocks.back().end = i + 1;
  }
  for (u32 from = 0; from < blocks.size(); ++from) {
    const auto connect = [&](u32 to) {
      blocks[from].successors.push_back(to);
      blocks[to].predecessors.push_back(from);
    };
    const Instruction& last = code[blocks[from].end - 1];
    for (const Operand input : last.inputs) {
      if (input.kind != Operand::Kind::label || last.is(op::label)) continue;
      if (const auto to = block_of_label.find(input.value); to != block_of_label.end()) {
        connect(to->second);
      }
    }
    if (last.falls_through() && from + 1 < blocks.size()) connect(from + 1);
  }
  return blocks;
}

}  // namespace lanewise::ir
