#include "ir/builder.h"

#include <algorithm>

#include "ir/ops/bits.inc"
#include "ir/ops/compare.inc"
#include "ir/ops/control.inc"
#include "ir/ops/convert.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/state.inc"
#include "ir/ops/wave.inc"

namespace lanewise::ir {
namespace {

using Kind = Operand::Kind;

Type supported_type(const Op& op, Type type) {
  if (op.types.contains(type) || is_float(type)) return type;
  if (is_packed(type)) return Type::u16x2;
  const Type same_width = integer_type(bits(type), false);
  return op.types.contains(same_width) || bits(type) > 32 ? same_width : Type::u32;
}

template <class Operands>
void flatten(Operands& operands, Values values, std::string_view signature, Type type) {
  for (const Value& value : values) {
    const unsigned count =
        value.is_literal() ? operand_count(operand_letter(signature, type, operands.size()), type)
                           : value.size();
    for (const Operand word : std::span(value.begin(), count)) operands.push_back(word);
  }
}

/// A string that can take this many more bytes without moving.
std::string& room_for_text(Kernel& kernel, std::size_t bytes) {
  constexpr std::size_t least_room = 256, most_room = 64 << 10;
  auto& texts = kernel.origin_texts;
  if (texts.empty() || texts.back().use_count() > 1 ||
      texts.back()->capacity() - texts.back()->size() < bytes) {
    const std::size_t room = texts.empty() ? least_room : 2 * texts.back()->capacity();
    texts.emplace_back(std::make_shared<std::string>())
        ->reserve(std::max(bytes, std::min(room, most_room)));
  }
  return *texts.back();
}

}  // namespace

void Builder::set_origin(Origin origin) {
  std::string& texts = room_for_text(*kernel_, origin.text.size());
  const std::size_t start = texts.size();
  char* const first = texts.append(origin.text).data() + start;
  char* end = first;
  // Each run of white space becomes one space.
  for (bool after_space = false; const char letter : origin.text) {
    const bool is_space = static_cast<u8>(letter) <= ' ';
    *end = is_space ? ' ' : letter;
    end += is_space && after_space ? 0 : 1;
    after_space = is_space;
  }
  origin.text = {first, end};
  kernel_->origins.push_back(origin);
}

Operand Builder::new_register(Kind kind, Register::Life life) {
  kernel_->registers.push_back({kind, life});
  return {kind, static_cast<u32>(kernel_->registers.size() - 1)};
}

Value Builder::temporary(unsigned words) {
  Value value;
  for (unsigned i = 0; i < words; ++i) {
    value.push_back(new_register(scalar_ ? Kind::scalar : Kind::lane, Register::Life::temporary));
  }
  return value;
}

Operand Builder::temporary_mask() {
  return new_register(scalar_ ? Kind::scalar : Kind::mask, Register::Life::temporary);
}

Operand Builder::new_label() { return {Kind::label, kernel_->labels++}; }

void Builder::place(Operand label) { emit(op::label, {}, {label}).guard.reset(); }

Instruction& Builder::emit(const Op& op, Type type, Values results, Values inputs, Mode mode) {
  type = supported_type(op, type);
  Instruction& instruction = kernel_->code.emplace_back();
  instruction.op = &op;
  instruction.type = type;
  instruction.mode = mode;
  instruction.origin = kernel_->origins.size() - 1;
  instruction.guard = guard_;
  flatten(instruction.results, results, op.results, type);
  flatten(instruction.inputs, inputs, op.inputs, type);
  return instruction;
}

Instruction& Builder::emit(const Op& op, Values results, Values inputs) {
  return emit(op, Type::none, results, inputs);
}

Value Builder::compute(const Op& op, Type type, Values inputs, Mode mode) {
  const char letter = op.results.at(0);
  const Value result = letter == 'm' ? temporary_mask() : temporary(operand_count(letter, type));
  emit(op, type, {result}, inputs, mode);
  return result;
}

void Builder::assign(const Value& to, const Value& from) {
  if (to[0].kind == Kind::mask) {
    emit(op::mask_logic, {to}, {from[0], 0}).with(Logic::first);
    return;
  }
  Value source;
  for (unsigned i = 0; i < to.size(); ++i) {
    const Operand word = i < from.size() ? from[i] : constant(0);
    const bool overwritten = std::find(to.begin(), to.begin() + i, word) != to.begin() + i;
    source.push_back(overwritten ? compute(op::mov, Type::u32, {word})[0] : word);
  }
  for (unsigned i = 0; i < to.size(); ++i) emit(op::mov, Type::u32, {to[i]}, {source[i]});
}

Operand Builder::logic(Logic table, Operand first, Operand second) {
  const Operand result = temporary_mask();
  emit(op::mask_logic, {result}, {first, second}).with(table);
  return result;
}

Operand Builder::compare(Relation relation, Type type, const Value& a, const Value& b, Mode mode) {
  struct Row {
    const Op* op;
    bool swapped;
  };
  // Indexed by relation. A null op is a constant result.
  static constexpr Row floating[] = {{nullptr, false},
                                     {&op::less, false},
                                     {&op::equal, false},
                                     {&op::less_equal, false},
                                     {&op::less, true},
                                     {&op::less_greater, false},
                                     {&op::less_equal, true},
                                     {&op::ordered, false},
                                     {&op::unordered, false},
                                     {&op::not_less_equal, true},
                                     {&op::not_less_greater, false},
                                     {&op::not_less, true},
                                     {&op::not_less_equal, false},
                                     {&op::not_equal, false},
                                     {&op::not_less, false},
                                     {nullptr, false}};
  static constexpr Row integer[] = {
      {nullptr, false},  {&op::less, false},      {&op::equal, false},    {&op::not_less, true},
      {&op::less, true}, {&op::not_equal, false}, {&op::not_less, false}, {nullptr, false}};
  const auto outcomes = static_cast<u8>(relation);
  const Row row = is_float(type) ? floating[outcomes] : integer[outcomes % 8];
  if (row.op == nullptr) return constant(outcomes & 1);
  return compute(*row.op, type, {row.swapped ? b : a, row.swapped ? a : b}, mode)[0];
}

Value Builder::extend(const Value& value, Type type, unsigned words) {
  Value result = value[0];
  if (bits(type) < 32) {
    result = compute(op::extract, integer_type(32, is_signed(type)), {result, 0, bits(type)});
  }
  if (words == 1) return result;
  if (bits(type) == 64) return value;
  return {result[0], is_signed(type) ? compute(op::shr, Type::s32, {result, 31})[0] : constant(0)};
}

Value Builder::convert(Type to, Type from, const Value& value, Mode mode) {
  if (!is_float(from) && bits(from) < 32) {
    return convert(to, integer_type(32, is_signed(from)), extend(value, from, 1), mode);
  }
  if (to == Type::f32) return compute(op::to_f32, from, {value}, mode);
  if (to == Type::f64 && op::to_f64.types.contains(from)) {
    return compute(op::to_f64, from, {value}, mode);
  }
  if (from == Type::f32) return compute(op::from_f32, to, {value}, mode);
  if (from == Type::f64 && !is_float(to)) return compute(op::from_f64, to, {value}, mode);
  // The first step is exact, or rounds to odd, which leaves the second step's result unchanged.
  const Mode first{
      .rounding = Rounding::odd, .nan = NanRule::propagate, .flush_inputs = mode.flush_inputs};
  mode.flush_inputs = false;
  return convert(to, Type::f32, convert(Type::f32, from, value, first), mode);
}

Operand Builder::pack(std::span<const Operand> parts, unsigned bits) {
  Operand word = parts[0];
  for (unsigned i = 1; i < parts.size(); ++i) {
    word = compute(op::insert, Type::u32, {parts[i], word, i * bits, bits})[0];
  }
  return word;
}

Operand Builder::thread_state(ThreadState state, unsigned axis) {
  const Value result = temporary();
  emit(op::thread_state, {result}, {axis}).with(state);
  return result[0];
}

Instruction& Builder::access(const Op& op, Type type, const Address& address, unsigned alignment) {
  const bool wide = address.space == Space::global || address.space == Space::generic;
  const Value base{address.base[0],
                   wide && address.base.size() > 1 ? address.base[1] : constant(0)};
  Instruction& instruction = emit(op, type, {}, {base, address.offset, alignment});
  instruction.space = address.space;
  return instruction;
}

void Builder::load(std::span<const Operand> to, Type type, const Address& address,
                   unsigned alignment) {
  access(op::load, type, address, alignment).results.assign(to.begin(), to.end());
}

void Builder::store(const Address& address, Type type, std::span<const Operand> from,
                    unsigned alignment) {
  auto& inputs = access(op::store, type, address, alignment).inputs;
  inputs.insert(inputs.end(), from.begin(), from.end());
}

}  // namespace lanewise::ir
