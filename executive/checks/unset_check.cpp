#include "executive/checks/unset_check.h"

#include <algorithm>

#include "ir/async.h"
#include "ir/ops/async.inc"
#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/tensor_memory.inc"
#include "ir/ops/wave.inc"
#include "ir/tensor_memory.h"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using Role = UnsetPlan::Role;
using Trial = UnsetRegisters::Trial;

constexpr std::array all_trials{Trial::flipped,  Trial::zero,  Trial::large,
                                Trial::negative, Trial::mixed, Trial::neighbour};

/// One trial does for an op that only moves bits, and for a product, which it gives a NaN.
std::span<const Trial> trials_for(const ir::Instruction& source, Role role) {
  const bool compares = source.op->results == "m" && source.op->inputs == "TT";
  if (source.is(op::mov) || source.is(op::shuffle) ||
      (role != Role::lanewise && role != Role::collective))
    return std::span(all_trials).first(1);
  return std::span(all_trials).first(all_trials.size() - (compares ? 0 : 1));
}

}  // namespace

UnsetCheck::UnsetCheck(const UnsetPlan& plan, const Cluster& cluster, Log& log)
    : plan_(plan),
      cluster_(cluster),
      log_(log),
      block_waves_(cluster.blocks[0]->waves.size()),
      memory_(cluster, plan.has_tensor_memory),
      scratch_(cluster.launch.program.layout.bytes) {
  const Program& program = cluster.launch.program;
  for (std::size_t i = 0; i < block_waves_ * cluster.blocks.size(); ++i)
    waves_.emplace_back(program.layout, wave_lanes(program.kernel.control));
}

void UnsetCheck::start() {
  for (const auto& block : cluster_.blocks) {
    for (const Wave& wave : block->waves) {
      registers_of(wave).start(cluster_.launch.program.layout.pinned_bytes, plan_.pinned_lane_bytes,
                               wave.alive);
    }
  }
  memory_.start();
}

void UnsetCheck::report(const Frame& frame, const Birth& birth, u64 lanes,
                        std::string_view reached) {
  Finding* finding = log_.note("unset", birth.party, Party::of(frame, "use", lanes));
  if (finding == nullptr) return;
  std::string from = "a register that was never written";
  if (birth.kind == Birth::Kind::absent_lane) from = "a lane that takes no part in the shuffle";
  if (birth.kind == Birth::Kind::memory)
    from =
        log_.locate(*finding, birth.memory, birth.address, birth.bytes) + " that nothing has set";
  finding->problem = fmt::format("a value from {} reaches {}", from, reached);
}

void UnsetCheck::check_steering(const Frame& frame, const Row& row) {
  const UnsetRegisters& registers = registers_of(frame.wave);
  u64 lanes = registers.lanes_of(plan_.steering(row)) & row.lanes_read(frame);
  if (lanes == 0) return;
  const ir::Instruction& source = frame.source();
  if (const u32 rows = Shape::of(source).rows; rows != 0) lanes &= low_bits(rows);
  const auto is_zero = [&](unsigned operand) {
    u32 known = *frame.words(operand);
    for (const Slot slot : plan_.steering(row))
      known &= slot.operand == operand ? ~registers.unset_bits(slot, 0) : ~u32{0};
    return known == 0;
  };
  // One bit that is known to be 1 decides a test for zero.
  const bool tests = source.is(op::jump_if_zero) || source.is(op::jump_unless_zero);
  if (lanes == 0 || (tests && !(is_zero(0) && is_zero(1)))) return;
  const bool branches = source.op->has(ir::trait::branches) || source.is(op::mark) ||
                        source.is(op::set_active) || row.role == Role::collective;
  report(frame, registers.birth_of(frame, plan_.steering(row), lanes), lanes & frame.wave.alive,
         branches ? "a branch or a guard" : "an address");
}

void UnsetCheck::compute(const Frame& frame, const Row& row, u64 unset) {
  UnsetRegisters& registers = registers_of(frame.wave);
  const u64 written = row.in_all_lanes ? ~u64{0} : frame.active;
  if (unset == 0) return registers.clear(plan_.results(row), ~written);
  const Birth birth = registers.birth_of(frame, plan_.inputs(row), unset);
  rehearsing_ = true;
  registers.propagate(frame, scratch_.data(), plan_.inputs(row), plan_.results(row), written,
                      trials_for(frame.source(), row.role));
  rehearsing_ = false;
  registers.set_birth(plan_.results(row), birth);
}

/// Lanes that meet from different places come one group at a time, and their results count as set.
void UnsetCheck::exchange(const Frame& frame, const Row& row) {
  UnsetRegisters& registers = registers_of(frame.wave);
  u64 members = 0;
  for (const unsigned lane : SetBits{frame.active == frame.wave.alive ? 0 : frame.active})
    members |= frame.words(0)[lane];
  if ((members & frame.wave.alive & ~frame.active) != 0) return compute(frame, row, 0);
  const u64 unset = registers.lanes_of(plan_.inputs(row)) & frame.active;
  const u64 strays = frame.source().is(op::shuffle) && frame.active != low_bits(32)
                         ? registers.reading_absent_lanes(frame, scratch_.data())
                         : 0;
  compute(frame, row, unset);
  if (strays == 0) return;
  registers.spoil(plan_.results(row)[0], strays);
  registers.set_birth(plan_.results(row).first(1),
                      {Party::of(frame, "shuffle", strays), Birth::Kind::absent_lane});
}

