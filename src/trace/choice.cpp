#include <charconv>

#include "src/trace/trace.h"

namespace lanewise::trace {
namespace {

constexpr u32 most_threads = 1024;

void add_word(Choice& choice, const std::string_view word) {
  const auto require = [&](bool holds) {
    if (holds) return;
    fail(ErrorKind::invalid_value,
         "cannot trace '{}'; give threads below {} as in 3 or 0-3,32, or with a block as in 2,1:5",
         word, most_threads);
  };
  const auto number = [&](std::string_view text) {
    u32 value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    require(error == std::errc{} && end == text.end());
    return value;
  };
  std::string_view threads = word;
  std::string_view axes = word.find(':') == std::string_view::npos ? "0" : take_word(threads, ':');
  require(!axes.empty() && !axes.ends_with(',') && !threads.empty() && !threads.ends_with(','));
  Dim3 block{0, 0, 0};
  for (u32* axis : {&block.x, &block.y, &block.z})
    *axis = axes.empty() ? 0 : number(take_word(axes, ','));
  require(axes.empty());
  while (!threads.empty()) {
    const std::string_view range = take_word(threads, ',');
    const u32 first = number(range.substr(0, range.find('-')));
    const u32 last = number(range.substr(range.find('-') + 1));
    require(first <= last && last < most_threads);
    choice.push_back({block, first, last});
  }
}

}  // namespace

Choice parse_choice(std::string_view text) {
  Choice choice;
  while (!text.empty()) {
    if (const std::string_view word = take_word(text); !word.empty()) add_word(choice, word);
  }
  return choice;
}

}  // namespace lanewise::trace
