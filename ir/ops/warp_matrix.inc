// NVIDIA's matrix instructions. All 32 lanes must reach each of them together.
#include "ir/op.h"

// D = A * B + C, as a WarpProduct describes. The type is that of C and D. Inputs: a mask that is
// false where C counts as zero, the sparsity metadata, then the words of A, of B and of C.
// With scales, A and then B each add a word of them, the byte and the thread that select from it.
LANEWISE_OP(mma, "w*", "mw*", "f16 f32 s32 f64", suspends | rounds)
// Four 8x8x4 products of f16 values, with f16 or f32 results. Inputs: the words of A, B and C.
LANEWISE_OP(mma_quads, "w*", "w*", "f16 f32", suspends, "row.row row.col col.row col.col")
// A warp closes a group of products, or waits until all four warps of its warpgroup have done all
// but a number of the groups that it has closed.
LANEWISE_OP(commit_products, "", "", "", suspends)
LANEWISE_OP(wait_products, "", "k", "", suspends)

// A word of each lane makes an 8x8 matrix of 16-bit values. In shared memory each row is at the
// address that one lane gives. The rows of the later variants have 16 narrower elements.
LANEWISE_OP(load_matrix, "w*", "dkk", "", suspends,
            "plain transposed transposed.b8 b6 transposed.b6 b4 transposed.b4")
LANEWISE_OP(store_matrix, "", "dkkw*", "", suspends, "plain transposed transposed.b8")
LANEWISE_OP(transpose_matrix, "w", "w", "", suspends)
