// Barriers and semaphores that count the waves of a whole launch.
// Handler: executive/interpreter/handlers/wave_sync.cpp.
#include "ir/op.h"

// Inputs: the number of one of 64 counters, and a count, of which the first active lane's is used.
LANEWISE_OP(wave_sync, "", "sw", "", suspends | polls, "release_all set signal signal_many wait barrier")
