// Which bits of a wave's registers are unset, and how ops pass that on.
//
// No op has a rule of its own. An op that meets an unset bit runs again on copies of its operands,
// with other values in those bits, and the bits of its results that change are unset.
#pragma once

#include <functional>
#include <unordered_map>

#include "executive/checks/log.h"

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
  void rehearse(const Frame& frame, std::byte* scratch, Slots inputs, Trial trial) const;

  /// The lanes of a `shuffle` whose source is not among the active ones.
  [[nodiscard]] u64 reading_absent_lanes(const Frame& frame, std::byte* scratch) const;

  /// Finds the unset bits of the results in the `written` lanes. `vary`, if there is one, changes
  /// the unset memory that the op reads, and then puts it back.
  void propagate(const Frame& frame, std::byte* scratch, Slots inputs, Slots results, u64 written,
                 std::span<const Trial> trials, const std::function<void(bool)>& vary = {});

 private:
  [[nodiscard]] u32* bits(Slot slot) const {
    return reinterpret_cast<u32*>(bits_.data() + slot.offset);
  }
  /// A lane register's lanes that have unset bits, or a mask's unset bits.
  [[nodiscard]] std::byte* wide_place(Slot slot) const {
    return slot.kind == ir::Operand::Kind::lane ? marks_.data() + slot.offset / 128 * sizeof(u64)
                                                : bits_.data() + slot.offset;
  }
  [[nodiscard]] u64 wide(Slot slot) const {
    u64 lanes = 0;
    std::memcpy(&lanes, wide_place(slot), sizeof(lanes));
    return lanes;
  }
  void set_wide(Slot slot, u64 lanes) { std::memcpy(wide_place(slot), &lanes, sizeof(lanes)); }
  [[nodiscard]] unsigned words_of(Slot slot) const;
  void copy_operands(const Frame& frame, std::byte* scratch) const;

  unsigned lanes_;
  bool lockstep_;
  u32 bytes_;
  Storage marks_;
  Storage bits_;  ///< Laid out like the registers. A lane's word counts only if it is marked.
  std::unordered_map<u32, Birth>
      births_;  ///< By offset. A register that was never written has none.
  std::vector<u32> first_results_, changes_;
};

}  // namespace lanewise::executive::checks
