// Conversions between the instruction's type and f32 or f64. `Builder::convert` composes every
// other pair from these. Meanings: executive/semantics/convert.h.
#include "ir/op.h"

LANEWISE_OP(to_f32, "w", "T",
            "u32 s32 u64 s64 f64 f16 bf16 e4m3 e5m2 e4m3fnuz e5m2fnuz e2m3 e3m2 e2m1 e8m0", hot)
LANEWISE_OP(from_f32, "T", "w",
            "u8 s8 u16 s16 u32 s32 u64 s64 tf32 f16 bf16 e4m3 e5m2 e4m3fnuz e5m2fnuz e2m3 e3m2 "
            "e2m1 e8m0", hot)
LANEWISE_OP(from_f32_stochastic, "T", "ww", "f16 bf16 e4m3 e5m2 e4m3fnuz e5m2fnuz e2m3 e3m2 e2m1", pure)
LANEWISE_OP(to_f64, "d", "T", "u32 s32 u64 s64 f32", pure)
LANEWISE_OP(from_f64, "T", "d", "u8 s8 u16 s16 u32 s32 u64 s64", pure)
