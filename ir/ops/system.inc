// What a kernel asks of its driver. Addresses are generic.
// Handlers: executive/interpreter/handlers/system.cpp.
#include "ir/op.h"

// Inputs: a format string and its arguments. Gives the number of arguments that it used.
LANEWISE_OP(print, "w", "dd", "", effect)
// Inputs: the text of the condition, the file, the line and the function.
LANEWISE_OP(fail_assertion, "", "ddwd", "", ends)
// Has the host answer the calls that are waiting in the launch's hostcall buffer.
LANEWISE_OP(interrupt_host, "", "", "", effect)
// Inputs: a size and an alignment. Gives null if the heap has no room.
LANEWISE_OP(heap_allocate, "d", "dd", "", effect | polls)
LANEWISE_OP(heap_free, "", "d", "", effect)

// The processor that the block counts as running on, how many there are, the waves that one can
// hold, and the block's shared memory in bytes.
LANEWISE_OP(processor_state, "wwww", "", "", varies)
LANEWISE_OP(launch_id, "d", "", "", varies)
