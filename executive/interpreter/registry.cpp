#include "executive/interpreter/registry.h"

#include <algorithm>
#include <array>

#include "executive/interpreter/handlers/handlers.h"
#include "ir/printer.h"

// The one symbol that each build of vectorised/ exports.
extern "C" {
#define LANEWISE_LEVEL(name) void lanewise_add_##name##_handlers(lanewise::executive::Registry&);
LANEWISE_BUILT_LEVELS
#undef LANEWISE_LEVEL
}

namespace lanewise::executive {
namespace {

Registry build(numerics::VectorLevel level) {
  Registry registry;
  add_plain_handlers(registry);
#define LANEWISE_LEVEL(name)                  \
  if (level == numerics::VectorLevel::name) { \
    lanewise_add_##name##_handlers(registry); \
    return registry;                          \
  }
  LANEWISE_BUILT_LEVELS
#undef LANEWISE_LEVEL
  fail(ErrorKind::invalid_value, "this build lacks the vector level '{}'",
       numerics::vector_level_names.at(static_cast<u8>(level)));
}

template <numerics::VectorLevel level>
const Registry& instance() {
  static const Registry registry = build(level);
  return registry;
}

}  // namespace

const Registry& Registry::at(numerics::VectorLevel level) {
  using enum numerics::VectorLevel;
  static constexpr std::array instances{instance<portable>, instance<avx2>, instance<avx512>};
  return instances.at(static_cast<u8>(level))();
}

numerics::VectorLevel Registry::best_level() {
  numerics::VectorLevel best{};
#define LANEWISE_LEVEL(name) numerics::VectorLevel::name,
  for (const numerics::VectorLevel level : {LANEWISE_BUILT_LEVELS}) {
    if (level <= numerics::best_vector_level()) best = std::max(best, level);
  }
#undef LANEWISE_LEVEL
  return best;
}

void Registry::add(const ir::Op& op, ir::Type type, Selector selector) {
  selectors_[{&op, type}] = selector;
}

void Registry::add(const ir::Op& op, Selector selector) {
  for (std::size_t i = 0; i < ir::type_table.size(); ++i) {
    if (const auto type = static_cast<ir::Type>(i); op.types.contains(type))
      add(op, type, selector);
  }
}

bool Registry::covers(const ir::Op& op, ir::Type type) const {
  return selectors_.contains({&op, type});
}

Handler Registry::select(const ir::Instruction& instruction, ir::Control control) const {
  const auto found = selectors_.find({instruction.op, instruction.type});
  const Handler handler = found == selectors_.end() ? nullptr : found->second(instruction, control);
  if (handler == nullptr) fail(ErrorKind::internal, "no handler for{}", print(instruction));
  return handler;
}

}  // namespace lanewise::executive
