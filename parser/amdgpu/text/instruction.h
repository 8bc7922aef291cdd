// Assembles one instruction. The instruction tables say what each opcode takes.
#pragma once

#include "parser/amdgpu/spelling.h"
#include "parser/amdgpu/text/symbols.h"

namespace lanewise::parser::amdgpu::text {

struct Assembled {
  Decoded instruction;
  /// Operands whose values only the linker knows.
  const Node *literal = nullptr, *target = nullptr;
  /// One more than the highest register that it names.
  u32 vgprs = 0, sgprs = 0;
};

/// Without a suffix, it takes the first that fits of the e32, e64, SDWA and DPP forms.
Assembled assemble_instruction(const Node& statement, Chip chip, Symbols& symbols);

}  // namespace lanewise::parser::amdgpu::text
