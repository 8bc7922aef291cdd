// Memory, in the instruction's space. Inputs start with the address, a signed offset and the
// alignment that the sum must have. Shared and local addresses use only the low word.
#include "ir/op.h"

// With type u32 a load or store moves any number of consecutive words.
LANEWISE_OP(load, "w*", "dkk", "u8 s8 u16 s16 u32", effect)
LANEWISE_OP(store, "", "dkkw*", "u8 u16 u32", effect)
// Gives the old value. `compare_exchange` takes the expected value, then the new one. The
// others may work on several consecutive values.
LANEWISE_OP(atomic, "T*", "dkkT*", "u16 u32 s32 u64 s64 b128 f16 bf16 f16x2 bf16x2 f32 f64", effect | polls,
            "add sub min max and or xor inc dec exchange compare_exchange")
LANEWISE_OP(fence, "", "", "", effect)
// A word of the kernel's parameters, at a byte offset.
LANEWISE_OP(parameter, "w", "k", "", pure)
// The global address of the parameters, and of one of the module's segments.
LANEWISE_OP(parameter_address, "d", "", "", pure)
LANEWISE_OP(segment_address, "d", "k", "", pure)
