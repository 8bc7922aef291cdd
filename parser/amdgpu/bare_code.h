// Machine code with no file around it, as a command processor is given it.
#pragma once

#include "ir/module.h"
#include "lanewise/dispatch_registers.h"

namespace lanewise::parser::amdgpu {

/// A verified module with one kernel, which starts at the first byte. What follows the
/// instructions that it can reach is not read.
ir::Module lower_bare_code(std::string_view code, std::string_view target,
                           const DispatchRegisters& registers, const std::string& name);

}  // namespace lanewise::parser::amdgpu
