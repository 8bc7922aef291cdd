#include "executive/interpreter/vectorised/matrix/nvidia/shared_matrix.h"

#include "executive/interpreter/access.h"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/observer.h"
#include "executive/interpreter/vectorised/matrix/nvidia/fragments.h"

namespace lanewise::executive::matrix {
namespace {

/// A matrix is made of 16-byte units. Eight rows, each as wide as the swizzle, make an atom.
struct Descriptor {
  u32 start, leading, stride;  ///< In bytes.
  u32 phase;                   ///< The row of the swizzle's pattern at a multiple of 1024 bytes.
  u32 width_log;               ///< Of the units in a row of an atom.
  u32 wide;  ///< 1 if the swizzle moves pairs of units, and an atom has four rows.

  explicit Descriptor(u64 bits)
      : start(field(bits)),
        leading(field(bits >> 16)),
        stride(field(bits >> 32)),
        phase(bits >> 49 & 7),
        width_log(bits >> 61 == 1 ? 3 : -(bits >> 62) & 3),
        wide(bits >> 61 == 1 ? 1 : 0) {}

  static u32 field(u64 bits) { return (bits & 0x3fff) * line_bytes; }

  /// The addresses of a unit in each of some rows. The steps are from one atom to the next.
  [[nodiscard, gnu::always_inline]] Words addresses(Words row, u32 row_step, u32 unit,
                                                    u32 unit_step) const {
    const u32 last = low_bits(width_log);
    const Words plain = start + (unit >> width_log) * unit_step + (unit & last) * line_bytes +
                        (row >> (3 - wide)) * row_step +
                        ((row & 7 >> wide) * line_bytes << width_log);
    return (plain ^ (((plain >> 7) - phase) << wide & last) * line_bytes) & 0x3ffff;
  }
};

[[gnu::noinline]] void refuse(const Frame& frame, u32 address) {
  locate(frame, frame.first_lane(), {ir::Space::shared, address, line_bytes, line_bytes, false});
  fail(ErrorKind::internal, "the shared address {:#x} is both inside and outside", address);
}

/// The 16 units at these addresses.
[[gnu::always_inline]] inline std::array<Lines, 2> load_units(const Frame& frame,
                                                              const SharedMatrix& matrix,
                                                              Words addresses) {
  const Window& shared = frame.wave.shared;
  const Words distances = addresses - frame.wave.launch.program.kernel.shared_base;
  if (const u64 outside = mask_of(distances >= shared.count / line_bytes * line_bytes);
      outside != 0)
    refuse(frame, distances[*SetBits{outside}] - shared.bias);
  // Scalar loads from memory are cheaper than extracting each lane.
  alignas(Words) volatile u32 at[chunk_lanes];
  *reinterpret_cast<volatile Words*>(at) = distances;
  if (!frame.wave.launch.observations.empty()) [[unlikely]] {
    for (const u32 distance : at)
      note_touch(frame, {Touch::Memory::shared, false, 0, matrix.host + distance, line_bytes});
  }
  std::array units{load_lines([&](unsigned i) { return matrix.host + at[i]; }),
                   load_lines([&](unsigned i) { return matrix.host + at[8 + i]; })};
  if (matrix.packed_bits == 8) [[likely]]
    return units;
  for (Lines& lines : units) {
    lines = unpacked(lines, matrix.packed_bits);
    for (Words& words : lines) words <<= 6 - matrix.packed_bits;
  }
  return units;
}

void read_plain(const Frame& frame, const SharedMatrix& matrix, LineRange range, Words* words) {
  const Descriptor layout(matrix.descriptor);
  const Words rows = range.first + (lane_numbers & (range.count - 1));
  for (unsigned unit = 0; unit < range.words / 4; ++unit) {
    const auto [upper, lower] =
        load_units(frame, matrix, layout.addresses(rows, layout.stride, unit, layout.leading));
    const Strip strip = to_strip(upper, lower);
    unrolled<4>([&](unsigned i) { words[4 * unit + i] = strip[i]; });
  }
}

template <class Element>
void read_transposed(const Frame& frame, const SharedMatrix& matrix, LineRange range,
                     Words* words) {
  constexpr unsigned size = sizeof(Element), per_unit = line_bytes / size, per_word = 4 / size;
  // This many values of k at a time. They fill 8 words, or 4 if they are bytes.
  constexpr unsigned depth = size == 4 ? 8 : 16;
  const Descriptor layout(matrix.descriptor);
  // Without a swizzle the two offsets trade their meanings.
  const bool swizzled = layout.width_log != 0;
  const u32 row_step = swizzled ? layout.stride : layout.leading;
  const u32 unit_step = swizzled ? layout.leading : layout.stride;
  for (unsigned word = 0; word < range.words; word += depth / per_word) {
    // For each part of the lines, a unit for each value of k.
    Vector<Element, per_unit> units[size][chunk_lanes];
    const Words rows = word * per_word + lane_numbers % depth;
    unrolled<size>([&](unsigned part) {
      const u32 unit = (range.first + per_unit * part % range.count) / per_unit;
      store_vector(units[part],
                   load_units(frame, matrix, layout.addresses(rows, row_step, unit, unit_step)));
    });
    unrolled<depth / per_word>([&](unsigned i) {
      words[word + i] = 0;
      unrolled<per_word>([&](unsigned j) {
        Vector<Element, per_unit> line[size];
        unrolled<size>([&](unsigned part) { line[part] = units[part][per_word * i + j]; });
        words[word + i] |= convert_vector<u32>(load_vector<Vector<Element>>(line)) << 8 * size * j;
      });
    });
  }
}

}  // namespace

void read_shared(const Frame& frame, const SharedMatrix& matrix, LineRange range, Words* words) {
  switch (matrix.transposed_bits) {
    case 0:
      return read_plain(frame, matrix, range, words);
    case 8:
      return read_transposed<u8>(frame, matrix, range, words);
    case 16:
      return read_transposed<u16>(frame, matrix, range, words);
    default:
      return read_transposed<u32>(frame, matrix, range, words);
  }
}

}  // namespace lanewise::executive::matrix
