#pragma once

#include <cstdint>

namespace lanewise {

/// What tells an AMD GPU how to start bare machine code: the values of its COMPUTE_PGM_RSRC
/// registers. LDS is not read from them; a launch gives it as dynamic shared memory.
struct DispatchRegisters {
  /// By default 512 vector registers, subnormals kept, DX10 clamping and IEEE mode.
  std::uint32_t rsrc1 = 0x00af'003f;
  std::uint32_t rsrc2 = 0;
  std::uint32_t rsrc3 = 0x3f;       ///< By default 256 of those registers are VGPRs.
  std::uint32_t scratch_bytes = 0;  ///< For each thread.
};

}  // namespace lanewise
