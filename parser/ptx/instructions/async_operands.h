// What the rows of the asynchronous instructions share.
#pragma once

#include "ir/async.h"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {

/// Fails unless the target names an architecture or a family, as sm_90a does.
inline void require_specific_target(Context& c) {
  if (c.function.module.target.suffix == 0)
    c.invalid(fmt::format("'{}' needs a .target such as sm_90a", c.statement.name));
}

inline std::optional<ir::Combine> reduction(Context& c) {
  const std::optional<unsigned> index = c.which("add|-|min|max|and|or|xor|inc|dec");
  return index ? std::optional(static_cast<ir::Combine>(*index)) : std::nullopt;
}

}  // namespace lanewise::parser::ptx
