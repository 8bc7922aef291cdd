// The form in which the interpreter runs code: a stream of steps, each naming its handler. A
// handler does its work for the active lanes and then tail-calls the next step's handler. It
// returns only after parking its lanes with the wave.
#pragma once

#include <cstddef>

#include "ir/base.h"

namespace lanewise::executive {

class Wave;
struct Step;

using Handler = void (*)(const Step* step, std::byte* registers, u64 active, Wave& wave);

/// A word follows for each input and then each result: the byte offset of a register, the value
/// of a `k` constant, or the distance in bytes to a label. Other constants are in registers.
struct [[gnu::packed]] Step {
  Handler handler;
  /// For a branch its cost; for an access to global memory the index of its window; otherwise the
  /// mode of an op that has no variants, or the variant of an op that has no mode.
  u32 immediate;
  u32 instruction;  ///< Index into the program's IR.
  u16 input_count;
  u16 size;  ///< Bytes to the next step.

  static constexpr u32 size_for(std::size_t operands) {
    return align_up(sizeof(Step) + operands * sizeof(u32), 8);
  }
  /// The JIT replaces a step's handler while other threads run it.
  [[nodiscard]] Handler current_handler() const {
    return __atomic_load_n(reinterpret_cast<const Handler*>(this), __ATOMIC_ACQUIRE);
  }
  void swap_handler(Handler other) const {
    __atomic_store_n(reinterpret_cast<Handler*>(const_cast<Step*>(this)), other, __ATOMIC_RELEASE);
  }
  [[nodiscard]] u32 operand(unsigned index) const {
    return reinterpret_cast<const u32*>(this + 1)[index];
  }
  [[nodiscard]] const Step* ahead(s64 bytes) const {
    return reinterpret_cast<const Step*>(reinterpret_cast<const std::byte*>(this) + bytes);
  }
  [[nodiscard]] const Step* next() const { return ahead(size); }
  /// The same as `next()`, without waiting for a load.
  template <unsigned operands>
  [[nodiscard]] const Step* after() const {
    return ahead(size_for(operands));
  }
  [[nodiscard]] const Step* target(unsigned index) const {
    return ahead(static_cast<s32>(operand(index)));
  }
};

/// Ends a handler by going on to a step, with its own `registers`, `active` and `wave`.
#define LANEWISE_GO(to)                                                                  \
  do {                                                                                   \
    const ::lanewise::executive::Step* const go_to = (to);                               \
    [[clang::musttail]] return go_to->current_handler()(go_to, registers, active, wave); \
  } while (false)

}  // namespace lanewise::executive
