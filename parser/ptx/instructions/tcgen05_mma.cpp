// `tcgen05.mma`: a product that one thread starts, for its block or for a pair of blocks.
#include "ir/ops/tensor_memory.inc"
#include "parser/ptx/instructions/tcgen05.h"

namespace lanewise::parser::ptx {
namespace {

using ir::TmemProduct;
using Kind = TmemProduct::Kind;

/// Reads the operands in order. Modifiers decide which there are.
class Operands {
 public:
  explicit Operands(Context& c) : c_(c) {}

  [[nodiscard]] bool ended() const { return next_ == c_.operand_count(); }
  [[nodiscard]] bool next_is(Expression::Kind kind) const {
    return !ended() && c_.operand(next_).kind == kind;
  }

  unsigned take() {
    if (ended()) c_.invalid("an operand is missing");
    return next_++;
  }
  Value value(std::string_view type) { return c_.read(c_.operand(take()), data_type(type)); }
  Operand address() { return read_short_address(c_, take()); }
  Operand address_if(bool present) { return present ? address() : ir::constant(0); }

 private:
  Context& c_;
  unsigned next_ = 0;
};

TmemProduct read_modifiers(Context& c) {
  TmemProduct product;
  product.kind = static_cast<Kind>(c.which("kind::f16|kind::tf32|kind::f8f6f4|kind::i8|"
                                           "kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4")
                                       .value_or(0));
  product.sparse = c.has("sp");
  product.stationary = c.has("ws");
  if (product.stationary) require_name(c, "tcgen05.mma.ws");
  const bool packed = product.kind >= Kind::mxf4;
  if (product.kind >= Kind::mxf8f6f4) product.scales = packed ? 2 : 1;
  if (c.which("scale_vec::4X|block16")) product.scales = 4;
  if (product.kind == Kind::i8) {
    c.require({100, 86, 'a', 110}, "kind::i8");
    if (c.function.module.target.sm == 103) c.invalid("sm_103 has no 'kind::i8'");
  }
  const bool counts_scales = c.which("scale_vec::1X|scale_vec::2X|scale_vec::4X").has_value();
  if (product.scales != 0 && !counts_scales) c.require({100, 88}, ".block32");
  if (counts_scales || (product.sparse && packed)) c.require({100, 86, 'a', 110}, c.statement.name);
  return product;
}

unsigned read_halvings(Context& c, Kind kind, unsigned index) {
  if (kind != Kind::f16 && kind != Kind::tf32)
    c.invalid(c.operand(index), "only kind::f16 and kind::tf32 can scale D");
  c.require({100, 86, 'f', 103}, "scale-input-d");
  if (c.immediate(index) > 15) c.invalid(c.operand(index), "expected a number from 0 to 15");
  return c.immediate(index);
}

void multiply(Context& c) {
  TmemProduct product = read_modifiers(c);
  const unsigned blocks = read_cta_group(c);
  Operands operands(c);
  const Operand d = operands.address();
  product.a_in_tmem = operands.next_is(Expression::Kind::address);
  const Value a =
      product.a_in_tmem ? Value(operands.address(), ir::constant(0)) : operands.value("b64");
  const Value b = operands.value("b64");
  const Operand metadata = operands.address_if(product.sparse);
  const Value descriptor = operands.value("b32");
  const bool scaled = product.scales != 0;
  const Operand a_scales = operands.address_if(scaled), b_scales = operands.address_if(scaled);
  Fragment disabled;
  if (!scaled && !product.stationary && operands.next_is(Expression::Kind::vector))
    disabled = read_fragment(c, operands.take(), "b32", 4 * blocks);
  const Value accumulates = operands.value("pred");
  const Value column_mask = product.stationary && !operands.ended() ? operands.value("b64") : 0;
  if (!product.stationary && !operands.ended())
    product.halvings = read_halvings(c, product.kind, operands.take());
  if (!operands.ended())
    c.invalid(c.operand(operands.take()), "no modifier calls for this operand");

  ir::Instruction& instruction = c.ir.emit(
      op::tmem_product, {},
      {d, blocks, a, b, descriptor, accumulates, metadata, a_scales, b_scales, column_mask});
  instruction.inputs.insert(instruction.inputs.end(), disabled.begin(), disabled.end());
  instruction.detail = std::make_shared<TmemProduct>(product);
}

// A collector buffer only saves the hardware from reading a matrix again.
// clang-format off
#define USES(buffer) "collector::" buffer "::fill|collector::" buffer "::use|collector::" buffer "::lastuse|collector::" buffer "::discard"
#define PLAIN_KINDS "kind::f16|kind::tf32|kind::f8f6f4|kind::i8"
#define OPERANDS "* * * * * *? *? *?"
#define MMA(rest) "tcgen05 mma {sp} $pair " rest " ~{" USES("a") "}", OPERANDS

constexpr Form forms[] = {
    {MMA(PLAIN_KINDS), tcgen05, multiply},
    {MMA("kind::mxf8f6f4 block_scale ~{scale_vec::1X@100:86|block32@100:88}"), tcgen05, multiply},
    {MMA("kind::mxf4 block_scale ~{scale_vec::2X@100:86|block32@100:88}"), tcgen05, multiply},
    {MMA("kind::mxf4nvf4 block_scale ~scale_vec::2X@100:87|scale_vec::4X@100:87|block16@100:88|block32@100:88"), tcgen05, multiply},
    {"tcgen05 mma ws {sp} cta_group::1 " PLAIN_KINDS " ~{" USES("b0") "|" USES("b1") "|" USES("b2") "|" USES("b3") "}", OPERANDS, tcgen05, multiply},
    {"tcgen05 mma ashift", "", tcgen05},
};
// clang-format on

}  // namespace

std::span<const Form> tcgen05_mma_forms() { return forms; }

}  // namespace lanewise::parser::ptx
