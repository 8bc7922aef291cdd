#include "src/fuzz/plan.h"

#include <algorithm>

namespace lanewise::fuzz {
namespace {

/// Each entry is the spellings of one choice, the proper one first.
using Choices = std::initializer_list<std::string_view>;

/// Gives `text` its proper spelling, and returns its place among the choices.
unsigned choose(std::string& text, std::string_view what, Choices choices) {
  std::string given = text, names;
  std::ranges::replace(given, '-', '_');
  unsigned index = 0;
  for (const std::string_view spellings : choices) {
    const std::string_view proper = spellings.substr(0, spellings.find(' '));
    for (std::string_view rest = spellings; !rest.empty();) {
      if (take_word(rest) != given) continue;
      text = proper;
      return index;
    }
    names += fmt::format(" {}", proper);
    ++index;
  }
  fail(ErrorKind::invalid_value, "unknown {} '{}'; the choices are:{}", what, text, names);
}

numerics::Rules choose_rules(Options& options) {
  const unsigned rounding = choose(options.round, "rounding",
                                   {"nearest_even rn rne rtne nearest", "toward_zero rz rtz zero",
                                    "down rm rd", "up rp ru", "nearest_away rna", "odd ro"});
  const unsigned overflow =
      choose(options.overflow, "overflow rule", {"special", "saturate", "saturate_finite"});
  const bool canonical =
      choose(options.nan, "NaN rule", {"any", "propagate exact", "canonical"}) == 2;
  return {static_cast<numerics::Rounding>(rounding), static_cast<numerics::Overflow>(overflow),
          canonical ? numerics::NanRule::canonical : numerics::NanRule::propagate,
          options.flush_inputs, options.flush_outputs};
}

const ElementType& choose_type(std::string& name) {
  const ElementType& type = element_type(name);
  name = type.name;
  return type;
}

std::vector<u64> choose_codes(std::vector<std::string>& texts, const ElementType& type) {
  std::vector<u64> codes;
  for (std::string& text : texts) text = type.hexadecimal(codes.emplace_back(type.parse(text)));
  return codes;
}

}  // namespace

Plan::Plan(Options given)
    : options(std::move(given)),
      exact{choose_type(options.from), choose_type(options.to), choose_rules(options)},
      any_nan(options.nan == "any"),
      effort(
          static_cast<Effort>(choose(options.effort, "effort", {"quick", "normal", "exhaustive"}))),
      only_inputs(choose_codes(options.only_inputs, exact.from)) {
  if (options.scale.empty()) {
    if (!options.scale_op.empty() || !options.only_scales.empty())
      fail(ErrorKind::invalid_value, "the scale needs a format, such as e8m0 or f32");
    return;
  }
  exact.scale = choose_type(options.scale);
  if (exact.scale->format == nullptr)
    fail(ErrorKind::invalid_value, "a scale has a floating-point format, not {}", options.scale);
  for (const ElementType& type : {exact.from, exact.to, *exact.scale}) {
    if (type.code_bits() > (type.format != nullptr ? 32 : 16)) {
      fail(ErrorKind::invalid_value,
           "a scaled cast takes floats of up to 32 bits and integers of up to 16, not {}",
           type.name);
    }
  }
  if (options.scale_op.empty())
    options.scale_op = exact.to.code_bits() < exact.from.code_bits() ? "divide" : "multiply";
  exact.divides = choose(options.scale_op, "scale operation", {"multiply mul", "divide div"}) == 1;
  only_scales = choose_codes(options.only_scales, *exact.scale);
}

bool Plan::has_exact_results() const {
  return exact.from.format != nullptr || exact.from.bits < 64;
}

numerics::Rules read_rules(const Options& options) {
  Options copy = options;
  return choose_rules(copy);
}

}  // namespace lanewise::fuzz
