// What a front end makes of one file: kernels, and the global memory they share.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace lanewise::ir {

/// Loading adds the address of segment `target` to the 64-bit value at `offset`.
struct Relocation {
  u64 offset;
  u32 target;
};

/// One allocation in global memory, made when the module is loaded.
struct Segment {
  std::string name;
  u64 size = 0;
  u32 alignment = 1;
  bool read_only = false;
  std::vector<std::byte> initial;  ///< The first bytes; the rest are zero.
  std::vector<Relocation> relocations;
};

/// A variable that the host can look up.
struct Symbol {
  std::string name;
  u32 segment = 0;
  u64 offset = 0;
  u64 size = 0;
};

struct Module {
  std::string target;  ///< As the file names it, such as "sm_90a" or "gfx942".
  std::vector<Segment> segments;
  std::vector<Symbol> symbols;
  std::vector<Kernel> kernels;
};

}  // namespace lanewise::ir
