// Where each register holds a value that may still be read.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "ir/kernel.h"

namespace lanewise::ir {

/// The smallest run of instructions that covers a register's life.
struct LiveRange {
  u32 first = std::numeric_limits<u32>::max();
  u32 last = 0;
  bool read_unset = false;  ///< Some path from the entry reads it before any write.

  [[nodiscard]] bool empty() const { return first > last; }
};

/// A range for each register, as indices into `code`.
std::vector<LiveRange> live_ranges(std::span<const Instruction> code,
                                   std::span<const Register> registers);

}  // namespace lanewise::ir
