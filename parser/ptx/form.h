// The instruction tables. Each file in instructions/ has the rows of one family.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parser/ptx/target.h"

namespace lanewise::parser::ptx {

class Context;
struct DataType;

/// The least `.target` and `.version` that have a form, such as {80, 70} for sm_80 and PTX 7.0.
struct Since {
  unsigned sm = 0, version = 0;
  /// 'a' if only targets with that suffix have it; 'f' if either suffix will do.
  char suffix = 0;
  /// The last target that has it. Without one, that is `sm` under 'a', and otherwise there is none.
  unsigned last = 0;

  [[nodiscard]] bool has_target(const Target& target) const {
    if (target.sm < sm || (last != 0 && target.sm > last)) return false;
    if (suffix == 'a') return target.suffix == 'a' && (last != 0 || target.sm == sm);
    return suffix == 0 || target.suffix != 0;
  }
};

/// One row: a set of spellings of an instruction that share their operands and their lowering.
///
/// `pattern` is the opcode and then its groups of modifiers:
///   a|b     exactly one of these          {a|b}   at most one
///   ~       before a group: hints, which lowering need not read
///   $name   a list of modifiers from form.cpp
///   a@80:70 a modifier that needs a later target or version than the row
/// Modifiers come in any order, but types, state spaces and layouts each keep theirs.
///
/// `operands` has a word for each operand:
///   T, U, V   the first, second and third type among the modifiers       W   T at twice the width
///   u32 ...   that type          a|b   a first result, and an optional second
///   +         after a type: its register may be wider
///   *         checked by the lowering             ?   after a word: it may be left out
struct Form {
  std::string_view pattern;
  std::string_view operands;
  Since since;
  /// Null marks what is legal but not implemented. If such a row has no operands, it stands for any
  /// spelling that no other row takes and that has a modifier from each of this row's groups.
  void (*lower)(Context&);
  /// The form is gone from modules whose target and version are both this late.
  std::optional<Since> dropped;

  [[nodiscard]] bool is_catch_all() const { return lower == nullptr && operands.empty(); }
};

struct Choice {
  std::string_view word;
  Since since;
};

struct Group {
  std::vector<Choice> choices;
  bool optional = false, hint = false;
};

/// A row with its pattern and operands taken apart.
struct ParsedForm {
  const Form* form;
  std::string_view opcode;
  std::vector<Group> groups;
  std::vector<std::string_view> operands;
  std::size_t required_operands = 0;
  std::string_view family;  ///< The name of its file in instructions/.
};

/// The result points into `form`.
ParsedForm parse_form(const Form& form);

/// One choice of modifiers for a row.
struct Spelling {
  std::string name;  ///< Such as "add.rn.f32".
  Since since;
};

std::vector<Spelling> spellings(const ParsedForm& form);

/// Whether the row only computes registers from a thread's own registers.
bool is_arithmetic(const ParsedForm& form);

/// Whether the manual gives only an error bound for the row's results.
bool is_approximate(const ParsedForm& form);

std::span<const ParsedForm> all_forms();
std::span<const ParsedForm> forms_of(std::string_view opcode);

struct Modifier {
  std::string_view word;
  const Choice* choice = nullptr;
  bool consumed = false;
  const DataType* type = nullptr;  ///< If the word names one.
};

/// Gives each modifier its place in the form. Returns how many found one, or one more than their
/// number if no required group is left empty either.
std::size_t match(const ParsedForm& form, std::span<Modifier> modifiers);

}  // namespace lanewise::parser::ptx
