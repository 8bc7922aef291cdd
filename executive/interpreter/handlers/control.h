// The steps that the encoder adds by itself, and what it tells a branch.
#pragma once

#include "executive/interpreter/step.h"

namespace lanewise::executive::control {

/// The immediate of a branch: what going backwards counts against the wave's turn.
struct Cost {
  static constexpr u32 of_call = 16;
  static constexpr u64 most = 1 << 30;

  u32 steps : 31;
  u32 polls : 1;
};

/// Ends the prologue.
void stop(const Step* step, std::byte* registers, u64 active, Wave& wave);
/// Zeroes the pinned registers.
void clear(const Step* step, std::byte* registers, u64 active, Wave& wave);
/// Stands before a label, where parked lanes may be waiting to merge.
void join(const Step* step, std::byte* registers, u64 active, Wave& wave);
/// Starts a guarded run. Operands: the mask, a word that flips it, and the step after `widen`.
void narrow(const Step* step, std::byte* registers, u64 active, Wave& wave);
void widen(const Step* step, std::byte* registers, u64 active, Wave& wave);
/// Sets the host's rounding to the immediate, an ir::Rounding.
void set_rounding(const Step* step, std::byte* registers, u64 active, Wave& wave);

}  // namespace lanewise::executive::control
