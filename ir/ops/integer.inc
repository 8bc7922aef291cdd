// Integer arithmetic. Meanings: executive/semantics/integer.h.
#include "ir/op.h"

LANEWISE_OP(add, "T", "TT", "u32 u64 u16x2", hot)
LANEWISE_OP(sub, "T", "TT", "u32 u64 u16x2", hot)
LANEWISE_OP(mul, "T", "TT", "u32 u64 u16x2", hot)
LANEWISE_OP(mad, "T", "TTT", "u32 u64 u16x2", hot)
LANEWISE_OP(mul_high, "T", "TT", "u16 s16 u32 s32 u64 s64", pure)
LANEWISE_OP(mad_wide, "W", "TTW", "u16 s16 u32 s32", hot)
// A 64-bit base plus an index, which is extended and then shifted left by 0 to 31 places.
LANEWISE_OP(add_index, "d", "Twd", "u32 s32", hot)
LANEWISE_OP(add_saturated, "T", "TT", "u16 s16 u32 s32 u16x2 s16x2", pure)
LANEWISE_OP(sub_saturated, "T", "TT", "u16 s16 u32 s32 u16x2 s16x2", pure)
LANEWISE_OP(add_carry, "Tm", "TTm", "u32 u64", hot)
LANEWISE_OP(sub_borrow, "Tm", "TTm", "u32 u64", pure)
LANEWISE_OP(div, "T", "TT", "u16 s16 u32 s32 u64 s64", pure)
LANEWISE_OP(rem, "T", "TT", "u16 s16 u32 s32 u64 s64", pure)
LANEWISE_OP(min, "T", "TT", "u16 s16 u32 s32 u64 s64 u16x2 s16x2", pure)
LANEWISE_OP(max, "T", "TT", "u16 s16 u32 s32 u64 s64 u16x2 s16x2", pure)
LANEWISE_OP(abs, "T", "T", "s16 s32 s64", pure)
LANEWISE_OP(abs_difference, "T", "TT", "u16 s16 u32 s32 u64 s64", pure)
