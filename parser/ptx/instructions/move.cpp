// Moves, and addresses.
#include "ir/async.h"
#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

using Kind = Expression::Kind;

/// The type of each of the parts that a vector operand splits a value into.
const DataType& part_type(Context& c, const Expression& vector) {
  const std::size_t count = vector.items.size();
  if ((count != 1 && count != 2 && count != 4) || c.type().bits < 8 * count ||
      (c.type().kind != DataType::Kind::untyped && count > 1)) {
    c.invalid(vector, "a .{} value does not split into {} parts", c.type().name, count);
  }
  return count == 1 ? c.type() : data_type(fmt::format("b{}", c.type().bits / count));
}

Value packed(Context& c) {
  const DataType& part = part_type(c, c.operand(1));
  const std::vector<Operand> parts = c.read_words(1, part, c.operand(1).items.size());
  const std::size_t per_word = parts.size() / c.type().words();
  Value whole;
  for (std::size_t i = 0; i < parts.size(); i += per_word)
    whole.push_back(c.ir.pack(std::span(parts).subspan(i, per_word), part.bits));
  return whole;
}

/// Copies words as if all at once.
void copy_words(Context& c, const std::vector<Operand>& to, std::vector<Operand> from) {
  for (Operand& word : from) word = c.ir.compute(op::mov, Type::u32, {word})[0];
  for (std::size_t i = 0; i < to.size(); ++i) c.ir.assign(to[i], from[i]);
}

void unpack(Context& c, const Value& whole) {
  const DataType& part = part_type(c, c.operand(0));
  const std::vector<Operand> to = c.written_words(0, part, c.operand(0).items.size());
  const std::size_t per_word = to.size() / whole.size();
  for (std::size_t i = 0; i < to.size(); ++i) {
    const Operand word = whole[i / per_word];
    c.ir.assign(to[i], i % per_word == 0
                           ? word
                           : c.ir.compute(op::shr, Type::u32, {word, i % per_word * part.bits}));
  }
}

/// A register, a number, a special register, or the address of a variable or function.
Value general_source(Context& c) {
  const Expression& source = c.operand(1);
  if (source.kind == Kind::vector) return packed(c);
  if (source.kind != Kind::name || c.register_type(source) != nullptr || source.text == "WARP_SZ")
    return c.in(1);
  if (const std::optional<Value> special = special_register(c, source)) {
    const bool is_predicate = (*special)[0].kind == Operand::Kind::mask;
    // Early PTX had narrower registers for positions in the grid, and those reads stay legal.
    const bool may_narrow =
        source.text.find("id.") != std::string_view::npos || source.text == "%gridid";
    const unsigned bits = 32 * special->size();
    if (is_predicate != (c.type().kind == DataType::Kind::predicate) || is_float(c.type().type) ||
        (!is_predicate && (may_narrow ? c.type().bits > bits : c.type().bits != bits))) {
      c.invalid(source, "'{}' is not a .{} register", source.text, c.type().name);
    }
    return *special;
  }
  const Value address = c.address_of(source);
  const Symbol& symbol = c.symbol(source);
  const bool wide =
      symbol.declaration != nullptr && symbol.declaration->space == StateSpace::global;
  if (is_float(c.type().type) || c.type().bits > 64 || c.type().bits < (wide ? 64U : 32U)) {
    c.invalid(source, "this address does not fit .{}", c.type().name);
  }
  return c.type().bits == 32 ? address[0] : address;
}

void move(Context& c) {
  const Value value = general_source(c);
  c.operand(0).kind == Kind::vector ? unpack(c, value) : c.ir.assign(c.out(), value);
}

/// The four parts of a special register such as %tid. Empty if the source is not one.
std::vector<Operand> special_vector(Context& c) {
  std::vector<Operand> parts;
  for (const char axis : {'x', 'y', 'z', 'w'}) {
    Expression part = c.operand(1);
    const std::string name = fmt::format("{}.{}", part.text, axis);
    part.text = name;
    if (const std::optional<Value> value = special_register(c, part)) parts.push_back((*value)[0]);
  }
  return parts;
}

