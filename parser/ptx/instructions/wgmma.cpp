// `wgmma`: a product by four warps, each of which computes its 16 rows when it issues it.
#include "ir/ops/warp_matrix.inc"
#include "ir/ops/wave.inc"
#include "parser/ptx/instructions/matrix.h"

namespace lanewise::parser::ptx {
namespace {

using Source = ir::WarpProduct::Source;

Fragment read_descriptor(Context& c, unsigned index) {
  const Value value = c.read(c.operand(index), data_type("b64"));
  return {value.begin(), value.end()};
}

/// True for the second of two legal constants.
bool read_choice(Context& c, unsigned index, s64 usual, s64 other) {
  const auto value = static_cast<s64>(c.immediate(index));
  if (value != usual && value != other)
    c.invalid(c.operand(index), "expected {} or {}", usual, other);
  return value == other;
}

void multiply(Context& c) {
  require_name(c, "wgmma.mma_async");
  const Shape shape = read_shape(c);
  const Type type = c.type(0).type;
  const bool in_registers = c.operand(1).kind == Expression::Kind::vector, sparse = c.has("sp");
  ir::WarpProduct product;
  product.a = {c.type(1).type, in_registers ? Source::registers : Source::shared};
  product.b = {c.type(2).type, Source::shared};
  product.columns = shape.n;
  product.depth = shape.k;
  read_integer_modifiers(c, product);
  if (is_signed(product.a.type) != is_signed(product.b.type)) c.require({90, 84}, c.statement.name);

  const bool negates = is_float(type), transposes = bits(product.a.type) == 16;
  unsigned next = sparse ? 5 : 3;
  const unsigned descriptors = in_registers ? 1 : 2;
  const unsigned count = next + 1 + (negates ? 2 : 0) + (transposes ? descriptors : 0);
  if (c.operand_count() != count) {
    c.invalid(fmt::format("'{}' takes {} operands here, not {}", c.statement.name, count,
                          c.operand_count()));
  }
  const Operand metadata = sparse ? read_sparsity(c, 3, product) : ir::constant(0);
  if (c.operand(next).is_number()) read_choice(c, next, 0, 1);
  const Operand accumulates = c.read(c.operand(next++), data_type("pred"))[0];
  for (unsigned i = 0; negates && i < 2; ++i)
    product.negated = product.negated != read_choice(c, next++, 1, -1);
  for (ir::WarpProduct::Factor* factor : {&product.a, &product.b}) {
    if (transposes && factor->source == Source::shared && read_choice(c, next++, 0, 1))
      factor->source = Source::shared_transposed;
  }
  const Fragment d = written_fragment(c, 0, sum_registers(type), product.c_operands(type));
  emit_product(c, product, type,
               {d,
                in_registers ? read_fragment(c, 1, negates ? "f16x2" : "b32", product.a_operands())
                             : read_descriptor(c, 1),
                read_descriptor(c, 2), read_fragment(c, 0, sum_registers(type), d.size()), metadata,
                accumulates});
}

void fence(Context& c) {
  require_name(c, "wgmma.fence");
  c.ir.emit(op::gather_lanes, {}, {~u32{0}});
}

void commit(Context& c) {
  require_name(c, "wgmma.commit_group");
  c.ir.emit(op::commit_products);
}

void wait(Context& c) {
  require_name(c, "wgmma.wait_group");
  if (static_cast<s64>(c.immediate(0)) < 0) c.invalid(c.operand(0), "the count cannot be negative");
  c.ir.emit(op::wait_products, {}, {std::min<u64>(c.immediate(0), ~u32{0})});
}

// clang-format off
// The shapes with one k. Integer products have fewer of them.
#define N(n, depth) "m64n" #n "k" #depth
#define INTEGER_SHAPES(k) \
  N(8, k) "|" N(16, k) "|" N(24, k) "|" N(32, k) "|" N(48, k) "|" N(64, k) "|" N(80, k) "|" \
  N(96, k) "|" N(112, k) "|" N(128, k) "|" N(144, k) "|" N(160, k) "|" N(176, k) "|" \
  N(192, k) "|" N(208, k) "|" N(224, k) "|" N(240, k) "|" N(256, k)
#define SHAPES(k) INTEGER_SHAPES(k) "|" \
  N(40, k) "|" N(56, k) "|" N(72, k) "|" N(88, k) "|" N(104, k) "|" N(120, k) "|" N(136, k) "|" \
  N(152, k) "|" N(168, k) "|" N(184, k) "|" N(200, k) "|" N(216, k) "|" N(232, k) "|" N(248, k)
// clang-format on
#define OPERANDS "* * * * *? *? *? *? *? *?"
#define DENSE(rest) "wgmma mma_async sync ~{aligned} " rest, OPERANDS, {90, 80, 'a'}, multiply
#define SPARSE(rest) "wgmma mma_async sp sync ~{aligned} " rest, OPERANDS, {90, 82, 'a'}, multiply

constexpr Form forms[] = {
    {DENSE(SHAPES(16) " f16|f32 f16 f16")},
    {DENSE(SHAPES(16) " f32 bf16 bf16")},
    {DENSE(SHAPES(8) " f32 tf32 tf32")},
    {DENSE(SHAPES(32) " f16|f32 e4m3|e5m2 e4m3|e5m2")},
    {DENSE(INTEGER_SHAPES(32) " {satfinite} s32 u8|s8 u8|s8")},
    {DENSE(INTEGER_SHAPES(256) " s32 b1 b1 and popc")},
    {SPARSE(SHAPES(32) " f16|f32 f16 f16")},
    {SPARSE(SHAPES(32) " f32 bf16 bf16")},
    {SPARSE(SHAPES(16) " f32 tf32 tf32")},
    {SPARSE(SHAPES(64) " f16|f32 e4m3|e5m2 e4m3|e5m2")},
    {SPARSE(INTEGER_SHAPES(64) " {satfinite} s32 u8|s8 u8|s8")},
    {"wgmma fence sync ~{aligned}", "", {90, 80, 'a'}, fence},
    {"wgmma commit_group sync ~{aligned}", "", {90, 80, 'a'}, commit},
    {"wgmma wait_group sync ~{aligned}", "*", {90, 80, 'a'}, wait},
};

}  // namespace

std::span<const Form> wgmma_forms() { return forms; }

}  // namespace lanewise::parser::ptx
