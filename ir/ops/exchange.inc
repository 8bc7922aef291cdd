// Rarer ways for a wave under lockstep control to move and update data.
// Handlers: executive/interpreter/handlers/exchange.cpp, vectorised/transpose.cpp.
#include "ir/op.h"

// Each lane sends the first input to the lane that the second names. The highest sender wins, and a
// lane that gets nothing gets zero.
LANEWISE_OP(send_lanes, "w", "ww", "", varies)
// Transposes matrices that lie across the lanes. The first input is the bits of an element.
LANEWISE_OP(transpose_lanes, "w*", "kw*", "", varies)
// A scalar index picks one register of a run, to read or to write.
LANEWISE_OP(read_indexed, "w", "sw*", "", effect)
LANEWISE_OP(write_indexed, "w*", "sw", "", effect)
// Like `atomic`, with the rules that ir/update.h describes.
LANEWISE_OP(atomic_update, "T", "dkkTT", "u32 u64 f32 f64", effect | polls,
            "reverse_sub mask_or wrap marked_exchange compare_store min max")
