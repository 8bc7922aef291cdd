// Lowers one kernel, with every function that it can reach.
#pragma once

#include "parser/amdgpu/context.h"

namespace lanewise::parser::amdgpu {

class KernelLowering {
 public:
  /// Scalar registers beyond those that have operand codes.
  static constexpr u32 spare = code::scalar_registers, scc = spare + 2;

  Operand scalar(u32 number);
  Operand read_scalar(u32 number);
  Operand vector(u32 operand);

  ir::Kernel& kernel;
  const Chip chip;
};

}  // namespace lanewise::parser::amdgpu
