// `lanewise exec`: runs a program against the drop-in libraries.
#pragma once

#include <string>
#include <vector>

#include "commands.h"

namespace lanewise::command {

struct ExecOptions {
  std::vector<std::string> command;
  std::string device;
  bool force = false;
};

/// Becomes the command, so that its exit status and its signals need no passing on. It returns only
/// if the command cannot be started.
Exit exec(const ExecOptions& options);

}  // namespace lanewise::command
