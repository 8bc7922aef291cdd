// Divides a program into the runs that the check of unset values looks at as one.
#include <boost/container/flat_map.hpp>
#include <boost/container/flat_set.hpp>
#include <boost/container/static_vector.hpp>

#include "executive/checks/unset_plan.h"
#include "ir/ops/control.inc"
#include "ir/ops/memory.inc"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using ir::Instruction;
using Kind = ir::Operand::Kind;
using Role = UnsetPlan::Role;

/// One unset input makes the check go through its whole run.
constexpr u32 longest_run = 64;

/// Whether the check can run it ahead of its time, and take that back.
bool can_run_ahead(const Instruction& each) {
  if (each.is(op::mark) || (each.is(op::load) && each.space == ir::Space::global)) return true;
  return !each.op->has(ir::trait::effect) && !each.op->has(ir::trait::varies) && !each.stand_in &&
         each.mode.rounding == ir::Rounding::nearest_even;
}

/// Whether it looks at nothing but its operands in the active lanes.
bool can_join(const Instruction& each, Role role) {
  if (each.op->has(ir::trait::suspends) || each.is(op::label) || each.is(op::poll)) return false;
  return role == Role::none || role == Role::lanewise || role == Role::opaque ||
         (role == Role::store && each.space == ir::Space::global);
}

/// A guard is tested anew after an instruction that may have changed it.
bool keeps_lanes(const Instruction& each, const Instruction& next) {
  return each.guard == next.guard &&
         (!each.guard || std::ranges::all_of(each.results, [](ir::Operand result) {
           return result.kind == Kind::lane;
         }));
}

struct Place {
  bool scalar;
  u32 offset;
  auto operator<=>(const Place&) const = default;
};
using PlaceSet = boost::container::flat_set<Place>;

/// In lockstep a mask is two scalars.
boost::container::static_vector<Place, 2> places_of(Slot slot, const Program& program) {
  if (slot.kind == Kind::scalar) return {{true, slot.offset}};
  if (slot.kind == Kind::mask && program.kernel.control == ir::Control::lockstep)
    return {{true, slot.offset}, {true, slot.offset + u32{sizeof(u32)}}};
  return {{false, UnsetRegisters::wide_offset(slot, program.layout)}};
}

PlaceSet places_of(Slots slots, const Program& program) {
  PlaceSet places;
  for (const Slot slot : slots) {
    for (const Place place : places_of(slot, program)) places.insert(place);
  }
  return places;
}

/// What a run reads before it writes it, and what else it writes that may be read later. `reads`
/// counts those of each register in the whole kernel.
std::pair<PlaceSet, PlaceSet> places_of_run(const UnsetPlan& plan, const UnsetPlan::Run& run,
                                            const Program& program, std::span<const u32> reads) {
  const ir::Kernel& kernel = program.kernel;
  boost::container::flat_map<u32, u32> reads_inside;
  for (const Instruction& each : std::span(kernel.code).subspan(run.begin, run.end - run.begin)) {
    for (const ir::Operand input : each.inputs) {
      if (input.is_register()) ++reads_inside[input.value];
    }
  }
  PlaceSet read, known, written;
  for (u32 at = run.begin; at < run.end; ++at) {
    const UnsetPlan::Row& row = plan.rows[at];
    for (const Place place :
         places_of(Slots(plan.steering(row).data(), row.steering + row.inputs), program)) {
      if (known.insert(place).second) read.insert(place);
    }
    const Instruction& each = kernel.code[at];
    for (const Slot slot : plan.results(row)) {
      const u32 number = each.results[slot.operand - each.inputs.size()].value;
      const bool outlives = kernel.registers[number].life == ir::Register::Life::pinned ||
                            reads_inside[number] != reads[number];
      for (const Place place : places_of(slot, program)) {
        known.insert(place);
        if (outlives && !read.contains(place)) written.insert(place);
      }
    }
  }
  return {read, written};
}

}  // namespace

void UnsetPlan::find_runs(const ir::Kernel& kernel, std::vector<Interest>& interests) {
  const std::vector<Instruction>& code = kernel.code;
  for (u32 begin = 0, end = 1; begin < code.size(); begin = end++) {
    if (rows[begin].role == Role::none || !can_join(code[begin], rows[begin].role)) continue;
    for (; end < code.size() && end - begin < longest_run && can_run_ahead(code[end - 1]) &&
           keeps_lanes(code[end - 1], code[end]) && can_join(code[end], rows[end].role);
         ++end) {
      interests[end].before = false;
    }
    runs.push_back({begin, end});
    rows[begin].run = runs.size();
  }
}

void UnsetPlan::place_runs(const Program& program) {
  const ir::Kernel& kernel = program.kernel;
  std::vector<u32> reads(kernel.registers.size());
  for (const Instruction& each : kernel.code)
    for_each_read(each, [&](ir::Operand read) { ++reads[read.value]; });
  const auto keep = [&](const PlaceSet& places) {
    std::vector<u32>& offsets = offsets_.emplace_back();
    for (const Place place : places) offsets.push_back(place.offset);
    const std::size_t wide = std::ranges::count(places, false, &Place::scalar);
    return Places{std::span(offsets).first(wide), std::span(offsets).subspan(wide)};
  };
  for (Run& run : runs) {
    const auto [read, written] = places_of_run(*this, run, program, reads);
    run.read = keep(read);
    run.written = keep(written);
  }
}

}  // namespace lanewise::executive::checks
