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

/// The registers of an operand that holds `words` words of a matrix of this type in each lane.
Fragment read_fragment(Context& c, unsigned index, Type type, unsigned words);
Fragment written_fragment(Context& c, unsigned index, Type type, unsigned words);

/// Reads .satfinite, .and and .xor.
void read_integer_modifiers(Context& c, ir::WarpProduct& product);

/// Makes a product sparse by the metadata at an operand and the selector after it. Returns the
/// metadata.
Operand read_sparsity(Context& c, unsigned index, ir::WarpProduct& product);

struct ProductOperands {
  std::span<const Operand> d, a, b, c;
  Operand metadata = ir::constant(0);
  Operand accumulates = ir::constant(1);
};

/// `type` is that of C and D.
void emit_product(Context& c, const ir::WarpProduct& product, Type type,
                  const ProductOperands& operands);

}  // namespace lanewise::parser::ptx
