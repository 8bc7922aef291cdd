// Moves a 32x256 tile of packed FP4 from global memory straight into LDS, and from there into the
// registers of a 16x16x128 MFMA operand. Each lane then checks the 32 values that it holds.
#include "../common/device.h"
#include "pattern.h"

using Piece = Vector<unsigned, 4>;  // 32 values
constexpr int row_pieces = columns / 32;

/// Swaps the pieces of a row about, so that the rows that a wave reads start in different banks.
DEVICE int swizzle(int piece) { return piece ^ piece / row_pieces % row_pieces; }

template <int byte>
DEVICE void check_pair(Verdict& verdict, unsigned word, int row, int column) {
  constexpr float magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  const Vector<float, 2> found = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word, 1.0f, byte);
  for (int i = 0; i < 2; ++i) {
    const int at = column + 2 * byte + i;
    const unsigned code = code_at(row, at);
    const float expected = code < 8 ? magnitudes[code] : -magnitudes[code - 8];
    if (found[i] != expected && verdict.wrong++ == 0) verdict = {1, row, at, found[i], expected};
  }
}

template <bool faulty>
DEVICE void load_and_check(Verdict* verdicts, unsigned char* matrix, int bytes) {
  SHARED Piece tile[tile_rows * row_pieces];
  using Lds = __attribute__((address_space(3))) void*;
  const auto buffer = __builtin_amdgcn_make_buffer_rsrc(matrix, 0, bytes, 0x20000);
  const int start = block_x() * sizeof(tile);

  // A direct load takes one LDS address for the wave, and the lanes' data lands side by side. So
  // the swizzle must go on the global address. The faulty kernel puts it on the LDS address, as
  // one would for a store: that compiles, and every lane's address but the first is dropped.
  const int from = faulty ? thread() : swizzle(thread());
  const int to = faulty ? swizzle(thread()) : wave() * 64;
  __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, (Lds)&tile[to], 16, from * 16, start, 0, 0);
  __builtin_amdgcn_s_waitcnt(0);
  sync_threads();

  const int row = wave() % 2 * 16 + lane() % 16, piece = wave() / 2 * 4 + lane() / 16;
  const Piece words = tile[swizzle(row * row_pieces + piece)];
  Verdict verdict{};
  for (int i = 0; i < 4; ++i) {
    const int matrix_row = block_x() * tile_rows + row, column = piece * 32 + i * 8;
    check_pair<0>(verdict, words[i], matrix_row, column);
    check_pair<1>(verdict, words[i], matrix_row, column);
    check_pair<2>(verdict, words[i], matrix_row, column);
    check_pair<3>(verdict, words[i], matrix_row, column);
  }
  verdicts[block_x() * 256 + thread()] = verdict;
}

KERNEL load_tiles(Verdict* verdicts, unsigned char* matrix, int bytes) {
  load_and_check<false>(verdicts, matrix, bytes);
}

KERNEL load_tiles_faulty(Verdict* verdicts, unsigned char* matrix, int bytes) {
  load_and_check<true>(verdicts, matrix, bytes);
}
