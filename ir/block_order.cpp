#include "ir/block_order.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <ranges>

#include "ir/flow.h"
#include "ir/ops/control.inc"

namespace lanewise::ir {
namespace {

/// A depth-first walk from block 0.
struct Walk {
  std::vector<u32> entered, left;  ///< Times, from 1; 0 for a block that is never reached.
  std::vector<u32> preorder, postorder;

  explicit Walk(const std::vector<BasicBlock>& blocks)
      : entered(blocks.size()), left(blocks.size()) {
    std::vector<std::pair<u32, u32>> stack;  // A block, and its next successor.
    u32 time = 0;
    const auto enter = [&](u32 block) {
      entered[block] = ++time;
      preorder.push_back(block);
      stack.emplace_back(block, 0);
    };
    enter(0);
    while (!stack.empty()) {
      auto& [block, next] = stack.back();
      if (next == blocks[block].successors.size()) {
        left[block] = ++time;
        postorder.push_back(block);
        stack.pop_back();
      } else if (const u32 successor = blocks[block].successors[next++]; entered[successor] == 0) {
        enter(successor);
      }
    }
  }

  [[nodiscard]] bool below(u32 block, u32 ancestor) const {
    return entered[ancestor] <= entered[block] && left[block] <= left[ancestor];
  }
};

/// The header of the innermost loop around each block, not counting a loop that it heads itself.
/// The entry stands for the whole function.
std::vector<u32> enclosing_headers(const std::vector<BasicBlock>& blocks, const Walk& walk) {
  std::vector<u32> header(blocks.size()), outermost(blocks.size());
  std::iota(outermost.begin(), outermost.end(), 0);
  for (const u32 head : std::views::reverse(walk.preorder)) {
    std::vector<u32> pending = blocks[head].predecessors;
    while (!pending.empty()) {
      u32 block = pending.back();
      pending.pop_back();
      while (outermost[block] != block) block = outermost[block] = outermost[outermost[block]];
      if (block == head || !walk.below(block, head)) continue;
      header[block] = outermost[block] = head;
      std::ranges::copy(blocks[block].predecessors, std::back_inserter(pending));
    }
  }
  return header;
}

/// Reverse postorder, but with each loop's blocks directly after its header.
std::vector<u32> loop_order(const std::vector<BasicBlock>& blocks) {
  const Walk walk(blocks);
  const std::vector<u32> header = enclosing_headers(blocks, walk);
  std::vector<std::vector<u32>> members(blocks.size());
  for (const u32 block : walk.postorder) {
    if (block != 0) members[header[block]].push_back(block);
  }
  std::vector<u32> order, pending{0};
  while (!pending.empty()) {
    order.push_back(pending.back());
    pending.pop_back();
    std::ranges::copy(members[order.back()], std::back_inserter(pending));
  }
  for (u32 block = 0; block < blocks.size(); ++block) {
    if (walk.entered[block] == 0) order.push_back(block);
  }
  return order;
}

}  // namespace

void order_blocks(Kernel& kernel, std::size_t begin) {
  const std::vector<BasicBlock> blocks = basic_blocks(std::span(kernel.code).subspan(begin));
  const std::vector<u32> order = loop_order(blocks);
  if (std::ranges::is_sorted(order)) return;

  const auto start = kernel.code.begin() + static_cast<std::ptrdiff_t>(begin);
  std::vector<Instruction> old(std::make_move_iterator(start),
                               std::make_move_iterator(kernel.code.end()));
  kernel.code.resize(begin);
  const u32 first_label = kernel.labels;
  kernel.labels += blocks.size();
  const auto add = [&](const Op& op, u32 block, u32 origin) {
    kernel.code.push_back(
        {.op = &op, .origin = origin, .inputs = {{Operand::Kind::label, first_label + block}}});
  };
  for (u32 place = 0; place < order.size(); ++place) {
    const u32 block = order[place];
    if (place > 0 && order[place - 1] + 1 != block)
      add(op::label, block, old[blocks[block].begin].origin);
    std::move(old.begin() + blocks[block].begin, old.begin() + blocks[block].end,
              std::back_inserter(kernel.code));
    const bool next_follows = place + 1 < order.size() && order[place + 1] == block + 1;
    if (kernel.code.back().falls_through() && !next_follows)
      add(op::jump, block + 1, kernel.code.back().origin);
  }
}

}  // namespace lanewise::ir
