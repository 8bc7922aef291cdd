// Conversions to and from the formats of 8, 6 and 4 bits, and stochastic rounding. A row's operands
// say how many values it converts, and whether it has a seed and a scale.
#include "ir/ops/bits.inc"
#include "ir/ops/convert.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/integer.inc"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using enum Chip;
using enum Type;
using Words = std::vector<Operand>;

constexpr ir::Mode exact{.nan = ir::NanRule::propagate};

/// The 8-bit formats of gfx942 are the FNUZ ones.
Type on_chip(const Alu& alu, Type type) {
  if (alu.context.chip() == gfx950) return type;
  return type == e4m3 ? e4m3fnuz : e5m2fnuz;
}

bool has_scale(const Alu& alu) { return alu.context.row().name.starts_with("v_cvt_scale"); }

/// The power of two in the exponent field of the last source, or its reciprocal, unless it is one.
std::optional<Value> scale_factor(Alu& alu, bool reciprocal) {
  if (!has_scale(alu)) return std::nullopt;
  Operand code = alu.bits(alu.in(alu.source_count() - 1)[0], 23, 8);
  if (code == ir::constant(127)) return std::nullopt;
  if (reciprocal) code = alu.word(op::sub, {254, code});  // The NaN's code stays in the low byte.
  return alu.context.compute(op::to_f32, e8m0, {code}, exact);
}

Value scaled(Alu& alu, const Value& value, const std::optional<Value>& factor) {
  return factor ? alu.context.compute(op::fmul, f32, {value, *factor}, exact) : value;
}

unsigned element_count(const OperandType& type) {
  const unsigned width = type.words == 1 ? bits(type.element) : 32 * type.words;
  return width / bits(element(type.element));
}

/// The fields of a source, each in the low bits of a word.
Words unpacked(Alu& alu, unsigned index, unsigned count, unsigned width) {
  const bool one_word = alu.context.row().sources[index].words == 1;
  const Words words = one_word ? Words{alu.in(index)[0]} : alu.context.source_words(index);
  if (!one_word &&
      ((alu.context.field(Field::abs) | alu.context.field(Field::neg)) >> index & 1) != 0) {
    Context::unsupported("abs and neg are not defined for it");
  }
  Words fields;
  for (unsigned low = 0; low < count * width; low += width) {
    const unsigned at = low / 32, shift = low % 32;
    fields.push_back(shift + width <= 32
                         ? alu.from_bit(words[at], shift)
                         : alu.word(op::funnel_shift, {words[at], words[at + 1], shift}));
  }
  return fields;
}

/// Packs fields with nothing above their width into the result, the first lowest.
Value packed(Alu& alu, const Words& fields, unsigned width) {
  Words words;
  for (unsigned low = 0; const Operand field : fields) {
    if (low == 0) {
      words.push_back(field);
    } else {
      words.back() = alu.word(op::insert, {field, words.back(), low, width});
      if (low + width > 32) words.push_back(alu.from_bit(field, 32 - low));
    }
    low = (low + width) % 32;
  }
  if (words.size() == 1) return words[0];
  if (words.size() == 2) return {words[0], words[1]};
  const Words to = alu.context.result_words();
  for (unsigned i = 0; i < to.size(); ++i) alu.context.assign(to[i], words[i]);
  return {};
}

/// One step of the shift register that gives each further value of a conversion its seed.
Operand next_seed(Alu& alu, Operand seed) {
  const Operand feedback = alu.word(op::bit_and, {alu.bits(seed, 31, 1, true), 197});
  return alu.word(op::bit_xor, {alu.word(op::shl, {seed, 1}), feedback});
}

Value random_step(Alu& alu) { return next_seed(alu, alu.in(0)[0]); }

