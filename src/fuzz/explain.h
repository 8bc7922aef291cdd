// Finds the rule that a cast follows, when it is not the one asked for.
#pragma once

#include <deque>

#include "src/fuzz/cases.h"

namespace lanewise::fuzz {

struct Rule {
  static constexpr const char* exact = "this is the exact conversion";

  std::string text;  ///< Such as "this rounds twice, through f16".
  Conversion conversion;
};

class Explainer {
 public:
  Explainer(const Plan& plan, u32 group);

  /// The rules with the fewest faults, up to three, that give the runner's results on the probes.
  /// They refer to this object. The sweep then tests them on every case.
  [[nodiscard]] std::vector<Rule> guess(const Cases& cases, const Runner& runner) const;

 private:
  /// Faults with the same aspect exclude one another.
  enum class Aspect : u8 { source, target, rounding, overflow, route, flushing, scale, order, nan };
  struct Fault {
    Aspect aspect;
    std::string text;
    std::function<void(Conversion&)> plant;
  };

  void add_format_faults(Aspect aspect, ElementType Conversion::* side, std::string_view verb);
  void add_rule_faults();
  void add_scale_faults();
  void combine(const Rule& rule, std::size_t next, unsigned used, unsigned more,
               const std::function<void(const Rule&)>& visit) const;

  const Plan& plan_;
  std::deque<numerics::Format> misread_formats_;
  std::vector<Fault> faults_;
};

}  // namespace lanewise::fuzz
