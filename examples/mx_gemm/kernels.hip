// C = A * B for MXFP4 and MXFP8 on gfx950. A is [m][k] and B is [n][k], with an e8m0 scale for
// every 32 values of k. A wave computes 32x32x256 at a time as eight 16x16x128 MFMAs, for which
// each lane needs four scales of each input. The host has put those four in one word.
#include "../common/device.h"

using Piece = Vector<int, 4>;
using Operand = Vector<int, 8>;
using Sums = Vector<float, 4>;

/// The values of the instruction's format fields.
enum Format { e4m3 = 0, e2m1 = 4 };

/// This lane's part of the 16x128 values from `first_line` and `first_k`.
template <Format format, bool faulty>
DEVICE Operand load_operand(const Piece* matrix, int k, int first_line, int first_k) {
  constexpr int piece_values = format == e2m1 ? 32 : 16;
  const Piece* line = matrix + ((first_line + lane() % 16) * k + first_k) / piece_values;
  const int group = lane() / 16;
  Operand operand = {};
  if (format == e2m1) {
    operand.lo = line[group];
  } else {
    // With FP4 a lane holds 32 consecutive values. With FP8 it holds 16 from each half of the 128.
    // The faulty kernel loads FP8 like FP4. A and B still pair up, so it is right as long as a
    // line's scales are all equal.
    operand.lo = line[faulty ? 2 * group : group];
    operand.hi = line[faulty ? 2 * group + 1 : 4 + group];
  }
  return operand;
}

/// Byte 2 * half + i of a scale word belongs to that half of k and to lines 16 * i and on.
template <Format format, int half>
DEVICE void multiply(Sums (&sums)[2][2], const Operand (&a)[2], int a_scales, const Operand (&b)[2],
                     int b_scales) {
#define MFMA(i, j)                                               \
  sums[i][j] = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4( \
      a[i], b[j], sums[i][j], format, format, 2 * half + i, a_scales, 2 * half + j, b_scales)
  MFMA(0, 0);
  MFMA(0, 1);
  MFMA(1, 0);
  MFMA(1, 1);
}

struct Matrix {
  const Piece* values;
  const int* scales;
};

template <Format format, bool faulty>
DEVICE void gemm(float* c, Matrix a, Matrix b, int n, int k) {
  const int row = block_y() * 64 + wave() / 2 * 32, column = block_x() * 64 + wave() % 2 * 32;
  Sums sums[2][2] = {};
  for (int step = 0; step < k / 256; ++step) {
    Operand a_parts[2][2], b_parts[2][2];
    for (int half = 0; half < 2; ++half) {
      const int first_k = step * 256 + half * 128;
      for (int i = 0; i < 2; ++i) {
        a_parts[half][i] = load_operand<format, faulty>(a.values, k, row + 16 * i, first_k);
        b_parts[half][i] = load_operand<format, faulty>(b.values, k, column + 16 * i, first_k);
      }
    }
    const int a_scales = a.scales[(row / 32 * (k / 256) + step) * 64 + lane()];
    const int b_scales = b.scales[(column / 32 * (k / 256) + step) * 64 + lane()];
    multiply<format, 0>(sums, a_parts[0], a_scales, b_parts[0], b_scales);
    multiply<format, 1>(sums, a_parts[1], a_scales, b_parts[1], b_scales);
  }
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j)
      store_tile<16>(c + (row + 16 * i) * n + column + 16 * j, n, sums[i][j]);
  }
}

KERNEL gemm_mxfp4(float* c, Matrix a, Matrix b, int n, int k) { gemm<e2m1, false>(c, a, b, n, k); }
KERNEL gemm_mxfp8(float* c, Matrix a, Matrix b, int n, int k) { gemm<e4m3, false>(c, a, b, n, k); }
KERNEL gemm_mxfp8_faulty(float* c, Matrix a, Matrix b, int n, int k) {
  gemm<e4m3, true>(c, a, b, n, k);
}
