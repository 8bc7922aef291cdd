// C = A x B for fp8 A and B and f32 C, on NVIDIA's tensor cores. A has k columns; B is stored
// transposed, so it has k columns too. A block of one warp computes a tile of 16 x 8.
// It needs no CUDA headers.
extern "C" __attribute__((global)) void gemm(const unsigned char* a, const unsigned char* b,
                                             float* c, int n, int k) {
  const int lane = __nvvm_read_ptx_sreg_tid_x(), group = lane / 4, part = lane % 4;
  const int top = 16 * __nvvm_read_ptx_sreg_ctaid_y(), left = 8 * __nvvm_read_ptx_sreg_ctaid_x();
  const auto* upper = reinterpret_cast<const unsigned*>(a + (top + group) * k) + part;
  const auto* lower = upper + 8 * k / 4;
  const auto* column = reinterpret_cast<const unsigned*>(b + (left + group) * k) + part;
  float sum[4] = {};
  for (int word = 0; word < k / 4; word += 8) {
    asm("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper[word]), "r"(lower[word]), "r"(upper[word + 4]), "r"(lower[word + 4]),
          "r"(column[word]), "r"(column[word + 4]));
  }
  for (int i = 0; i < 4; ++i) c[(top + group + i / 2 * 8) * n + left + 2 * part + i % 2] = sum[i];
}
