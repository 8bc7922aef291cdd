// One statement of assembly text as a tree. Its views point into the text.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "ir/base.h"

namespace lanewise::parser::amdgpu::text {

struct Symbol;

struct Node {
  enum class Kind : u8 {
    empty,      ///< What lies between two commas.
    name,       ///< word@variant
    string,     ///< "word"@variant, which may also name a symbol.
    integer,    ///< word
    real,       ///< word
    attribute,  ///< @word or #word
    operation,  ///< The operator `word` on one part or two.
    bars,       ///< |part|
    call,       ///< word(parts), or a whole statement.
    range,      ///< word[part] or word[part:part]
    list,       ///< [parts]
    setting,    ///< word:part
  };
  Kind kind = Kind::empty;
  u16 depth = 0;
  std::string_view text;  ///< All of it.
  std::string_view word, variant;
  std::vector<Node> parts;
  Symbol* symbol = nullptr;  ///< Set when a name must keep the meaning that it had where it stood.

  [[nodiscard]] bool is(Kind what, std::string_view spelling) const {
    return kind == what && word == spelling;
  }
  [[nodiscard]] bool names_symbol() const { return kind == Kind::name || kind == Kind::string; }
  [[nodiscard]] bool is_negation() const { return is(Kind::operation, "-") && parts.size() == 1; }
};

/// Thrown inside the assembler, which turns it into a diagnostic with the line and column.
struct Refusal : Error {
  Refusal(ErrorKind kind, std::string_view where, const std::string& problem)
      : Error(kind, problem), at(where.data()) {}
  const char* at;
};

template <class... Args>
[[noreturn]] void refuse(std::string_view at, fmt::format_string<Args...> format,
                         const Args&... args) {
  throw Refusal(ErrorKind::invalid_image, at, fmt::vformat(format, fmt::make_format_args(args...)));
}

inline void require_parts(const Node& node, std::size_t least, std::size_t most) {
  if (node.parts.size() < least) refuse(node.text, "{} has too few operands", node.word);
  if (node.parts.size() > most)
    refuse(node.parts[most].text, "{} has too many operands", node.word);
}

/// Where a name is in a table, which may be of rows that have a `name`.
std::optional<u32> index_in(const auto& table, std::string_view name) {
  const auto found = std::ranges::find_if(table, [&](const auto& row) {
    if constexpr (requires { row.name; }) {
      return row.name == name;
    } else {
      return row == name;
    }
  });
  if (found == std::end(table)) return std::nullopt;
  return found - std::begin(table);
}

/// Removes `prefix` if the text starts with it.
constexpr bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes `suffix` if the text ends with it.
constexpr bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

/// Whether `bits` bits hold the number, with or without a sign.
constexpr bool fits(s64 number, unsigned bits) {
  return bits >= 64 || (number >= -(s64{1} << (bits - 1)) && number < s64{1} << bits);
}

/// The value of an `integer` node's word, if it is well formed and has at most 64 bits.
std::optional<u64> parse_integer(std::string_view word);

/// The value of a `real` node, with any signs before it.
std::optional<double> real_value(const Node& node);

/// The bytes of a `string` node.
std::string string_value(const Node& node);

}  // namespace lanewise::parser::amdgpu::text
