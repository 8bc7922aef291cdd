// Reading and type-checking an instruction's operands.
#include <algorithm>

#include "ir/ops/integer.inc"
#include "ir/ops/memory.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

using Kind = Expression::Kind;

Value first_words(const Value& value, unsigned count) {
  Value result;
  for (unsigned i = 0; i < count; ++i)
    result.push_back(i < value.size() ? value[i] : ir::constant(0));
  return result;
}

std::vector<Operand> flattened(const std::vector<Value>& values) {
  std::vector<Operand> words;
  for (const Value& value : values) words.insert(words.end(), value.begin(), value.end());
  return words;
}

}  // namespace

std::pair<const DataType&, Fit> Context::typed(std::string_view word) {
  const Fit fit = word.ends_with('+') ? Fit::or_wider : Fit::exact;
  if (fit == Fit::or_wider) word.remove_suffix(1);
  if (word == "W") return {widened(type()), fit};
  return {word.size() == 1 ? type(word[0] - 'T') : data_type(word), fit};
}

Value Context::in(unsigned index) {
  const auto [wanted, fit] = typed(form_.operands.at(index));
  return read(operand(index), wanted, fit);
}

Value Context::out(unsigned index) {
  std::string_view word = form_.operands.at(index);
  const auto [wanted, fit] = typed(take_word(word, '|'));
  const bool paired = !word.empty() && operand(index).kind == Kind::pair;
  return written(paired ? *operand(index).items[0] : operand(index), wanted, fit);
}

Value Context::second_out() {
  std::string_view word = form_.operands.at(0);
  take_word(word, '|');
  static const Expression sink{.kind = Kind::name, .text = "_"};
  return written(operand(0).kind == Kind::pair ? *operand(0).items[1] : sink, typed(word).first);
}

Symbol& Context::symbol(const Expression& name) {
  if (name.kind != Kind::name) invalid(name, "expected a name");
  Symbol* found = function.find(name.text);
  if (found == nullptr) invalid(name, "'{}' is not declared", name.text);
  return *found;
}

std::optional<std::pair<Symbol&, unsigned>> Context::find_register(std::string_view name) {
  Symbol* found = function.find(take_word(name, '.'));
  if (found == nullptr || found->kind != Symbol::Kind::reg) return std::nullopt;
  const unsigned size = found->declaration->vector;
  const std::size_t element =
      name.size() == 1 ? std::string_view("xyzwrgba").find(name) : std::string_view::npos;
  if (size == 1 ? !name.empty() : element == std::string_view::npos || element % 4 >= size)
    return std::nullopt;
  return {{*found, size == 1 ? 0 : element % 4}};
}

const DataType* Context::register_type(const Expression& operand) {
  const auto found = operand.kind == Kind::name ? find_register(operand.text) : std::nullopt;
  return found ? found->first.declaration->type : nullptr;
}

Value Context::checked_register(const Expression& name, const DataType& type, Fit fit) {
  const auto found = name.kind == Kind::name ? find_register(name.text) : std::nullopt;
  if (!found) {
    if (name.kind == Kind::name) symbol(name);
    invalid(name, "expected a .{} register", type.name);
  }
  const DataType& declared = *found->first.declaration->type;
  if (!holds(declared, type, fit)) {
    invalid(name, "'{}' is a .{} register, but this operand is .{}", name.text, declared.name,
            type.name);
  }
  return function.registers(found->first, found->second);
}

Value Context::read(const Expression& operand, const DataType& type, Fit fit) {
  const bool is_predicate = type.kind == DataType::Kind::predicate;
  if (operand.kind == Kind::list && operand.items.size() == 1)
    return read(*operand.items[0], type, fit);
  if (operand.is_number()) {
    const std::optional<u64> bits = literal_bits(operand, type);
    if (!bits) invalid(operand, "this is not a .{} value", type.name);
    return is_predicate ? ir::constant(*bits != 0 ? 1 : 0) : first_words(*bits, type.words());
  }
  if (operand.text == "WARP_SZ" && !is_float(type.type)) return first_words(32, type.words());
  if (operand.kind == Kind::name && !operand.text.starts_with('%') && type.bits == 64) {
    const Symbol* named = function.find(operand.text);
    if (named != nullptr && named->kind == Symbol::Kind::function) return address_of(operand);
  }
  const Value value = first_words(checked_register(operand, type, fit), type.words());
  if (is_predicate && operand.prefix == '!') return ir.logic(ir::Logic::not_first, value[0]);
  if (operand.is_plain_name()) return value;
  if (operand.prefix != 0 || operand.indexed || is_predicate || is_float(type.type) ||
      type.bits > 64) {
    invalid(operand, "expected a plain register");
  }
  return ir.compute(op::add, type.type, {value, operand.bits});
}

Value Context::written(const Expression& operand, const DataType& type, Fit fit) {
  if (!operand.is_plain_name())
    invalid(operand, "expected a .{} register for the result", type.name);
  if (operand.text != "_") return checked_register(operand, type, fit);
  return type.kind == DataType::Kind::predicate ? ir.temporary_mask() : ir.temporary(type.words());
}

std::vector<Value> Context::vector(const Expression& operand, const DataType& type, unsigned count,
                                   Fit fit, bool writes) {
  const auto one = [&](const Expression& item) {
    return writes ? written(item, type, fit) : read(item, type, fit);
  };
  if (operand.kind != Kind::vector && count == 1) return {one(operand)};
  std::vector<Value> values;
  if (operand.kind == Kind::vector) {
    for (const Expression* item : operand.items) values.push_back(one(*item));
  } else if (Symbol* whole = operand.is_plain_name() ? &symbol(operand) : nullptr;
             whole != nullptr && whole->kind == Symbol::Kind::reg &&
             holds(*whole->declaration->type, type, fit)) {
    for (unsigned i = 0; i < whole->declaration->vector; ++i) {
      const Value element = function.registers(*whole, i);
      values.push_back(writes ? element : first_words(element, type.words()));
    }
  }
  if (values.size() != count)
    invalid(operand, "expected a vector of {} .{} values", count, type.name);
  return values;
}

