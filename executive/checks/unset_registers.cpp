#include "executive/checks/unset_registers.h"

#include <algorithm>

#include "executive/interpreter/handlers/control.h"

namespace lanewise::executive::checks {
namespace {

using Kind = ir::Operand::Kind;
using Trial = UnsetRegisters::Trial;

std::size_t mark_bytes(u32 register_bytes) { return (register_bytes / 128 + 1) * sizeof(u64); }

u32 tried(Trial trial, u32 actual, u32 neighbour, u32 offset) {
  switch (trial) {
    case Trial::actual:
      return actual;
    case Trial::flipped:
      return ~actual;
    case Trial::zero:
      return 0;
    case Trial::large:  // As an integer and in every floating format.
      return 0x7b7b'7b7b;
    case Trial::negative:
      return 0xfbfb'fbfb;
    case Trial::mixed:  // So that two unset values differ.
      return (offset + 1) * 0x9e37'79b9'7f4a'7c15 >> 29;
    case Trial::neighbour:
      break;
  }
  return neighbour;
}

/// A copy of a step, after which nothing runs.
class Lone {
 public:
  explicit Lone(const Step& step) : words_((step.size + Step::size_for(0)) / sizeof(u64)) {
    const Step stop{control::stop};
    std::memcpy(words_.data(), &step, step.size);
    std::memcpy(&words_[step.size / sizeof(u64)], &stop, sizeof(stop));
  }

  u32& operand(unsigned index) { return reinterpret_cast<u32*>(step() + 1)[index]; }
  void run(const Frame& frame, std::byte* registers) {
    step()->handler(step(), registers, frame.active, frame.wave);
  }

 private:
  Step* step() { return reinterpret_cast<Step*>(words_.data()); }

  std::vector<u64> words_;
};

}  // namespace

UnsetRegisters::UnsetRegisters(const RegisterLayout& layout, unsigned lanes)
    : lanes_(lanes),
      lockstep_(lanes == 64),
      bytes_(layout.bytes),
      marks_(mark_bytes(layout.bytes)),
      bits_(layout.bytes) {
  std::memset(bits_.data(), 0, bytes_);
}

void UnsetRegisters::start(u32 pinned_bytes, u32 lane_bytes, u64 alive) {
  std::memset(marks_.data(), 0, mark_bytes(bytes_));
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

void UnsetRegisters::copy_operands(const Frame& frame, std::byte* scratch) const {
  const ir::Instruction& source = frame.source();
  const unsigned count = source.inputs.size();
  for (unsigned i = 0; i < count + source.results.size(); ++i) {
    if (i < count && operand_letter(source.op->inputs, source.type, i) == 'k') continue;
    // This may run on into other registers, of which the file ends with some.
    std::memcpy(scratch + frame.step->operand(i), frame.words(i), lanes_ * sizeof(u32));
  }
}

void UnsetRegisters::rehearse(const Frame& frame, std::byte* scratch, Slots inputs,
                              Trial trial) const {
  const unsigned count = frame.step->input_count;
  copy_operands(frame, scratch);
  for (const Slot slot : trial == Trial::actual ? Slots() : inputs) {
    const u32* actual = frame.words(slot.operand);
    const u32* neighbour =
        trial == Trial::neighbour ? frame.words((slot.operand + count / 2) % count) : actual;
    auto* words = reinterpret_cast<u32*>(scratch + slot.offset);
    for (const unsigned i :
         SetBits{slot.kind == Kind::lane ? wide(slot) : low_bits(words_of(slot))}) {
      const u32 unset = bits(slot)[i];
      words[i] =
          (actual[i] & ~unset) | (tried(trial, actual[i], neighbour[i], slot.offset) & unset);
    }
  }
  Lone(*frame.step).run(frame, scratch);
}

u64 UnsetRegisters::reading_absent_lanes(const Frame& frame, std::byte* scratch) const {
  const u32 spare = frame.wave.launch.program.layout.exchange_offset;
  copy_operands(frame, scratch);
  for (unsigned lane = 0; lane < lanes_; ++lane)
    reinterpret_cast<u32*>(scratch + spare)[lane] = ~frame.active >> lane & 1;
  Lone step(*frame.step);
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
      rehearse(frame, scratch, inputs, trial);
      for (std::size_t at = 0; const Slot slot : results) {
        for (unsigned i = 0; i < words_of(slot); ++i, ++at)
          changes_[at] |= first_results_[at] ^ result(slot)[i];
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
    for (const unsigned lane : SetBits{slot.kind == Kind::lane ? written & low_bits(lanes_) : 0}) {
      bits(slot)[lane] = changed[lane];
      set_wide(slot, wide(slot) | u64{changed[lane] != 0} << lane);
    }
    changed += words_of(slot);
  }
}

}  // namespace lanewise::executive::checks
