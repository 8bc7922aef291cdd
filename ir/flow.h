// The control-flow graph of a run of instructions.
#pragma once

#include <span>
#include <vector>

#include "ir/instruction.h"

namespace lanewise::ir {

struct BasicBlock {
  u32 begin = 0, end = 0;
  std::vector<u32> successors;  ///< Branch targets, then the block it falls into.
  std::vector<u32> predecessors;
};

/// The blocks in code order. A branch to a label outside `code` makes no edge.
std::vector<BasicBlock> basic_blocks(std::span<const Instruction> code);

}  // namespace lanewise::ir
