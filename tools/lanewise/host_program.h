// What a program's file tells about whether the drop-ins can serve it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lanewise/lanewise.h"

namespace lanewise::command {

struct Obstacle {
  std::string problem;  ///< With its fix.
  bool fatal;           ///< No kernel of the program can run.
};

/// A file that is not ELF, such as a script, has none. `device` is the one that the user chose.
std::vector<Obstacle> find_obstacles(const std::filesystem::path& program,
                                     const std::optional<DeviceInfo>& device);

}  // namespace lanewise::command
