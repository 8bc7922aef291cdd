#include "parser/ptx/module_lowering.h"

#include <algorithm>

#include "parser/ptx/call_graph.h"
#include "parser/ptx/initializer.h"
#include "parser/ptx/kernel_lowering.h"

namespace lanewise::parser::ptx {
namespace {

constexpr u64 most_constant_bytes = 64 << 10;

bool names_other_blocks(std::string_view name) {
  constexpr std::size_t shortest_with_modifier = std::string_view("cp.multicast::cluster").size();
  return name.starts_with("mapa") || name.starts_with("getctarank") ||
         name.starts_with("barrier.cluster") ||
         (name.size() >= shortest_with_modifier &&
          (name.find("multicast") != std::string::npos ||
           name.find("cta_group::2") != std::string::npos));
}

}  // namespace

ModuleLowering::ModuleLowering(const SourceText& source) : source(source), syntax(parse(source)) {}

void ModuleLowering::read_header() {
  const std::string_view digits = syntax.version->text;
  version = digits.size() == 3 && digits[1] == '.' ? 10 * (digits[0] - '0') + (digits[2] - '0') : 0;
  if (version < 10 || version > newest_version)
    invalid(source, syntax.version->offset, "the PTX version must be from 1.0 to 9.x");

  for (const Expression* name : syntax.targets) {
    if (name->text == "debug" || name->text.starts_with("texmode_")) continue;
    const std::optional<Target> found = find_target(name->text);
    if (!found) invalid(source, name->offset, "unknown target '{}'", name->text);
    if (version < found->first_version) {
      invalid(source, name->offset, "this target needs PTX {}.{} or later",
              found->first_version / 10, found->first_version % 10);
    }
    target = *found;
    module_.target = name->text;
  }
  if (target.sm == 0)
    invalid(source, syntax.targets[0]->offset, "the target names no architecture");
  if (syntax.address_size == nullptr || syntax.address_size->bits != 64) {
    invalid(source,
            (syntax.address_size != nullptr ? syntax.address_size : syntax.targets[0])->offset,
            "the module must say '.address_size 64'");
  }
}

void ModuleLowering::declare_functions() {
  for (const Function& function : syntax.functions) {
    const auto number = static_cast<u32>(functions.size());
    if (globals.add(function.name, {.kind = Symbol::Kind::function, .index = number}) != nullptr) {
      functions.push_back(&function);
    } else if (!function.body.empty()) {
      const Function*& known = functions[globals.find(function.name)->index];
      if (!known->body.empty())
        invalid(source, function.offset, "'{}' is defined twice", function.name);
      known = &function;
    }
  }
  for (const auto& [alias, original] : syntax.aliases) {
    Symbol *from = globals.find(alias->text), *to = globals.find(original->text);
    if (from == nullptr || to == nullptr)
      invalid(source, alias->offset, "an alias joins two declared functions");
    from->index = to->index;
  }
  address_taken.resize(functions.size());
  lowered.resize(functions.size());
}

void ModuleLowering::note_names(const Expression& expression) {
  for (const Expression* item : expression.items) note_names(*item);
  if (expression.kind != Expression::Kind::name || expression.text.starts_with('%')) return;
  if (const Symbol* symbol = globals.find(expression.text)) address_taken[symbol->index] = true;
}

/// Finds what must be known before any function is lowered. Only functions are declared so far.
void ModuleLowering::survey() {
  for (const Variable& variable : syntax.variable_pool) {
    if (variable.initializer != nullptr) note_names(*variable.initializer);
    const Declaration declaration = interpret(variable, source);
    if (declaration.space == StateSpace::local || declaration.space == StateSpace::param) {
      frame_alignment = std::max(frame_alignment, declaration.alignment);
    }
    if (declaration.space == StateSpace::constant)
      constant_bytes = align_up(constant_bytes, declaration.alignment) + declaration.bytes;
    if (declaration.space == StateSpace::shared && declaration.is_extern) {
      dynamic_shared_alignment = std::max(dynamic_shared_alignment, declaration.alignment);
    }
  }
  for (const Function* function : functions) {
    for (const Statement& statement : function->body) {
      if (statement.kind != Statement::Kind::instruction) continue;
      reaches_other_blocks |= target.sm >= 90 && names_other_blocks(statement.name);
      // The one name outside brackets in a call is its callee.
      for (const Expression* operand : statement.operands) {
        if (!statement.name.starts_with("call") || !operand->items.empty()) note_names(*operand);
      }
    }
  }
}

u32 ModuleLowering::constant_bank() {
  if (!constant_bank_) {
    constant_bank_ = module_.segments.size();
    module_.segments.push_back({.name = "the module's .const variables", .read_only = true});
  }
  return *constant_bank_;
}

Symbol ModuleLowering::declare(const Variable& variable, Scope& scope) {
  if (const auto known = in_memory_.find(&variable); known != in_memory_.end())
    return known->second;
  const Declaration& declaration = declarations_.emplace_back(interpret(variable, source));
  Symbol symbol{
      .kind = declaration.space == StateSpace::reg ? Symbol::Kind::reg : Symbol::Kind::variable,
      .declaration = &declaration};
  if (declaration.space != StateSpace::global && declaration.space != StateSpace::constant)
    return symbol;

  symbol.index =
      declaration.space == StateSpace::constant ? constant_bank() : module_.segments.size();
  if (declaration.space == StateSpace::global)
    module_.segments.push_back({.name = fmt::format("variable '{}'", variable.name)});
  ir::Segment& segment = module_.segments[symbol.index];
  symbol.offset = align_up(segment.size, declaration.alignment);
  segment.size = symbol.offset + declaration.bytes;
  segment.alignment = std::max(segment.alignment, declaration.alignment);
  if (segment.read_only && segment.size > most_constant_bytes) {
    invalid(source, variable.offset, "a module can have at most {} KiB of .const variables",
            most_constant_bytes >> 10);
  }
  if (&scope == &globals)
    module_.symbols.push_back(
        {std::string(variable.name), symbol.index, symbol.offset, declaration.bytes});
  if (variable.initializer != nullptr && declaration.type != nullptr)
    initialize(segment, symbol, scope, source);
  return in_memory_[&variable] = symbol;
}

ir::Module ModuleLowering::run() && {
  read_header();
  declare_functions();
  survey();
  check_copies(*this);
  for (const Variable* variable : syntax.variables) {
    const Symbol symbol = declare(*variable, globals);
    const StateSpace space = symbol.declaration->space;
    if (space != StateSpace::global && space != StateSpace::constant &&
        space != StateSpace::shared) {
      invalid(source, variable->offset,
              "only .global, .const and .shared variables can be outside a function");
    }
    if (globals.add(variable->name, symbol) != nullptr) continue;
    Symbol& known = *globals.find(variable->name);
    if (known.kind != Symbol::Kind::variable ||
        !(known.declaration->is_extern || symbol.declaration->is_extern)) {
      invalid(source, variable->offset, "'{}' is declared twice", variable->name);
    }
    if (known.declaration->is_extern) known = symbol;
  }
  for (u32 number = 0; number < functions.size(); ++number) {
    if (functions[number]->is_entry && !functions[number]->body.empty()) {
      module_.kernels.push_back(KernelLowering(*this, number).run());
    }
  }
  // A function that no kernel calls must still be valid.
  for (u32 number = 0; number < functions.size(); ++number) {
    if (!lowered[number] && !functions[number]->body.empty()) KernelLowering(*this, number).run();
  }
  return std::move(module_);
}

ir::Module lower(const SourceText& source) { return ModuleLowering(source).run(); }

}  // namespace lanewise::parser::ptx
