#include "ir/op.h"

#include "ir/ops/all.inc"

namespace lanewise::ir {

namespace op {
using namespace trait;
#undef LANEWISE_OP
#define LANEWISE_OP(name, ...) constinit const Op name{#name, __VA_ARGS__};
#include "ir/ops/all.inc"  // NOLINT(readability-duplicate-include)
}  // namespace op

std::span<const Op* const> all_ops() {
  static constexpr const Op* ops[] = {
#undef LANEWISE_OP
#define LANEWISE_OP(name, ...) &op::name,
#include "ir/ops/all.inc"  // NOLINT(readability-duplicate-include)
  };
  return ops;
}

const Op& find_op(std::string_view name) {
  for (const Op* op : all_ops()) {
    if (op->name == name) return *op;
  }
  fail(ErrorKind::internal, "there is no op '{}'", name);
}

}  // namespace lanewise::ir
