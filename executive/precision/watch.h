// Which instructions the precision report watches, and what it needs to know of each.
#pragma once

#include <array>
#include <vector>

#include "executive/numerics/format.h"
#include "ir/kernel.h"

namespace lanewise::executive {

struct Watch {
  enum class Role : u8 {
    none,
    arithmetic,
    atomic_sum,
    widening,
    narrowing,
    to_integer,
  };
  using Operands = std::array<long double, 3>;
  /// Near enough to the exact result to tell whether that is zero or out of range.
  using Exact = long double (*)(const Operands&);

  Role role = Role::none;
  std::string_view name;  ///< Of the function that it computes. A conversion has none.
  Exact exact = nullptr;
  const numerics::Format *from = nullptr, *to = nullptr;
  u8 first = 0, count = 0;  ///< Its operands, among the instruction's input values.
  bool last_is_integer = false;
  /// Its result only feeds a later step of the same source instruction.
  bool is_partial = false;
};

/// Matrix instructions have no role: they show their sums themselves. There is one for each
/// instruction of the kernel's code.
std::vector<Watch> plan_watches(const ir::Kernel& kernel);

}  // namespace lanewise::executive
