#include "parser/ptx/declaration.h"

#include <algorithm>
#include <array>
#include <bit>

namespace lanewise::parser::ptx {
namespace {

constexpr u64 most_variable_bytes = u64{1} << 36, most_alignment = 1 << 24;

bool among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

void read_words(Declaration& result, const SourceText& source) {
  bool opaque = false;
  for (const Expression* word : result.variable->words) {
    const std::string_view text = word->text.substr(1);
    if (text == "ptr") break;  // The rest describes what a parameter points to.
    if ((text == "align") == word->items.empty()) {
      invalid(source, word->offset, "{}",
              text == "align" ? ".align needs a number" : "unexpected number after this");
    }
    const DataType* type = find_data_type(text);
    if (text == "align") {
      const u64 alignment = word->items[0]->bits;
      if (!std::has_single_bit(alignment) || alignment > most_alignment) {
        invalid(source, word->offset, "an alignment is a power of two, up to {}", most_alignment);
      }
      result.alignment = alignment;
    } else if (find_state_space(text) && result.space == StateSpace::generic) {
      result.space = find_state_space(text).value_or(StateSpace::generic);
    } else if (type != nullptr && result.type == nullptr &&
               (type->kind != DataType::Kind::alternate || text == "b1")) {
      result.type =
          text == "b1" ? &data_type("b8") : type;  // Debug builds declare empty frames so.
    } else if (among(text, {"v2", "v4"})) {
      result.vector = text[1] - '0';
    } else if (among(text, {"texref", "samplerref", "surfref"})) {
      opaque = true;
    } else if (among(text, {"extern", "visible", "weak", "common", "managed", "unified"})) {
      result.is_extern |= text == "extern";
    } else {
      invalid(source, word->offset, "'{}' does not belong in this declaration", word->text);
    }
  }
  if (result.space == StateSpace::generic || (result.type == nullptr) != opaque) {
    invalid(source, result.variable->offset, "a declaration needs a state space and a type");
  }
}

}  // namespace

std::optional<StateSpace> find_state_space(std::string_view name) {
  static constexpr std::array<std::string_view, 6> names{"reg",    "global", "const",
                                                         "shared", "local",  "param"};
  const auto* found = std::ranges::find(names, take_word(name, ':'));
  if (found == names.end()) return std::nullopt;
  return static_cast<StateSpace>(found - names.begin() + 1);
}

Declaration interpret(const Variable& variable, const SourceText& source) {
  Declaration result{.variable = &variable, .dimensions = variable.dimensions};
  read_words(result, source);
  if (result.type == nullptr) return result;
  const bool in_register = result.space == StateSpace::reg;
  if (in_register ? !variable.dimensions.empty() : result.type->kind == DataType::Kind::predicate) {
    invalid(source, variable.offset, "{}",
            in_register ? "a register cannot be an array" : "a predicate must be a register");
  }
  if (variable.initializer != nullptr) {
    if (result.space != StateSpace::global && result.space != StateSpace::constant) {
      invalid(source, variable.initializer->offset,
              "only .global and .const variables can be initialised");
    }
    if (!result.dimensions.empty() && result.dimensions[0] == 0)
      result.dimensions[0] = variable.initializer->items.size();
  }
  result.bytes = u64{result.type->bytes()} * result.vector;
  result.alignment = std::max<u32>(result.alignment, result.bytes);
  for (const u64 dimension : result.dimensions) {
    if (__builtin_mul_overflow(result.bytes, dimension, &result.bytes) ||
        result.bytes > most_variable_bytes) {
      invalid(source, variable.offset, "a variable can have at most {} GiB",
              most_variable_bytes >> 30);
    }
  }
  return result;
}

}  // namespace lanewise::parser::ptx
