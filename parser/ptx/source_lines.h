// What the `.loc` directives say. Code that is inlined from a compiler's own library, such as
// `__float2half` or `tl.sum`, counts as being at the line that calls it.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "ir/source_line.h"

namespace lanewise::parser::ptx {

class SourceLines {
 public:
  using Position = std::array<u32, 3>;  ///< A file, a line and a column.

  void move_to(Position position) {
    position_ = position;
    current_ = {position[0], position[1]};
    if (!last_at_.empty()) last_at_.erase(position);
  }
  void set_caller(Position caller);
  /// The files are named last, so until then this may only stand for a line.
  [[nodiscard]] ir::SourceLine current() const { return current_; }

  /// Returns false if no line needs `resolved`.
  bool choose_lines(const ir::SourceFiles& files);
  [[nodiscard]] ir::SourceLine resolved(ir::SourceLine line) const {
    return is_call(line) ? calls_[line.line].chosen : line;
  }

 private:
  /// As a file, it makes the line an index into `calls_`.
  static constexpr u32 inlined = ~u32{0};

  struct Call {
    ir::SourceLine own, caller, chosen;
  };

  [[nodiscard]] bool is_call(ir::SourceLine line) const {
    return line.file == inlined && line.line < calls_.size();
  }

  Position position_{};
  ir::SourceLine current_;
  std::vector<Call> calls_;
  std::map<Position, ir::SourceLine> last_at_;  ///< For positions that were last seen inlined.
};

}  // namespace lanewise::parser::ptx
