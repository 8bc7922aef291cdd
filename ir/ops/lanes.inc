// Moves between the 64 lanes of a wave under lockstep control. A lane's number is the low six bits
// of its word. Handlers: executive/interpreter/vectorised/lanes.cpp.
#include "ir/op.h"

// Each lane takes the first input from the lane that its second input names, active or not.
LANEWISE_OP(permute_lanes, "w", "ww", "", varies)
// The same by a fixed table, which ir/route.h describes. The mask tells the lanes that got a value.
LANEWISE_OP(route_lanes, "wm", "wk*", "", varies, "skip zero fetch")

// These ignore which lanes are active, and `v` is a lane register that a scalar op reads. With no
// lane active, the first lane is lane 0.
LANEWISE_OP(read_lane, "w", "vs", "", varies)
LANEWISE_OP(read_first_lane, "w", "v", "", varies)
// Inputs: the value, and the one lane of a pinned register that gets it.
LANEWISE_OP(write_lane, "w", "ss", "", effect)
