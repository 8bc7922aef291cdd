// The handlers that move data into and out of tensor memory.
#include "executive/interpreter/block.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/tmem_plan.h"
#include "executive/interpreter/vectorised/matrix/nvidia/fragments.h"
#include "executive/interpreter/vectorised/matrix/nvidia/shared_matrix.h"
#include "ir/ops/tensor_memory.inc"

// NOLINTBEGIN(*-member-init): the arrays are filled before they are read
namespace lanewise::executive {
namespace {

using namespace matrix;
using ir::TmemShape;

constexpr u32 slab_lanes = TensorMemory::slab_lanes, warp_lanes = TensorMemory::warp_lanes;

/// The cells that one `tmem_load` or `tmem_store` moves. A "word" is a column of 16 lanes, or with
/// packing the low halves of two columns.
class Transfer {
 public:
  static constexpr unsigned first_data = 3;

  Transfer(const Frame& frame, unsigned registers, std::string_view what)
      : shape(static_cast<TmemShape>(frame.source().variant)), packed_(frame.constant(2) == 2) {
    const TmemAddress address(warp_uniform(frame, 0, "address"));
    const u32 own = frame.wave.index % 4 * warp_lanes;
    const bool whole = shape == TmemShape::l32b32;
    // Lanes below 32 stand for the warp's own, which is how libraries use the hardware.
    const u32 lane = address.lane < warp_lanes ? own + address.lane : address.lane;
    if (lane != own && (whole || lane != own + slab_lanes)) {
      frame.fail(ErrorKind::illegal_address, 0,
                 fmt::format("a {} of {} lanes of tensor memory cannot start at lane {}: this warp "
                             "has lanes {} to {}",
                             what, whole ? warp_lanes : slab_lanes, address.lane, own,
                             own + warp_lanes - 1));
    }
    const TensorMemory& memory = frame.wave.block.tensor_memory;
    const u32 columns = registers * frame.constant(2) * (has_halves() ? 1 : 2);
    const u32 second = address.column + frame.constant(1);
    memory.require(frame, 0, address.column, columns, what);
    memory.require(frame, 0, second, columns, what);
    halves_ = {memory.cell(lane, address.column),
               memory.cell(whole ? lane + slab_lanes : lane, second)};
    const bool writes = frame.source().is(ir::op::tmem_store);
    for (const u32* cells : std::span(halves_).first(has_halves() ? 2 : 1))
      note_columns(frame, cells, columns, writes);
  }

  /// Whether a register is simply one word for each half of the warp.
  [[nodiscard]] bool has_halves() const { return shape <= TmemShape::l16b32_twice; }

  [[nodiscard, gnu::always_inline]] Words read(unsigned word, unsigned half = 0) const {
    if (!packed_) return read_chunk(halves_[half], word);
    return (read_chunk(halves_[half], 2 * word) & 0xffff) | read_chunk(halves_[half], 2 * word + 1)
                                                                << 16;
  }

  [[gnu::always_inline]] void write(Words value, unsigned word, unsigned half = 0) const {
    auto* columns = reinterpret_cast<Words*>(halves_[half]);
    if (!packed_) {
      columns[word] = value;
      return;
    }
    columns[2 * word] = value & 0xffff;
    columns[2 * word + 1] = value >> 16;
  }

  const TmemShape shape;

