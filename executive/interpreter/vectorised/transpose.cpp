// The handler of `transpose_lanes`. Each 16 lanes hold a matrix of 16 columns, row after row, and
// get one column each.
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/simd.h"
#include "ir/ops/exchange.inc"

namespace lanewise::executive {
namespace {

constexpr unsigned chunks = wave_lanes(ir::Control::lockstep) / chunk_lanes;

void require_whole_wave(const Frame& frame) {
  if (frame.active == ~u64{0}) return;
  frame.fail(ErrorKind::illegal_instruction, std::countr_one(frame.active),
             "a transposing read needs every lane of the wave to be active");
}

/// For elements that fill two words a lane.
template <unsigned bits>
void transpose(const Frame& frame) {
  if (frame.active == 0) return;
  require_whole_wave(frame);
  constexpr unsigned rows = 64 / bits, per_word = 32 / bits;
  Words columns[2][chunks]{};
  unrolled<chunks>([&](unsigned chunk) {
    const Words matrix[] = {read_chunk(frame.words(1), chunk), read_chunk(frame.words(2), chunk)};
    unrolled<rows>([&](unsigned row) {
      const Words element = row * chunk_lanes + lane_numbers, word = element / per_word;
      const Words held = look_up(matrix, word / 2 + word % 2 * chunk_lanes);
      columns[row / per_word][chunk] |= (held >> element % per_word * bits & u32{low_bits(bits)})
                                        << row % per_word * bits;
    });
  });
  unrolled<2>(
      [&](unsigned i) { write_register(frame.words(frame.result(i)), frame.active, columns[i]); });
}

/// A lane holds a row of 16 elements in three words.
void transpose_six_bits(const Frame& frame) {
  if (frame.active == 0) return;
  require_whole_wave(frame);
  __uint128_t rows[64];
  for (unsigned lane = 0; lane < 64; ++lane) {
    rows[lane] = frame.pair(1, lane) | __uint128_t{frame.words(3)[lane]} << 64;
  }
  for (unsigned lane = 0; lane < 64; ++lane) {
    __uint128_t column = 0;
    for (unsigned row = 0; row < 16; ++row) {
      column |= (rows[lane / 16 * 16 + row] >> 6 * (lane % 16) & 63) << 6 * row;
    }
    for (unsigned i = 0; i < 3; ++i) frame.words(frame.result(i))[lane] = column >> 32 * i;
  }
}

Handler select(const ir::Instruction& instruction, ir::Control /*control*/) {
  const u32 bits = instruction.inputs[0].value;
  if (bits == 6) return simple<transpose_six_bits>;
  if (bits == 4) return simple<transpose<4>>;
  return bits == 8 ? simple<transpose<8>> : simple<transpose<16>>;
}

}  // namespace

void add_transpose_handlers(Registry& registry) { registry.add(ir::op::transpose_lanes, select); }

}  // namespace lanewise::executive
