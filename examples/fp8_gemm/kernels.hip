// C = scale * A * B for fp8 and bf8 on gfx942. Four waves share a 64x64 tile of C, and stage 32
// values of k at a time in LDS. Strides make each input row-major or column-major.
#include "../common/device.h"

constexpr int tile = 64, depth = 32;

/// A line is a row of A or a column of B.
struct Matrix {
  const unsigned char* codes;
  int line_stride, k_stride;
};

/// Each thread fetches the eight consecutive values of k that one MFMA operand takes.
DEVICE long fetch(Matrix matrix, int first_line, int first_k) {
  const int line = first_line + thread() / 4, k = first_k + thread() % 4 * 8;
  unsigned long packed = 0;
  for (int i = 0; i < 8; ++i) {
    const unsigned long code = matrix.codes[line * matrix.line_stride + (k + i) * matrix.k_stride];
    packed |= code << 8 * i;
  }
  return packed;
}

template <int size, class Mfma>
DEVICE void gemm(float* c, Matrix a, Matrix b, int n, int k, float scale, Mfma mfma) {
  constexpr int repeats = 32 / size, lane_groups = 64 / size;
  SHARED long a_tile[tile][depth / 8], b_tile[tile][depth / 8];
  const int row = wave() / 2 * 32, column = wave() % 2 * 32;
  Vector<float, size * size / 64> sums[repeats][repeats] = {};

  for (int first_k = 0; first_k < k; first_k += depth) {
    a_tile[thread() / 4][thread() % 4] = fetch(a, block_y() * tile, first_k);
    b_tile[thread() / 4][thread() % 4] = fetch(b, block_x() * tile, first_k);
    sync_threads();
    for (int step = 0; step < depth / 8; step += lane_groups) {
      const int line = lane() % size, part = step + lane() / size;
      for (int i = 0; i < repeats; ++i) {
        for (int j = 0; j < repeats; ++j) {
          sums[i][j] = mfma(a_tile[row + i * size + line][part],
                            b_tile[column + j * size + line][part], sums[i][j]);
        }
      }
    }
    sync_threads();
  }

  float* corner = c + (block_y() * tile + row) * n + block_x() * tile + column;
  for (int i = 0; i < repeats; ++i) {
    for (int j = 0; j < repeats; ++j)
      store_tile<size>(corner + (i * n + j) * size, n, sums[i][j] * scale);
  }
}

#define GEMM(size, form)                                                        \
  KERNEL gemm_##form(float* c, Matrix a, Matrix b, int n, int k, float scale) { \
    gemm<size>(c, a, b, n, k, scale, [](long x, long y, auto sums) {            \
      return __builtin_amdgcn_mfma_f32_##form(x, y, sums, 0, 0, 0);             \
    });                                                                         \
  }
#define BOTH_SHAPES(formats) GEMM(16, 16x16x32_##formats) GEMM(32, 32x32x16_##formats)

BOTH_SHAPES(fp8_fp8)
BOTH_SHAPES(fp8_bf8)
BOTH_SHAPES(bf8_fp8)
BOTH_SHAPES(bf8_bf8)
