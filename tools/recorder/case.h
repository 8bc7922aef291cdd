// What the recorder runs: kernels with their inputs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/base.h"

namespace lanewise::recorder {

struct Argument {
  std::string bytes;
  bool is_buffer = true;
};

/// One launch. Its results are what the first argument holds afterwards, in equal parts.
struct Case {
  std::string module, kernel;
  u32 blocks = 1, threads = 1, shared_bytes = 0;
  std::vector<Argument> arguments;
  std::vector<std::string> results;  ///< A name for each part.
};

/// "PATTERN; OPERANDS" for each row of the tables whose cases can be derived.
std::vector<std::string> derivable_rows();

/// Runs each spelling of such a row that sm_90 has.
std::vector<Case> cases_of_row(std::string_view row);

/// `launch` names a kernel of the module, and gives its shape and arguments. See docs/ptx.md.
Case written_case(std::string_view module, std::string_view launch);

}  // namespace lanewise::recorder
