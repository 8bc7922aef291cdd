// Checks the options and reads their names.
#pragma once

#include "src/fuzz/conversion.h"
#include "src/fuzz/fuzz.h"

namespace lanewise::fuzz {

enum class Effort : u8 { quick, normal, exhaustive };

struct Plan {
  explicit Plan(Options given);

  Options options;  ///< With one spelling for each choice.
  Conversion exact;
  bool any_nan = true;  ///< Any NaN matches any NaN.
  Effort effort = Effort::normal;
  std::vector<u64> only_inputs, only_scales;

  /// False if the types are only good for comparing two subjects.
  [[nodiscard]] bool has_exact_results() const;
};

/// The rules that these options name.
numerics::Rules read_rules(const Options& options);

}  // namespace lanewise::fuzz
