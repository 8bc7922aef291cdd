#include "lanewise/finding.h"

#include <bit>

#include "ir/base.h"

namespace lanewise {
namespace {

/// As "lane 3" or "lanes 0-7, 16".
std::string describe_lanes(u64 lanes) {
  if (lanes == 0) return "no active lane";
  std::string text = std::has_single_bit(lanes) ? "lane" : "lanes";
  for (const char* separator = " "; lanes != 0; separator = ", ") {
    const int first = std::countr_zero(lanes), end = first + std::countr_one(lanes >> first);
    text += fmt::format("{}{}", separator, first);
    if (end > first + 1) text += fmt::format("-{}", end - 1);
    lanes &= ~low_bits(end);
  }
  return text;
}

std::string describe_occurrence(const Occurrence& at) {
  const std::string source =
      at.source_line == 0 ? "" : fmt::format(" [{}:{}]", at.source_file, at.source_line);
  return fmt::format("\n  {} by block ({}, {}, {}), wave {}, {}\n    at {}: {}{}", at.role,
                     at.block.x, at.block.y, at.block.z, at.wave, describe_lanes(at.lanes),
                     at.place, at.instruction, source);
}

}  // namespace

std::string Finding::describe() const {
  // A template's mangled name can fill a page.
  constexpr std::size_t longest_name = 120;
  const std::string name =
      kernel.size() > longest_name ? kernel.substr(0, longest_name) + "..." : kernel;
  return fmt::format("{}: {}\n  in kernel '{}'{}{}{}", check, problem, name,
                     count == 1 ? "" : fmt::format(", {} times", count), describe_occurrence(first),
                     describe_occurrence(second));
}

}  // namespace lanewise
