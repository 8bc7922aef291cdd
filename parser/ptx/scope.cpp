#include "parser/ptx/scope.h"

#include <charconv>

namespace lanewise::parser::ptx {

Symbol* Scope::add(std::string_view name, const Symbol& symbol) {
  return find_here(name) != nullptr ? nullptr : &symbols_.emplace(name, symbol).first->second;
}

bool Scope::add_numbered(std::string_view prefix, u64 count, const Symbol& symbol) {
  return numbered_.try_emplace(prefix, count, symbol).second;
}

Symbol* Scope::find_here(std::string_view name) {
  if (const auto found = symbols_.find(name); found != symbols_.end()) return &found->second;
  std::size_t digits = name.size();
  while (digits > 0 && name[digits - 1] >= '0' && name[digits - 1] <= '9') --digits;
  const auto family = numbered_.find(name.substr(0, digits));
  u64 number = 0;
  if (family == numbered_.end() ||
      std::from_chars(name.begin() + digits, name.end(), number).ec != std::errc{} ||
      number >= family->second.first || (name[digits] == '0' && digits + 1 < name.size())) {
    return nullptr;
  }
  return &symbols_.emplace(name, family->second.second).first->second;
}

Symbol* Scope::find(std::string_view name) {
  for (Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (Symbol* symbol = scope->find_here(name)) return symbol;
  }
  return nullptr;
}

}  // namespace lanewise::parser::ptx
