// Running an instruction's row, and reading its modifiers.
#include "parser/ptx/context.h"

#include <algorithm>

#include "ir/ops/control.inc"

namespace lanewise::parser::ptx {
namespace {

bool mentions(const Expression& expression, std::string_view name) {
  return (expression.kind == Expression::Kind::name && expression.text == name) ||
         std::ranges::any_of(expression.items,
                             [&](const Expression* item) { return mentions(*item, name); });
}

void apply_guard(Context& context) {
  const Statement& statement = context.statement;
  if (statement.guard == nullptr) return;
  Expression name = *statement.guard;
  const bool negated = std::exchange(name.prefix, 0) == '!';
  Operand mask = context.read(name, data_type("pred"))[0];
  // The instruction may become several ops, and one of them may write its own guard.
  if (!statement.operands.empty() && mentions(*statement.operands[0], name.text))
    mask = context.ir.logic(ir::Logic::first, mask);
  context.ir.set_guard(ir::Guard{mask, negated});
}

void check_target(Context& context, const ParsedForm& form, std::span<const Modifier> modifiers) {
  const ModuleLowering& module = context.function.module;
  const std::string_view name = context.statement.name;
  context.require(form.form->since, name);
  if (form.form->is_catch_all()) return;
  for (const Modifier& modifier : modifiers) context.require(modifier.choice->since, name);
  const std::optional<Since> dropped = form.form->dropped;
  if (dropped && module.target.sm >= dropped->sm && module.version >= dropped->version) {
    context.invalid(fmt::format("'{}' is not legal for sm_{} from .version {}.{} on", name,
                                module.target.sm, dropped->version / 10, dropped->version % 10));
  }
  // Those targets flush and round f32 in ways of their own.
  if (module.target.sm < 20 && is_arithmetic(form) && name.find(".f32") != std::string_view::npos)
    context.unsupported(fmt::format("'{}' for a target before sm_20", name));
}

/// Only a few instructions can drop their result, and only a call brackets its registers.
void check_operand_shapes(Context& context, const FormChoice& choice) {
  const ParsedForm& form = *choice.form;
  const bool needs_result = form.opcode == "mov" || form.opcode == "shfl" ||
                            context.statement.name.starts_with("match.any");
  if (needs_result && context.operand(0).text == "_")
    context.invalid(context.operand(0), "expected a register");
  if (!choice.is_arithmetic) return;
  for (const Expression* operand : context.statement.operands) {
    const bool bracketed = operand->kind == Expression::Kind::list &&
                           (operand->items.size() != 1 || !operand->items[0]->is_number());
    if (bracketed || (operand->text == "_" && form.opcode != "setp"))
      context.invalid(*operand, "expected a register");
  }
}

}  // namespace

void lower_instruction(FunctionLowering& function, const Statement& statement) {
  const SourceText& source = function.module.source;
  FormChoice& choice = function.module.forms.of(statement, source);
  const ParsedForm& form = *choice.form;
  const ir::Ordering ordering = choice.ordering;
  std::vector<Modifier>& modifiers = function.modifiers = choice.modifiers;
  Context context(function, statement, form, modifiers);
  const u32 line = source.line(statement.offset, function.kernel.kernel.origins.back().position);
  context.ir.set_origin({source.text().substr(statement.offset, statement.end - statement.offset),
                         line, statement.source, ordering});
  try {
    if (!choice.suits_target) check_target(context, form, modifiers);
    choice.suits_target = true;
    if (form.form->lower == nullptr) context.unsupported(fmt::format("'{}'", statement.name));
    check_operand_shapes(context, choice);
    apply_guard(context);
    form.form->lower(context);
    if (ordering.fence != ir::Ordering::Fence::none) context.ir.emit(op::mark);
    for (const Modifier& modifier : modifiers) {
      if (!modifier.consumed)
        context.unsupported(fmt::format("'.{}' in '{}'", modifier.word, statement.name));
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
    function.kernel.kernel.unsupported.emplace_back(error.what());
  }
  context.ir.set_guard(std::nullopt);
}

Context::Context(FunctionLowering& function, const Statement& statement, const ParsedForm& form,
                 std::span<Modifier> modifiers)
    : function(function),
      kernel(function.kernel),
      ir(function.ir),
      statement(statement),
      form_(form),
      modifiers_(modifiers) {}

void Context::invalid(std::string_view problem) const {
  ptx::invalid(source(), statement.name_offset, "{}", problem);
}

void Context::unsupported(std::string_view what) const {
  throw Error(ErrorKind::unsupported,
              source().diagnostic(statement.name_offset, fmt::format("{} is not supported", what)));
}

void Context::require(Since since, std::string_view what) const {
  if (!since.has_target(function.module.target)) {
    const std::string_view suffix = since.suffix != 0 ? "a" : "";
    std::string rest = since.suffix == 'a' ? "" : " or later";
    if (since.last != 0) rest = fmt::format(" to sm_{}{}", since.last, suffix);
    invalid(fmt::format("'{}' needs .target sm_{}{}{}", what, since.sm, suffix, rest));
  }
  if (function.module.version < since.version) {
    invalid(fmt::format("'{}' needs .version {}.{} or later", what, since.version / 10,
                        since.version % 10));
  }
}

bool Context::has(std::string_view word) {
  const auto found = std::ranges::find_if(
      modifiers_, [&](const Modifier& each) { return same_name(each.word, word); });
  if (found == modifiers_.end()) return false;
  return found->consumed = true;
}

std::optional<unsigned> Context::which(std::string_view words) {
  // Most calls find nothing, so the words are cut up only where a modifier starts as they do.
  u64 first_letters = 0;
  for (const Modifier& modifier : modifiers_) first_letters |= u64{1} << (modifier.word[0] & 63);
  for (std::size_t start = 0, end = 0, index = 0; start < words.size(); start = ++end, ++index) {
    while (end < words.size() && words[end] != '|') ++end;
    if ((first_letters >> (words[start] & 63) & 1) != 0 && has(words.substr(start, end - start)))
      return index;
  }
  return std::nullopt;
}

std::string_view Context::numbered(std::string_view prefix) {
  for (Modifier& modifier : modifiers_) {
    if (!modifier.word.starts_with(prefix) ||
        modifier.word.find_first_of("0123456789", prefix.size()) != prefix.size())
      continue;
    modifier.consumed = true;
    return modifier.word;
  }
  return {};
}

const DataType& Context::type(unsigned index) {
  for (Modifier& modifier : modifiers_) {
    if (modifier.type == nullptr || index-- != 0) continue;
    modifier.consumed = true;
    return *modifier.type;
  }
  fail(ErrorKind::internal, "the row for '{}' reads a type that it does not have", statement.name);
}

StateSpace Context::space() {
  for (Modifier& modifier : modifiers_) {
    if (const std::optional<StateSpace> found = find_state_space(modifier.word)) {
      modifier.consumed = true;
      return *found;
    }
  }
  return StateSpace::generic;
}

ir::Mode Context::mode() {
  ir::Mode mode;
  const std::optional<unsigned> whole = which("rni|rzi|rmi|rpi");
  mode.rounding = static_cast<ir::Rounding>(which("rn|rz|rm|rp|rna").value_or(whole.value_or(0)));
  mode.flush_inputs = mode.flush_outputs = has("ftz");
  if (has("sat")) mode.clamp = ir::Clamp::unit;
  if (has("relu")) mode.clamp = ir::Clamp::relu;
  if (has("satfinite")) mode.overflow = ir::Overflow::saturate;
  if (type().type == Type::f64) mode.nan = ir::NanRule::propagate;
  return mode;
}

unsigned Context::vector_size() {
  const std::optional<unsigned> index = which("v2|v4|v8");
  return index ? 2U << *index : 1;
}

void lower_directly(Context& context, const ir::Op& op) {
  const Type type = context.type().type;
  ir::Inputs inputs;
  for (unsigned i = 1; i < context.operand_count(); ++i) {
    const Value value = context.in(i);
    inputs.insert(inputs.end(), value.begin(), value.end());
  }
  context.ir.emit(op, type, {context.out()}, {}, is_float(type) ? context.mode() : ir::Mode{})
      .inputs = std::move(inputs);
}

}  // namespace lanewise::parser::ptx