/// The values to narrow, as f32. Those of two sources alternate.
Words wide_values(Alu& alu, unsigned sources) {
  const Type from = element(alu.type());
  const unsigned count = element_count(alu.context.row().sources[0]);
  Words values(count * sources);
  for (unsigned source = 0; source < sources; ++source) {
    for (unsigned i = source; Operand value : unpacked(alu, source, count, bits(from))) {
      if (from != f32) {
        value = alu.context.compute(op::to_f32, from, {value}, exact)[0];
      } else if (alu.mode(f32).flush_inputs) {
        value = alu.compute(op::canonicalize, f32, {value})[0];
      }
      values[std::exchange(i, i + sources)] = value;
    }
  }
  return values;
}

constexpr unsigned fraction_bits(Type type) {
  if (bits(type) == 16) return type == f16 ? 10 : 7;
  if (type == e2m1) return 1;
  return type == e4m3 || type == e2m3 ? 3 : 2;
}

template <Type format>
Value narrow(Alu& alu) {
  const Type to = bits(format) == 8 ? on_chip(alu, format) : format;
  ir::Mode mode = bits(format) == 16 ? alu.mode(format) : exact;
  mode.rounding = ir::Rounding::nearest_even;
  mode.flush_inputs = false;
  if (bits(format) == 8 && alu.context.mode(mode::fp16_overflow) != 0) {
    mode.overflow = ir::Overflow::saturate;
  }
  const unsigned before_scale = alu.source_count() - (has_scale(alu) ? 1 : 0);
  const bool stochastic = !is_float(alu.type(before_scale - 1));
  Operand seed = stochastic ? alu.in(1)[0] : Operand{};
  const std::optional<Value> factor = scale_factor(alu, true);
  Words codes;
  for (const Operand wide : wide_values(alu, stochastic ? 1 : before_scale)) {
    const Value value = scaled(alu, wide, factor);
    if (!stochastic) {
      codes.push_back(alu.context.compute(op::from_f32, to, {value}, mode)[0]);
      continue;
    }
    // As many of the seed's top bits count as a normal f32 loses.
    const Operand random = alu.word(op::bit_and, {seed, ~0U << (9 + fraction_bits(format))});
    codes.push_back(alu.context.compute(op::from_f32_stochastic, to, {value, random}, mode)[0]);
    seed = next_seed(alu, seed);
  }
  return packed(alu, codes, bits(to));
}

template <Type format>
Value widen(Alu& alu) {
  const Type from = bits(format) == 8 ? on_chip(alu, format) : format;
  const Type to = element(alu.result_type());
  const std::optional<Value> factor = scale_factor(alu, false);
  Words values = unpacked(alu, 0, element_count(alu.context.row().results[0]), bits(from));
  for (Operand& value : values) {
    value = scaled(alu, alu.context.compute(op::to_f32, from, {value}, exact), factor)[0];
    if (to == f32) continue;
    const ir::Mode mode{.nan = exact.nan, .overflow = alu.mode(to).overflow};
    value = alu.context.compute(op::from_f32, to, {value}, mode)[0];
  }
  return packed(alu, values, bits(to));
}

constexpr unsigned four = quirk::op_sel_of_four;
constexpr Basis assumed = Basis::assumed, model = Basis::published_model;

