// What the rows of `tcgen05` share.
#pragma once

#include "ir/tensor_memory.h"
#include "parser/ptx/instructions/matrix.h"

namespace lanewise::parser::ptx {

constexpr Since tcgen05{100, 86, 'f', 110};

/// The number in .cta_group, which must be the same throughout a kernel.
unsigned read_cta_group(Context& c);

/// An operand in brackets, as one word: an address in tensor memory, or in shared memory.
Operand read_short_address(Context& c, unsigned index);

}  // namespace lanewise::parser::ptx
