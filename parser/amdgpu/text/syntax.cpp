#include "parser/amdgpu/text/syntax.h"

#include <charconv>

namespace lanewise::parser::amdgpu::text {

std::optional<u64> parse_integer(std::string_view word) {
  int base = word.starts_with('0') ? 8 : 10;
  if (take_prefix(word, "0x") || take_prefix(word, "0X")) {
    base = 16;
  } else if (take_prefix(word, "0b") || take_prefix(word, "0B")) {
    base = 2;
  }
  u64 number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number, base);
  if (error != std::errc{} || end != word.end()) return std::nullopt;
  return number;
}

std::optional<double> real_value(const Node& node) {
  if (node.is_negation()) {
    const std::optional<double> inner = real_value(node.parts[0]);
    return inner ? std::optional(-*inner) : std::nullopt;
  }
  if (node.kind != Node::Kind::real) return std::nullopt;
  double number = 0;
  if (std::from_chars(node.word.begin(), node.word.end(), number).ec != std::errc{}) {
    refuse(node.text, "this number is out of range");
  }
  return number;
}

std::string string_value(const Node& node) {
  constexpr std::string_view letters = "bfnrt\"\\", meanings = "\b\f\n\r\t\"\\";
  if (node.kind != Node::Kind::string) refuse(node.text, "expected a string");
  std::string bytes;
  for (std::string_view rest = node.word; !rest.empty();) {
    const bool escaped = take_prefix(rest, "\\");
    if (const std::size_t letter = letters.find(rest[0]); !escaped || letter < letters.size()) {
      bytes += escaped ? meanings[letter] : rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const bool hex = take_prefix(rest, "x");
    const std::string_view digits = hex ? rest : rest.substr(0, 3);
    u8 byte = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), byte, hex ? 16 : 8);
    if (error != std::errc{}) refuse(rest, "this escape does not stand for a byte");
    bytes += static_cast<char>(byte);
    rest = {end, rest.end()};
  }
  return bytes;
}

}  // namespace lanewise::parser::amdgpu::text
