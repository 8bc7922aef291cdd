// C = A x B for fp8 A and B and f32 C, on AMD's matrix cores. A has k columns; B is stored
// transposed, so it has k columns too. A block of one wave computes a tile of 16 x 16.
// It needs no HIP headers.
using Sums = float __attribute__((ext_vector_type(4)));

extern "C" __attribute__((global)) void gemm(const unsigned char* a, const unsigned char* b,
                                             float* c, int n, int k) {
  const int lane = __builtin_amdgcn_workitem_id_x(), line = lane % 16, part = lane / 16;
  const int top = 16 * __builtin_amdgcn_workgroup_id_y();
  const int left = 16 * __builtin_amdgcn_workgroup_id_x();
  const auto* row = reinterpret_cast<const long*>(a + (top + line) * k) + part;
  const auto* column = reinterpret_cast<const long*>(b + (left + line) * k) + part;
  Sums sum = {};
  for (int i = 0; i < k / 8; i += 4)
    sum = __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(row[i], column[i], sum, 0, 0, 0);
  for (int i = 0; i < 4; ++i) c[(top + 4 * part + i) * n + left + line] = sum[i];
}
