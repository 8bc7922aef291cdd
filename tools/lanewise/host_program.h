// What a program's file tells about whether the drop-ins can serve it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lanewise::command {

struct Obstacle {
  std::string problem;  ///< With its fix.
  bool fatal;           ///< No kernel of the program can run.
};

/// A file that is not ELF, such as a script, has none.
std::vector<Obstacle> find_obstacles(const std::filesystem::path& program);

}  // namespace lanewise::command