void UnsetCheck::hold_unset(const Frame& frame, const Patch& patch) {
  const u64 lanes = memory_.unset_lanes(frame, patch);
  if (lanes == 0) return;
  if (!memory_.holds_any()) {
    const unsigned lane = std::countr_zero(lanes);
    u64 address = patch.address + patch.offsets[lane];
    if (patch.memory == Memory::local) address = address / 4 / frame.wave.lanes * 4 + address % 4;
    born_ = {Party::of(frame, "read", lanes), Birth::Kind::memory, patch.memory, address,
             patch.bytes};
  }
  memory_.hold(frame, patch, lanes);
}

void UnsetCheck::read_held(const Frame& frame, const Row& row) {
  UnsetRegisters& registers = registers_of(frame.wave);
  rehearsing_ = true;
  registers.propagate(frame, scratch_.data(), plan_.inputs(row), plan_.results(row), frame.active,
                      std::span(all_trials).first(1),
                      [&](bool flipped) { memory_.held.flip(flipped); });
  rehearsing_ = false;
  registers.set_birth(plan_.results(row), born_);
  memory_.release();
}

void UnsetCheck::load(const Frame& frame, const Row& row, Footprint& footprint) {
  if (frame.source().space != ir::Space::shared || !memory_.is_all_set()) {
    for (const Patch& patch : footprint.patches(frame)) hold_unset(frame, patch);
  }
  if (memory_.holds_any()) return read_held(frame, row);
  registers_of(frame.wave).clear(plan_.results(row), ~frame.active);
}

/// The active lanes that store an unset bit.
u64 UnsetCheck::unset_data(const Frame& frame, const Row& row) {
  const UnsetRegisters& registers = registers_of(frame.wave);
  u64 lanes = registers.lanes_of(plan_.inputs(row)) & frame.active;
  const u32 width = bits(frame.source().type);
  if (lanes == 0 || width == 0 || width >= 32) return lanes;
  for (const unsigned lane : SetBits{lanes}) {
    u32 unset = 0;
    for (const Slot slot : plan_.inputs(row)) unset |= registers.unset_bits(slot, lane);
    if ((unset & low_bits(width)) == 0) lanes ^= u64{1} << lane;
  }
  return lanes;
}

void UnsetCheck::store(const Frame& frame, const Row& row, Footprint& footprint) {
  UnsetRegisters& registers = registers_of(frame.wave);
  u64 unset = unset_data(frame, row), escaping = unset;
  if (frame.source().space != ir::Space::global) {
    escaping = 0;
    for (const Patch& patch : footprint.patches(frame)) {
      memory_.fill(frame, patch, patch.lanes, false);
      if (patch.memory != Memory::global) continue;
      escaping |= unset & patch.lanes;
    }
  }
  if (escaping != 0)
    report(frame, registers.birth_of(frame, plan_.inputs(row), escaping), escaping,
           "global memory");
  if (unset == 0 || escaping != 0) return;
  registers.rehearse(frame, scratch_.data(), plan_.inputs(row), Trial::flipped);
  for (const Patch& patch : footprint.patches(frame)) memory_.hold(frame, patch, patch.lanes);
  registers.rehearse(frame, scratch_.data(), plan_.inputs(row), Trial::actual);
  memory_.held.mark_changes();
  memory_.release();
}

/// An atomic cannot run twice, so any unset bit spoils all of its value.
void UnsetCheck::update(const Frame& frame, const Row& row, Footprint& footprint) {
  UnsetRegisters& registers = registers_of(frame.wave);
  const ir::Instruction& source = frame.source();
  const u64 unset = unset_data(frame, row);
  u64 escaping = unset, old_unset = 0;
  if (source.space != ir::Space::global) {
    const bool replaces =
        source.is(op::atomic) && ir::Combine{source.variant} == ir::Combine::exchange;
    for (const Patch& patch : footprint.patches(frame)) {
      if (patch.memory == Memory::global) continue;
      escaping &= ~patch.lanes;
      old_unset |= memory_.unset_lanes(frame, patch);
      if (old_unset != 0) hold_unset(frame, patch);
      if (replaces) memory_.fill(frame, patch, patch.lanes, false);
      if (unset != 0) memory_.fill(frame, patch, unset, true);
    }
    memory_.release();
  }
  if (escaping != 0)
    report(frame, registers.birth_of(frame, plan_.inputs(row), escaping), escaping,
           "global memory");
  compute(frame, row, 0);
  if (old_unset == 0) return;
  for (const Slot slot : plan_.results(row)) registers.spoil(slot, old_unset);
  registers.set_birth(plan_.results(row), born_);
}

