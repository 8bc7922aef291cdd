// Gives registers and constants their places in a wave's register file. Registers whose lives do
// not overlap share a place, so that the file stays in the first-level cache.
#pragma once

#include <map>
#include <vector>

#include "executive/interpreter/program.h"

namespace lanewise::executive {

class RegisterAllocator {
 public:
  /// The first `prologue` instructions run once, so what they write keeps its place.
  RegisterAllocator(const ir::Kernel& kernel, std::size_t prologue);

  /// The offset of a register, or of a constant that is read as `kind`.
  u32 offset(ir::Operand operand, ir::Operand::Kind kind);

  [[nodiscard]] bool has_pinned() const { return layout_.pinned_bytes != 0; }
  RegisterLayout finish() &&;

 private:
  u32 reserve(u32 bytes);
  [[nodiscard]] u32 size_of(ir::Operand::Kind kind) const;
  void place_pinned(const ir::Kernel& kernel);

  u32 lanes_;
  RegisterLayout layout_;
  std::vector<u32> offsets_;
  std::map<std::pair<u32, u32>, u32> constants_;  ///< By value and size.
};

}  // namespace lanewise::executive
