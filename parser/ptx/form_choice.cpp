#include "parser/ptx/form_choice.h"

#include <algorithm>

#include "parser/ptx/data_type.h"
#include "parser/ptx/ordering.h"

namespace lanewise::parser::ptx {
namespace {

constexpr std::size_t most_modifiers = 24;

/// The offset of a modifier's dot, unless the opcode was written with spaces in it.
u32 offset_of(const Statement& statement, const SourceText& source, std::string_view word) {
  const bool in_place = statement.name.data() == source.text().data() + statement.name_offset;
  return statement.name_offset + (in_place ? word.data() - statement.name.data() - 1 : 0);
}

const ParsedForm& find_form(const Statement& statement, std::string_view opcode,
                            std::span<Modifier> modifiers, const SourceText& source) {
  const std::span<const ParsedForm> forms = forms_of(opcode);
  if (forms.empty()) invalid(source, statement.name_offset, "unknown instruction '{}'", opcode);
  const ParsedForm *spelled = nullptr, *unimplemented = nullptr;
  std::size_t furthest = 0;
  const std::size_t count = statement.operands.size();
  for (const ParsedForm& form : forms) {
    if (form.form->is_catch_all()) {
      const auto present = [&](const Group& group) {
        return std::ranges::find_first_of(modifiers, group.choices, {}, &Modifier::word,
                                          &Choice::word) != modifiers.end();
      };
      if (std::ranges::all_of(form.groups, present)) unimplemented = &form;
      continue;
    }
    const std::size_t matched = match(form, modifiers);
    furthest = std::max(furthest, matched);
    if (matched <= modifiers.size()) continue;
    if (count >= form.required_operands && count <= form.operands.size()) return form;
    spelled = &form;
  }
  if (unimplemented != nullptr) return *unimplemented;
  if (spelled != nullptr) {
    invalid(source, statement.name_offset, "'{}' takes {} operands, not {}", statement.name,
            std::clamp(count, spelled->required_operands, spelled->operands.size()), count);
  }
  if (furthest == modifiers.size())
    invalid(source, statement.name_offset, "'{}' lacks a modifier or a type", statement.name);
  invalid(source, offset_of(statement, source, modifiers[furthest].word),
          "'.{}' is not legal after '{}'", modifiers[furthest].word,
          statement.name.substr(0, modifiers[furthest].word.begin() - statement.name.begin() - 1));
}

FormChoice choose(const Statement& statement, const SourceText& source) {
  std::vector<Modifier> modifiers;
  modifiers.reserve(4);
  std::string_view rest = statement.name;
  const std::string_view opcode = take_word(rest, '.');
  while (!rest.empty()) {
    if (modifiers.size() == most_modifiers)
      invalid(source, statement.name_offset, "there are too many modifiers");
    const std::string_view word = take_word(rest, '.');
    modifiers.push_back({.word = word, .type = find_data_type(word)});
  }
  const ParsedForm& form = find_form(statement, opcode, modifiers, source);
  const ir::Ordering ordering = ordering_of(opcode, modifiers);
  return {statement.operands.size(), &form, std::move(modifiers), ordering, is_arithmetic(form)};
}

}  // namespace

FormChoice& FormChoices::of(const Statement& statement, const SourceText& source) {
  std::vector<FormChoice>* seen = by_spelling_.find(statement.name);
  std::vector<FormChoice>& known = seen != nullptr ? *seen : by_spelling_.add(statement.name, {});
  const auto found =
      std::ranges::find(known, statement.operands.size(), &FormChoice::operand_count);
  return found != known.end() ? *found : known.emplace_back(choose(statement, source));
}

}  // namespace lanewise::parser::ptx