void UnsetCheck::follow(const Frame& frame, const Row& row, Footprint& footprint) {
  UnsetRegisters& registers = registers_of(frame.wave);
  if (registers.lanes_of(plan_.steering(row)) != 0) check_steering(frame, row);
  switch (row.role) {
    case Role::lanewise:
      return compute(frame, row, registers.lanes_of(plan_.inputs(row)) & row.lanes_read(frame));
    case Role::across:
      return compute(frame, row, registers.lanes_of(plan_.inputs(row)));
    case Role::collective:
      return exchange(frame, row);
    case Role::stand_in:
      registers.spoil(plan_.results(row)[0], frame.active);
      return registers.forget_birth(plan_.results(row)[0]);
    case Role::opaque:
      return compute(frame, row, 0);
    case Role::load:
      return load(frame, row, footprint);
    case Role::store:
      return store(frame, row, footprint);
    case Role::update:
      return update(frame, row, footprint);
    case Role::fill:
      for (const Patch& patch : footprint.patches(frame)) {
        if (patch.writes) memory_.fill(frame, patch, patch.lanes, false);
      }
      return;
    case Role::none:
    case Role::product:
    case Role::scatter:
      return;
  }
}

/// Follows each instruction of a run, on the values that it will have, and then puts the registers
/// back.
void UnsetCheck::run_ahead(const Frame& frame, const UnsetPlan::Run& run, Footprint& footprint) {
  const Program& program = cluster_.launch.program;
  for (u32 at = run.begin; at < run.end; ++at) {
    const Frame each{program.step_at(program.offsets[at]), frame.registers, frame.active,
                     frame.wave};
    follow(each, plan_.rows[at], footprint);
    if (at + 1 == run.end) break;
    for (unsigned i = 0; const ir::Operand result : each.source().results) {
      u32* words = each.words(each.result(i++));
      const u32 count = registers_of(frame.wave).words_of({.kind = result.kind});
      undo_.emplace_back(words, count);
      old_words_.insert(old_words_.end(), words, words + count);
    }
    LoneStep(*each.step).run(each, each.registers);
  }
  for (; !undo_.empty(); undo_.pop_back()) {
    const auto [words, count] = undo_.back();
    std::copy(old_words_.end() - count, old_words_.end(), words);
    old_words_.resize(old_words_.size() - count);
  }
}

/// An op has written tensor memory. If it read anything unset it runs again, to see what changes.
void UnsetCheck::write_touched(const Frame& frame, const Row& row) {
  UnsetRegisters& registers = registers_of(frame.wave);
  if (!memory_.holds_any() && registers.lanes_of(plan_.inputs(row)) == 0) {
    for (const Patch& patch : written_) memory_.fill(frame, patch, patch.lanes, false);
    return;
  }
  const Holding read = std::exchange(memory_.held, {});
  for (const Patch& patch : written_) memory_.hold(frame, patch, patch.lanes);
  read.flip(true);
  rehearsing_ = true;
  registers.rehearse(frame, scratch_.data(), plan_.inputs(row), Trial::flipped);
  rehearsing_ = false;
  memory_.held.mark_changes();
  read.flip(false);
  memory_.held.flip(false);
  memory_.release();
}

/// A product tells what it reads only as it runs. Its sum has changed by then, but depends on the
/// same bits.
void UnsetCheck::after(const Frame& frame) {
  const Row& row = plan_.rows[frame.step->instruction];
  if (row.role != Role::product) return;
  if (!written_.empty()) {
    write_touched(frame, row);
    return written_.clear();
  }
  if (memory_.holds_any()) return read_held(frame, row);
  compute(frame, row, registers_of(frame.wave).lanes_of(plan_.inputs(row)));
}

void UnsetCheck::touched(const Frame& frame, const Patch& patch) {
  const ir::Instruction& source = frame.source();
  const bool copies = source.is(op::bulk_copy) || source.is(op::tensor_copy);
  const auto* transfer =
      copies ? static_cast<const ir::BulkTransfer*>(source.detail.get()) : nullptr;
  const Row& row = plan_.rows[frame.step->instruction];
  if (row.role == Role::scatter) {
    if (const u64 lanes = unset_data(frame, row) & patch.lanes; lanes != 0)
      report(frame, registers_of(frame.wave).birth_of(frame, plan_.inputs(row), lanes), lanes,
             "global memory");
  } else if (patch.writes && row.role == Role::product) {
    // A second run of a product must start from the same sum.
    if (source.is(op::tmem_product) &&
        (frame.mask(ir::TmemProduct::Input::accumulates) & frame.active) != 0 &&
        (memory_.holds_any() || memory_.unset_lanes(frame, patch) != 0)) {
      memory_.hold(frame, patch, patch.lanes);
    }
    written_.push_back(patch);
  } else if (patch.writes) {
    if (transfer == nullptr || !transfer->reduction)
      memory_.fill(frame, patch, patch.lanes, source.is(op::tmem_free));
  } else if (row.role == Role::product) {
    hold_unset(frame, patch);
  } else if (transfer != nullptr && transfer->to_global) {
    hold_unset(frame, patch);
    if (memory_.holds_any()) report(frame, born_, patch.lanes, "global memory");
    memory_.release();
  }
}

}  // namespace lanewise::executive::checks
