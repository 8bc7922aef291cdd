// Functions that the manuals give only within an error bound.
// Meanings: executive/semantics/approximate.h and special_function.h.
#include "ir/op.h"

// Within one unit in the last place.
LANEWISE_OP(exp2, "T", "T", "f16 f32", hot)
LANEWISE_OP(log2, "T", "T", "f16 f32", pure)
LANEWISE_OP(rsqrt, "T", "T", "f16 f32 f64", pure)

// The bits of NVIDIA's special function unit. On f64 the unit reads and writes only the upper word.
LANEWISE_OP(sfu_rcp, "T", "T", "f32 f64", hot)
LANEWISE_OP(sfu_sqrt, "T", "T", "f32", pure)
LANEWISE_OP(sfu_rsqrt, "T", "T", "f32 f64", pure)
LANEWISE_OP(sfu_exp2, "T", "T", "f16 bf16 f16x2 bf16x2 f32", hot)
LANEWISE_OP(sfu_log2, "T", "T", "f32", pure)
LANEWISE_OP(sfu_sin, "T", "T", "f32", pure)
LANEWISE_OP(sfu_cos, "T", "T", "f32", pure)
LANEWISE_OP(sfu_tanh, "T", "T", "f16 bf16 f16x2 bf16x2 f32", pure)
// Results: the reciprocal of the scaled input, then the scale. Both scale a subnormal input up, and
// the second also scales down one whose reciprocal would be subnormal.
LANEWISE_OP(sfu_divisor, "TT", "T", "f32", pure)
LANEWISE_OP(sfu_full_divisor, "TT", "T", "f32", hot)

// The same where ptxas knows the input, and rounds the true value instead of using the unit.
LANEWISE_OP(folded_rcp, "T", "T", "f32", pure)
LANEWISE_OP(folded_exp2, "T", "T", "f32", pure)
LANEWISE_OP(folded_log2, "T", "T", "f32", pure)
LANEWISE_OP(folded_sin, "T", "T", "f32", pure)
LANEWISE_OP(folded_cos, "T", "T", "f32", pure)
LANEWISE_OP(folded_divisor, "TT", "T", "f32", pure)
LANEWISE_OP(folded_full_divisor, "TT", "T", "f32", pure)
