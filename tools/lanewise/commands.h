// The subcommands, and what the command line tells each of them.
#pragma once

#include <string>
#include <vector>

#include "compare.h"

namespace lanewise::command {

// NOLINTNEXTLINE(readability-enum-initial-value): the last two are a shell's.
enum class Exit : u8 {
  success,
  mismatch,      ///< An output is not what --expect says.
  bad_usage,     ///< An option, an argument, a setting or an input file.
  bad_module,    ///< The module is invalid, unsupported or for another device.
  kernel_fault,  ///< The kernel did not finish.
  cannot_write,
  internal_error,
  cannot_run = 126,  ///< These two are for `exec`, and are those of a shell.
  not_found,
};

/// In each list but the devices, an item that starts with DEVICE@ is for that device alone.
struct RunOptions {
  std::string file;
  std::vector<std::string> devices, kernels, grids, blocks, clusters, shared_sizes;
  bool cooperative = false;
  u64 seed = 0;
  std::vector<std::string> arguments, variables, prints, saves, expectations;
  std::vector<std::string> reports, traces;
  bool hexadecimal = false;
  Tolerance tolerance;
};

struct InspectOptions {
  std::string file, kernel;
  bool ir = false;
};

Exit run(const RunOptions& options);
Exit inspect(const InspectOptions& options);
/// Lists the instructions whose names start with `name`.
Exit coverage(const std::string& name);

/// Throws std::system_error if anything printed so far was lost.
void flush_output();

}  // namespace lanewise::command
