// Which bits of a wave's registers are unset, and how ops pass that on.
//
// No op has a rule of its own. An op that meets an unset bit runs again on copies of its operands,
// with other values in those bits, and the bits of its results that change are unset.
#pragma once

#include <functional>
#include <unordered_map>

#include "executive/checks/log.h"
#include "executive/checks/lone_step.h"

namespace lanewise::executive::checks {

/// Where an unset value came from.
struct Birth {
  Party party;
  enum class Kind : u8 { reg, memory, absent_lane } kind = Kind::reg;
  Memory memory = Memory::shared;
  u64 address = 0;
  u32 bytes = 0;
};

/// An operand of a step that may be unset.
struct Slot {
  u32 offset;
  u16 operand;
  ir::Operand::Kind kind;
};
using Slots = std::span<const Slot>;

/// The offsets of some registers: first those with lanes and PTX's masks, and then the scalars.
struct Places {
  std::span<const u32> wide, scalars;
};

class UnsetRegisters {
 public:
  UnsetRegisters(const RegisterLayout& layout, unsigned lanes);

  /// All pinned registers are unset. The first `lane_bytes` of them have lanes.
  void start(u32 pinned_bytes, u32 lane_bytes, u64 alive);

  /// The lanes in which any of these has an unset bit. For a scalar that is all of them.
  [[nodiscard, gnu::always_inline]] u64 lanes_of(Slots slots) const {
    u64 lanes = 0;
    for (const Slot slot : slots) {
      if (slot.kind == ir::Operand::Kind::scalar) {
        lanes |= *bits(slot) != 0 ? ~u64{0} : 0;
      } else {
        lanes |= wide(slot);
      }
    }
    return lanes;
  }

  /// The slots become set, but for the lanes that a write leaves as they were.
  [[gnu::always_inline]] void clear(Slots slots, u64 kept) {
    for (const Slot slot : slots) {
      if (slot.kind == ir::Operand::Kind::scalar) {
        *bits(slot) = 0;
      } else {
        set_wide(slot, wide(slot) & (lockstep_ && slot.kind == ir::Operand::Kind::mask ? 0 : kept));
      }
    }
  }

  /// Where `are_set` and `clear` find a slot that is not a scalar.
  static u32 wide_offset(Slot slot, const RegisterLayout& layout) {
    return wide_offset(slot, layout.bytes);
  }
  [[nodiscard, gnu::always_inline]] bool are_set(Places places, u64 lanes) const {
    u64 wide = 0;
    u32 scalars = 0;
    for (const u32 offset : places.wide) wide |= *at<u64>(offset);
    for (const u32 offset : places.scalars) scalars |= *at<u32>(offset);
    return ((wide & lanes) | scalars) == 0;
  }
  [[gnu::always_inline]] void clear(Places places, u64 kept) {
    std::byte* bits = bits_.data();
    for (const u32 offset : places.wide) *reinterpret_cast<u64*>(bits + offset) &= kept;
    for (const u32 offset : places.scalars) *reinterpret_cast<u32*>(bits + offset) = 0;
  }

  [[nodiscard]] unsigned words_of(Slot slot) const;
  /// Makes all bits of these lanes unset.
  void spoil(Slot slot, u64 lanes);
  [[nodiscard]] u32 unset_bits(Slot slot, unsigned lane) const;

  /// Of the first of these that is unset in these lanes.
  [[nodiscard]] Birth birth_of(const Frame& frame, Slots slots, u64 lanes) const;
  void set_birth(Slots slots, const Birth& birth);
  void forget_birth(Slot slot) { births_.erase(slot.offset); }

  /// Values to try in unset bits.
  enum class Trial : u8 { actual, flipped, zero, large, negative, mixed, neighbour };
  /// Runs the frame's step on `scratch`, a register file, and leaves the wave's own as it is.
  void rehearse(const Frame& frame, std::byte* scratch, Slots inputs, Trial trial) {
    copy_operands(frame, scratch, inputs);
    try_out(frame, scratch, inputs, trial);
  }

  /// The lanes of a `shuffle` whose source is not among the active ones.
  [[nodiscard]] u64 reading_absent_lanes(const Frame& frame, std::byte* scratch);

  /// Finds the unset bits of the results in the `written` lanes. `vary`, if there is one, changes
  /// the unset memory that the op reads, and then puts it back.
  void propagate(const Frame& frame, std::byte* scratch, Slots inputs, Slots results, u64 written,
                 std::span<const Trial> trials, const std::function<void(bool)>& vary = {});

 private:
  template <class Word>
  [[nodiscard]] Word* at(u32 offset) const {
    return reinterpret_cast<Word*>(bits_.data() + offset);
  }
  [[nodiscard]] u32* bits(Slot slot) const { return at<u32>(slot.offset); }
  /// Of a lane register's lanes that have unset bits, or of a mask's unset bits.
  static u32 wide_offset(Slot slot, u32 bytes) {
    return slot.kind == ir::Operand::Kind::lane ? bytes + slot.offset / 128 * sizeof(u64)
                                                : slot.offset;
  }
  [[nodiscard]] std::byte* wide_place(Slot slot) const {
    return at<std::byte>(wide_offset(slot, bytes_));
  }
  [[nodiscard]] u64 wide(Slot slot) const {
    u64 lanes = 0;
    std::memcpy(&lanes, wide_place(slot), sizeof(lanes));
    return lanes;
  }
  void set_wide(Slot slot, u64 lanes) { std::memcpy(wide_place(slot), &lanes, sizeof(lanes)); }
  void copy_operands(const Frame& frame, std::byte* scratch, Slots inputs);
  void try_out(const Frame& frame, std::byte* scratch, Slots inputs, Trial trial) const;

  unsigned lanes_;
  bool lockstep_;
  u32 bytes_;
  /// Laid out like the registers, and followed by their marks. A lane counts only if it is marked.
  Storage bits_;
  std::unordered_map<u32, Birth>
      births_;  ///< By offset. A register that was never written has none.
  std::vector<u32> first_results_, changes_;
};

}  // namespace lanewise::executive::checks
