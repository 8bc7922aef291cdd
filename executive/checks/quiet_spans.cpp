#include "executive/checks/quiet_spans.h"

#include <algorithm>
#include <ranges>

#include "ir/flow.h"
#include "ir/ops/control.inc"
#include "ir/ops/memory.inc"
#include "ir/variants.h"

namespace lanewise::executive::checks {
namespace {

bool stops_whole_block(const ir::Instruction& each) {
  return each.is(ir::op::barrier) && ir::Barrier{each.variant} == ir::Barrier::sync &&
         each.inputs[1] == ir::constant(0);
}

bool may_write_shared(const ir::Instruction& each) {
  const Shape::Kind kind = Shape::of(each).kind;
  if (kind == Shape::Kind::read || each.op->name.starts_with("buffer_")) return false;
  return each.space != ir::Space::global ||
         (!each.is(ir::op::store) && kind != Shape::Kind::update);
}

}  // namespace

std::vector<bool> find_quiet_spans(const ir::Kernel& kernel, const Sites& sites) {
  const std::vector<ir::BasicBlock> blocks = basic_blocks(kernel.code);
  std::vector<bool> quiet(kernel.code.size()), writes_from(blocks.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (const ir::BasicBlock& block : std::views::reverse(blocks)) {
      bool writes =
          std::ranges::any_of(block.successors, [&](u32 next) { return writes_from[next]; });
      for (u32 at = block.end; at-- > block.begin;) {
        if (stops_whole_block(kernel.code[at])) quiet[at] = !std::exchange(writes, false);
        writes = writes || (sites.first[at] != 0 && may_write_shared(kernel.code[at]));
      }
      changed |= writes != writes_from[&block - blocks.data()];
      writes_from[&block - blocks.data()] = writes;
    }
  }
  return quiet;
}

}  // namespace lanewise::executive::checks
