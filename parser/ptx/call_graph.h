// Questions about which functions call which. Each takes time in proportion to the calls it visits.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "parser/ptx/module_lowering.h"

namespace lanewise::parser::ptx {

using Callees = std::function<std::span<const u32>(u32 function)>;

/// `root` and the functions that it can call, directly or not, each after those it calls.
std::vector<u32> callees_first(const Callees& callees, u32 root);

/// Those of them that can call themselves, directly or not.
std::set<u32> recursive_functions(const Callees& callees, u32 root);

/// Each kernel gets its own copy of the functions that it can call. This throws, before any is
/// made, if the copies would be too many.
void check_copies(ModuleLowering& module);

}  // namespace lanewise::parser::ptx
