// Which spans of a kernel, from one barrier of the whole block to the next, write no shared memory.
// While all waves are in such a span, their reads of it cannot race.
#pragma once

#include <vector>

#include "executive/checks/sites.h"

namespace lanewise::executive::checks {

/// By instruction: whether it is such a barrier, and no write follows it before the next one.
std::vector<bool> find_quiet_spans(const ir::Kernel& kernel, const Sites& sites);

}  // namespace lanewise::executive::checks
