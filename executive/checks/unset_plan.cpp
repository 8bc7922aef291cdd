#include "executive/checks/unset_plan.h"

#include <algorithm>

#include "executive/checks/footprint.h"
#include "executive/checks/product_check.h"
#include "ir/ops/async.inc"
#include "ir/ops/buffer.inc"
#include "ir/ops/control.inc"
#include "ir/ops/exchange.inc"
#include "ir/ops/lanes.inc"
#include "ir/ops/mfma.inc"
#include "ir/ops/tensor_memory.inc"
#include "ir/ops/warp_matrix.inc"
#include "ir/ops/wave.inc"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using ir::Instruction;
using ir::Operand;
using Role = UnsetPlan::Role;

bool is_indexed(const Instruction& each) {
  return each.is(op::read_indexed) || each.is(op::write_indexed);
}
bool uses_tensor_memory(const Instruction& each) {
  return each.is(op::tmem_load) || each.is(op::tmem_store) || each.is(op::tmem_copy) ||
         each.is(op::tmem_product);
}
bool keeps_results(const Instruction& each) {
  return each.is(op::write_lane) || each.is(op::write_indexed);
}

Role role_of(const Instruction& each) {
  if (each.stand_in) return Role::stand_in;
  if (each.is(op::async_copy) || each.is(op::mbarrier_init)) return Role::fill;
  if (each.is(op::mbarrier_update) || each.is(op::mbarrier_test) || each.is(op::buffer_address))
    return Role::opaque;
  switch (Shape::of(each).kind) {
    case Shape::Kind::read:
      return each.space == ir::Space::global ? Role::opaque : Role::load;
    case Shape::Kind::write:
      return Role::store;
    case Shape::Kind::update:
      return Role::update;
    case Shape::Kind::none:
      break;
  }
  if (each.is(op::shuffle) || each.is(op::ballot) || each.is(op::match) || each.is(op::reduce))
    return Role::collective;
  if (is_warpgroup_product(each) || uses_tensor_memory(each)) return Role::product;
  if (each.is(op::buffer_store) || each.is(op::buffer_store_format)) return Role::scatter;
  if (each.is(op::mma) || each.is(op::mma_quads) || each.is(op::transpose_matrix) ||
      each.is(op::write_lane) || is_indexed(each)) {
    return Role::across;
  }
  if (each.op->has(ir::trait::effect)) return Role::opaque;
  const bool crosses =
      each.op->has(ir::trait::varies) && std::ranges::any_of(each.inputs, &Operand::is_register);
  return crosses ? Role::across : Role::lanewise;
}

/// How many of the first inputs choose an address, a branch or the lanes that take part.
std::size_t steering_inputs(const Instruction& each, Role role) {
  constexpr std::size_t of_buffer = 7;
  if (each.op->inputs.starts_with("sssss")) return of_buffer;
  if (role == Role::collective || is_indexed(each) || each.is(op::tmem_store)) return 1;
  if (each.op->has(ir::trait::branches) || each.is(op::set_active) || each.is(op::mark) ||
      each.is(op::async_copy) || each.is(op::bulk_copy) || each.is(op::tensor_copy) ||
      uses_tensor_memory(each)) {
    return each.inputs.size();
  }
  return each.space != ir::Space::none ? 2 : 0;
}

/// The registers that may ever hold an unset bit.
std::vector<bool> doubtful_registers(const ir::Kernel& kernel, const std::vector<Role>& roles) {
  std::vector<bool> doubtful(kernel.registers.size());
  for (std::size_t i = 0; i < doubtful.size(); ++i)
    doubtful[i] = kernel.registers[i].life == ir::Register::Life::pinned;
  const auto is_doubtful = [&](Operand each) { return each.is_register() && doubtful[each.value]; };
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t at = 0; at < roles.size(); ++at) {
      const Instruction& each = kernel.code[at];
      const Role role = roles[at];
      const bool gives = role == Role::stand_in || role == Role::load || role == Role::product ||
                         each.is(op::shuffle) ||
                         (role == Role::update && each.space != ir::Space::global);
      if (!gives && (role == Role::opaque || std::ranges::none_of(each.inputs, is_doubtful)))
        continue;
      for (const Operand result : each.results) {
        changed |= !doubtful[result.value];
        doubtful[result.value] = true;
      }
    }
  }
  return doubtful;
}

}  // namespace

