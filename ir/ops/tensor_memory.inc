// Tensor memory and the products that accumulate in it (tcgen05). An address has a lane in its high
// half and a column in its low half. `blocks` is 1, or 2 where an op works on a pair of blocks.
// Variants and details: ir/tensor_memory.h.
#include "ir/op.h"

// A whole warp runs these. One writes the address to shared memory; its inputs go on with the
// columns and `blocks`. The next takes an address and its columns.
LANEWISE_OP(tmem_allocate, "", "dkkwk", "", suspends)
LANEWISE_OP(tmem_free, "", "ww", "", suspends)
LANEWISE_OP(tmem_relinquish, "", "", "", suspends)

// A warp moves registers to or from its 32 lanes. Inputs: the address, the columns from the first
// half of 16x32bx2 to the second, and the columns that hold one register, 1 or 2.
LANEWISE_OP(tmem_load, "w*", "wkk", "", suspends, "32x32b 16x32bx2 16x64b 16x128b 16x256b")
LANEWISE_OP(tmem_store, "", "wkkw*", "", suspends, "32x32b 16x32bx2 16x64b 16x128b 16x256b")
LANEWISE_OP(tmem_wait, "", "", "", suspends, "load store")
LANEWISE_OP(tmem_fence, "", "", "", effect, "before_sync after_sync")

// One thread starts each of these, and the interpreter finishes it at once. Inputs start with the
// address and `blocks`. A copy goes on with a matrix descriptor and the bits of a source element.
LANEWISE_OP(tmem_copy, "", "wkdk", "", effect,
            "128x256b 128x128b 4x256b 64x128b.02_13 64x128b.01_23 32x128b")
LANEWISE_OP(tmem_shift, "", "wk", "", effect)
LANEWISE_OP(tmem_product, "", "wkddwmwwwdw*", "", effect)
// An arrival at an mbarrier once all of those that the thread started have finished. Inputs: the
// mbarrier's shared address in the cluster, and the ranks to multicast to.
LANEWISE_OP(tmem_commit, "", "ww", "", effect, "one multicast")
