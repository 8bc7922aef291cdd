// The architectures that `.target` can name.
#pragma once

#include <optional>
#include <string_view>

#include "ir/base.h"

namespace lanewise::parser::ptx {

/// The newest PTX is any 9.x. Versions are written as 10 * major + minor.
constexpr unsigned newest_version = 99;

struct Target {
  unsigned sm = 0;
  char suffix = 0;             ///< 'a' for one architecture alone, 'f' for its family, or none.
  unsigned first_version = 0;  ///< The PTX version that introduced it.

  [[nodiscard]] bool runs_on(unsigned device) const {
    if (suffix == 'a') return device == sm;
    return device >= sm && (suffix != 'f' || device / 10 == sm / 10);
  }
};

std::optional<Target> find_target(std::string_view name);

}  // namespace lanewise::parser::ptx