void UnsetPlan::show_guards(ir::Kernel& kernel) {
  if (kernel.control == ir::Control::lockstep) return;  // There a guard is no part of the source.
  std::vector<Role> roles(kernel.code.size());
  std::ranges::transform(kernel.code, roles.begin(), role_of);
  const std::vector<bool> doubtful = doubtful_registers(kernel, roles);
  std::optional<ir::Guard> last;
  for (Instruction& each : std::exchange(kernel.code, {})) {
    if (each.guard && each.guard != last && each.guard->mask.is_register() &&
        doubtful[each.guard->mask.value]) {
      kernel.code.push_back({.op = &op::mark, .origin = each.origin, .inputs = {each.guard->mask}});
    }
    last = each.guard;
    kernel.code.push_back(std::move(each));
  }
}

UnsetPlan::UnsetPlan(const ir::Kernel& kernel, std::vector<Interest>& interests)
    : rows(kernel.code.size()) {
  for (const ir::Register& each : kernel.registers) {
    if (each.life == ir::Register::Life::pinned && each.kind == Operand::Kind::lane)
      pinned_lane_bytes += wave_lanes(kernel.control) * sizeof(u32);
  }
  std::vector<Role> roles(kernel.code.size());
  std::ranges::transform(kernel.code, roles.begin(), role_of);
  const std::vector<bool> doubtful = doubtful_registers(kernel, roles);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Instruction& each = kernel.code[at];
    const std::size_t inputs = each.inputs.size(), all = inputs + each.results.size();
    const auto add = [&](std::size_t begin, std::size_t end) -> u16 {
      const std::size_t before = slots_.size();
      for (std::size_t i = begin; i < end; ++i) {
        const Operand operand = i < inputs ? each.inputs[i] : each.results[i - inputs];
        if (operand.is_register() && doubtful[operand.value])
          slots_.push_back({0, static_cast<u16>(i), operand.kind});
      }
      return slots_.size() - before;
    };
    has_tensor_memory |= uses_tensor_memory(each) || each.is(op::tmem_allocate);
    const Role role = roles[at];
    const std::size_t steering = steering_inputs(each, role);
    Row& row = rows[at];
    row.first = slots_.size();
    row.steering = add(0, steering);
    row.inputs = role == Role::opaque ? 0 : add(steering, keeps_results(each) ? all : inputs);
    row.results = add(inputs, all);
    row.in_all_lanes = keeps_results(each) || each.is(op::mfma);
    row.scalar = each.is_scalar() || each.is(op::set_active) || each.is(op::jump_if_zero) ||
                 each.is(op::jump_unless_zero);
    const bool writes_near =
        role == Role::product || role == Role::fill ||
        ((role == Role::store || role == Role::update) && each.space != ir::Space::global);
    if (slots_.size() == row.first && !writes_near) continue;
    row.role = role;
    interests[at].before = role != Role::product || row.steering != 0;
    interests[at].after = role == Role::product;
    interests[at].whole_wave |= each.op->has(ir::trait::suspends) &&
                                (role == Role::across || role == Role::load || role == Role::store);
  }
  slots_.emplace_back();
  find_runs(kernel, interests);
}

void UnsetPlan::place(const Program& program) {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Row& row = rows[at];
    const Step* step = program.step_at(program.offsets[at]);
    for (u32 i = 0, count = row.steering + row.inputs + row.results; i < count; ++i)
      slots_[row.first + i].offset = step->operand(slots_[row.first + i].operand);
  }
  place_runs(program);
}

}  // namespace lanewise::executive::checks
