#pragma once

#include "ir/kernel.h"

namespace lanewise::ir {

/// Removes copies, unused labels and unused results, and zeroes each variable that could be read
/// before it is written. What the kernel computes is unchanged.
void simplify(Kernel& kernel);

/// For each register, whether one unguarded instruction writes it, and does so before every read.
std::vector<bool> single_assignments(const Kernel& kernel);

}  // namespace lanewise::ir
