#include "parser/source_text.h"

#include <algorithm>

namespace lanewise::parser {
namespace {

/// A long line is shown only this far to each side of the caret.
constexpr u32 shown_columns = 120;
constexpr u32 nearby_lines = 8;

bool is_control(char c) { return static_cast<u8>(c) < ' ' || c == '\x7f'; }

}  // namespace

SourceText::SourceText(std::string name, std::string_view text)
    : name_(std::move(name)),
      text_(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text),
      line_starts_{0} {
  for (std::size_t at = text_.find('\n'); at != std::string_view::npos;
       at = text_.find('\n', at + 1)) {
    line_starts_.push_back(at + 1);
  }
}

u32 SourceText::line(u32 offset) const {
  return std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin();
}

u32 SourceText::line(u32 offset, u32 earlier_line) const {
  const std::size_t last = std::min<std::size_t>(earlier_line + nearby_lines, line_starts_.size());
  for (u32 number = earlier_line; number < last; ++number) {
    if (offset < line_starts_[number]) return number;
  }
  return line(offset);
}

std::string SourceText::diagnostic(u32 offset, std::string_view problem) const {
  const u32 number = line(offset), column = offset - line_starts_[number - 1];
  const u32 before = std::min(column, shown_columns);
  std::string shown(text_.substr(offset - before, before + shown_columns));
  shown.resize(std::min(shown.size(), shown.find_first_of("\r\n", before)));
  std::ranges::replace_if(shown, is_control, ' ');
  return fmt::format("{}:{}:{}: error: {}\n  {}\n  {:>{}}", name_, number, column + 1, problem,
                     shown, '^', before + 1);
}

std::string path_in_quotes(std::string_view name, std::string_view folder) {
  const auto unquoted = [](std::string_view quoted) {
    std::string text;
    for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
      if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) ++i;
      text += quoted[i];
    }
    return text;
  };
  const std::string path = unquoted(name), start = unquoted(folder);
  return start.empty() || path.starts_with('/') ? path : start + '/' + path;
}

}  // namespace lanewise::parser
