// The handlers that load, store and transpose 8x8 matrices.
#include "executive/interpreter/launch.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/matrix/nvidia/fragments.h"
#include "executive/interpreter/vectorised/window.h"
#include "ir/ops/warp_matrix.inc"

namespace lanewise::executive {
namespace {

using namespace matrix;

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

using Places = std::array<std::byte*, 32>;

[[gnu::noinline]] void locate_rows(const Frame& frame, unsigned rows, bool writes, Places& places) {
  for (unsigned lane = 0; lane < rows; ++lane) {
    const Access access = access_of(frame, lane, line_bytes, writes);
    if (access.space == ir::Space::generic && access.address >> 32 != ir::shared_window >> 32) {
      frame.fail(ErrorKind::illegal_address, lane,
                 fmt::format("the matrix row at {:#x} is not in shared memory", access.address));
    }
    places[lane] = locate(frame, lane, access).host;
  }
}

/// Checks the rows that the first lanes give, and finds them in the host's memory.
template <bool generic>
[[gnu::always_inline]] inline Places find_rows(const Frame& frame, unsigned rows, bool writes) {
  require_whole_warp(frame);
  Places places;   // NOLINT(*-member-init): only the first lanes are used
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
  const Places places = find_rows<generic>(frame, 8 * count, false);
  for (unsigned i = 0; i < count; ++i) {
    const Lines lines = load_lines([&](unsigned row) { return places[8 * i + row]; });
    write_lines(frame, frame.result(i), transposes ? transposed(lines) : lines);
  }
}

template <bool generic, bool transposes>
void store_matrix(const Frame& frame) {
  constexpr unsigned first_data = 4;
  const unsigned count = frame.step->input_count - first_data;
  const Places places = find_rows<generic>(frame, 8 * count, true);
  for (unsigned i = 0; i < count; ++i) {
    Lines lines = read_lines(frame, first_data + i);
    if (transposes) lines = transposed(lines);
    const auto* rows = reinterpret_cast<const Vector<u32, 4>*>(lines.data());
    unrolled<8>([&](unsigned row) { store_vector(places[8 * i + row], rows[row]); });
  }
}

void transpose_matrix(const Frame& frame) {
  require_whole_warp(frame);
  write_lines(frame, 1, transposed(read_lines(frame, 0)));
}

template <bool generic, bool transposes>
Handler mover(const ir::Instruction& instruction) {
  return instruction.is(ir::op::load_matrix) ? aligned<load_matrix<generic, transposes>>
                                             : aligned<store_matrix<generic, transposes>>;
}

Handler select_mover(const ir::Instruction& instruction, ir::Control /*control*/) {
  const bool transposes = instruction.variant != 0;
  if (instruction.space == ir::Space::generic)
    return transposes ? mover<true, true>(instruction) : mover<true, false>(instruction);
  return transposes ? mover<false, true>(instruction) : mover<false, false>(instruction);
}

}  // namespace

void add_warp_matrix_move_handlers(Registry& registry) {
  registry.add(ir::op::load_matrix, select_mover);
  registry.add(ir::op::store_matrix, select_mover);
  registry.add<aligned<transpose_matrix>>(ir::op::transpose_matrix);
}

}  // namespace lanewise::executive
