#include "executive/checks/product_check.h"

#include <algorithm>

#include "ir/ops/bits.inc"
#include "ir/ops/warp_matrix.inc"
#include "ir/warp_product.h"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;

bool is_fence(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  return kernel.origins[instruction.origin].ordering.fence ==
         ir::Ordering::Fence::product_registers;
}

/// Compilers put these between a product and its wait, and the assembler makes nothing of them.
bool only_moves(const ir::Instruction& instruction) {
  return instruction.is(op::mov) ||
         (instruction.results.size() == 1 &&
          (instruction.is(op::shr) || instruction.is(op::extract) || instruction.is(op::insert) ||
           instruction.is(op::permute_bytes)));
}

/// The words of a product's A, if that is in registers.
std::span<const ir::Operand> factor_registers(const ir::Instruction& instruction) {
  constexpr unsigned first = 2, words = 4;
  const auto& product = static_cast<const ir::WarpProduct&>(*instruction.detail);
  return std::span(instruction.inputs)
      .subspan(first, product.a.source == ir::WarpProduct::Source::registers ? words : 0);
}

}  // namespace

bool is_warpgroup_product(const ir::Instruction& instruction) {
  return instruction.is(op::mma) &&
         static_cast<const ir::WarpProduct&>(*instruction.detail).by_warpgroup();
}

ProductPlan::ProductPlan(const ir::Kernel& kernel, std::vector<Interest>& interests)
    : places(kernel.registers.size(), none), watched(kernel.code.size()) {
  const auto holds = [&](ir::Operand each) {
    return each.is_register() && places[each.value] != none;
  };
  for (u32 before = none; std::exchange(before, count) != count;) {
    for (const ir::Instruction& each : kernel.code) {
      if (!is_warpgroup_product(each) &&
          !(only_moves(each) && std::ranges::any_of(each.inputs, holds)))
        continue;
      for (const ir::Operand result : each.results) {
        if (!holds(result)) places[result.value] = count++;
      }
    }
  }
  for (const ir::Instruction& each : kernel.code) {
    if (!is_warpgroup_product(each)) continue;
    for (const ir::Operand input : factor_registers(each)) {
      if (input.is_register() && !holds(input)) places[input.value] = count++;
    }
  }
  for (u32 at = 0; at < kernel.code.size() && count != 0; ++at) {
    const ir::Instruction& each = kernel.code[at];
    watched[at] = std::ranges::any_of(each.inputs, holds) ||
                  std::ranges::any_of(each.results, holds) || each.is(op::wait_products) ||
                  is_fence(kernel, each);
    interests[at].before |= watched[at];
  }
}

void ProductCheck::start() {
  for (State& wave : waves_) {
    wave.registers.assign(plan_.count, {});
    wave.finished_groups = wave.fences = wave.fenced_group = 0;
  }
}

/// Compilers move arithmetic across a fence, and the assembler mends that. So any fence since the
/// last commit will do.
void ProductCheck::check_fence(const Frame& frame, const State& wave) {
  if (wave.fenced_group > frame.wave.product_groups) return;
  const Party product = Party::of(frame, "product", frame.active);
  if (wave.fences == 0) {
    if (Finding* finding = log_.note("wait", product, product))
      finding->problem = "no wgmma.fence comes before a warp's first product";
    return;
  }
  for (const ir::Operand input : frame.source().inputs) {
    if (!input.is_register() || plan_.places[input.value] == ProductPlan::none) continue;
    const Pending& last = wave.registers[plan_.places[input.value]];
    if (last.written_at <= wave.fences) continue;
    Party write = Party::of(frame, "write", frame.active);
    write.origin = last.origin;
    if (Finding* finding = log_.note("wait", write, product))
      finding->problem =
          "no wgmma.fence lies between a write of a register and its use in a product";
    return;
  }
}

void ProductCheck::before(const Frame& frame) {
  const ir::Instruction& source = frame.source();
  State& wave = waves_[frame.wave.block.rank * frame.wave.block.waves.size() + frame.wave.index];
  const u64 committed = frame.wave.product_groups;
  if (source.is(op::wait_products)) {
    const u64 unfinished = std::min<u64>(frame.constant(0), committed);
    wave.finished_groups = std::max(wave.finished_groups, committed - unfinished);
    return;
  }
  if (is_fence(frame.wave.launch.program.kernel, source)) {
    ++wave.fences;
    wave.fenced_group = committed + 1;
  }
  const bool multiplies = is_warpgroup_product(source);
  // The next product may add to a result at once. Its inputs end with that sum.
  const std::size_t uses = source.inputs.size() - (multiplies ? source.results.size() : 0);
  Pending held;
  bool copies_product = false;
  for (const ir::Operand input : std::span(source.inputs).first(uses)) {
    if (!input.is_register() || plan_.places[input.value] == ProductPlan::none) continue;
    const Pending& pending = wave.registers[plan_.places[input.value]];
    copies_product |= pending.group != 0;
    if (pending.group > wave.finished_groups) held = pending;
  }
  if (held.group != 0 && !only_moves(source)) {
    Party product = Party::of(frame, "product", frame.wave.alive);
    product.origin = held.origin;
    if (Finding* finding = log_.note("wait", product, Party::of(frame, "use", frame.active))) {
      finding->problem = held.group > committed
                             ? "a product's result is used before a wgmma.commit_group and its wait"
                             : "a product's result is used before the wgmma.wait_group for it";
    }
    held = {};
  }
  if (multiplies) check_fence(frame, wave);
  if (multiplies) {
    held = {committed + 1, source.origin};
  } else if (!only_moves(source) || !copies_product) {
    held = {.origin = source.origin, .written_at = wave.fences + 1};
  }
  for (const ir::Operand result : source.results) {
    if (const u32 place = plan_.places[result.value]; place != ProductPlan::none)
      wave.registers[place] = held;
  }
}

}  // namespace lanewise::executive::checks
