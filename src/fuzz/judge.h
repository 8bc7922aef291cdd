// Compares results, and sorts the mismatches by kind.
#pragma once

#include "src/fuzz/plan.h"

namespace lanewise::fuzz {

struct Judge {
  const Conversion& conversion;
  bool any_nan;    ///< Any NaN matches any NaN.
  bool skips_nan;  ///< A NaN input may give anything.
  u32 group = 1;

  /// For a subject's results against this conversion's. The standards leave open what a NaN becomes
  /// in a type that has none.
  static Judge against(const Conversion& conversion, bool any_nan, u32 group = 1);

  /// Returns the index of the first mismatch, and stops there unless there is a tally.
  std::optional<std::size_t> compare(const Batch& batch, const std::byte* expected,
                                     const std::byte* got, Tally* tally = nullptr) const;
};

}  // namespace lanewise::fuzz
