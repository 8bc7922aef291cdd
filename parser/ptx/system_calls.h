// The functions that a module declares and the driver defines: vprintf, malloc and so on.
#pragma once

#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {

struct SystemCall {
  std::string_view name;
  /// A letter for each value: w if it has one word, and d if two.
  std::string_view results, parameters;
  void (*lower)(ir::Builder&, const Value& result, std::span<const Value> arguments);
};

/// Returns null if the driver has no function with this name and signature.
const SystemCall* find_system_call(const Function& declaration, const SourceText& source);

/// What to say is not supported, when a function that has no body is not a system call.
std::string describe_undefined(std::string_view name);

bool is_device_runtime(std::string_view name);

}  // namespace lanewise::parser::ptx
