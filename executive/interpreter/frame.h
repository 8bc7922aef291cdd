// A step being run, and the wrappers that make a handler out of a function of one.
#pragma once

#include <cstring>

#include "executive/interpreter/wave.h"

namespace lanewise::ir {
struct Instruction;
}

namespace lanewise::executive {

/// Operands are numbered through the inputs and on through the results. A result may be the same
/// register as an input, so a handler reads all it needs before it writes, and writes only the
/// active lanes.
struct Frame {
  const Step* step;
  std::byte* registers;
  u64 active;
  Wave& wave;

  [[nodiscard]] unsigned result(unsigned index) const { return step->input_count + index; }
  [[nodiscard]] u32 constant(unsigned operand) const { return step->operand(operand); }
  /// The lanes of a lane register, or the one word of a scalar.
  [[nodiscard]] u32* words(unsigned operand) const {
    return reinterpret_cast<u32*>(registers + step->operand(operand));
  }
  /// One lane of the value in this operand and the next.
  [[nodiscard]] u64 pair(unsigned operand, unsigned lane = 0) const {
    return words(operand)[lane] | u64{words(operand + 1)[lane]} << 32;
  }
  [[nodiscard]] u64 mask(unsigned operand) const {
    u64 bits = 0;
    std::memcpy(&bits, words(operand), sizeof(bits));
    return bits;
  }
  void set_mask(unsigned operand, u64 bits) const { set_mask(operand, bits, wave.lockstep); }
  void set_mask(unsigned operand, u64 bits, bool lockstep) const {
    bits = (bits & active) | (lockstep ? 0 : mask(operand) & ~active);
    std::memcpy(words(operand), &bits, sizeof(bits));
  }
  [[nodiscard]] SetBits lanes() const { return {active}; }
  [[nodiscard]] unsigned first_lane() const { return *lanes(); }

  [[nodiscard]] const ir::Instruction& source() const;

  /// The problem, with the kernel, the block, the lane and the instruction.
  [[nodiscard]] std::string diagnostic(unsigned lane, std::string_view problem) const;
  /// Stops the launch with that diagnostic.
  [[noreturn]] void fail(ErrorKind kind, unsigned lane, std::string_view problem) const;
};

/// The handler of an op that never waits.
template <Body body>
void simple(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  body({step, registers, active, wave});
  LANEWISE_GO(step->next());
}

/// Parks the lanes and returns true if any member that the first input names is elsewhere.
bool waits_for_members(const Frame& frame, Body body);

/// The handler of an op whose first input names its member lanes.
template <Body body>
void collective(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive && waits_for_members({step, registers, active, wave}, body)) return;
  body({step, registers, active, wave});
  LANEWISE_GO(step->next());
}

/// The handler of an op that all live lanes must reach at one instruction.
template <Body body>
void aligned(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive && !wave.lockstep) return wave.gather(step, active, ~u32{0}, nullptr);
  body({step, registers, active, wave});
  LANEWISE_GO(step->next());
}

}  // namespace lanewise::executive
