// Lines of the program that a module was compiled from.
#pragma once

#include <map>
#include <string>

#include "ir/base.h"

namespace lanewise::ir {

struct SourceLine {
  u32 file = 0;
  u32 line = 0;  ///< Zero if the module does not tell.
};

using SourceFiles = std::map<u32, std::string>;  ///< Paths, by number.

}  // namespace lanewise::ir
