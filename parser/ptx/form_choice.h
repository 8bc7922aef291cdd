// Chooses the row for each way in which a module spells an instruction, once.
#pragma once

#include "ir/ordering.h"
#include "parser/ptx/form.h"
#include "parser/ptx/name_map.h"
#include "parser/ptx/syntax.h"

namespace lanewise::parser::ptx {

struct FormChoice {
  std::size_t operand_count;
  const ParsedForm* form;
  std::vector<Modifier> modifiers;
  ir::Ordering ordering;
  bool is_arithmetic;
  bool suits_target = false;  ///< Set once the module's target and version are known to have it.
};

class FormChoices {
 public:
  /// Throws if no row takes the statement. The result is good until the next call.
  FormChoice& of(const Statement& statement, const SourceText& source);

 private:
  NameMap<std::vector<FormChoice>> by_spelling_;
};

}  // namespace lanewise::parser::ptx
