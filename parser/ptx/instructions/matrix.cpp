// `mma`, dense and sparse, and the instructions that move its fragments.
#include "parser/ptx/instructions/matrix.h"

#include <algorithm>
#include <charconv>

#include "ir/ops/warp_matrix.inc"
#include "ir/ops/wave.inc"

namespace lanewise::parser::ptx {
namespace {

/// The type as which a fragment's items are read or written.
const DataType& item_type(Context& c, const Expression& vector, std::string_view registers) {
  const DataType& wanted = data_type(registers);
  if (vector.kind != Expression::Kind::vector) {
    if (!vector.is_plain_name() || c.register_type(vector) != nullptr)
      c.invalid(vector, "expected registers in braces");
    return wanted;
  }
  if (vector.items.empty()) c.invalid(vector, "expected registers in braces");
  const Expression& first = *vector.items[0];
  const bool alike = std::ranges::all_of(vector.items, [&](const Expression* item) {
    return item->kind == first.kind && c.register_type(*item) == c.register_type(first);
  });
  if (!alike) return data_type(wanted.bits == 64 ? "b64" : "b32");
  if (first.text == "_" ||
      (first.kind == Expression::Kind::integer && wanted.kind != DataType::Kind::integer)) {
    c.invalid(first, "expected a register");
  }
  const DataType* declared = c.register_type(first);
  if (declared != nullptr && declared->count != 1 && wanted.kind == DataType::Kind::integer)
    c.invalid(first, "expected a .{} register", wanted.name);
  return wanted;
}

/// ptxas checks the registers of only some forms.
std::string_view factor_registers(const ir::WarpProduct& product) {
  const Type type = product.a.type;
  if (type == Type::f16 || type == Type::f64) return sum_registers(type);
  return bits(type) >= 16 && !product.sparse ? "tf32" : "b32";
}

Fragment joined(std::initializer_list<std::span<const Operand>> parts) {
  Fragment all;
  for (const auto part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Reads sparsity metadata or scales. A form that has a kind allows braces around the register.
Operand read_word(Context& c, unsigned index) {
  const Expression& operand = c.operand(index);
  if (operand.kind == Expression::Kind::vector &&
      c.statement.name.find(".kind::") != std::string_view::npos)
    return read_fragment(c, index, "b32", 1)[0];
  return read_register(c, index)[0];
}

/// Reads the scales of A and of B, each with its two selectors, from the last four operands.
Fragment read_scales(Context& c, ir::WarpProduct& product) {
  product.scale_type = c.type(4).type;
  product.scales = product.a.type == Type::e2m1 ? 2 : 1;
  if (c.has("scale_vec::4X")) product.scales = 4;
  Fragment words;
  for (const unsigned threads : {2, 4}) {
    const unsigned index = c.operand_count() - (threads == 2 ? 4 : 2);
    words.push_back(read_word(c, index));
    const Fragment selectors = c.read_words(index + 1, data_type("u16"), 2);
    const Operand byte = selectors[0], thread = selectors[1];
    if ((byte.is_constant() && (byte.value >= 4 || byte.value % product.scales != 0)) ||
        (thread.is_constant() && thread.value >= threads)) {
      c.invalid(c.operand(index + 1), "expected a multiple of {} below 4, and a number below {}",
                product.scales, threads);
    }
    words.insert(words.end(), {byte, thread});
  }
  return words;
}

/// Where an e2m1 has a byte to itself, the hardware reads it as an e2m3, padding included.
Type factor_type(Context& c, unsigned index) {
  const Type type = c.type(index).type;
  return type == Type::e2m1 && !c.which("kind::mxf4|kind::mxf4nvf4") ? Type::e2m3 : type;
}

void multiply(Context& c) {
  const Shape shape = read_shape(c);
  const Type type = c.type(0).type;
  if (c.type(3).type != type) c.invalid("C and D must have the same type");
  ir::WarpProduct product;
  product.a.type = factor_type(c, 1);
  product.b.type = factor_type(c, 2);
  product.rows = shape.m;
  product.depth = shape.k;
  read_integer_modifiers(c, product);
  const Operand metadata =
      c.which("sp|sp::ordered_metadata") ? read_sparsity(c, 4, product) : ir::constant(0);
  const Fragment scales = c.has("block_scale") ? read_scales(c, product) : Fragment{};
  const bool any_sums = product.sparse && type == Type::f32 && bits(product.a.type) >= 16;
  const std::string_view sums = any_sums ? "b32" : sum_registers(type);
  emit_product(
      c, product, type,
      {written_fragment(c, 0, sums, product.c_operands(type)),
       read_fragment(c, 1, factor_registers(product), product.a_operands()),
       read_fragment(c, 2, factor_registers(product), product.b_operands()),
       read_fragment(c, 3, sums, product.c_operands(type)), metadata, ir::constant(1), scales});
}

template <unsigned layouts>
void multiply_quads(Context& c) {
  const Type d = c.type(0).type, from = c.type(3).type;
  if (d == Type::f16 && from == Type::f32) c.invalid("D must be .f32 when C is");
  Fragment results = written_fragment(c, 0, sum_registers(d), bits(d) / 4);
  Fragment inputs = joined({read_fragment(c, 1, "f16x2", 2), read_fragment(c, 2, "f16x2", 2),
                            read_fragment(c, 3, sum_registers(from), bits(from) / 4)});
  ir::Instruction& product = c.ir.emit(op::mma_quads, d, {}, {}).with(layouts);
  product.results = results;
  product.inputs = inputs;
}

/// A 16x16 matrix takes two registers.
unsigned matrix_count(Context& c) {
  return (c.has("m16n16") ? 2U : 1U) << c.which("x1|x2|x4").value_or(0);
}

ir::MatrixMove read_move(Context& c) {
  using enum ir::MatrixMove;
  const bool transposes = c.has("trans");
  const unsigned width = read_packed_bits(c);
  if (width == 6) return transposes ? transposed_six_bits : six_bits;
  if (width == 4) return transposes ? transposed_four_bits : four_bits;
  if (c.has("b8")) return transposed_bytes;
  return transposes ? transposed : plain;
}

ir::Instruction& access_rows(Context& c, const ir::Op& op, unsigned index) {
  return c.ir.access(op, Type::none, c.address(index, c.space()), 16).with(read_move(c));
}

void load_matrices(Context& c) {
  Fragment results = written_fragment(c, 0, "b32", matrix_count(c));
  access_rows(c, op::load_matrix, 1).results = results;
}

void store_matrices(Context& c) {
  const Fragment data = read_fragment(c, 1, "b32", matrix_count(c));
  auto& inputs = access_rows(c, op::store_matrix, 0).inputs;
  inputs.insert(inputs.end(), data.begin(), data.end());
}

void transpose(Context& c) { c.ir.emit(op::transpose_matrix, {c.out()}, {read_register(c, 1)}); }

#define DENSE(rest) "mma sync aligned row col " rest, "* * * *"
#define SPARSE(rest) "mma sp|sp::ordered_metadata@80:85 sync aligned row col " rest, "* * * * b32 *"
#define QUADS(layouts) "mma sync aligned m8n8k4 " layouts " f16|f32 f16 f16 f16|f32", "* * * *"
#define ORDERED "mma sp::ordered_metadata sync aligned row col "
#define SCALED(rest) "mma sync aligned row col m16n8k" rest, "* * * * * * * *"
#define SPARSE_SCALED(rest) ORDERED "m16n8k" rest, "* * * * b32 * * * * *"
#define MXF8F6F4 " kind::mxf8f6f4 block_scale ~{scale_vec::1X} f32 $narrow $narrow f32 ue8m0"
#define MXF4 " kind::mxf4 block_scale ~{scale_vec::2X} f32 e2m1 e2m1 f32 ue8m0"
#define NVF4(scales, type) " kind::mxf4nvf4 block_scale " scales " f32 e2m1 e2m1 f32 " type
#define UNPACKING " {$shared} b8x16 b6x16_p32|b4x16_p64"

constexpr Since blackwell{100, 86, 'f'}, sm_120{120, 87, 'f'}, sm_120a{120, 87, 'a', 121};

constexpr Form forms[] = {
    {QUADS("row row"), {70, 64}, multiply_quads<0>},
    {QUADS("row col"), {70, 64}, multiply_quads<1>},
    {QUADS("col row"), {70, 64}, multiply_quads<2>},
    {QUADS("col col"), {70, 64}, multiply_quads<3>},
    {DENSE("m16n8k8|m16n8k16@80:70 f16|f32 f16 f16 f16|f32"), {75, 65}, multiply},
    {DENSE("m16n8k8|m16n8k16 f32 bf16 bf16 f32"), {80, 70}, multiply},
    {DENSE("m16n8k4|m16n8k8 f32 tf32 tf32 f32"), {80, 70}, multiply},
    {DENSE("m16n8k16@89:87|m16n8k32 f16@89:87|f32 e4m3|e5m2 e4m3|e5m2 f16|f32"),
     {89, 84},
     multiply},
    {DENSE("m8n8k4|m16n8k4@90:78|m16n8k8@90:78|m16n8k16@90:78 {$round} f64 f64 f64 f64"),
     {80, 70},
     multiply},
    {DENSE("m8n8k16|m16n8k16@80:70|m16n8k32@80:70 {satfinite} s32 u8|s8 u8|s8 s32"),
     {75, 65},
     multiply},
    {DENSE("m8n8k32|m16n8k32@80:70|m16n8k64@80:70 {satfinite} s32 u4|s4 u4|s4 s32"),
     {75, 65},
     multiply},
    {DENSE("m8n8k128|m16n8k128@80:70|m16n8k256@80:70 s32 b1 b1 s32 xor|and@80:71 popc"),
     {75, 70},
     multiply},
    {SPARSE("m16n8k16|m16n8k32 f16|f32 f16 f16 f16|f32"), {80, 71}, multiply},
    {SPARSE("m16n8k16|m16n8k32 f32 bf16 bf16 f32"), {80, 71}, multiply},
    {SPARSE("m16n8k8|m16n8k16 f32 tf32 tf32 f32"), {80, 71}, multiply},
    {SPARSE("m16n8k64 f32 e4m3|e5m2 e4m3|e5m2 f32"), {89, 84}, multiply},
    {SPARSE("m16n8k32|m16n8k64 {satfinite} s32 u8|s8 u8|s8 s32"), {80, 71}, multiply},
    {SPARSE("m16n8k64|m16n8k128 {satfinite} s32 u4|s4 u4|s4 s32"), {80, 71}, multiply},
    {DENSE("m16n8k32 kind::f8f6f4 f16|f32 $narrow $narrow f16|f32"), blackwell, multiply},
    {SCALED("32" MXF8F6F4), sm_120, multiply},
    {SCALED("64" MXF4), sm_120, multiply},
    {SCALED("64" NVF4("~scale_vec::2X|scale_vec::4X@120:91", "ue8m0")), sm_120, multiply},
    {SCALED("64" NVF4("scale_vec::4X", "ue4m3")), sm_120, multiply},
    {ORDERED "m16n8k64 f16 e4m3|e5m2 e4m3|e5m2 f16", "* * * * b32 *", sm_120, multiply},
    {ORDERED "m16n8k64 kind::f8f6f4 f16@120:87|f32 $narrow $narrow f16|f32", "* * * * b32 *",
     blackwell, multiply},
    {SPARSE_SCALED("64" MXF8F6F4), sm_120, multiply},
    {SPARSE_SCALED("128" MXF4), sm_120a, multiply},
    {SPARSE_SCALED("128" NVF4("~scale_vec::2X|scale_vec::4X@120:91", "ue8m0")), sm_120a, multiply},
    {SPARSE_SCALED("128" NVF4("scale_vec::4X", "ue4m3")), sm_120a, multiply},
    {"ldmatrix sync aligned m8n8 x1|x2|x4 {trans} {$shared} b16", "* *", {75, 65}, load_matrices},
    {"ldmatrix sync aligned m16n16 x1|x2 trans {$shared} b8", "* *", blackwell, load_matrices},
    {"ldmatrix sync aligned m16n16 x1|x2 trans" UNPACKING, "* *", blackwell, load_matrices},
    {"ldmatrix sync aligned m8n16 x1|x2|x4" UNPACKING, "* *", blackwell, load_matrices},
    {"stmatrix sync aligned m8n8 x1|x2|x4 {trans} {$shared} b16", "* *", {90, 78}, store_matrices},
    {"stmatrix sync aligned m16n8 x1|x2|x4 trans {$shared} b8", "* *", blackwell, store_matrices},
    {"movmatrix sync aligned m8n8 trans b16", "b32 b32", {75, 78}, transpose},
};

}  // namespace

std::span<const Form> matrix_forms() { return forms; }

Shape read_shape(Context& c) {
  const std::string_view word = c.numbered("m");
  Shape shape;
  const char* at = word.data();
  for (unsigned* size : {&shape.m, &shape.n, &shape.k})
    at = std::from_chars(at + 1, word.data() + word.size(), *size).ptr;
  return shape;
}

std::string_view sum_registers(Type type) { return type == Type::f16 ? "f16x2" : name(type); }

Fragment read_fragment(Context& c, unsigned index, std::string_view registers, unsigned words) {
  const DataType& type = item_type(c, c.operand(index), registers);
  return c.read_words(index, type, words / type.words());
}

Fragment written_fragment(Context& c, unsigned index, std::string_view registers, unsigned words) {
  const DataType& type = item_type(c, c.operand(index), registers);
  return c.written_words(index, type, words / type.words());
}

Value read_register(Context& c, unsigned index, std::string_view type) {
  if (c.operand(index).is_number()) c.invalid(c.operand(index), "expected a register");
  return c.read(c.operand(index), data_type(type));
}

void require_name(Context& c, std::string_view name) {
  if (!c.statement.name.starts_with(fmt::format("{}.", name)))
    c.invalid(fmt::format("the instruction must start with '{}'", name));
}

void read_integer_modifiers(Context& c, ir::WarpProduct& product) {
  product.saturates = c.has("satfinite");
  const std::string_view name = c.statement.name;
  if (std::min(name.find(".and"), name.find(".xor")) > name.find(".popc"))
    c.invalid("'.popc' must follow '.and' or '.xor'");
  product.counts_differences = c.which("and|xor") == 1;
}

Operand read_sparsity(Context& c, unsigned index, ir::WarpProduct& product) {
  product.sparse = true;
  const u64 selector = c.immediate(index + 1), choices = 4 / product.metadata_holders();
  if (selector >= choices)
    c.invalid(c.operand(index + 1), "the sparsity selector must be below {}", choices);
  product.selector = selector;
  return read_word(c, index);
}

unsigned read_packed_bits(Context& c) {
  const std::optional<unsigned> source = c.which("b6x16_p32|b4x16_p64");
  if (c.has("b8x16") != source.has_value() ||
      c.statement.name.find(".b8x16") > c.statement.name.find("x16_p"))
    c.invalid("'.b8x16' comes with a source format, and before it");
  return source ? 6 - 2 * *source : 8;
}

void emit_product(Context& c, const ir::WarpProduct& product, Type type,
                  const ProductOperands& operands) {
  const ir::Mode mode = type == Type::f64 ? c.mode() : ir::Mode{};
  // The host's rounding is set just before the op, so lanes must not be left to wait in it.
  if (mode.rounding != ir::Rounding::nearest_even) c.ir.emit(op::gather_lanes, {}, {~u32{0}});
  ir::Instruction& instruction = c.ir.emit(op::mma, type, {}, {}, mode);
  instruction.results = joined({operands.d});
  instruction.inputs = joined({std::array{operands.accumulates, operands.metadata}, operands.a,
                               operands.b, operands.c, operands.scales});
  instruction.detail = std::make_shared<ir::WarpProduct>(product);
}

}  // namespace lanewise::parser::ptx
