#include "executive/interpreter/vectorised/matrix/nvidia/shared_matrix.h"

#include "executive/interpreter/access.h"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/vectorised/matrix/nvidia/fragments.h"

namespace lanewise::executive::matrix {
namespace {

/// A matrix is made of 16-byte units. Eight rows, each as wide as the swizzle, make an atom.
struct Descriptor {
  u32 start, leading, stride;  ///< In bytes.
  u32 phase;                   ///< The row of the swizzle's pattern at a multiple of 1024 bytes.
  u32 width_log;               ///< Of the units in a row of an atom.

  explicit Descriptor(u64 bits)
      : start(field(bits)),
        leading(field(bits >> 16)),
        stride(field(bits >> 32)),
        phase(bits >> 49 & 7),
        width_log(-(bits >> 62) & 3) {}

  static u32 field(u64 bits) { return (bits & 0x3fff) * line_bytes; }

  /// The addresses of a unit in each of some rows. The steps are from one atom to the next.
  [[nodiscard, gnu::always_inline]] Words addresses(Words row, u32 row_step, u32 unit,
                                                    u32 unit_step) const {
    const u32 last = low_bits(width_log);
    const Words plain = start + (unit >> width_log) * unit_step + (unit & last) * line_bytes +
                        row / 8 * row_step + (row % 8 * line_bytes << width_log);
    return (plain ^ ((plain >> 7) - phase & last) * line_bytes) & 0x3ffff;
  }
};

[[gnu::noinline]] void refuse(const Frame& frame, u32 address) {
  locate(frame, frame.first_lane(), {ir::Space::shared, address, line_bytes, line_bytes, false});
  fail(ErrorKind::internal, "the shared address {:#x} is both inside and outside", address);
}

/// The 16 units at these addresses.
[[gnu::always_inline]] inline std::array<Lines, 2> load_units(const Frame& frame, Words addresses) {
  const Window& shared = frame.wave.shared;
  const Words distances = addresses - frame.wave.launch.program.kernel.shared_base;
  if (const u64 outside = mask_of(distances >= shared.count / line_bytes * line_bytes);
      outside != 0)
    refuse(frame, distances[*SetBits{outside}] - shared.bias);
  // Scalar loads from memory are cheaper than extracting each lane.
  alignas(Words) volatile u32 at[chunk_lanes];
  *reinterpret_cast<volatile Words*>(at) = distances;
  return {load_lines([&](unsigned i) { return shared.host + at[i]; }),
          load_lines([&](unsigned i) { return shared.host + at[8 + i]; })};
}

void read_plain(const Frame& frame, const Descriptor& matrix, LineRange range, Words* words) {
  const Words rows = range.first + (lane_numbers & (range.count - 1));
  for (unsigned unit = 0; unit < range.words / 4; ++unit) {
    const auto [upper, lower] =
        load_units(frame, matrix.addresses(rows, matrix.stride, unit, matrix.leading));
    const Strip strip = to_strip(upper, lower);
    unrolled<4>([&](unsigned i) { words[4 * unit + i] = strip[i]; });
  }
}

void read_transposed(const Frame& frame, const Descriptor& matrix, LineRange range, Words* words) {
  // Without a swizzle the two offsets trade their meanings.
  const bool swizzled = matrix.width_log != 0;
  const u32 row_step = swizzled ? matrix.stride : matrix.leading;
  const u32 unit_step = swizzled ? matrix.leading : matrix.stride;
  for (unsigned word = 0; word < range.words; word += 8) {
    // For each half of the lines, a unit for each of 16 values of k.
    Vector<u16, 8> units[2][chunk_lanes];
    unrolled<2>([&](unsigned half) {
      const u32 unit = (range.first + 8 * half % range.count) / 8;
      store_vector(units[half], load_units(frame, matrix.addresses(lane_numbers + 2 * word,
                                                                   row_step, unit, unit_step)));
    });
    unrolled<8>([&](unsigned i) {
      const auto at = [&](unsigned k) {
        return convert_vector<u32>(Vector<u16>(__builtin_shufflevector(
            units[0][k], units[1][k], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)));
      };
      words[word + i] = at(2 * i) | at(2 * i + 1) << 16;
    });
  }
}

}  // namespace

void read_shared(const Frame& frame, unsigned operand, bool transposed, LineRange range,
                 Words* words) {
  const Descriptor matrix(frame.pair(operand));
  (transposed ? read_transposed : read_plain)(frame, matrix, range, words);
}

}  // namespace lanewise::executive::matrix
