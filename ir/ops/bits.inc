// Moves, logic, shifts and bit fields. Meanings: executive/semantics/bits.h.
#include "ir/op.h"

LANEWISE_OP(mov, "T", "T", "u32", hot)
LANEWISE_OP(select, "T", "mTT", "u32 u64", hot)
LANEWISE_OP(bit_and, "T", "TT", "u32 u64", hot)
LANEWISE_OP(bit_or, "T", "TT", "u32 u64", hot)
LANEWISE_OP(bit_xor, "T", "TT", "u32 u64", hot)
LANEWISE_OP(bit_logic, "T", "TTTw", "u32", pure)
LANEWISE_OP(shl, "T", "Tw", "u32 u64", hot)
LANEWISE_OP(shr, "T", "Tw", "u16 s16 u32 s32 u64 s64", hot)
LANEWISE_OP(funnel_shift, "T", "TTw", "u32", pure)
LANEWISE_OP(extract, "T", "Tww", "u32 s32 u64 s64", hot)
LANEWISE_OP(insert, "T", "TTww", "u32 u64", hot)
LANEWISE_OP(permute_bytes, "T", "TTw", "u32", pure)
LANEWISE_OP(popcount, "w", "T", "u32 u64", pure)
LANEWISE_OP(leading_zeros, "w", "T", "u32 u64", pure)
LANEWISE_OP(reverse_bits, "T", "T", "u32 u64", pure)
