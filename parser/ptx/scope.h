// The names that PTX code can see.
#pragma once

#include <array>
#include <deque>

#include "ir/builder.h"
#include "parser/ptx/declaration.h"
#include "parser/ptx/name_map.h"

namespace lanewise::parser::ptx {

struct Symbol {
  enum class Kind : u8 {
    reg,
    variable,
    kernel_parameter,
    label,
    function,
    statement,  ///< The label of a target list or a prototype.
  };
  Kind kind;
  const Declaration* declaration = nullptr;
  /// A label, or each element of a register. Registers are made when first used.
  std::array<ir::Value, 4> values;
  u32 index = 0;   ///< A function's number, or the segment of a .global or .const variable.
  u64 offset = 0;  ///< In its segment, its function's frame, or the kernel's parameters.
  const Statement* statement = nullptr;
};

class Scope {
 public:
  explicit Scope(Scope* outer = nullptr) : outer_(outer) {}

  /// Returns null if this scope already has the name.
  Symbol* add(std::string_view name, const Symbol& symbol);
  /// Declares `prefix` followed by each number below `count`. Returns false if it already is.
  bool add_numbered(std::string_view prefix, u64 count, const Symbol& symbol);

  /// Looks here and then outwards. Returns null if there is no such name.
  Symbol* find(std::string_view name);

 private:
  Symbol* find_here(std::string_view name);

  Scope* outer_;
  NameMap<Symbol> symbols_;
  NameMap<std::pair<u64, Symbol>> numbered_;
};

}  // namespace lanewise::parser::ptx
