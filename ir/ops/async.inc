// Copies that a thread starts and later waits for. The interpreter finishes each one as it starts.
#include "ir/op.h"

// From global to shared memory. Inputs: the source with its offset, the size (which is also the
// alignment), the destination with its offset, and how many bytes to read. The rest become zero.
LANEWISE_OP(async_copy, "", "dkkwkw", "", effect)
// Closes a group of a thread's copies, and waits until at most that many groups are unfinished.
LANEWISE_OP(async_commit, "", "", "", effect, "copy bulk")
LANEWISE_OP(async_wait, "", "k", "", effect, "copy bulk bulk_read")

// An mbarrier. Inputs start with its address, an offset and an alignment.
LANEWISE_OP(mbarrier_init, "", "dkkw", "", effect)
LANEWISE_OP(mbarrier_invalidate, "", "dkk", "", effect)
// Inputs go on with the arrivals, how many of them leave for good, and a signed change in the
// bytes expected. The result has the phase and pending count as they were: see ir/async.h.
LANEWISE_OP(mbarrier_update, "w", "dkkwww", "", effect, "thread no_complete after_copies")
// True if the phase with this parity is over. If it is not, others run before these lanes go on.
LANEWISE_OP(mbarrier_test, "m", "dkkw", "", suspends)

// Both have a `BulkTransfer`, and a type if they reduce. Inputs start with the destination, the
// source, the mbarrier to signal and the ranks to multicast to. One goes on with the size. The
// other has a tensor map for its global address, and goes on with coordinates and im2col offsets.
LANEWISE_OP(bulk_copy, "", "ddwww*", "none u32 s32 u64 s64 f16 bf16 f32 f64", effect)
LANEWISE_OP(tensor_copy, "", "ddwww*", "", effect)
// Inputs go on from the map's address with an axis and the new value.
LANEWISE_OP(tensor_map_replace, "", "dkkkd", "", effect,
            "address rank box size stride step element interleave swizzle fill atomicity")
// Zeroes shared memory at once. Inputs go on from the address with the size.
LANEWISE_OP(bulk_zero, "", "dkkw", "", effect)
