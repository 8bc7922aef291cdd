// What an AMD kernel expects its host to provide, for `printf`, `assert`, `malloc` and
// `grid.sync()`.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "ir/base.h"

namespace lanewise::ir {

struct HostServices {
  /// Where in the parameter block the launch puts the address of each buffer.
  std::optional<u32> hostcall_offset, printf_offset, heap_offset, grid_offset;
  /// The constant formats of buffered `printf`, by the hashes that stand for them.
  std::shared_ptr<const std::map<u64, std::string>> formats;
};

}  // namespace lanewise::ir
