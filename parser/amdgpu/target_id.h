// A target as bundles and assembly text name it, such as "amdgcn-amd-amdhsa--gfx942:xnack-".
#pragma once

#include "parser/amdgpu/row.h"

namespace lanewise::parser::amdgpu {

struct TargetId {
  /// The architecture is not read: later versions of LLVM call it "amdgpu9.42" and the like.
  explicit TargetId(std::string_view id) {
    const std::size_t at = id.find("-gfx", id.find("-amd-amdhsa"));
    if (at != std::string_view::npos) name = id.substr(at + 1);
  }

  [[nodiscard]] std::string_view processor() const { return name.substr(0, name.find(':')); }
  [[nodiscard]] std::optional<Chip> chip() const { return find_chip(processor()); }
  [[nodiscard]] bool has(std::string_view feature) const {
    return name.find(feature) != std::string_view::npos;
  }

  std::string_view name;  ///< The processor and its features. It is empty for any other system.
};

}  // namespace lanewise::parser::amdgpu
