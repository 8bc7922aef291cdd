#pragma once

#include <cstddef>

#include "ir/kernel.h"

namespace lanewise::ir {

/// Reorders the code from `begin` on, one function that does not run off its end, so that only
/// loops branch backwards and each loop comes before its exits. Independent lanes run lowest
/// place first, so in this order they meet again as early as they can.
void order_blocks(Kernel& kernel, std::size_t begin);

}  // namespace lanewise::ir
