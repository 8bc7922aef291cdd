#pragma once

#include "executive/interpreter/frame.h"

namespace lanewise::executive {

/// Fails the launch if an active lane of a collective is not among the members that it names.
[[gnu::always_inline]] inline void require_membership(const Frame& frame) {
  const u32* members = frame.words(0);
  u32 strays = 0;
  for (unsigned lane = 0; lane < 32; ++lane) strays |= ~members[lane] & u32{1} << lane;
  if ((strays & frame.active) == 0) [[likely]]
    return;
  const unsigned lane = *SetBits{strays & frame.active};
  frame.fail(ErrorKind::illegal_instruction, lane,
             fmt::format("lanes {:#x} run a warp operation whose mask, {:#x}, leaves them out",
                         strays & frame.active, members[lane]));
}

}  // namespace lanewise::executive
