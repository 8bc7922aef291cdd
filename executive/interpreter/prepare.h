// Rewrites a kernel into the subset of the IR that steps can express.
#pragma once

#include <cstddef>
#include <span>

#include "executive/interpreter/observer.h"
#include "ir/kernel.h"

namespace lanewise::executive {

/// Afterwards a lane op's word inputs are lane registers or constants (`mov` may also read a
/// scalar), only a jump or an op that runs straight through has a guard, and the code starts with
/// a prologue of instructions that give the same results in every block. Returns its length.
std::size_t prepare(ir::Kernel& kernel, std::span<const std::unique_ptr<Observer>> observers);

}  // namespace lanewise::executive
