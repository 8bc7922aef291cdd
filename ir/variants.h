// Values of `Instruction::variant`, in the order that each op's row names them.
#pragma once

#include "ir/base.h"

namespace lanewise::ir {

/// For `atomic` and `reduce`.
enum class Combine : u8 {
  add,
  sub,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  inc,
  dec,
  exchange,
  compare_exchange
};
enum class Trap : u8 { trap, stack_overflow };
enum class Barrier : u8 { sync, arrive };
enum class Shuffle : u8 { up, down, butterfly, index };
enum class ThreadState : u8 {
  thread_id,
  lane_id,
  wave_id,
  block_size,
  grid_size,
  cluster_size,
  dynamic_shared_bytes
};

/// For `mask_logic`: the truth table, whose bit 2a + b is the result for inputs a and b.
enum class Logic : u8 {
  first = 0b1100,
  not_first = 0b0011,
  both = 0b1000,
  either = 0b1110,
  differ = 0b0110
};

/// Bits of the second input of `in_class`.
namespace float_class {
constexpr u32 signalling_nan = 1 << 0, quiet_nan = 1 << 1, nan = signalling_nan | quiet_nan;
constexpr u32 infinite = 1 << 2 | 1 << 9, normal = 1 << 3 | 1 << 8;  // Negative, then positive.
constexpr u32 subnormal = 1 << 4 | 1 << 7, zero = 1 << 5 | 1 << 6;
}  // namespace float_class

}  // namespace lanewise::ir
