// Integer steps that AMD code runs as one instruction. Meanings: executive/semantics/fused.h.
#include "ir/op.h"

LANEWISE_OP(add3, "T", "TTT", "u32", hot)
LANEWISE_OP(shl_add, "T", "TwT", "u32 u64", hot)
LANEWISE_OP(mad_wide_carry, "Wm", "TTW", "u32 s32", hot)
LANEWISE_OP(pick_bytes, "T", "TTw", "u32", pure)
