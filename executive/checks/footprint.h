// Which bytes an instruction is about to access.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "executive/checks/log.h"
#include "executive/interpreter/access.h"

namespace lanewise::executive::checks {

/// What an instruction whose inputs start with an address does there.
struct Shape {
  enum class Kind : u8 { none, read, write, update };

  Kind kind = Kind::none;
  u32 bytes = 0;  ///< Of each lane.
  u32 rows = 0;   ///< If not zero, only this many lanes give an address.

  ir::Space space = ir::Space::none;
  bool scalar = false, copies = false;
  bool reads_units = false;  ///< It may read a matrix through a descriptor.

  static Shape of(const ir::Instruction& instruction);
};

/// Accesses of one size by some lanes, all within one allocation.
struct Patch {
  Memory memory;
  bool writes;
  u32 bytes;
  u64 lanes;
  std::byte* host;
  u64 address;  ///< Of `host`. In shared memory it counts from the start of the cluster's.
  u32 lowest, highest;
  std::array<u32, 64> offsets;  ///< From `host`, for these lanes.

  /// Calls `visit(lane, bytes)` for each run of these lanes whose accesses follow one another.
  template <class Visit>
  [[gnu::always_inline]] void for_each_run(u64 which, Visit visit) const {
    const u64 follows = std::has_single_bit(bytes) ? apart_by(bytes) & which & which << 1 : 0;
    for (u64 starts = which & ~follows; starts != 0; starts &= starts - 1) {
      const unsigned first = std::countr_zero(starts);
      visit(first, (1 + std::countr_one(follows >> first >> 1)) * bytes);
    }
  }

  /// A bit for each lane whose offset is this much more than that of the lane before it.
  [[nodiscard]] u64 apart_by(u32 step) const;
};

class Footprint {
 public:
  /// `shapes` has one for each instruction.
  explicit Footprint(std::span<const Shape> shapes) : shapes_(shapes) {}

  /// Fails the launch as the instruction would. They are worked out once after each `reset`.
  std::span<const Patch> patches(const Frame& frame) {
    if (!std::exchange(located_, true)) locate(frame, shapes_[frame.step->instruction]);
    return as_before();
  }
  [[nodiscard]] std::span<const Patch> as_before() const { return {patches_.data(), count_}; }
  void reset() { located_ = false; }
  /// Null for an access that lies in no memory of the kernel's.
  const Patch* patch_of(const Frame& frame, const Touch& touch);

  // A product reads shared memory in many small units. They are gathered as the lanes of a patch.
  /// Returns true if it takes this as the first of them.
  bool start_units(const Frame& frame, const Patch& patch);
  bool add_unit(const Touch& touch) {
    const u64 offset = address_of(touch.host) - address_of(units_.host);
    if (unit_count_ - 1 >= units_.offsets.size() - 1 || offset >= units_limit_) return false;
    units_.offsets[unit_count_++] = offset;
    return true;
  }
  [[nodiscard]] bool has_units() const { return unit_count_ != 0; }
  const Patch& take_units();

 private:
  /// The addresses of one access of each of some lanes.
  struct Request {
    ir::Space space;
    const u32 *low, *high;
    s32 offset;
    u64 lanes;
    u32 bytes, alignment;
    bool writes;
  };

  void locate(const Frame& frame, const Shape& shape);
  Patch& fresh();
  void add(const Frame& frame, const Request& request);
  bool add_shared(const Frame& frame, const Request& request);
  bool add_together(const Frame& frame, const Request& request);
  void add_local(const Frame& frame, const Request& request);
  void add_copy(const Frame& frame, u32 bytes);
  const Region& region_at(const Frame& frame, u64 address);

  std::span<const Shape> shapes_;
  bool located_ = false;
  std::vector<Patch> patches_;
  std::size_t count_ = 0;
  Patch touched_{}, units_{};
  std::size_t unit_count_ = 0, units_limit_ = 0;
  std::array<Region, 8> regions_;  ///< The allocations met last.
  unsigned next_region_ = 0;
};

}  // namespace lanewise::executive::checks
