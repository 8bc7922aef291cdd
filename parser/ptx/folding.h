// Follows ptxas where it keeps an .approx instruction from the special function unit, which changes
// the result's last bits. docs/approx.md states the rules.
#pragma once

#include <vector>

#include "ir/kernel.h"

namespace lanewise::parser::ptx {

/// Rewrites one function's code, leaving each instruction at its place. Tells for each of them
/// whether ptxas knows its results.
std::vector<bool> fold(ir::Kernel& kernel, u32 first_register);

}  // namespace lanewise::parser::ptx
