// The IR's own passes leave pinned registers alone, and all of AMD's registers are pinned.
#pragma once

#include "ir/kernel.h"

namespace lanewise::parser::amdgpu {

/// Removes what only writes scalars that nothing reads, such as most results in SCC.
void remove_dead_scalars(ir::Kernel& kernel);

/// Where code fills a VGPR with a constant or an argument only to read it back, reads that
/// directly.
void remove_lane_copies(ir::Kernel& kernel);

/// Removes a branch that skips a few lane ops when EXEC is empty. They do nothing then, and cost
/// less than a branch that is hard to predict.
void remove_short_skips(ir::Kernel& kernel);

}  // namespace lanewise::parser::amdgpu
