#include "parser/ptx/scope.h"

#include <charconv>

namespace lanewise::parser::ptx {

Symbol* Scope::add(std::string_view name, const Symbol& symbol) {
  return find_here(name) != nullptr ? nullptr : &symbols_.add(name, symbol);
}

bool Scope::add_numbered(std::string_view prefix, u64 count, const Symbol& symbol) {
  if (numbered_.find(prefix) != nullptr) return false;
  numbered_.add(prefix, {count, symbol});
  return true;
}

Symbol* Scope::find_here(std::string_view name) {
  if (Symbol* found = symbols_.find(name)) return found;
  std::size_t digits = name.size();
  while (digits > 0 && name[digits - 1] >= '0' && name[digits - 1] <= '9') --digits;
  const auto* family = numbered_.find(name.substr(0, digits));
  u64 number = 0;
  if (family == nullptr ||
      std::from_chars(name.begin() + digits, name.end(), number).ec != std::errc{} ||
      number >= family->first || (name[digits] == '0' && digits + 1 < name.size())) {
    return nullptr;
  }
  return &symbols_.add(name, family->second);
}

Symbol* Scope::find(std::string_view name) {
  for (Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (Symbol* symbol = scope->find_here(name)) return symbol;
  }
  return nullptr;
}

}  // namespace lanewise::parser::ptx
