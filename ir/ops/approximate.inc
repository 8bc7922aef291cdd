// Functions that hardware gives only within an error bound.
// Meanings: executive/semantics/approximate.h.
#include "ir/op.h"

LANEWISE_OP(exp2, "T", "T", "f16 bf16 f16x2 bf16x2 f32", pure)
LANEWISE_OP(log2, "T", "T", "f16 f32", pure)
LANEWISE_OP(sin, "T", "T", "f32", pure)
LANEWISE_OP(cos, "T", "T", "f32", pure)
LANEWISE_OP(tanh, "T", "T", "f16 bf16 f16x2 bf16x2 f32", pure)
LANEWISE_OP(rsqrt, "T", "T", "f16 f32 f64", pure)