void move_vector(Context& c) {
  const unsigned count = c.vector_size();
  if (count * c.type().bits > 128) c.invalid("a vector has at most 128 bits");
  std::vector<Operand> from;
  if (count == 4 && c.type().bits <= 32) from = special_vector(c);
  copy_words(c, c.written_words(0, c.type(), count),
             from.empty() ? c.read_words(1, c.type(), count) : from);
}

void to_generic(Context& c) {
  StateSpace space = c.space();
  const Expression& source = c.operand(1);
  if (source.kind == Expression::Kind::name && c.register_type(source) == nullptr) {
    const Symbol& variable = c.symbol(source);
    if (variable.declaration == nullptr || variable.declaration->space != space) {
      c.invalid(source, "'{}' is not a variable of this state space", source.text);
    }
    if (space == StateSpace::param && variable.kind == Symbol::Kind::variable)
      space = StateSpace::local;
  }
  const Value address = general_source(c);
  if (space == StateSpace::global) return c.ir.assign(c.out(), address);
  if (space == StateSpace::shared || space == StateSpace::local)
    return c.ir.assign(c.out(), {address[0], c.window(space)[1]});
  c.ir.emit(op::add, Type::u64, {c.out()}, {address, c.window(space)});
}

void from_generic(Context& c) {
  const StateSpace space = c.space();
  if (space == StateSpace::global) return c.ir.assign(c.out(), c.in(1));
  if (space == StateSpace::shared || space == StateSpace::local)
    return c.ir.assign(c.out(), c.in(1)[0]);
  c.ir.emit(op::sub, Type::u64, {c.out()}, {c.in(1), c.window(space)});
}

/// Whether an address lies in the first bytes of a space that is a part of global memory.
Operand is_within(Context& c, const Value& address, StateSpace space, u64 bytes) {
  if (bytes == 0) return ir::constant(0);
  return c.ir.compare(ir::Relation::less, Type::u64,
                      c.ir.compute(op::sub, Type::u64, {address, c.window(space)}), bytes);
}

Operand is_in(Context& c, const Value& address, StateSpace space) {
  if (space == StateSpace::shared && !c.has("shared::cluster") && c.kernel.kernel.ranked_shared) {
    const Value own{c.kernel.ranked(ir::constant(0))[0], c.window(space)[1]};
    const Value distance = c.ir.compute(op::sub, Type::u64, {address, own});
    return c.ir.compare(ir::Relation::less, Type::u64, distance, 1 << ir::shared_rank_shift);
  }
  switch (space) {
    case StateSpace::constant:
      return is_within(c, address, space, c.kernel.module.constant_bytes);
    case StateSpace::param:
      return is_within(c, address, space, c.kernel.kernel.parameter_bytes);
    case StateSpace::global:
      return c.ir.logic(
          ir::Logic::both,
          c.ir.compare(ir::Relation::less, Type::u32, address[1], ir::shared_window >> 32),
          c.ir.logic(ir::Logic::not_first, is_in(c, address, StateSpace::constant)));
    default:
      return c.ir.compare(ir::Relation::equal, Type::u32, address[1], c.window(space)[1]);
  }
}

void is_in_space(Context& c) { c.ir.assign(c.out(), is_in(c, c.in(1), c.space())); }

constexpr Form forms[] = {
    {"mov pred|$bits|b128@70:83|$int|f32|f64", "T T", {}, move},
    {"mov v2|v4 $bits|$int|f32|f64", "* *", {}, move_vector},
    {"cvta global|local|$anyshared|const@20:31|param@70:77|param::entry@70:83 u64",
     "T T",
     {20, 20},
     to_generic},
    {"cvta to global|local|$anyshared|const@20:31|param@70:77|param::entry@70:83 u64",
     "T T",
     {20, 20},
     from_generic},
    {"isspacep global|local|$anyshared|const@20:31|param@70:77|param::entry@70:83",
     "pred u64",
     {20, 20},
     is_in_space},
};

}  // namespace

std::span<const Form> move_forms() { return forms; }

}  // namespace lanewise::parser::ptx
