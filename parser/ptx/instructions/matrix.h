// What the lowerings of `mma`, `wgmma` and `wmma` share.
#pragma once

#include "ir/warp_product.h"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {

using Fragment = std::vector<Operand>;

struct Shape {
  unsigned m = 0, n = 0, k = 0;
};

/// The modifier such as .m16n8k16.
Shape read_shape(Context& c);

/// The PTX type of the registers that hold C or D.
std::string_view sum_registers(Type type);

/// A vector operand of `words` words. As in ptxas, its registers must suit the PTX type `registers`
/// only if they all have one type.
Fragment read_fragment(Context& c, unsigned index, std::string_view registers, unsigned words);
Fragment written_fragment(Context& c, unsigned index, std::string_view registers, unsigned words);

/// An operand that cannot be a number.
Value read_register(Context& c, unsigned index, std::string_view type = "b32");

/// Fails unless the opcode starts with these words, which ptxas takes as one name.
void require_name(Context& c, std::string_view name);

/// Reads .satfinite, .and and .xor.
void read_integer_modifiers(Context& c, ir::WarpProduct& product);

/// Makes a product sparse by the metadata at an operand and the selector after it. Returns the
/// metadata.
Operand read_sparsity(Context& c, unsigned index, ir::WarpProduct& product);

/// The bits of a source element: 6 under .b6x16_p32, 4 under .b4x16_p64, and otherwise 8.
unsigned read_packed_bits(Context& c);

struct ProductOperands {
  std::span<const Operand> d, a, b, c;
  Operand metadata = ir::constant(0);
  Operand accumulates = ir::constant(1);
  std::span<const Operand> scales;
};

/// `type` is that of C and D.
void emit_product(Context& c, const ir::WarpProduct& product, Type type,
                  const ProductOperands& operands);

}  // namespace lanewise::parser::ptx
