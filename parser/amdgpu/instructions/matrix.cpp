// MFMA and SMFMAC.
#include <bit>

#include "ir/mfma.h"
#include "ir/ops/mfma.inc"
#include "parser/amdgpu/context.h"

namespace lanewise::parser::amdgpu {
namespace {

using ir::Mfma;

/// An input type, and how a name spells it. The 8-bit floats are given as gfx950 reads them.
struct Input {
  std::string_view name;
  Type type;
};
constexpr Input f64{"f64", Type::f64}, f32{"f32", Type::f32}, xf32{"xf32", Type::tf32};
constexpr Input f16{"f16", Type::f16}, bf16{"bf16", Type::bf16}, i8{"i8", Type::s8};
constexpr Input fp8{"fp8", Type::e4m3}, bf8{"bf8", Type::e5m2}, f8f6f4{"f8f6f4", Type::e4m3};

enum class Kind : u8 { dense, sparse, scaled };

struct Entry {
  unsigned opcode;
  Kind kind;
  unsigned size, depth, blocks;
  Input a;
  Chip chips = Chip::both;
  Input b = a;

  [[nodiscard]] bool has_format_fields() const { return a.name == f8f6f4.name; }
  [[nodiscard]] Mfma form() const {
    Mfma form;
    form.size = size;
    form.depth = depth;
    form.blocks = blocks;
    form.a = a.type;
    form.b = b.type;
    if (kind == Kind::sparse) form.index_shift = 0;
    return form;
  }
};

using enum Kind;
using enum Chip;

// clang-format off
constexpr Entry entries[] = {
    // opcode, kind, M and N, K, blocks, type, chips, B's type if it is named
    {64, dense, 32, 1, 2, f32},   {65, dense, 16, 1, 4, f32},   {66, dense, 4, 1, 16, f32},
    {68, dense, 32, 2, 1, f32},   {69, dense, 16, 4, 1, f32},
    {110, dense, 16, 4, 1, f64},  {111, dense, 4, 4, 4, f64},
    {62, dense, 16, 8, 1, xf32, gfx942},   {63, dense, 32, 4, 1, xf32, gfx942},

    {72, dense, 32, 4, 2, f16},   {73, dense, 16, 4, 4, f16},   {74, dense, 4, 4, 16, f16},
    {76, dense, 32, 8, 1, f16},   {77, dense, 16, 16, 1, f16},
    {85, dense, 32, 16, 1, f16, gfx950},   {84, dense, 16, 32, 1, f16, gfx950},
    {100, sparse, 32, 16, 1, f16},         {98, sparse, 16, 32, 1, f16},
    {91, sparse, 32, 32, 1, f16, gfx950},  {90, sparse, 16, 64, 1, f16, gfx950},

    {93, dense, 32, 4, 2, bf16},  {94, dense, 16, 4, 4, bf16},  {95, dense, 4, 4, 16, bf16},
    {96, dense, 32, 8, 1, bf16},  {97, dense, 16, 16, 1, bf16},
    {55, dense, 32, 16, 1, bf16, gfx950},  {53, dense, 16, 32, 1, bf16, gfx950},
    {104, sparse, 32, 16, 1, bf16},        {102, sparse, 16, 32, 1, bf16},
    {70, sparse, 32, 32, 1, bf16, gfx950}, {57, sparse, 16, 64, 1, bf16, gfx950},

    {80, dense, 32, 4, 2, i8},    {81, dense, 16, 4, 4, i8},    {82, dense, 4, 4, 16, i8},
    {86, dense, 32, 16, 1, i8},   {87, dense, 16, 32, 1, i8},
    {56, dense, 32, 32, 1, i8, gfx950},    {54, dense, 16, 64, 1, i8, gfx950},
    {108, sparse, 32, 32, 1, i8},          {106, sparse, 16, 64, 1, i8},
    {71, sparse, 32, 64, 1, i8, gfx950},   {58, sparse, 16, 128, 1, i8, gfx950},

    {116, dense, 32, 16, 1, bf8, both, bf8},    {112, dense, 16, 32, 1, bf8, both, bf8},
    {117, dense, 32, 16, 1, bf8, both, fp8},    {113, dense, 16, 32, 1, bf8, both, fp8},
    {118, dense, 32, 16, 1, fp8, both, bf8},    {114, dense, 16, 32, 1, fp8, both, bf8},
    {119, dense, 32, 16, 1, fp8, both, fp8},    {115, dense, 16, 32, 1, fp8, both, fp8},
    {124, sparse, 32, 32, 1, bf8, both, bf8},   {120, sparse, 16, 64, 1, bf8, both, bf8},
    {125, sparse, 32, 32, 1, bf8, both, fp8},   {121, sparse, 16, 64, 1, bf8, both, fp8},
    {126, sparse, 32, 32, 1, fp8, both, bf8},   {122, sparse, 16, 64, 1, fp8, both, bf8},
    {127, sparse, 32, 32, 1, fp8, both, fp8},   {123, sparse, 16, 64, 1, fp8, both, fp8},
    {75, sparse, 32, 64, 1, bf8, gfx950, bf8},  {59, sparse, 16, 128, 1, bf8, gfx950, bf8},
    {78, sparse, 32, 64, 1, bf8, gfx950, fp8},  {60, sparse, 16, 128, 1, bf8, gfx950, fp8},
    {79, sparse, 32, 64, 1, fp8, gfx950, bf8},  {61, sparse, 16, 128, 1, fp8, gfx950, bf8},
    {83, sparse, 32, 64, 1, fp8, gfx950, fp8},  {67, sparse, 16, 128, 1, fp8, gfx950, fp8},

    {46, dense, 32, 64, 1, f8f6f4, gfx950},     {45, dense, 16, 128, 1, f8f6f4, gfx950},
    {46, scaled, 32, 64, 1, f8f6f4, gfx950},    {45, scaled, 16, 128, 1, f8f6f4, gfx950},
};
// clang-format on

Type type_on(Chip chip, Type type) {
  if (chip == gfx942 && type == Type::e4m3) return Type::e4m3fnuz;
  return chip == gfx942 && type == Type::e5m2 ? Type::e5m2fnuz : type;
}

Type chosen_format(Context& context, Field field) {
  constexpr Type formats[] = {Type::e4m3, Type::e5m2, Type::e2m3, Type::e3m2, Type::e2m1};
  const u32 number = context.field(field);
  if (number >= std::size(formats)) Context::unsupported("the formats are numbered 0 to 4");
  return formats[number];
}

std::array<u8, 64> lane_table(auto source_of) {
  std::array<u8, 64> lanes{};
  for (unsigned lane = 0; lane < lanes.size(); ++lane) lanes[lane] = source_of(lane);
  return lanes;
}

void read_broadcasts(Context& context, Mfma& form) {
  const u32 groups = 1 << context.field(Field::cbsz), chosen = context.field(Field::abid);
  if (groups > form.blocks) Context::unsupported("cbsz spans more blocks than it has");
  if (chosen >= groups) Context::unsupported("abid must be below 2 to the power cbsz");
  // A group is that many adjacent blocks, and all of them take the A of the chosen one.
  if (groups > 1) {
    form.a_lanes = lane_table([&](u32 lane) {
      return lane / (groups * form.size) * groups * form.size + chosen * form.size +
             lane % form.size;
    });
  }

  const u32 pattern = context.field(Field::blgp);
  if (pattern == 0) return;
  if (form.blocks == 1 && form.a != Type::f32)
    Context::unsupported("AMD's documents disagree on whether this shape obeys blgp");
  form.b_lanes = lane_table([&](u32 lane) {
    if (pattern == 3) return (lane + 16) % 64;
    return pattern < 3 ? lane % 32 + (pattern - 1) * 32 : lane % 16 + (pattern - 4) * 16;
  });
}

void read_negations(Context& context, Mfma& form) {
  context.field(Field::abid);
  if (context.field(Field::cbsz) != 0 && context.chip() == gfx950)
    Context::unsupported("AMD's documents disagree on what cbsz does to f64");
  const u32 negated = context.field(Field::blgp);
  form.negate_a = (negated & 1) != 0;
  form.negate_b = (negated & 2) != 0;
  form.negate_c = (negated & 4) != 0;
}

/// An index word holds one, two or four sets of indices.
u8 index_shift(Context& context, const Mfma& form) {
  const u32 set_bits = form.size * form.depth / 64, set = context.field(Field::abid);
  return (context.field(Field::cbsz) & 3) == 0 ? set * set_bits % 32 : 0;
}

Operand scale_word(Context& context, unsigned source) {
  const Operand word = context.source(source)[0];
  if (word.kind == Operand::Kind::lane) return word;
  const u32 operand = context.slot(Slot::Role::source, source)->get(context.instruction);
  if (operand < code::half || operand > code::inverse_two_pi)
    Context::unsupported("a scale must be a VGPR or a floating-point constant");
  return ir::constant((word.value >> 23 & 0xff) * 0x01010101);
}

void lower(Context& context, const Entry& entry) {
  Mfma form = entry.form();
  form.a = type_on(context.chip(), form.a);
  form.b = type_on(context.chip(), form.b);
  if (entry.has_format_fields()) {
    form.a = chosen_format(context, Field::cbsz);
    form.b = chosen_format(context, Field::blgp);
  } else if (entry.kind == sparse) {
    form.index_shift = index_shift(context, form);
  } else if (form.a == Type::f64) {
    read_negations(context, form);
  } else {
    read_broadcasts(context, form);
  }

  ir::Mode rules;
  if (form.a == Type::f32) rules.flush_inputs = (context.mode(mode::denorm_f32) & 1) == 0;
  if (form.a != Type::f64 && context.mode(mode::fp16_overflow) != 0) {
    rules.overflow = form.a == Type::f32 ? ir::Overflow::saturate_finite : ir::Overflow::saturate;
    if (form.a == Type::s8)
      form.saturation_depth = std::min(form.products(), context.chip() == gfx950 ? 16U : 64U);
  }

  const std::vector<Operand> results = context.result_words();
  std::vector<Operand> inputs;
  for (unsigned source = 0; source < 3; ++source) {
    if (source == 2 && entry.kind == sparse)
      inputs.insert(inputs.end(), results.begin(), results.end());
    const std::vector<Operand> words = context.source_words(source);
    inputs.insert(inputs.end(), words.begin(), words.end());
  }
  if (entry.kind == scaled) {
    const u32 low = context.field(Field::op_sel), high = context.field(Field::op_sel_hi);
    form.scale_bytes = {static_cast<u8>((low & 1) | (high & 1) << 1),
                        static_cast<u8>((low >> 1 & 1) | (high & 2))};
    inputs.insert(inputs.end(), {scale_word(context, 3), scale_word(context, 4)});
  }

  ir::Instruction& instruction = context.emit(op::mfma);
  instruction.mode = rules;
  instruction.results = results;
  instruction.inputs = inputs;
  instruction.detail = std::make_shared<Mfma>(form);
}

std::string name_of(const Entry& entry, Type sum) {
  constexpr std::string_view families[] = {"mfma", "smfmac", "mfma_scale"};
  std::string text = fmt::format("v_{0}_{1}_{2}x{2}x{3}", families[static_cast<u8>(entry.kind)],
                                 sum == Type::s32 ? "i32" : name(sum), entry.size, entry.depth);
  if (entry.blocks > 1) text += fmt::format("_{}b", entry.blocks);
  text += fmt::format("_{}", entry.a.name);
  const bool names_both = entry.a.name == fp8.name || entry.a.name == bf8.name;
  return names_both ? fmt::format("{}_{}", text, entry.b.name) : text;
}

Row row_of(const Entry& entry) {
  const Mfma form = entry.form();
  const Type sum = form.sum_type();
  const std::string matrix = fmt::format("{}*{}", name(sum), form.sum_words() / words(sum));
  Row row{
      name_of(entry, sum),
      entry.kind == scaled ? Encoding::mai_scaled : Encoding::mai,
      entry.opcode,
      fmt::format("{} = b{} b{} {}{}", matrix, 32 * form.a_words(), 32 * form.b_words(),
                  entry.kind == sparse ? "b32" : matrix, entry.kind == scaled ? " f32 f32" : ""),
      [&entry](Context& context) { lower(context, entry); },
      entry.chips};
  if (entry.kind == sparse) row.quirks = quirk::sparse;
  if (entry.has_format_fields()) row.quirks = quirk::sized_by_format;
  if (form.a == Type::f64) row.quirks = quirk::blgp_as_neg;
  if (is_float(form.a))
    row.basis =
        form.a == Type::f32 || form.a == Type::f64 ? Basis::assumed : Basis::published_model;
  return row;
}

}  // namespace

std::vector<Row> matrix_rows() {
  std::vector<Row> rows;
  for (const Entry& entry : entries) rows.push_back(row_of(entry));
  return rows;
}

}  // namespace lanewise::parser::amdgpu
