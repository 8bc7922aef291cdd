// A plain list of the AMD instructions, for people.
#pragma once

#include <string_view>
#include <vector>

namespace lanewise::parser::amdgpu {

struct ListedInstruction {
  std::string_view name;
  bool gfx942, gfx950;
  bool implemented;
  /// "manual", "published model", "error bound" or "assumed"; "privileged" if compute kernels do
  /// not use it.
  std::string_view basis;
};

/// One entry for each row of the tables, by name.
std::vector<ListedInstruction> list_instructions();

}  // namespace lanewise::parser::amdgpu
