// Scheduling. Handlers: executive/interpreter/handlers/control.cpp.
#include "ir/op.h"

// Gives every other wave of the block a turn first.
LANEWISE_OP(yield, "", "", "", suspends)
