#pragma once

#include <span>
#include <string>

#include "lanewise/finding.h"

namespace lanewise {

/// Adds a line of JSON for each to the end of a file. Returns false if that fails.
bool append_findings(const std::string& path, std::span<const Finding> findings);

}  // namespace lanewise
