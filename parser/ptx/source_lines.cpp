#include "parser/ptx/source_lines.h"

#include <algorithm>
#include <set>

namespace lanewise::parser::ptx {

void SourceLines::set_caller(Position caller) {
  const auto found = last_at_.find(caller);
  calls_.push_back(
      {.own = {position_[0], position_[1]},
       .caller = found != last_at_.end() ? found->second : ir::SourceLine{caller[0], caller[1]}});
  last_at_[position_] = current_ = {inlined, static_cast<u32>(calls_.size() - 1)};
}

bool SourceLines::choose_lines(const ir::SourceFiles& files) {
  static constexpr std::array folders{"-linux/include/", "/cuda/include/", "/nvidia/cu",
                                      "/lib/clang/", "/triton/language/"};
  std::set<u32> libraries;
  for (const auto& [number, path] : files) {
    if (std::ranges::any_of(
            folders, [&](const char* folder) { return path.find(folder) != std::string::npos; }))
      libraries.insert(number);
  }
  for (Call& call : calls_) {
    const ir::SourceLine caller = resolved(call.caller);
    call.chosen =
        libraries.contains(call.own.file) && !libraries.contains(caller.file) ? caller : call.own;
  }
  return !calls_.empty();
}

}  // namespace lanewise::parser::ptx
