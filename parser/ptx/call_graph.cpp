#include "parser/ptx/call_graph.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace lanewise::parser::ptx {
namespace {

constexpr u64 most_copied_statements = 1 << 23;

/// Walks from `root`, in depth, to each function for which `is_new` is true.
template <class IsNew>
std::vector<u32> walk(const Callees& callees, u32 root, IsNew is_new) {
  std::vector<u32> order;
  std::vector<std::pair<u32, std::span<const u32>>> stack;
  if (is_new(root)) stack.emplace_back(root, callees(root));
  while (!stack.empty()) {
    auto& [function, left] = stack.back();
    if (left.empty()) {
      order.push_back(function);
      stack.pop_back();
      continue;
    }
    const u32 callee = left.front();
    left = left.subspan(1);
    if (is_new(callee)) stack.emplace_back(callee, callees(callee));
  }
  return order;
}

/// By the statements alone. A last entry stands for an indirect call, which may reach any function
/// whose address is taken.
std::vector<std::vector<u32>> written_calls(ModuleLowering& module) {
  const u32 indirect = module.functions.size();
  std::vector<std::vector<u32>> calls(indirect + 1);
  for (u32 number = 0; number < indirect; ++number) {
    const Function& function = *module.functions[number];
    if (module.address_taken[number] && !function.is_entry) calls[indirect].push_back(number);
    for (const Statement& statement : function.body) {
      if (statement.kind != Statement::Kind::instruction || !statement.name.starts_with("call"))
        continue;
      u32 callee = indirect;
      for (const Expression* operand : statement.operands) {
        if (const Symbol* symbol = module.globals.find(operand->text)) callee = symbol->index;
      }
      calls[number].push_back(callee);
    }
  }
  return calls;
}

}  // namespace

std::vector<u32> callees_first(const Callees& callees, u32 root) {
  std::set<u32> seen;
  return walk(callees, root, [&](u32 function) { return seen.insert(function).second; });
}

/// Kosaraju's algorithm: taken callers first, each walk along reversed calls finds one cycle's
/// members.
std::set<u32> recursive_functions(const Callees& callees, u32 root) {
  const std::vector<u32> order = callees_first(callees, root);
  std::set<u32> recursive, seen;
  std::map<u32, std::vector<u32>> callers;
  for (const u32 function : order) {
    for (const u32 callee : callees(function)) {
      callers[callee].push_back(function);
      if (callee == function) recursive.insert(function);
    }
  }
  for (const u32 function : std::views::reverse(order)) {
    const std::vector<u32> members =
        walk([&](u32 callee) { return std::span<const u32>(callers[callee]); }, function,
             [&](u32 caller) { return seen.insert(caller).second; });
    if (members.size() > 1) recursive.insert(members.begin(), members.end());
  }
  return recursive;
}

void check_copies(ModuleLowering& module) {
  const std::vector<std::vector<u32>> calls = written_calls(module);
  const Callees callees = [&](u32 function) { return std::span<const u32>(calls[function]); };
  constexpr u32 nobody = ~u32{0};
  std::vector<u32> last_root(calls.size(), nobody);
  u64 copied = 0;
  // Kernels come first, and then each function that is still unchecked is lowered as if it were
  // one.
  for (const bool kernels : {true, false}) {
    for (u32 root = 0; root < module.functions.size(); ++root) {
      if (kernels ? !module.functions[root]->is_entry : last_root[root] != nobody) continue;
      walk(callees, root, [&](u32 function) {
        const u32 before = std::exchange(last_root[function], root);
        if (before != root && before != nobody && function < module.functions.size())
          copied += module.functions[function]->body.size() + 1;
        return before != root;
      });
      if (copied <= most_copied_statements) continue;
      throw Error(ErrorKind::out_of_resources,
                  module.source.diagnostic(
                      module.functions[root]->offset,
                      fmt::format("each kernel gets a copy of the functions that it calls, and the "
                                  "copies can have at most {} statements; split the module",
                                  most_copied_statements)));
    }
  }
}

}  // namespace lanewise::parser::ptx
