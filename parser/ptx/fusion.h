// Fuses a product with the sums that use it, as ptxas does where neither names a rounding.
// docs/ptx.md states the rule.
#pragma once

#include <vector>

#include "ir/builder.h"

namespace lanewise::parser::ptx {

/// Takes notes while one function is lowered, and then rewrites its code.
class Fusion {
 public:
  /// The last instruction emitted is a product or a sum that may be fused.
  void note_unrounded(const ir::Builder& ir) { unrounded_.push_back(ir.kernel().code.size() - 1); }
  /// The same for half of an .f32x2 instruction, which fuses only with another such half.
  void note_unrounded_half(const ir::Builder& ir) {
    note_unrounded(ir);
    halves_.push_back(unrounded_.back());
  }
  /// The hardware's code branches here, though the IR does not.
  void note_branch(const ir::Builder& ir) { branches_.push_back(ir.kernel().code.size()); }

  /// Folds first, as ptxas does. The function's own registers start at `first_register`.
  void apply(ir::Builder& ir, u32 first_register) const;

 private:
  std::vector<std::size_t> unrounded_, halves_, branches_;  ///< Ascending places in the code.
};

}  // namespace lanewise::parser::ptx
