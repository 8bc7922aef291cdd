// Conversions.
#include "parser/ptx/instructions/convert.h"

#include <algorithm>
#include <array>

#include "ir/ops/bits.inc"
#include "ir/ops/convert.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/instructions/matrix.h"

namespace lanewise::parser::ptx {
namespace {

/// Writes an integer to a register that may be wider than its type.
void write_integer(Context& c, const Value& value) {
  const Value to = c.out();
  const bool wider = c.register_type(c.operand(0)) != nullptr &&
                     c.register_type(c.operand(0))->bits > c.type().bits;
  c.ir.assign(to, wider ? c.ir.extend(value, c.type().type, std::min(to.size(), 2U)) : value);
}

void integer_to_integer(Context& c) {
  const Type to = c.type(0).type, from = c.type(1).type;
  const std::optional<Value> special = special_register(c, c.operand(1));
  Value value = special ? *special : c.in(1);
  if (value.size() < words(from))
    c.invalid(c.operand(1), "this register is narrower than .{}", name(from));
  const bool saturates = c.has("sat");
  if (saturates || bits(to) > bits(from))
    value = c.ir.extend(value, from, std::max(words(to), words(from)));
  if (saturates)
    value = limited(c, value, ir::integer_type(32 * value.size(), is_signed(from)), bits(to),
                    is_signed(to));
  write_integer(c, value);
}

void float_to_integer(Context& c) {
  const Type to = c.type(0).type, from = c.type(1).type;
  ir::Mode mode = c.mode();
  mode.clamp = ir::Clamp::none;
  const Value input = c.in(1);
  Value value = c.ir.convert(to, from, input, mode);
  if (from == Type::f64 || bits(to) == 64) {
    const Operand is_nan = c.ir.compare(ir::Relation::unordered, from, input, input);
    value = c.ir.compute(op::select, to, {is_nan, u64{1} << (bits(to) - 1), value});
  }
  write_integer(c, value);
}

/// Writes a floating-point value, with zeros above it in a wider register.
void write_float(Context& c, const Value& value) { c.ir.assign(c.out(), value); }

Value converted(Context& c, Type to, Type from, Value value) {
  ir::Mode mode = c.mode();
  mode.flush_inputs &= from == Type::f32 && to != Type::f16;
  mode.flush_outputs &= to == Type::f32;
  if (from == Type::f64) mode.nan = ir::NanRule::propagate;
  // This flush is a step of its own, in which a NaN loses its payload.
  if (to == Type::f64 && mode.flush_inputs)
    value = c.ir.compute(op::canonicalize, from, {value}, {.flush_inputs = true});
  return c.ir.convert(to, from, value, mode);
}

void to_float(Context& c) { write_float(c, converted(c, c.type(0).type, c.type(1).type, c.in(1))); }

void same_float(Context& c) {
  const bool whole = c.which("rni|rzi|rmi|rpi").has_value();
  if (!whole && c.type().bits >= 32 && !c.has("ftz") && !c.has("sat"))
    return write_float(c, c.in(1));  // A plain copy, even of a NaN.
  write_float(c, c.ir.compute(whole ? op::round_integral : op::canonicalize, c.type().type,
                              {c.in(1)}, c.mode()));
}

void widen_bf16(Context& c) {
  const ir::Mode mode = c.mode();
  const Value wide = c.ir.compute(op::shl, Type::u32, {c.in(1), 16});
  write_float(c,
              mode.flush_outputs ? c.ir.compute(op::canonicalize, Type::f32, {wide}, mode) : wide);
}

/// The hardware has no such rounding, so ptxas adds to the bits and cuts them. A NaN is only cut.
void to_tf32_away(Context& c) {
  constexpr u32 last_place = 0x2000;
  const auto is_finite = [&](const Value& value) {
    const Value magnitude = c.ir.compute(op::bit_and, Type::u32, {value, 0x7fff'ffff});
    return c.ir.compare(ir::Relation::less, Type::u32, magnitude, 0x7f80'0000);
  };
  const auto plus = [&](const Value& value, u32 if_finite, u32 otherwise) {
    const Value step =
        c.ir.compute(op::select, Type::u32, {is_finite(value), if_finite, otherwise});
    return c.ir.compute(op::add, Type::u32, {value, step});
  };
  Value value = plus(c.in(1), last_place / 2, 0);
  if (c.has("satfinite")) value = plus(value, 0, -last_place);
  c.ir.emit(op::bit_and, Type::u32, {c.out()}, {value, -last_place});
}

/// The lower and upper element of a pair. The lower has the other above it, which ops ignore.
std::array<Value, 2> split(Context& c, const Value& pair, unsigned bits) {
  return {pair, c.ir.compute(op::shr, Type::u32, {pair, bits / 2})};
}

/// The first source goes to the upper half. A packed source keeps its order.
void to_pair(Context& c) {
  const DataType &to = c.type(0), &from = c.type(1);
  if (c.function.module.target.sm == 89 && (to.bits == 16 || from.bits == 16))
    c.require({89, 81}, c.statement.name);  // sm_90 had the 8-bit formats first.
  const std::array sources =
      from.count == 2 ? split(c, c.in(1), from.bits) : std::array{c.in(2), c.in(1)};
  std::array<Operand, 2> halves;
  for (unsigned i = 0; i < 2; ++i)
    halves.at(i) = converted(c, element(to.type), element(from.type), sources.at(i))[0];
  write_float(c, c.ir.pack(halves, to.bits / 2));
}

/// Each product of a value and its scale is exact in f32, unless it overflows bf16 too.
void to_scaled_pair(Context& c) {
  const std::array values = split(c, c.in(1), c.type(1).bits),
                   scales = split(c, read_register(c, 2, "b16"), 16);
  std::array<Operand, 2> halves;
  for (unsigned i = 0; i < 2; ++i) {
    const Value product = c.ir.compute(op::fmul, Type::f32,
                                       {c.ir.convert(Type::f32, c.type(1).type, values.at(i), {}),
                                        c.ir.convert(Type::f32, Type::e8m0, scales.at(i), {})});
    halves.at(i) = converted(c, Type::bf16, Type::f32, product)[0];
  }
  write_float(c, c.ir.pack(halves, 16));
}

/// The random bits of each result, lowest first, as fractions of 2^32. Of four results, each two
/// share 16 bits, and the upper one reads them backwards.
std::vector<Value> split_random_bits(Context& c, const DataType& to, Value bits) {
  if (to.type == Type::e2m1) bits = c.ir.compute(op::permute_bytes, Type::u32, {bits, 0, 0x3120});
  const unsigned width = to.type == Type::f16x2 ? 13 : 16;
  std::vector<Value> fractions;
  for (const unsigned half : {0, 16}) {
    const Value field = c.ir.compute(op::extract, Type::u32, {bits, half, width});
    fractions.push_back(c.ir.compute(op::shl, Type::u32, {field, 32 - width}));
    if (to.count == 4) fractions.push_back(c.ir.compute(op::reverse_bits, Type::u32, {field}));
  }
  return fractions;
}

void round_stochastically(Context& c) {
  const DataType& to = c.type(0);
  const std::vector<Value> sources =
      to.count == 4 ? c.read_vector(c.operand(1), c.type(1), 4) : std::vector{c.in(1), c.in(2)};
  const std::vector<Value> fractions =
      split_random_bits(c, to, read_register(c, c.operand_count() - 1));
  std::vector<Operand> parts;
  for (unsigned i = 0; i < to.count; ++i) {
    parts.push_back(c.ir.compute(op::from_f32_stochastic, element(to.type),
                                 {sources[to.count - 1 - i], fractions[i]}, c.mode())[0]);
  }
  write_float(c, c.ir.pack(parts, to.bits / to.count));
}

void pack_integers(Context& c) {
  static constexpr unsigned widths[] = {2, 4, 8, 16};
  const unsigned kind = c.which("u2|s2|u4|s4|u8|s8|u16|s16").value_or(0), width = widths[kind / 2];
  Value result = c.operand_count() == 4 ? c.ir.compute(op::shl, Type::u32, {c.in(3), 2 * width})
                                        : ir::constant(0);
  for (unsigned i = 0; i < 2; ++i) {
    result = c.ir.compute(
        op::insert, Type::u32,
        {limited(c, c.in(2 - i), Type::s32, width, kind % 2 == 1), result, i * width, width});
  }
  c.ir.assign(c.out(), result);
}

#define NARROW_PAIRS "e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2"

constexpr Since blackwell{100, 86, 'f'}, stochastic{100, 87, 'a', 103};

constexpr Form forms[] = {
    {"cvt $anyint $anyint", "T+ U+", {}, integer_to_integer},
    // Saturation is legal only where some value does not fit.
    {"cvt sat u8 s8|u16|s16|u32|s32|u64|s64", "T+ U+", {}, integer_to_integer},
    {"cvt sat s8 u8|u16|s16|u32|s32|u64|s64", "T+ U+", {}, integer_to_integer},
    {"cvt sat u16 s8|s16|u32|s32|u64|s64", "T+ U+", {}, integer_to_integer},
    {"cvt sat s16 u16|u32|s32|u64|s64", "T+ U+", {}, integer_to_integer},
    {"cvt sat u32 s8|s16|s32|u64|s64", "T+ U+", {}, integer_to_integer},
    {"cvt sat s32 u32|u64|s64", "T+ U+", {}, integer_to_integer},
    {"cvt sat u64 s8|s16|s32|s64", "T+ U+", {}, integer_to_integer},
    {"cvt sat s64 u64", "T+ U+", {}, integer_to_integer},
    {"cvt $whole {ftz} {sat} $anyint f32", "T+ U+", {}, float_to_integer},
    {"cvt $whole {sat} $anyint f16|f64", "T+ U+", {}, float_to_integer},
    {"cvt $whole $int bf16", "T U", {90, 78}, float_to_integer},
    {"cvt $whole u8|s8 bf16", "T U", {90, 78}, float_to_integer},
    {"cvt $round {ftz} {sat} f32 $anyint|f64", "T+ U+", {}, to_float},
    {"cvt $round {sat} f16|f64 $anyint", "T+ U+", {}, to_float},
    {"cvt $round bf16 $int|f64", "T U", {90, 78}, to_float},
    {"cvt $round bf16 u8|s8", "T U", {90, 78}, to_float},
    {"cvt {$whole} {ftz} {sat} f32 f32", "T+ U+", {}, same_float},
    {"cvt {$whole} {sat} f16 f16", "T+ U+", {}, same_float},
    {"cvt {$whole} {sat} f64 f64", "T+ U+", {}, same_float},
    {"cvt {$whole} bf16 bf16", "T U", {90, 78}, same_float},
    {"cvt {ftz} {sat} f32 f16", "T+ U+", {}, to_float},
    {"cvt {sat} f64 f16", "T+ U+", {}, to_float},
    {"cvt {ftz} {sat} f64 f32", "T+ U+", {}, to_float},
    {"cvt {$round} {ftz@90:78} f32 bf16", "T U", {80, 71}, widen_bf16},
    {"cvt {$round} f16|f64 bf16", "T U", {90, 78}, to_float},
    {"cvt {$round} bf16 f16", "T U", {90, 78}, to_float},
    {"cvt $round {ftz} {sat} f16 f32", "T+ U+", {}, to_float},
    {"cvt $round {sat} f16 f64", "T+ U+", {}, to_float},
    {"cvt rn|rz relu {satfinite@80:81} f16 f32", "T+ U+", {80, 70}, to_float},
    {"cvt rn|rz satfinite f16 f32", "T+ U+", {70, 81}, to_float},
    {"cvt rn|rz {relu} {satfinite@80:81} bf16 f32", "T U", {80, 70}, to_float},
    {"cvt rn|rz ftz bf16 f32", "T U", {80, 70}, to_float},
    {"cvt rm|rp {ftz} bf16 f32", "T U", {90, 78}, to_float},
    {"cvt rna {satfinite@80:81} tf32 f32", "T U", {80, 70}, to_tf32_away},
    {"cvt rn|rz {relu} {satfinite@100:86} tf32 f32", "T U", {90, 78}, to_float},
    {"cvt rn|rz {relu} {satfinite@80:81} f16x2|bf16x2 f32", "T U U", {80, 70}, to_pair},
    {"cvt rn satfinite {relu} e4m3x2|e5m2x2 f32", "T U U", {89, 78}, to_pair},
    {"cvt rn satfinite {relu} e4m3x2|e5m2x2 f16x2", "T U", {89, 78}, to_pair},
    {"cvt rn {relu} f16x2 e4m3x2|e5m2x2", "T U", {89, 78}, to_pair},
    {"cvt pack sat u16|s16 s32", "u32 s32 s32", {72, 65}, pack_integers},
    {"cvt pack sat u8|s8|u4@75:65|s4@75:65|u2@75:65|s2@75:65 s32 b32",
     "u32 s32 s32 b32",
     {72, 65},
     pack_integers},
    {"cvt rn satfinite {relu} e2m1x2|e2m3x2|e3m2x2 f32", "T U U", blackwell, to_pair},
    {"cvt rn satfinite {relu} e2m1x2|e2m3x2|e3m2x2 f16x2|bf16x2", "T U", {100, 91, 'f'}, to_pair},
    {"cvt rn satfinite {relu} e4m3x2|e5m2x2 bf16x2", "T U", {100, 91, 'f'}, to_pair},
    {"cvt rn {relu} f16x2 e2m1x2|e2m3x2|e3m2x2", "T U", blackwell, to_pair},
    {"cvt rn {relu} {satfinite} bf16x2 " NARROW_PAIRS, "T U", {100, 92, 'f'}, to_pair},
    {"cvt rn {relu} {satfinite} ~scaled::n2::ue8m0 bf16x2 " NARROW_PAIRS,
     "T U *",
     {100, 92, 'f'},
     to_scaled_pair},
    {"cvt rz|rp {satfinite} ue8m0x2 f32", "T U U", blackwell, to_pair},
    {"cvt rz|rp {satfinite} ue8m0x2 bf16x2", "T U", blackwell, to_pair},
    {"cvt rn bf16x2 ue8m0x2", "T U", blackwell, to_pair},
    {"cvt rs {relu} {satfinite} f16x2|bf16x2 f32", "T U U b32", stochastic, round_stochastically},
    {"cvt rs {relu} satfinite e4m3x4|e5m2x4|e2m3x4|e3m2x4|e2m1x4 f32", "T * b32", stochastic,
     round_stochastically},
    {"cvt s2f6x2", "", {100, 91, 'a', 121}},
};

}  // namespace

Value limited(Context& c, Value value, Type from, unsigned to_bits, bool to_signed) {
  const u64 most = low_bits(to_bits - (to_signed ? 1 : 0));
  if (is_signed(from) && (!to_signed || to_bits < bits(from)))
    value = c.ir.compute(op::max, from, {value, to_signed ? ~most : 0});
  if (most < low_bits(bits(from) - (is_signed(from) ? 1 : 0)))
    value = c.ir.compute(op::min, from, {value, most});
  return value;
}

std::span<const Form> convert_forms() { return forms; }

}  // namespace lanewise::parser::ptx
