// Control flow and barriers. Handlers: executive/interpreter/handlers/control.cpp.
#include "ir/op.h"

LANEWISE_OP(label, "", "l", "", effect)
// With a guard, independent lanes may part ways here.
LANEWISE_OP(jump, "", "l", "", branches | ends)
// The whole wave branches on two scalar words.
LANEWISE_OP(jump_if_zero, "", "ssl", "", branches)
LANEWISE_OP(jump_unless_zero, "", "ssl", "", branches)
// Each lane goes to the label that its first input counts to.
LANEWISE_OP(jump_table, "", "wl*", "", branches | ends)
// The same, where the code at each label later jumps back to the next instruction.
LANEWISE_OP(call, "", "wl*", "", branches)
LANEWISE_OP(exit, "", "", "", ends)
LANEWISE_OP(trap, "", "", "", ends, "trap stack_overflow")
// Makes the lanes of a 64-bit mask the active ones, in a kernel under lockstep control.
LANEWISE_OP(set_active, "", "ss", "", effect)
// Gives every other wave of the block a turn first.
LANEWISE_OP(yield, "", "", "", suspends)
// Marks the loop around it as one that may be waiting for another thread.
LANEWISE_OP(poll, "", "", "", effect | polls)
// Stands for a source instruction that changes no value, such as a wait. Only observers see it,
// and they may add their own to look at a mask.
LANEWISE_OP(mark, "", "m*", "", effect)
// Inputs: the barrier's number, the threads it counts (0 for the whole block), and a vote.
LANEWISE_OP(barrier, "", "wwm", "", suspends, "sync arrive")
// After a barrier: the threads that voted true.
LANEWISE_OP(barrier_votes, "w", "", "", varies)
