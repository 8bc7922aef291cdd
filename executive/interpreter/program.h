// A kernel made ready for the interpreter.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "executive/interpreter/step.h"
#include "executive/numerics/vector_level.h"
#include "ir/kernel.h"

namespace lanewise::executive {

class Observer;
namespace jit {
class Tiering;
}

/// A register that holds a constant: in every lane, or as a scalar or mask.
struct ConstantRegister {
  u32 offset;
  u32 value;
  u32 words;
};

/// Where a wave keeps its registers.
struct RegisterLayout {
  /// Lane registers set aside for collectives whose lanes meet from different instructions.
  static constexpr unsigned exchange_registers = 8;

  u32 bytes = 0;
  u32 pinned_bytes = 0;  ///< Pinned registers come first.
  u32 exchange_offset = 0;
  std::vector<ConstantRegister> constants;
};

/// The steps that an instruction counts as, roughly by its time, so that every kind of endless loop
/// meets the step limit after a similar wait.
u32 weight(const ir::Instruction& instruction);

struct Program {
  /// Throws if the kernel has an unsupported instruction.
  Program(ir::Kernel source, numerics::VectorLevel level);
  Program(ir::Kernel source, numerics::VectorLevel level,
          std::vector<std::unique_ptr<Observer>> observers);
  ~Program();

  [[nodiscard]] const Step* step_at(u32 offset) const {
    return reinterpret_cast<const Step*>(reinterpret_cast<const std::byte*>(steps.data()) + offset);
  }

  /// The steps' instructions. The code starts with a prologue that computes what is the same for
  /// every block; a wave runs it once a launch.
  ir::Kernel kernel;
  std::vector<u64> steps;
  u32 body = 0;  ///< The offset of the first step after the prologue.
  RegisterLayout layout;
  u32 windows = 0;  ///< How many steps access global memory.
  bool has_loops = false;
  std::vector<std::unique_ptr<Observer>> observers;
  std::vector<u32> offsets;  ///< Of each instruction's step, in a program that has observers.
  std::shared_ptr<jit::Tiering> tiering;  ///< Null unless the JIT may compile it.
  mutable std::once_flag margin_warning;  ///< See access.cpp.
};

}  // namespace lanewise::executive
