// A text file that is being parsed, and diagnostics that point into it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/base.h"

namespace lanewise::parser {

class SourceText {
 public:
  /// Keeps a view of `text`, without any byte order mark.
  SourceText(std::string name, std::string_view text);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] u32 line(u32 offset) const;
  /// The same, and quicker if it lies shortly after a line that is known not to come later.
  [[nodiscard]] u32 line(u32 offset, u32 earlier_line) const;

  /// "file:line:column: error: problem", then the line itself and a caret.
  [[nodiscard]] std::string diagnostic(u32 offset, std::string_view problem) const;

 private:
  std::string name_;
  std::string_view text_;
  std::vector<u32> line_starts_;
};

/// The path in the strings of a `.file` directive, which still have their quotes.
std::string path_in_quotes(std::string_view name, std::string_view folder = "\"\"");

}  // namespace lanewise::parser
