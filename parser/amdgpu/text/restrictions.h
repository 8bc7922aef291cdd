// Rules that an encoding could break, and that LLVM's assembler enforces.
#pragma once

#include "parser/amdgpu/operand.h"

namespace lanewise::parser::amdgpu::text {

struct Violation {
  const char* rule;
  std::optional<std::size_t> operand;  ///< The slot at fault, if it is one.
};

std::optional<Violation> find_violation(const Decoded& instruction);

}  // namespace lanewise::parser::amdgpu::text