// clang-format off
constexpr VectorRow table[] = {
    {"v_cvt_f32_fp8", vop1, 84, "f32 = b8", widen<e4m3>, both, quirk::no_dst_sel},
    {"v_cvt_f32_bf8", vop1, 85, "f32 = b8", widen<e5m2>, both, quirk::no_dst_sel},
    {"v_cvt_pk_f32_fp8", vop1, 86, "f32x2 = b16", widen<e4m3>, both, quirk::no_dst_sel},
    {"v_cvt_pk_f32_bf8", vop1, 87, "f32x2 = b16", widen<e5m2>, both, quirk::no_dst_sel},
    {"v_cvt_pk_fp8_f32", vop3, 674, "b16 = f32 f32", narrow<e4m3>},
    {"v_cvt_pk_bf8_f32", vop3, 675, "b16 = f32 f32", narrow<e5m2>},
    {"v_cvt_sr_fp8_f32", vop3, 676, "b8 = f32 u32", narrow<e4m3>, both, four, model},
    {"v_cvt_sr_bf8_f32", vop3, 677, "b8 = f32 u32", narrow<e5m2>, both, four, model},
    {"v_cvt_sr_f16_f32", vop3, 678, "b16 = f32 u32", narrow<f16>, gfx950, 0, assumed},
    {"v_cvt_sr_bf16_f32", vop3, 679, "b16 = f32 u32", narrow<bf16>, gfx950, 0, assumed},
    {"v_prng_b32", vop1, 88, "b32 = b32", random_step, gfx950},

    {"v_cvt_scalef32_pk_fp8_f32", vop3, 565, "b16 = f32 f32 f32", narrow<e4m3>, gfx950},
    {"v_cvt_scalef32_pk_bf8_f32", vop3, 566, "b16 = f32 f32 f32", narrow<e5m2>, gfx950},
    {"v_cvt_scalef32_sr_fp8_f32", vop3, 567, "b8 = f32 u32 f32", narrow<e4m3>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_bf8_f32", vop3, 568, "b8 = f32 u32 f32", narrow<e5m2>, gfx950, 0, assumed},
    {"v_cvt_scalef32_pk_fp4_f32", vop3, 573, "b8 = f32 f32 f32", narrow<e2m1>, gfx950},
    {"v_cvt_scalef32_sr_pk_fp4_f32", vop3, 574, "b8 = f32x2 u32 f32", narrow<e2m1>, gfx950, 0, assumed},
    {"v_cvt_scalef32_pk_fp8_f16", vop3, 576, "b16 = f16x2 f32", narrow<e4m3>, gfx950},
    {"v_cvt_scalef32_pk_bf8_f16", vop3, 577, "b16 = f16x2 f32", narrow<e5m2>, gfx950},
    {"v_cvt_scalef32_sr_fp8_f16", vop3, 578, "b8 = f16 u32 f32", narrow<e4m3>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_bf8_f16", vop3, 579, "b8 = f16 u32 f32", narrow<e5m2>, gfx950, 0, assumed},
    {"v_cvt_scalef32_pk_fp8_bf16", vop3, 580, "b16 = bf16x2 f32", narrow<e4m3>, gfx950},
    {"v_cvt_scalef32_pk_bf8_bf16", vop3, 581, "b16 = bf16x2 f32", narrow<e5m2>, gfx950},
    {"v_cvt_scalef32_sr_fp8_bf16", vop3, 582, "b8 = bf16 u32 f32", narrow<e4m3>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_bf8_bf16", vop3, 583, "b8 = bf16 u32 f32", narrow<e5m2>, gfx950, 0, assumed},
    {"v_cvt_scalef32_pk_fp4_f16", vop3, 588, "b8 = f16x2 f32", narrow<e2m1>, gfx950, four},
    {"v_cvt_scalef32_pk_fp4_bf16", vop3, 589, "b8 = bf16x2 f32", narrow<e2m1>, gfx950, four},
    {"v_cvt_scalef32_sr_pk_fp4_f16", vop3, 590, "b8 = f16x2 u32 f32", narrow<e2m1>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_pk_fp4_bf16", vop3, 591, "b8 = bf16x2 u32 f32", narrow<e2m1>, gfx950, 0, assumed},
    {"v_cvt_scalef32_2xpk16_fp6_f32", vop3, 594, "b192 = f32*16 f32*16 f32", narrow<e2m3>, gfx950},
    {"v_cvt_scalef32_2xpk16_bf6_f32", vop3, 595, "b192 = f32*16 f32*16 f32", narrow<e3m2>, gfx950},
    {"v_cvt_scalef32_sr_pk32_fp6_f32", vop3, 596, "b192 = f32*32 u32 f32", narrow<e2m3>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_pk32_bf6_f32", vop3, 597, "b192 = f32*32 u32 f32", narrow<e3m2>, gfx950, 0, assumed},
    {"v_cvt_scalef32_pk32_fp6_f16", vop3, 600, "b192 = f16*32 f32", narrow<e2m3>, gfx950},
    {"v_cvt_scalef32_pk32_fp6_bf16", vop3, 601, "b192 = bf16*32 f32", narrow<e2m3>, gfx950},
    {"v_cvt_scalef32_pk32_bf6_f16", vop3, 602, "b192 = f16*32 f32", narrow<e3m2>, gfx950},
    {"v_cvt_scalef32_pk32_bf6_bf16", vop3, 603, "b192 = bf16*32 f32", narrow<e3m2>, gfx950},
    {"v_cvt_scalef32_sr_pk32_fp6_f16", vop3, 604, "b192 = f16*32 u32 f32", narrow<e2m3>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_pk32_fp6_bf16", vop3, 605, "b192 = bf16*32 u32 f32", narrow<e2m3>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_pk32_bf6_f16", vop3, 606, "b192 = f16*32 u32 f32", narrow<e3m2>, gfx950, 0, assumed},
    {"v_cvt_scalef32_sr_pk32_bf6_bf16", vop3, 607, "b192 = bf16*32 u32 f32", narrow<e3m2>, gfx950, 0, assumed},

    {"v_cvt_scalef32_pk_f32_fp8", vop3, 569, "f32x2 = b16 f32", widen<e4m3>, gfx950},
    {"v_cvt_scalef32_pk_f32_bf8", vop3, 570, "f32x2 = b16 f32", widen<e5m2>, gfx950},
    {"v_cvt_scalef32_f32_fp8", vop3, 571, "f32 = b8 f32", widen<e4m3>, gfx950},
    {"v_cvt_scalef32_f32_bf8", vop3, 572, "f32 = b8 f32", widen<e5m2>, gfx950},
    {"v_cvt_scalef32_pk_f32_fp4", vop3, 575, "f32x2 = b8 f32", widen<e2m1>, gfx950},
    {"v_cvt_scalef32_pk_f16_fp8", vop3, 584, "f16x2 = b16 f32", widen<e4m3>, gfx950},
    {"v_cvt_scalef32_pk_f16_bf8", vop3, 585, "f16x2 = b16 f32", widen<e5m2>, gfx950},
    {"v_cvt_scalef32_f16_fp8", vop3, 586, "f16 = b8 f32", widen<e4m3>, gfx950},
    {"v_cvt_scalef32_f16_bf8", vop3, 587, "f16 = b8 f32", widen<e5m2>, gfx950},
    {"v_cvt_scalef32_pk_f16_fp4", vop3, 592, "f16x2 = b8 f32", widen<e2m1>, gfx950},
    {"v_cvt_scalef32_pk_bf16_fp4", vop3, 593, "bf16x2 = b8 f32", widen<e2m1>, gfx950},
    {"v_cvt_scalef32_pk32_f32_fp6", vop3, 598, "f32*32 = b192 f32", widen<e2m3>, gfx950},
    {"v_cvt_scalef32_pk32_f32_bf6", vop3, 599, "f32*32 = b192 f32", widen<e3m2>, gfx950},
    {"v_cvt_scalef32_pk32_f16_fp6", vop3, 608, "f16*32 = b192 f32", widen<e2m3>, gfx950},
    {"v_cvt_scalef32_pk32_bf16_fp6", vop3, 609, "bf16*32 = b192 f32", widen<e2m3>, gfx950},
    {"v_cvt_scalef32_pk32_f16_bf6", vop3, 610, "f16*32 = b192 f32", widen<e3m2>, gfx950},
    {"v_cvt_scalef32_pk32_bf16_bf6", vop3, 611, "bf16*32 = b192 f32", widen<e3m2>, gfx950},
    {"v_cvt_scalef32_pk_bf16_fp8", vop3, 617, "bf16x2 = b16 f32", widen<e4m3>, gfx950},
    {"v_cvt_scalef32_pk_bf16_bf8", vop3, 618, "bf16x2 = b16 f32", widen<e5m2>, gfx950},
};
// clang-format on

}  // namespace

std::vector<Row> vector_narrow_rows() { return rows_of(table); }

}  // namespace lanewise::parser::amdgpu
