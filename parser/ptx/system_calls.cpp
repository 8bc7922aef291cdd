#include "parser/ptx/system_calls.h"

#include <algorithm>

#include "ir/ops/system.inc"

namespace lanewise::parser::ptx {
namespace {

using Arguments = std::span<const Value>;

void print(ir::Builder& ir, const Value& result, Arguments arguments) {
  ir.emit(op::print, {result}, {arguments[0], arguments[1]});
}

/// The last argument is the size of a character, which is always one.
void fail_assertion(ir::Builder& ir, const Value& /*result*/, Arguments arguments) {
  ir.emit(op::fail_assertion, {}, {arguments[0], arguments[1], arguments[2], arguments[3]});
}

void allocate(ir::Builder& ir, const Value& result, Arguments arguments) {
  ir.emit(op::heap_allocate, {result}, {arguments[0], arguments.size() > 1 ? arguments[1] : 1});
}

void release(ir::Builder& ir, const Value& /*result*/, Arguments arguments) {
  ir.emit(op::heap_free, {}, {arguments[0]});
}

constexpr SystemCall system_calls[] = {
    {"vprintf", "w", "dd", print},  {"__assertfail", "", "ddwdd", fail_assertion},
    {"malloc", "d", "d", allocate}, {"__cuda_syscall_aligned_malloc", "d", "dd", allocate},
    {"free", "", "d", release},
};

}  // namespace

const SystemCall* find_system_call(const Function& declaration, const SourceText& source) {
  const auto fits = [&](const Variable* variable, char letter) {
    return interpret(*variable, source).bytes == (letter == 'd' ? 8U : 4U);
  };
  const SystemCall* call = std::ranges::find(system_calls, declaration.name, &SystemCall::name);
  const bool found = call != std::end(system_calls) && declaration.body.empty() &&
                     std::ranges::equal(declaration.signature.results, call->results, fits) &&
                     std::ranges::equal(declaration.signature.parameters, call->parameters, fits);
  return found ? call : nullptr;
}

bool is_device_runtime(std::string_view name) {
  return name.starts_with("cuda") || name.starts_with("__cudaCDP");
}

std::string describe_undefined(std::string_view name) {
  if (is_device_runtime(name))
    return fmt::format("dynamic parallelism, or any of the device runtime such as '{}',", name);
  return fmt::format("calling the undefined function '{}'", name);
}

}  // namespace lanewise::parser::ptx
