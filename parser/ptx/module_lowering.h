// Lowers a PTX module: its header, its variables, and each kernel with the functions it calls.
#pragma once

#include <map>

#include "ir/module.h"
#include "parser/ptx/form_choice.h"
#include "parser/ptx/scope.h"
#include "parser/ptx/target.h"

namespace lanewise::parser::ptx {

/// A function's address is this plus its number, so that no null or data pointer is one.
constexpr u32 first_function_address = 0x100;

class ModuleLowering {
 public:
  explicit ModuleLowering(const SourceText& source);
  ir::Module run() &&;

  /// Interprets a variable. One in .global or .const gets its memory, only once.
  Symbol declare(const Variable& variable, Scope& scope);
  /// The segment that holds all .const variables. A .const address is an offset into it.
  u32 constant_bank();

  const SourceText& source;
  const Syntax syntax;
  std::shared_ptr<const ir::SourceFiles> files = std::make_shared<ir::SourceFiles>(syntax.files);
  Target target;
  unsigned version = 0;
  Scope globals;
  FormChoices forms;
  std::vector<const Function*> functions;  ///< By number: the definition, or else a declaration.
  std::vector<bool> address_taken;
  std::vector<bool> lowered;
  u64 constant_bytes = 0;  ///< Of all .const variables.
  u32 frame_alignment = 16;
  u32 dynamic_shared_alignment = 16;
  bool reaches_other_blocks = false;  ///< Whether code can use the shared memory of a cluster.

 private:
  void read_header();
  void declare_functions();
  void note_names(const Expression& expression);
  void survey();

  ir::Module module_;
  std::deque<Declaration> declarations_;
  std::map<const Variable*, Symbol> in_memory_;
  std::optional<u32> constant_bank_;
};

ir::Module lower(const SourceText& source);

}  // namespace lanewise::parser::ptx
