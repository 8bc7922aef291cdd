// Video instructions. They work on parts of registers, named by a suffix such as "%r1.b2".
//
// No recent GPU has the scalar ones, and the code that ptxas puts in their place departs from the
// manual. We follow that code, as recorded on an H100; each departure is marked "ptxas".
#include <algorithm>
#include <array>

#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/instructions/convert.h"

namespace lanewise::parser::ptx {
namespace {

enum class Video : u8 { add, sub, average, difference, min, max, shl, shr, set };

bool is_shift(Video kind) { return kind == Video::shl || kind == Video::shr; }

/// An operand without its suffix and its minus sign.
struct Selected {
  Expression plain;
  std::string_view suffix;
  bool negated;
};

Selected take_apart(Context& c, unsigned index, bool may_negate = false) {
  Selected operand{c.operand(index)};
  Expression& plain = operand.plain;
  if (plain.kind != Expression::Kind::name) return operand;
  operand.negated = may_negate && plain.prefix == '-';
  if (operand.negated) plain.prefix = 0;
  const std::size_t dot = plain.text.rfind('.');
  if (dot != std::string_view::npos && plain.text.size() > dot + 2) {
    operand.suffix = plain.text.substr(dot + 1);
    plain.text = plain.text.substr(0, dot);
  }
  return operand;
}

/// The digits of a suffix that names parts of `width` bits, each of them below `limit`.
std::vector<unsigned> places(Context& c, const Selected& operand, unsigned width, unsigned limit) {
  std::vector<unsigned> digits;
  for (const char digit : operand.suffix.substr(1)) digits.push_back(digit - '0');
  if (operand.suffix[0] != (width == 8 ? 'b' : 'h') || std::ranges::max(digits) >= limit)
    c.invalid(operand.plain, "'.{}' is not legal on this operand", operand.suffix);
  return digits;
}

struct Field {
  unsigned position = 0, width = 32;
};

Field field_of(Context& c, const Selected& operand) {
  if (operand.suffix.empty()) return {};
  const unsigned width = operand.suffix[0] == 'b' ? 8 : 16;
  const std::vector<unsigned> digits = places(c, operand, width, 32 / width);
  if (digits.size() != 1) c.invalid(operand.plain, "expected one byte or half-word");
  return {digits[0] * width, width};
}

Value read_word(Context& c, const Selected& operand) {
  return c.read(operand.plain, data_type("u32"));
}

Value read_field(Context& c, const Selected& operand, Type type) {
  const Field field = field_of(c, operand);
  return c.ir.compute(op::extract, type, {read_word(c, operand), field.position, field.width});
}

/// The first stage, in a signed type that is wide enough for it.
Value primary(Context& c, Video kind, Type type, const Value& a, const Value& b) {
  const auto compute = [&](const ir::Op& op, const Value& first, const Value& second) {
    return c.ir.compute(op, type, {first, second});
  };
  switch (kind) {
    case Video::add:
      return compute(op::add, a, b);
    case Video::sub:
      return compute(op::sub, a, b);
    case Video::average: {  // Halves round away from zero.
      const Value sum = compute(op::add, a, b);
      const Value rounded = compute(op::add, compute(op::add, sum, 1), compute(op::shr, sum, 63));
      return compute(op::shr, rounded, 1);
    }
    case Video::difference:
      return compute(op::abs_difference, a, b);
    case Video::min:
      return compute(op::min, a, b);
    case Video::max:
      return compute(op::max, a, b);
    case Video::shl:
    case Video::shr:
      return compute(kind == Video::shl ? op::shl : op::shr, a,
                     c.which("wrap|clamp") == 0 ? c.ir.compute(op::bit_and, Type::u32, {b[0], 31})
                                                : c.ir.compute(op::min, Type::u32, {b[0], 32}));
    case Video::set:
      break;
  }
  const auto relation = static_cast<ir::Relation>(c.which("-|lt|eq|le|gt|ne|ge").value_or(0));
  return c.ir.compute(op::select, type, {c.ir.compare(relation, type, a, b), 1, 0});
}

/// The types of the result and the two sources. ptxas gives a comparison its first source's type.
std::array<Type, 3> types_of(Context& c, Video kind) {
  if (kind == Video::set) return {c.type(0).type, c.type(0).type, c.type(1).type};
  return {c.type(0).type, c.type(1).type, c.type(2).type};
}

Value saturated(Context& c, Video kind, Value value, Type to, unsigned width) {
  // ptxas keeps 34 bits of a left shift.
  if (kind == Video::shl) value = c.ir.compute(op::extract, Type::s64, {value, 0, 34});
  // ptxas limits a shift only to a word, and turns any other negative part into the greatest one.
  if (width != 32 && !is_shift(kind))
    return c.ir.compute(op::min, Type::u64, {value, low_bits(width - (is_signed(to) ? 1 : 0))});
  if (is_signed(to) || kind == Video::shl) return limited(c, value, Type::s64, 32, is_signed(to));
  // ptxas lets any other unsigned word wrap at the top.
  return c.ir.compute(op::max, Type::s64, {value, 0});
}

template <Video kind>
void scalar(Context& c) {
  const auto [to, a_type, b_type] = types_of(c, kind);
  const Selected result = take_apart(c, 0);
  const Field field = field_of(c, result);
  const std::optional<unsigned> second = c.which("add|min|max");
  const bool merges = field.width != 32;
  if (second && merges) c.invalid("a second operation cannot write a part of the result");
  if ((second || merges) && c.operand_count() != 4) c.invalid("this needs a fourth operand");
  const Value other = c.operand_count() == 4 ? c.in(3) : Value{};
  Value value =
      primary(c, kind, Type::s64, c.ir.extend(read_field(c, take_apart(c, 1), a_type), a_type, 2),
              c.ir.extend(read_field(c, take_apart(c, 2), b_type), b_type, 2));
  if (c.has("sat")) value = saturated(c, kind, value, to, field.width);
  if (second) {
    // ptxas takes these first results for signed words, whatever the type.
    if (kind == Video::add || kind == Video::sub || (c.has("sat") && is_shift(kind)))
      value = c.ir.extend(value[0], Type::s32, 2);
    static constexpr const ir::Op* ops[] = {&op::add, &op::min, &op::max};
    value = c.ir.compute(*ops[*second], ir::integer_type(64, is_signed(to)),
                         {value, c.ir.extend(other, to, 2)});
  }
  if (merges) {
    // ptxas fills .h1 from the value's upper half.
    const Value part = c.ir.compute(op::shr, Type::u32, {value[0], result.suffix == "h1" ? 16 : 0});
    value = c.ir.compute(op::insert, Type::u32, {part, other, field.position, field.width});
  }
  c.ir.assign(c.written(result.plain, data_type("u32")), value);
}

void multiply_add(Context& c) {
  const auto [to, a_type, b_type] = types_of(c, Video::add);
  const bool plus_one = c.has("po");
  const Selected a = take_apart(c, 1, !plus_one), b = take_apart(c, 2, !plus_one);
  const Selected addend = take_apart(c, 3, !plus_one && a.negated == b.negated);
  if (!addend.suffix.empty()) c.invalid(addend.plain, "expected a whole register");
  const bool negates = a.negated != b.negated;
  const bool with_sign = is_signed(a_type) || is_signed(b_type) || negates || addend.negated;
  // ptxas takes each word for a signed one. Only the shift and the limits can be unsigned.
  constexpr Type word = Type::s32, wide = Type::s64;
  Value value =
      c.ir.compute(op::mad_wide, word, {read_field(c, a, a_type), read_field(c, b, b_type), 0});
  if (negates) value = c.ir.compute(op::sub, wide, {0, value});
  value = c.ir.compute(addend.negated ? op::sub : op::add, wide,
                       {value, c.ir.extend(read_word(c, addend), word, 2)});
  if (plus_one) value = c.ir.compute(op::add, wide, {value, 1});
  if (const std::optional<unsigned> scale = c.which("shr7|shr15"))
    value = c.ir.compute(op::shr, with_sign ? wide : Type::u64, {value, scale == 0 ? 7 : 15});
  c.ir.assign(c.out(), c.has("sat") ? limited(c, value, wide, 32, with_sign) : value);
}

/// The parts of the result that its suffix names, as a set of bits.
unsigned result_mask(Context& c, const Selected& result, unsigned parts) {
  if (result.suffix.empty()) return low_bits(parts);
  const std::vector<unsigned> digits = places(c, result, 32 / parts, parts);
  if (std::ranges::adjacent_find(digits, std::less_equal{}) != digits.end())
    c.invalid(result.plain, "a mask names parts from the highest down");
  unsigned mask = 0;
  for (const unsigned digit : digits) mask |= 1U << digit;
  return mask;
}

template <Video kind, unsigned parts>
void simd(Context& c) {
  constexpr unsigned width = 32 / parts;
  const std::array<Type, 3> types = types_of(c, kind);
  const std::array operands{take_apart(c, 0), take_apart(c, 1), take_apart(c, 2)};
  // Each source may take its parts from either register.
  const auto source = [&](unsigned index, unsigned part) {
    unsigned place = (index - 1) * parts + part;
    if (const Selected& operand = operands.at(index); !operand.suffix.empty()) {
      const std::vector<unsigned> digits = places(c, operand, width, 2 * parts);
      if (digits.size() != parts) c.invalid(operand.plain, "expected {} digits", parts);
      place = digits[parts - 1 - part];
    }
    return c.ir.compute(
        op::extract, types.at(index),
        {read_word(c, operands.at(1 + place / parts)), place % parts * width, width});
  };
  const unsigned mask = result_mask(c, operands[0], parts);
  Value result = c.in(3);
  for (unsigned part = 0; part < parts; ++part) {
    Value value = primary(c, kind, Type::s32, source(1, part), source(2, part));
    if (c.has("sat")) value = limited(c, value, Type::s32, width, is_signed(types[0]));
    if ((mask >> part & 1) == 0) continue;
    result = c.has("add")
                 ? c.ir.compute(op::add, Type::u32, {result, value})
                 : c.ir.compute(op::insert, Type::u32, {value, result, part * width, width});
  }
  c.ir.assign(c.written(operands[0].plain, data_type("u32")), result);
}

constexpr std::string_view three_or_four = "u32 u32 u32 u32?", four = "u32 u32 u32 u32";

using enum Video;

constexpr Form forms[] = {
    {"vadd $word $word $word {sat} {add|min|max}", three_or_four, {20, 20}, scalar<add>},
    {"vsub $word $word $word {sat} {add|min|max}", three_or_four, {20, 20}, scalar<sub>},
    {"vabsdiff $word $word $word {sat} {add|min|max}", three_or_four, {20, 20}, scalar<difference>},
    {"vmin $word $word $word {sat} {add|min|max}", three_or_four, {20, 20}, scalar<min>},
    {"vmax $word $word $word {sat} {add|min|max}", three_or_four, {20, 20}, scalar<max>},
    {"vshl $word $word u32 {sat} clamp|wrap {add|min|max}", three_or_four, {20, 20}, scalar<shl>},
    {"vshr $word $word u32 {sat} clamp|wrap {add|min|max}", three_or_four, {20, 20}, scalar<shr>},
    {"vset $word $word $ordered {add|min|max}", three_or_four, {20, 20}, scalar<set>},
    {"vmad $word $word $word {po} {sat} {shr7|shr15}", four, {20, 20}, multiply_add},
    {"vadd2 $word $word $word {sat|add}", four, {30, 30}, simd<add, 2>},
    {"vsub2 $word $word $word {sat|add}", four, {30, 30}, simd<sub, 2>},
    {"vavrg2 $word $word $word {sat|add}", four, {30, 30}, simd<average, 2>},
    {"vabsdiff2 $word $word $word {sat|add}", four, {30, 30}, simd<difference, 2>},
    {"vmin2 $word $word $word {sat|add}", four, {30, 30}, simd<min, 2>},
    {"vmax2 $word $word $word {sat|add}", four, {30, 30}, simd<max, 2>},
    {"vset2 $word $word $ordered {add}", four, {30, 30}, simd<set, 2>},
    {"vadd4 $word $word $word {sat|add}", four, {30, 30}, simd<add, 4>},
    {"vsub4 $word $word $word {sat|add}", four, {30, 30}, simd<sub, 4>},
    {"vavrg4 $word $word $word {sat|add}", four, {30, 30}, simd<average, 4>},
    {"vabsdiff4 $word $word $word {sat|add}", four, {30, 30}, simd<difference, 4>},
    {"vmin4 $word $word $word {sat|add}", four, {30, 30}, simd<min, 4>},
    {"vmax4 $word $word $word {sat|add}", four, {30, 30}, simd<max, 4>},
    {"vset4 $word $word $ordered {add}", four, {30, 30}, simd<set, 4>},
};

}  // namespace

std::span<const Form> video_forms() { return forms; }

}  // namespace lanewise::parser::ptx