std::vector<Value> Context::read_vector(const Expression& operand, const DataType& type,
                                        unsigned count, Fit fit) {
  return vector(operand, type, count, fit, false);
}

std::vector<Value> Context::written_vector(const Expression& operand, const DataType& type,
                                           unsigned count, Fit fit) {
  return vector(operand, type, count, fit, true);
}

std::vector<Operand> Context::read_words(unsigned index, const DataType& type, unsigned count) {
  return flattened(read_vector(operand(index), type, count));
}

std::vector<Operand> Context::written_words(unsigned index, const DataType& type, unsigned count) {
  return flattened(written_vector(operand(index), type, count));
}

u64 Context::immediate(unsigned index) const {
  if (operand(index).kind != Kind::integer) invalid(operand(index), "expected an integer constant");
  return operand(index).bits;
}

Value Context::window(StateSpace space) {
  switch (space) {
    case StateSpace::shared:
      return first_words(ir::shared_window, 2);
    case StateSpace::local:
      return first_words(ir::local_window, 2);
    case StateSpace::constant:
      return ir.compute(op::segment_address, Type::none, {function.module.constant_bank()});
    case StateSpace::param:
      return ir.compute(op::parameter_address, Type::none, {});
    default:
      return first_words(0, 2);
  }
}

Value Context::address_of(const Expression& name) {
  const Symbol& found = symbol(name);
  if (name.prefix != 0) invalid(name, "an address cannot be negated");
  if (found.kind == Symbol::Kind::function)
    return first_words(first_function_address + found.index, 2);
  if (found.kind != Symbol::Kind::variable && found.kind != Symbol::Kind::kernel_parameter)
    invalid(name, "'{}' has no address", name.text);
  const Declaration& declaration = *found.declaration;
  if (declaration.type == nullptr) unsupported("a texture, sampler or surface reference");
  if (declaration.is_extern && declaration.space != StateSpace::shared) {
    invalid(name, "'{}' is .extern, and this module does not define it", name.text);
  }
  const u64 offset =
      found.offset +
      name.bits * (name.indexed ? declaration.type->bytes() * declaration.vector : 1);
  if (declaration.space == StateSpace::global) {
    const Value segment = ir.compute(op::segment_address, Type::none, {found.index});
    return offset == 0 ? segment : ir.compute(op::add, Type::u64, {segment, offset});
  }
  Operand base = function.frame_base();
  if (declaration.space == StateSpace::shared)
    base = kernel.ranked(kernel.shared_address(declaration))[0];
  if (declaration.space == StateSpace::constant || found.kind == Symbol::Kind::kernel_parameter)
    base = ir::constant(0);
  if (base.is_constant()) return {ir::constant(base.value + offset), ir::constant(0)};
  return first_words(offset == 0 ? base : ir.compute(op::add, Type::u32, {base, offset}), 2);
}

ir::Address Context::address(unsigned index, StateSpace space) {
  const Expression& brackets = operand(index);
  if (brackets.kind != Kind::address && !brackets.indexed)
    invalid(brackets, "expected an address in brackets");
  Expression inside = brackets.indexed ? brackets : *brackets.items[0];
  if (inside.kind != Kind::integer && inside.kind != Kind::name)
    invalid(inside, "expected a register, a variable or a number");
  s64 offset = inside.indexed ? 0 : static_cast<s64>(std::exchange(inside.bits, 0));
  Value base = first_words(0, 2);
  if (const DataType* declared = register_type(inside)) {
    const bool short_form =
        declared->bits == 32 && space != StateSpace::generic && space != StateSpace::global;
    base = first_words(read(inside, data_type(short_form ? "u32" : "u64")), 2);
  } else if (inside.kind == Kind::name) {
    base = address_of(inside);
    const Symbol& variable = symbol(inside);
    if (variable.declaration == nullptr ||
        (space != StateSpace::generic && space != variable.declaration->space)) {
      invalid(inside, "'{}' is not a variable of this state space", inside.text);
    }
    if (space == StateSpace::generic && (variable.declaration->space == StateSpace::constant ||
                                         variable.declaration->space == StateSpace::param)) {
      invalid(inside, "a .const or .param variable needs its state space in the instruction");
    }
    space = variable.declaration->space;
    if (space == StateSpace::param && variable.kind == Symbol::Kind::variable)
      space = StateSpace::local;
  }
  if (space == StateSpace::constant || space == StateSpace::param)
    base = ir.compute(op::add, Type::u64, {window(space), base});
  if (offset != static_cast<s32>(offset))
    base = ir.compute(op::add, Type::u64, {base, std::exchange(offset, 0)});
  if (space == StateSpace::shared && has("shared::cluster"))
    return {ir::Space::generic, {base[0], window(space)[1]}, static_cast<s32>(offset)};
  ir::Space lowered = space == StateSpace::generic ? ir::Space::generic : ir::Space::global;
  if (space == StateSpace::shared) lowered = ir::Space::shared;
  if (space == StateSpace::local) lowered = ir::Space::local;
  return {lowered, base, static_cast<s32>(offset)};
}

}  // namespace lanewise::parser::ptx
