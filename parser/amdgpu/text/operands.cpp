#include "parser/amdgpu/text/operands.h"

#include <bit>
#include <charconv>
#include <cmath>

namespace lanewise::parser::amdgpu::text {
namespace {

using Kind = Node::Kind;
using ir::Type;

struct File {
  std::string_view name;
  u32 first, count;
};
constexpr File files[] = {{"v", code::vgpr, 256},
                          {"s", 0, code::sgprs},
                          {"a", code::agpr, 256},
                          {"acc", code::agpr, 256},
                          {"ttmp", code::ttmp, 16}};

std::optional<Registers> named_register(std::string_view word) {
  std::string_view pair = word;
  const bool high = take_suffix(pair, "_hi"), half = high || take_suffix(pair, "_lo");
  for (auto [name, value] : named_operands) {
    if (value < code::scalar_registers && value != code::m0) {
      if (name == pair) return Registers{value + (high ? 1 : 0), half ? 1U : 2U};
    } else if (name == word || (take_prefix(name, "src_") && name == word)) {
      return Registers{value, value == code::m0 ? 1U : 0U};
    }
  }
  return std::nullopt;
}

std::optional<Registers> single_register(const Node& node) {
  const std::size_t digits = node.word.find_last_not_of("0123456789") + 1;
  const std::optional<u32> index = index_in(files, node.word.substr(0, digits));
  if (!index || digits == node.word.size()) return named_register(node.word);
  u32 number = UINT32_MAX;
  std::from_chars(node.word.begin() + digits, node.word.end(), number);
  if (number >= files[*index].count) refuse(node.text, "there is no register {}", node.word);
  return Registers{files[*index].first + number, 1};
}

std::optional<Registers> listed_registers(const Node& node, Symbols& symbols) {
  std::optional<Registers> run;
  for (const Node& part : node.parts) {
    const std::optional<Registers> next = read_registers(part, symbols);
    if (!next || next->words != 1 || (run && next->code != run->code + run->words)) {
      refuse(part.text, "expected the next register in order");
    }
    run = run ? Registers{run->code, run->words + 1} : next;
  }
  return run;
}

/// The bits of a real number in an operand of this type.
u64 real_bits(const Node& node, double real, Type element) {
  const auto require_in_range = [&](double rounded, double least_normal) {
    if (std::isinf(rounded) || (rounded != real && std::abs(rounded) < least_normal)) {
      refuse(node.text, "this number is out of range for {}", name(element));
    }
  };
  if (ir::bits(element) == 64) return std::bit_cast<u64>(real);
  const Type scalar = ir::element(element);
  if (ir::bits(scalar) == 16 && scalar != Type::bf16) {
    const auto half = static_cast<_Float16>(real);
    if (scalar == Type::f16 || scalar == element) require_in_range(half, 0x1p-14);
    if (scalar == Type::f16) return std::bit_cast<u16>(half);
  }
  const auto single = static_cast<float>(real);
  require_in_range(single, 0x1p-126);
  const auto bits = std::bit_cast<u32>(single);
  if (scalar != Type::bf16) return bits;
  const bool is_exact = single == real && bits % 0x10000 == 0;
  if (!is_exact && bits != constant_bits(code::inverse_two_pi, 0, Type::f32)) {
    refuse(node.text, "bf16 lacks this number; write its bits");
  }
  return bits >> 16;
}

std::optional<u32> inline_code(u64 bits, Type element, unsigned width) {
  const s64 integer = static_cast<s64>(bits << (64 - width)) >> (64 - width);
  if (integer >= 0 && integer <= 64) return code::zero + integer;
  if (integer < 0 && integer >= -16) return code::minus_one - 1 - integer;
  for (u32 operand = code::half; operand <= code::inverse_two_pi; ++operand) {
    if (constant_bits(operand, 0, element) == (bits & low_bits(width))) return operand;
  }
  return std::nullopt;
}

Constant real_constant(const Unwrapped& operand, double real, Type element) {
  if (operand.abs) real = std::abs(real);
  if (operand.neg) real = -real;
  const unsigned width = ir::bits(element) == 64 ? 64 : 32;
  const u64 bits = real_bits(*operand.node, real, element);
  if (const auto code = inline_code(bits, element, width); code && !operand.lit) return {*code};
  if (width == 32) return {.literal = static_cast<u32>(bits)};
  if (!is_float(element)) refuse(operand.node->text, "this operand takes an integer");
  return {.literal = static_cast<u32>(bits >> 32)};  // LLVM drops the low word too.
}

Constant integer_constant(const Unwrapped& operand, s64 number, const OperandType& type) {
  const Type element = type.element;
  const auto require_fit = [&](u64 value, unsigned bits) {
    if (fits(static_cast<s64>(value), bits)) return;
    refuse(operand.node->text, "{} does not fit in {} bits", number, bits);
  };
  const unsigned width = std::max(ir::bits(element), 16U);
  require_fit(number, width);
  u64 bits = number;
  const u64 sign = u64{1} << (ir::bits(ir::element(element)) - 1);
  if (operand.abs) bits &= ~sign & low_bits(width);
  if (operand.neg) bits = (bits ^ sign) & low_bits(width);
  // A 16-bit integer operand has the inline constants of a 32-bit one.
  std::optional<u32> code =
      inline_code(bits, element, is_float(element) ? width : std::max(width, 32U));
  if (element == Type::f64) {
    if (operand.neg || operand.abs)
      refuse(operand.node->text, "only the e64 form has neg and abs here");
    // The literal is the high word, and may be written as either that or the whole.
    if (static_cast<u32>(bits) == 0) bits >>= 32;
    if (!code && fits(static_cast<s64>(bits), 32)) code = inline_code(bits << 32, element, 64);
  }
  if (code && !operand.lit) return {*code};
  require_fit(bits, 32);
  const bool is_trimmed = is_float(element) && type.only != 'k';
  return {.literal = static_cast<u32>(is_trimmed ? bits & low_bits(width) : bits)};
}

}  // namespace

std::optional<Registers> read_registers(const Node& node, Symbols& symbols) {
  if (node.kind == Kind::name && node.variant.empty()) return single_register(node);
  if (node.kind == Kind::list) return listed_registers(node, symbols);
  if (node.kind != Kind::range) return std::nullopt;
  const std::optional<u32> index = index_in(files, node.word);
  if (!index) refuse(node.text, "there are no registers named {}", node.word);
  const File& file = files[*index];
  const u32 first = symbols.number(node.parts.front(), 0, file.count - 1);
  const u32 last = symbols.number(node.parts.back(), first, file.count - 1);
  return Registers{file.first + first, last - first + 1};
}

Unwrapped unwrap(const Node& operand, Symbols& symbols) {
  Unwrapped result{&operand};
  const auto take = [&](bool matches) {
    if (matches) {
      require_parts(*result.node, 1, 1);
      result.node = result.node->parts.data();
    }
    return matches;
  };
  const auto is_abs = [](const Node& node) {
    return node.kind == Kind::bars || node.is(Kind::call, "abs");
  };
  result.sext = take(operand.is(Kind::call, "sext"));
  if (!result.sext) {
    // Before a number, a minus is part of the number.
    const bool minus = operand.is_negation() &&
                       (is_abs(operand.parts[0]) || read_registers(operand.parts[0], symbols));
    result.neg = take(minus || operand.is(Kind::call, "neg"));
    result.abs = take(is_abs(*result.node));
  }
  result.lit = take(result.node->is(Kind::call, "lit"));
  return result;
}

Constant read_constant(const Unwrapped& operand, const OperandType& type, Symbols& symbols) {
  const Node& node = *operand.node;
  const bool takes_real = type.only != 'k' || is_float(type.element);
  if (const auto real = real_value(node); real && takes_real)
    return real_constant(operand, *real, type.element);
  const std::optional<Quantity> value = symbols.try_evaluate(node);
  if (value && !value->from_labels && value->variant.empty()) {
    return integer_constant(operand, value->number, type);
  }
  if (operand.neg || operand.abs) refuse(node.text, "this has no value at this point");
  return {.is_deferred = true};
}

}  // namespace lanewise::parser::amdgpu::text
