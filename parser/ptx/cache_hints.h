// The cache hints that loads, stores and atomics share.
#pragma once

#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {

/// Checks the hints, and the policy: an optional operand at `index` that goes with .L2::cache_hint.
inline void read_cache_hints(Context& c, unsigned index) {
  if (c.has("L2::cache_hint") != (c.operand_count() > index))
    c.invalid("a cache policy goes with .L2::cache_hint");
  if (c.operand_count() > index) c.in(index);
  const StateSpace space = c.space();
  if (space != StateSpace::global && space != StateSpace::generic &&
      c.which("L2::cache_hint|L2::64B|L2::128B|L2::256B|L1::evict_normal|L1::evict_unchanged|"
              "L1::evict_first|L1::evict_last|L1::no_allocate")) {
    c.invalid("these cache hints are for global memory");
  }
}

}  // namespace lanewise::parser::ptx
