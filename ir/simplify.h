#pragma once

#include "ir/kernel.h"

namespace lanewise::ir {

/// Removes copies, unused labels and unused results, and zeroes each variable that could be read
/// before it is written. What the kernel computes is unchanged.
/// With `keeps_source` it does only what running needs.
void simplify(Kernel& kernel, bool keeps_source = false);

/// For each register, whether one unguarded instruction writes it, and does so before every read.
std::vector<bool> single_assignments(const Kernel& kernel);

}  // namespace lanewise::ir
