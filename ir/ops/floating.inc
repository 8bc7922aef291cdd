// Correctly rounded floating-point arithmetic. Meanings: executive/semantics/floating.h.
#include "ir/op.h"

LANEWISE_OP(fadd, "T", "TT", "f16 bf16 f16x2 bf16x2 f32 f64", hot | rounds)
LANEWISE_OP(fsub, "T", "TT", "f16 bf16 f16x2 bf16x2 f32 f64", hot | rounds)
LANEWISE_OP(fmul, "T", "TT", "f16 bf16 f16x2 bf16x2 f32 f64", hot | rounds)
LANEWISE_OP(fma, "T", "TTT", "f16 bf16 f16x2 bf16x2 f32 f64", hot | rounds)
LANEWISE_OP(fdiv, "T", "TT", "f32 f64", rounds)
LANEWISE_OP(sqrt, "T", "T", "f32 f64", rounds)
LANEWISE_OP(fmin, "T", "TT", "f16 bf16 f16x2 bf16x2 f32 f64", hot)
LANEWISE_OP(fmax, "T", "TT", "f16 bf16 f16x2 bf16x2 f32 f64", hot)
LANEWISE_OP(fminimum, "T", "TT", "f16 bf16 f16x2 bf16x2 f32 f64", pure)
LANEWISE_OP(fmaximum, "T", "TT", "f16 bf16 f16x2 bf16x2 f32 f64", pure)
LANEWISE_OP(round_integral, "T", "T", "f16 bf16 f32 f64", pure)
LANEWISE_OP(canonicalize, "T", "T", "f16 bf16 f16x2 bf16x2 f32 f64", pure)
