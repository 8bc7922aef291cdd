// Ops over the lanes of a wave.
#include "ir/op.h"

// Any function of two masks. The variant is its truth table: bit 2a + b holds the result.
LANEWISE_OP(mask_logic, "m", "mm", "", pure)

// Collectives. The first input names the member lanes, and each lane waits for its members.
LANEWISE_OP(gather_lanes, "", "w", "", suspends)
// Inputs: members, value, lane or distance, segment and clamp. The mask tells a source in range.
LANEWISE_OP(shuffle, "wm", "wwww", "", suspends, "up down butterfly index")
// Both give a set of member lanes: those where the mask is true, or that hold an equal value.
LANEWISE_OP(ballot, "w", "wm", "", suspends)
LANEWISE_OP(match, "w", "wT", "u32 u64", suspends)
LANEWISE_OP(reduce, "T", "wT", "u32 s32", suspends, "add sub min max and or xor")

// The active lanes, without waiting for any.
LANEWISE_OP(active_lanes, "w", "", "", varies)
