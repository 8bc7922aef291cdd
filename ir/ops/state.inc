// Where a thread is, and the shape of its launch. The input is the axis, where there is one.
// Handlers: executive/interpreter/handlers/state.cpp.
#include "ir/op.h"

LANEWISE_OP(thread_state, "w", "k", "", pure,
            "thread_id lane_id wave_id block_size grid_size cluster_size dynamic_shared_bytes")
LANEWISE_OP(block_id, "w", "k", "", varies)
// The steps that the wave has run, as far as its loops have counted them. It never repeats.
LANEWISE_OP(clock, "d", "", "", effect | polls)
