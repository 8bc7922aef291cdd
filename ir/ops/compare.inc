// Comparisons. A NaN makes each "not_" form and `unordered` true, and the others false.
// Meanings: executive/semantics/compare.h.
#include "ir/op.h"

LANEWISE_OP(equal, "m", "TT", "u16 u32 u64 f16 bf16 f32 f64", hot)
LANEWISE_OP(not_equal, "m", "TT", "u16 u32 u64 f16 bf16 f32 f64", hot)
LANEWISE_OP(less, "m", "TT", "u16 s16 u32 s32 u64 s64 f16 bf16 f32 f64", hot)
LANEWISE_OP(not_less, "m", "TT", "u16 s16 u32 s32 u64 s64 f16 bf16 f32 f64", hot)
LANEWISE_OP(less_equal, "m", "TT", "f16 bf16 f32 f64", pure)
LANEWISE_OP(not_less_equal, "m", "TT", "f16 bf16 f32 f64", pure)
LANEWISE_OP(less_greater, "m", "TT", "f16 bf16 f32 f64", pure)
LANEWISE_OP(not_less_greater, "m", "TT", "f16 bf16 f32 f64", pure)
LANEWISE_OP(ordered, "m", "TT", "f16 bf16 f32 f64", pure)
LANEWISE_OP(unordered, "m", "TT", "f16 bf16 f32 f64", pure)
LANEWISE_OP(in_class, "m", "Tw", "f16 f32 f64", pure)
