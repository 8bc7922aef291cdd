// The handlers that load, store and transpose 8x8 matrices.
#include "executive/interpreter/launch.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/matrix/nvidia/fragments.h"
#include "executive/interpreter/vectorised/window.h"
#include "ir/ops/warp_matrix.inc"
#include "ir/warp_product.h"

namespace lanewise::executive {
namespace {

using namespace matrix;
using ir::MatrixMove;

[[gnu::always_inline]] inline Lines transposed(const Lines& lines) {
  using Halves = Vector<u16, 2 * chunk_lanes>;
  const auto low = __builtin_bit_cast(Halves, lines[0]),
             high = __builtin_bit_cast(Halves, lines[1]);
  const auto part = [&]<int... i>(std::integer_sequence<int, i...>) -> Lines {
    return {
        __builtin_bit_cast(Words, __builtin_shufflevector(low, high, i % 8 * 8 + i / 8 ...)),
        __builtin_bit_cast(Words, __builtin_shufflevector(low, high, i % 8 * 8 + i / 8 + 4 ...))};
  };
  return part(std::make_integer_sequence<int, 2 * chunk_lanes>{});
}

using Rows = std::array<std::byte*, 32>;

[[gnu::noinline]] void locate_rows(const Frame& frame, unsigned count, bool writes, Rows& rows) {
  for (unsigned lane = 0; lane < count; ++lane)
    require_shared(frame, lane, access_of(frame, lane, line_bytes, writes), "the matrix row");
  const Places places = locate_lanes(frame, low_bits(count), line_bytes, writes);
  for (unsigned lane = 0; lane < count; ++lane) rows[lane] = places[lane].host;
}

/// Checks the rows that the first lanes give, and finds them in the host's memory.
template <bool generic>
[[gnu::always_inline]] inline Rows find_rows(const Frame& frame, unsigned rows, bool writes) {
  require_whole_warp(frame);
  Rows places;     // NOLINT(*-member-init): only the first lanes are used
  Reach<2> reach;  // NOLINT(*-member-init)
  const Frame giving{frame.step, frame.registers, low_bits(rows), frame.wave};
  if (!generic && reach.enter<ir::Space::shared>(giving, line_bytes)) [[likely]] {
    for (unsigned lane = 0; lane < rows; ++lane) places[lane] = reach.host + reach.of_lane(lane);
  } else {
    locate_rows(frame, rows, writes, places);
  }
  return places;
}

template <bool generic, bool transposes>
void load_matrix(const Frame& frame) {
  const unsigned count = frame.source().results.size();
  const Rows places = find_rows<generic>(frame, 8 * count, false);
  for (unsigned i = 0; i < count; ++i) {
    const Lines lines = load_lines([&](unsigned row) { return places[8 * i + row]; });
    write_lines(frame, frame.result(i), transposes ? transposed(lines) : lines);
  }
}

template <bool generic, bool transposes>
void store_matrix(const Frame& frame) {
  const unsigned count = frame.step->input_count - after_address;
  const Rows places = find_rows<generic>(frame, 8 * count, true);
  for (unsigned i = 0; i < count; ++i) {
    Lines lines = read_lines(frame, after_address + i);
    if (transposes) lines = transposed(lines);
    const auto* rows = reinterpret_cast<const Vector<u32, 4>*>(lines.data());
    unrolled<8>([&](unsigned row) { store_vector(places[8 * i + row], rows[row]); });
  }
}

/// Of 16 rows of 16 bytes, thread 4c + q gets rows 4q to 4q + 3 of column c, and then of c + 8.
std::array<Lines, 2> transposed_bytes(const std::array<Lines, 2>& rows) {
  const auto from = __builtin_bit_cast(std::array<u8, 256>, rows);
  std::array<u8, 256> to;  // NOLINT(*-member-init)
  for (unsigned i = 0; i < to.size(); ++i) to[i] = from[i % 16 * 16 + i / 16];
  return __builtin_bit_cast(std::array<Lines, 2>, to);
}

template <bool generic>
void load_narrow_matrix(const Frame& frame) {
  const auto move = static_cast<MatrixMove>(frame.source().variant);
  const unsigned count = frame.source().results.size();
  const Rows places = find_rows<generic>(frame, 8 * count, false);
  const auto load = [&](unsigned i) {
    const Lines lines = load_lines([&](unsigned row) { return places[8 * i + row]; });
    if (move == MatrixMove::transposed_bytes) return lines;
    return unpacked(lines, move < MatrixMove::four_bits ? 6 : 4);
  };
  if (move == MatrixMove::six_bits || move == MatrixMove::four_bits) {
    for (unsigned i = 0; i < count; ++i) write_lines(frame, frame.result(i), load(i));
    return;
  }
  for (unsigned i = 0; i < count; i += 2) {
    const auto [left, right] = transposed_bytes({load(i), load(i + 1)});
    write_lines(frame, frame.result(i), left);
    write_lines(frame, frame.result(i + 1), right);
  }
}

/// Thread 4c + q has rows 2q and 2q + 1 of column c, and then of column c + 8.
template <bool generic>
void store_bytes(const Frame& frame) {
  const unsigned count = frame.step->input_count - after_address;
  const Rows places = find_rows<generic>(frame, 8 * count, true);
  for (unsigned row = 0; row < 8 * count; ++row) {
    const auto* bytes = reinterpret_cast<const std::byte*>(frame.words(after_address + row / 8));
    for (unsigned column = 0; column < line_bytes; ++column)
      places[row][column] = bytes[column % 8 * 16 + row % 8 / 2 * 4 + column / 8 * 2 + row % 2];
  }
}

void transpose_matrix(const Frame& frame) {
  require_whole_warp(frame);
  write_lines(frame, 1, transposed(read_lines(frame, 0)));
}

template <bool generic>
Handler mover(const ir::Instruction& instruction) {
  const bool loads = instruction.is(ir::op::load_matrix);
  switch (static_cast<MatrixMove>(instruction.variant)) {
    case MatrixMove::plain:
      return loads ? aligned<load_matrix<generic, false>> : aligned<store_matrix<generic, false>>;
    case MatrixMove::transposed:
      return loads ? aligned<load_matrix<generic, true>> : aligned<store_matrix<generic, true>>;
    default:
      return loads ? aligned<load_narrow_matrix<generic>> : aligned<store_bytes<generic>>;
  }
}

Handler select_mover(const ir::Instruction& instruction, ir::Control /*control*/) {
  return instruction.space == ir::Space::generic ? mover<true>(instruction)
                                                 : mover<false>(instruction);
}

}  // namespace

void add_warp_matrix_move_handlers(Registry& registry) {
  registry.add(ir::op::load_matrix, select_mover);
  registry.add(ir::op::store_matrix, select_mover);
  registry.add<aligned<transpose_matrix>>(ir::op::transpose_matrix);
}

}  // namespace lanewise::executive
