// Links PTX modules by joining their text. Names that must not meet are changed first.
#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <set>

#include "parser/load.h"
#include "parser/ptx/syntax.h"
#include "parser/ptx/system_calls.h"
#include "parser/ptx/target.h"

namespace lanewise::parser {
namespace {

using ptx::Expression;

/// A function or variable at the top of a module. Later kinds take the place of earlier ones.
struct Name {
  enum class Kind : u8 { declared, weak, visible, local };
  std::string_view text;
  u32 offset;
  Kind kind;
  bool is_variable;
  bool may_be_undefined;
};

bool has(const ptx::Expressions& words, std::string_view word) {
  return std::ranges::count(words, word, &Expression::text) != 0;
}

Name::Kind kind_of(const ptx::Expressions& words) {
  if (has(words, ".extern")) return Name::Kind::declared;
  if (has(words, ".weak") || has(words, ".common")) return Name::Kind::weak;
  return has(words, ".visible") ? Name::Kind::visible : Name::Kind::local;
}

struct Unit {
  explicit Unit(const Part& part) : source(part.name, part.content), syntax(ptx::parse(source)) {
    for (const ptx::Variable* variable : syntax.variables) {
      names.push_back({variable->name, variable->offset, kind_of(variable->words), true,
                       has(variable->words, ".shared")});
    }
    for (const ptx::Function& function : syntax.functions) {
      Name::Kind kind = kind_of(function.linkage);
      if (function.body.empty() && kind != Name::Kind::local) kind = Name::Kind::declared;
      names.push_back({function.name, function.offset, kind, false,
                       ptx::find_system_call(function, source) != nullptr ||
                           ptx::is_device_runtime(function.name)});
    }
  }

  SourceText source;
  ptx::Syntax syntax;
  std::vector<Name> names;
  std::set<std::string_view> hidden;  ///< Changed wherever they appear.
  std::set<u32> dropped;              ///< Declarations that nothing will refer to, by offset.
};

bool in_word(char c) {
  return std::isalnum(static_cast<u8>(c)) != 0 || c == '_' || c == '$' || c == '%';
}

/// The next comment, string, word or other character.
std::string_view token_at(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    return text.substr(0, at == std::string_view::npos ? at : at + end.size());
  };
  if (text.starts_with("//")) return through("\n", 2);
  if (text.starts_with("/*")) return through("*/", 2);
  if (text.starts_with('"')) return through("\"", 1);
  if (!in_word(text[0]) && text[0] != '.') return text.substr(0, 1);
  return {text.begin(), std::find_if_not(text.begin() + 1, text.end(), in_word)};
}

/// Appends a unit without its header. The numbers of its source files go on from `files`.
void append(const Unit& unit, std::size_t index, u64& files, std::string& out) {
  const std::string_view text = unit.source.text();
  const Expression& last =
      unit.syntax.address_size != nullptr ? *unit.syntax.address_size : *unit.syntax.targets.back();
  const u64 first_file = files;
  bool file_follows = false;
  for (std::size_t at = last.offset + last.text.size(); at < text.size();) {
    const std::string_view token = token_at(text.substr(at));
    if (u64 file = 0;
        file_follows && std::from_chars(token.begin(), token.end(), file).ec == std::errc{}) {
      files = std::max(files, first_file + file);
      out += std::to_string(first_file + file);
    } else {
      out += token;
    }
    if (unit.hidden.contains(token)) out += fmt::format("$in{}", index);
    if (unit.dropped.contains(at)) out += fmt::format("$unused{}_{}", index, at);
    if (std::isspace(static_cast<u8>(token[0])) == 0)
      file_follows = token == ".file" || token == ".loc" || token == "inlined_at";
    at += token.size();
  }
  out += '\n';
}

/// The newest version and target of any unit.
std::string header_of(const std::deque<Unit>& units) {
  std::string_view version, target;
  std::pair<unsigned, char> newest;
  for (const Unit& unit : units) {
    version = std::max(version, unit.syntax.version->text);
    for (const Expression* name : unit.syntax.targets) {
      const std::optional<ptx::Target> found = ptx::find_target(name->text);
      if (!found || std::pair(found->sm, found->suffix) < newest) continue;
      newest = {found->sm, found->suffix};
      target = name->text;
    }
  }
  return fmt::format(".version {}\n.target {}\n.address_size 64\n", version, target);
}

/// For each name that inputs share, its strongest definition.
std::map<std::string_view, const Name*> choose_definitions(const std::deque<Unit>& units) {
  using enum Name::Kind;
  std::map<std::string_view, const Name*> chosen;
  for (const Unit& unit : units) {
    for (const Name& name : unit.names) {
      if (name.kind == local) continue;
      const Name*& best = chosen.try_emplace(name.text, &name).first->second;
      if (best != &name && best->kind == visible && name.kind == visible)
        ptx::invalid(unit.source, name.offset, "'{}' is defined in two inputs", name.text);
      if (name.kind > best->kind) best = &name;
    }
  }
  return chosen;
}

}  // namespace

void check_syntax(const Part& ptx) { const Unit unit(ptx); }

std::string link(const std::vector<Part>& inputs) {
  using enum Name::Kind;
  if (inputs.empty()) fail(ErrorKind::invalid_value, "there is nothing to link");
  std::deque<Unit> units(inputs.begin(), inputs.end());
  std::map<std::string_view, const Name*> chosen = choose_definitions(units);
  std::set<std::string_view> taken;
  for (Unit& unit : units) {
    for (const Name& name : unit.names) {
      if (name.kind == local) {
        if (chosen.contains(name.text) || taken.contains(name.text)) unit.hidden.insert(name.text);
        continue;
      }
      const Name* best = chosen[name.text];
      if (best->kind == declared && !name.may_be_undefined)
        ptx::invalid(unit.source, name.offset, "no input defines '{}'", name.text);
      if (best != &name && best->kind != declared && (name.is_variable || name.kind != declared))
        unit.dropped.insert(name.offset);
    }
    for (const Name& name : unit.names) taken.insert(name.text);
  }
  std::string text = header_of(units);
  u64 files = 0;
  for (std::size_t i = 0; i < units.size(); ++i) append(units[i], i, files, text);
  return text;
}

}  // namespace lanewise::parser
