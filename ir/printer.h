#pragma once

#include <string>

#include "ir/kernel.h"

namespace lanewise::ir {

std::string print(const Instruction& instruction);

/// One instruction a line, each run under a comment with the source instruction it came from.
std::string print(const Kernel& kernel);

}  // namespace lanewise::ir
