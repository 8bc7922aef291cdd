#include "executive/checks/unset_registers.h"

#include <algorithm>

namespace lanewise::executive::checks {
namespace {

using Kind = ir::Operand::Kind;
using Trial = UnsetRegisters::Trial;

std::size_t mark_bytes(u32 register_bytes) { return (register_bytes / 128 + 1) * sizeof(u64); }

/// What goes in the unset bits, for the trials that put the same in every lane.
u32 pattern_of(Trial trial, u32 offset) {
  switch (trial) {
    case Trial::large:  // As an integer and in every floating format.
      return 0x7b7b'7b7b;
    case Trial::negative:
      return 0xfbfb'fbfb;
    case Trial::mixed:  // So that two unset values differ.
      return (offset + 1) * 0x9e37'79b9'7f4a'7c15 >> 29;
    case Trial::flipped:
      return ~u32{0};
    default:
      return 0;
  }
}

}  // namespace

UnsetRegisters::UnsetRegisters(const RegisterLayout& layout, unsigned lanes)
    : lanes_(lanes),
      lockstep_(lanes == 64),
      bytes_(layout.bytes),
      bits_(layout.bytes + mark_bytes(layout.bytes)) {
  std::memset(bits_.data(), 0, bytes_);
}

void UnsetRegisters::start(u32 pinned_bytes, u32 lane_bytes, u64 alive) {
  std::memset(bits_.data() + bytes_, 0, mark_bytes(bytes_));
  std::memset(bits_.data(), 0xff, pinned_bytes);
  for (u32 offset = 0; offset < lane_bytes; offset += lanes_ * sizeof(u32))
    set_wide({offset, 0, Kind::lane}, alive);
  if (!births_.empty()) births_.clear();
}

unsigned UnsetRegisters::words_of(Slot slot) const {
  if (slot.kind == Kind::lane) return lanes_;
  return slot.kind == Kind::mask ? 2 : 1;
}

void UnsetRegisters::spoil(Slot slot, u64 lanes) {
  if (slot.kind == Kind::scalar) {
    *bits(slot) = ~u32{0};
    return;
  }
  set_wide(slot, wide(slot) | lanes);
  if (slot.kind == Kind::mask) return;
  for (const unsigned lane : SetBits{lanes}) bits(slot)[lane] = ~u32{0};
}

u32 UnsetRegisters::unset_bits(Slot slot, unsigned lane) const {
  return slot.kind != Kind::lane || (wide(slot) >> lane & 1) != 0 ? bits(slot)[lane] : 0;
}

Birth UnsetRegisters::birth_of(const Frame& frame, Slots slots, u64 lanes) const {
  for (const Slot& slot : slots) {
    if ((lanes_of({&slot, 1}) & lanes) == 0) continue;
    const auto found = births_.find(slot.offset);
    if (found != births_.end()) return found->second;
    break;
  }
  return {Party::of(frame, "read", lanes_of(slots) & lanes & frame.wave.alive)};
}

void UnsetRegisters::set_birth(Slots slots, const Birth& birth) {
  for (const Slot& slot : slots) {
    if (lanes_of({&slot, 1}) != 0) births_.insert_or_assign(slot.offset, birth);
  }
}

void UnsetRegisters::copy_operands(const Frame& frame, std::byte* scratch, Slots inputs) {
  const ir::Instruction& source = frame.source();
  for (unsigned i = 0; i < source.inputs.size(); ++i) {
    if (source.inputs[i].is_constant() && operand_letter(source.op->inputs, source.type, i) == 'k')
      continue;
    // This may run on into other registers, of which the file ends with some.
    std::memcpy(scratch + frame.step->operand(i), frame.words(i), lanes_ * sizeof(u32));
  }
  for (const Slot slot : inputs) {
    if (slot.kind != Kind::lane || wide(slot) == 0) continue;
    for (const unsigned lane : SetBits{~wide(slot) & low_bits(lanes_)}) bits(slot)[lane] = 0;
  }
}

void UnsetRegisters::try_out(const Frame& frame, std::byte* scratch, Slots inputs,
                             Trial trial) const {
  const unsigned count = frame.step->input_count;
  for (unsigned i = count; const ir::Operand result : frame.source().results) {
    std::memcpy(scratch + frame.step->operand(i), frame.words(i),
                words_of({.kind = result.kind}) * sizeof(u32));
    ++i;
  }
  for (const Slot slot : trial == Trial::actual ? Slots() : inputs) {
    if (slot.kind == Kind::lane && wide(slot) == 0) continue;
    const u32* __restrict actual = frame.words(slot.operand);
    const u32* __restrict unset = bits(slot);
    const u32* __restrict base =
        trial == Trial::neighbour ? frame.words((slot.operand + count / 2) % count) : actual;
    const u32 kept = trial == Trial::neighbour || trial == Trial::flipped ? ~u32{0} : 0;
    const u32 pattern = pattern_of(trial, slot.offset);
    auto* __restrict words = reinterpret_cast<u32*>(scratch + slot.offset);
    for (unsigned i = 0, end = words_of(slot); i < end; ++i)
      words[i] = (actual[i] & ~unset[i]) | (((base[i] & kept) ^ pattern) & unset[i]);
  }
  LoneStep(*frame.step).run(frame, scratch);
}

u64 UnsetRegisters::reading_absent_lanes(const Frame& frame, std::byte* scratch) {
  const u32 spare = frame.wave.launch.program.layout.exchange_offset;
  copy_operands(frame, scratch, {});
  for (unsigned lane = 0; lane < lanes_; ++lane)
    reinterpret_cast<u32*>(scratch + spare)[lane] = ~frame.active >> lane & 1;
  LoneStep step(*frame.step);
  step.operand(1) = spare;
  step.run(frame, scratch);
  const Frame copy{frame.step, scratch, frame.active, frame.wave};
  u64 lanes = 0;
  for (const unsigned lane : frame.lanes()) lanes |= u64{copy.words(copy.result(0))[lane]} << lane;
  return lanes;
}

void UnsetRegisters::propagate(const Frame& frame, std::byte* scratch, Slots inputs, Slots results,
                               u64 written, std::span<const Trial> trials,
                               const std::function<void(bool)>& vary) {
  const auto result = [&](Slot slot) {
    return reinterpret_cast<const u32*>(scratch + slot.offset);
  };
  rehearse(frame, scratch, inputs, Trial::actual);
  first_results_.clear();
  for (const Slot slot : results)
    first_results_.insert(first_results_.end(), result(slot), result(slot) + words_of(slot));
  changes_.assign(first_results_.size(), 0);
  if (vary) vary(true);
  try {
    for (const Trial trial : trials) {
      try_out(frame, scratch, inputs, trial);
      for (std::size_t at = 0; const Slot slot : results) {
        u32* __restrict changes = &changes_[at];
        const u32 *first = &first_results_[at], *now = result(slot);
        const unsigned count = words_of(slot);
        for (unsigned i = 0; i < count; ++i) changes[i] |= first[i] ^ now[i];
        at += count;
      }
    }
  } catch (const Error&) {  // Some value of the unset bits is illegal.
    std::ranges::fill(changes_, ~u32{0});
  }
  if (vary) vary(false);
  clear(results, ~written);
  for (const u32* changed = changes_.data(); const Slot slot : results) {
    if (slot.kind == Kind::scalar) *bits(slot) = changed[0];
    if (slot.kind == Kind::mask)
      set_wide(slot, wide(slot) | ((changed[0] | u64{changed[1]} << 32) & written));
    u64 marks = 0;
    for (const unsigned lane : SetBits{slot.kind == Kind::lane ? written & low_bits(lanes_) : 0}) {
      bits(slot)[lane] = changed[lane];
      marks |= u64{changed[lane] != 0} << lane;
    }
    if (marks != 0) set_wide(slot, wide(slot) | marks);
    changed += words_of(slot);
  }
}

}  // namespace lanewise::executive::checks
