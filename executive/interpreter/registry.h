// Which handler runs each instruction.
#pragma once

#include <map>

#include "executive/interpreter/step.h"
#include "executive/numerics/vector_level.h"
#include "ir/kernel.h"

namespace lanewise::executive {

class Registry {
 public:
  using Selector = Handler (*)(const ir::Instruction&, ir::Control);

  /// Every handler, with the vectorised ones built for this level.
  static const Registry& at(numerics::VectorLevel level);

  /// The highest level that is built and that this processor runs.
  static numerics::VectorLevel best_level();

  void add(const ir::Op& op, ir::Type type, Selector selector);
  /// For all of the op's types.
  void add(const ir::Op& op, Selector selector);
  template <Handler handler>
  void add(const ir::Op& op) {
    add(op, [](const ir::Instruction&, ir::Control) { return handler; });
  }

  [[nodiscard]] bool covers(const ir::Op& op, ir::Type type) const;
  [[nodiscard]] Handler select(const ir::Instruction& instruction, ir::Control control) const;

 private:
  std::map<std::pair<const ir::Op*, ir::Type>, Selector> selectors_;
};

}  // namespace lanewise::executive
