// Copies that a thread starts and later waits for. The interpreter finishes each one as it starts.
#include "ir/op.h"

// From global to shared memory. Inputs: the source with its offset, the size (which is also the
// alignment), the destination with its offset, and how many bytes to read. The rest become zero.
LANEWISE_OP(async_copy, "", "dkkwkw", "", effect)
// Closes a group of a thread's copies, and waits until at most that many groups are unfinished.
LANEWISE_OP(async_commit, "", "", "", effect, "copy bulk")
LANEWISE_OP(async_wait, "", "k", "", effect, "copy bulk bulk_read")
