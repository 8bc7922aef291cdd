// Launches of kernels that people wrote.
#include <algorithm>
#include <array>
#include <charconv>

#include "case.h"
#include "inputs.h"

namespace lanewise::recorder {
namespace {

constexpr u32 most_elements = 1 << 24;

u32 number(std::string_view digits) {
  u32 value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc{} || end != digits.end())
    fail(ErrorKind::invalid_value, "'{}' is not a number", digits);
  return value;
}

/// FILL:TYPE:COUNT
Argument buffer(std::string_view word, unsigned place) {
  static constexpr std::array<std::string_view, 4> fills{"zero", "bits", "plain", "mixed"};
  std::string_view rest = word;
  const auto* const fill = std::ranges::find(fills, take_word(rest, ':'));
  const ir::Type type = ir::find_type(take_word(rest, ':')).value_or(ir::Type::none);
  if (fill == fills.end() || bits(type) < 8 || bits(type) > 64 || is_packed(type) ||
      number(rest) - 1 >= most_elements) {
    fail(ErrorKind::invalid_value, "'{}' is not FILL:TYPE:COUNT, with a count from 1 to {}", word,
         most_elements);
  }
  return {make_input(type, static_cast<Fill>(fill - fills.begin()), place, number(rest),
                     bits(type) / 8)};
}

}  // namespace

Case written_case(std::string_view module, std::string_view launch) {
  Case result{.module = std::string(module), .results = {std::string(launch)}};
  result.kernel = take_word(launch);
  while (!launch.empty()) {
    const std::string_view word = take_word(launch);
    std::string_view value = word;
    const std::string_view key = take_word(value, '=');
    if (key == "blocks") {
      result.blocks = number(value);
    } else if (key == "threads") {
      result.threads = number(value);
    } else if (key == "shared") {
      result.shared_bytes = number(value);
    } else if (word.find(':') != std::string_view::npos) {
      result.arguments.push_back(buffer(word, result.arguments.size() - 1));
    } else {
      const u64 scalar = number(word);
      result.arguments.push_back({{reinterpret_cast<const char*>(&scalar), sizeof scalar}, false});
    }
  }
  if (result.arguments.empty() || !result.arguments[0].is_buffer)
    fail(ErrorKind::invalid_value, "the first argument must be a buffer for the results");
  return result;
}

}  // namespace lanewise::recorder
