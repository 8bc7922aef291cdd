// Prints what chosen threads run, a line for each instruction.
#pragma once

#include <cstdio>
#include <memory>

#include "executive/interpreter/observer.h"
#include "lanewise/dim3.h"

namespace lanewise::trace {

/// Threads of one block, by their rank in it.
struct Range {
  Dim3 block;
  u32 first, last;
};
using Choice = std::vector<Range>;

/// Reads words such as "3", "0-3,32" and "2,1:5".
Choice parse_choice(std::string_view text);

/// An observer for one kernel.
std::unique_ptr<executive::Observer> observe(Choice choice, std::FILE* file);

}  // namespace lanewise::trace