 private:
  bool packed_;
  std::array<u32*, 2> halves_;
};

// In 16x64b, thread 4i + 2j + h has word j of lane i + 8h. In the wider shapes, each register has
// eight lanes as `Lines`, and 16x256b has the even words in one register and the odd in the next.

void load(const Frame& frame) {
  const unsigned count = frame.source().results.size();
  const Transfer from(frame, count, "read");
  const auto give = [&](unsigned index, const Lines& lines) {
    write_lines(frame, frame.result(index), lines);
  };
  if (from.has_halves()) {
    for (unsigned i = 0; i < count; ++i) give(i, {from.read(i, 0), from.read(i, 1)});
  } else if (from.shape == TmemShape::l16b64) {
    const Words place = lane_numbers / 4 + lane_numbers % 2 * 8 + (lane_numbers & 2) * 8;
    for (unsigned i = 0; i < count; ++i) {
      const Lines words{from.read(2 * i), from.read(2 * i + 1)};
      give(i, {look_up(words.data(), place), look_up(words.data(), place + 4)});
    }
  } else {
    const unsigned step = from.shape == TmemShape::l16b128 ? 1 : 2;
    for (unsigned strip = 0; strip < count / 2; ++strip) {
      const unsigned odd = strip % step, first = 2 * (strip - odd);
      Strip words;
      unrolled<4>([&](unsigned i) { words[i] = from.read(2 * first + odd + i * step); });
      const auto [upper, lower] = from_strip(words);
      give(first + odd, upper);
      give(first + odd + step, lower);
    }
  }
}

void store(const Frame& frame) {
  const unsigned count = frame.step->input_count - Transfer::first_data;
  const Transfer to(frame, count, "write");
  const auto take = [&](unsigned index) { return read_lines(frame, Transfer::first_data + index); };
  if (to.has_halves()) {
    for (unsigned i = 0; i < count; ++i)
      unrolled<2>([&](unsigned half) { to.write(take(i)[half], i, half); });
  } else if (to.shape == TmemShape::l16b64) {
    const Words thread = lane_numbers % 8 * 4 + lane_numbers / 8;
    for (unsigned i = 0; i < count; ++i)
      unrolled<2>(
          [&](unsigned j) { to.write(look_up(take(i).data(), thread + 2 * j), 2 * i + j); });
  } else {
    const unsigned step = to.shape == TmemShape::l16b128 ? 1 : 2;
    for (unsigned strip = 0; strip < count / 2; ++strip) {
      const unsigned odd = strip % step, first = 2 * (strip - odd);
      const Strip words = to_strip(take(first + odd), take(first + odd + step));
      unrolled<4>([&](unsigned i) { to.write(words[i], 2 * first + odd + i * step); });
    }
  }
}

/// The row of the source that goes to a lane.
u32 source_row(ir::TmemCopy shape, u32 lane) {
  switch (shape) {
    case ir::TmemCopy::r64_02_13:
      return lane % 64;
    case ir::TmemCopy::r64_01_23:
      return lane / 64 * warp_lanes + lane % warp_lanes;
    case ir::TmemCopy::r32b128:
      return lane % warp_lanes;
    default:
      return lane;
  }
}

void copy_for(const Frame& frame, unsigned thread) {
  const auto shape = static_cast<ir::TmemCopy>(frame.source().variant);
  const bool four_rows = shape == ir::TmemCopy::r4b256;
  const unsigned count = four_rows || shape == ir::TmemCopy::r128b256 ? 8 : 4;
  const TmemAddress to(frame.words(0)[thread]);
  if (four_rows ? to.lane >= ir::tmem_lanes : to.lane != 0) {
    frame.fail(ErrorKind::illegal_address, thread,
               fmt::format("this copy cannot start at lane {} of tensor memory", to.lane));
  }
  check_matrix_descriptor(frame, thread, frame.pair(2, thread), false, 8);
  for (const Block* block : BlockGroup(frame, thread, frame.constant(1))) {
    const TensorMemory& memory = block->tensor_memory;
    memory.require(frame, thread, to.column, count, "write");
    const SharedMatrix from{block->shared.data(), frame.pair(2, thread), 0, frame.constant(4)};
    if (!four_rows) {
      for (u32 lane = 0; lane < ir::tmem_lanes; lane += slab_lanes) {
        read_shared(frame, from, {source_row(shape, lane), slab_lanes, count},
                    reinterpret_cast<Words*>(memory.cell(lane, to.column)));
        note_columns(frame, memory.cell(lane, to.column), count, true);
      }
      continue;
    }
    Words words[8];
    read_shared(frame, from, {0, 4, count}, words);
    for (u32 row = 0; row < 4; ++row) {
      const u32 slab = row * warp_lanes + to.lane % warp_lanes / slab_lanes * slab_lanes;
      note_columns(frame, memory.cell(slab, to.column), count, true);
      for (u32 i = 0; i < count; ++i)
        *memory.cell(row * warp_lanes + to.lane % warp_lanes, to.column + i) = words[i][row];
    }
  }
}

void copy(const Frame& frame) {
  for (const unsigned thread : frame.lanes()) copy_for(frame, thread);
}

}  // namespace

void add_tensor_move_handlers(Registry& registry) {
  registry.add<aligned<load>>(ir::op::tmem_load);
  registry.add<aligned<store>>(ir::op::tmem_store);
  registry.add<simple<copy>>(ir::op::tmem_copy);
}

}  // namespace lanewise::executive
// NOLINTEND(*-member-init)
