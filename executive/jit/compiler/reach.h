// Where a load or store's lanes go, as far as the samples tell, and so how it is compiled.
#pragma once

#include "executive/jit/compiler/linear.h"

namespace lanewise::executive::jit {

struct Reach {
  enum class Way : u8 {
    shuffled,   ///< The lanes lie close, at fixed offsets: whole vectors move.
    spaced,     ///< At fixed offsets, but far apart: one test, then a word for each lane.
    scattered,  ///< Anywhere: each lane is tested.
    local,      ///< All at one local address.
  };
  /// Lanes are shuffled in groups of this many.
  static constexpr unsigned group = 8;

  Way way;
  ir::Space space;  ///< Never generic.
  bool writes;
  unsigned element;  ///< In bytes.
  unsigned count;    ///< Elements for each lane.
  u64 lanes;         ///< It is a bet that no other lane is active.
  bool whole;        ///< It is a bet that all of them are.
  Offsets offsets;

  [[nodiscard]] unsigned bytes() const { return element * count; }
  [[nodiscard]] s64 offset(unsigned lane) const { return offsets.empty() ? 0 : offsets[lane]; }
  /// The bytes that some of the lanes touch, from the wave's base address.
  [[nodiscard]] std::pair<s64, s64> span(u64 among = ~u64{0}) const;
  /// True if in each group of this size, every lane follows its neighbour.
  [[nodiscard]] bool dense(unsigned size, unsigned wave) const;
};

/// Empty if the interpreter's handler would do as well.
std::optional<Reach> reach_of(const Site& site, unsigned lanes);

}  // namespace lanewise::executive::jit
