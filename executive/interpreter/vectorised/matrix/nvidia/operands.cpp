#include "executive/interpreter/vectorised/matrix/nvidia/operands.h"

#include <algorithm>

#include "executive/interpreter/vectorised/matrix/nvidia/shared_matrix.h"

namespace lanewise::executive::matrix {
namespace {

using ir::WarpProduct;
using Source = WarpProduct::Source;
using HalfPairs = Vector<_Float16, 2 * chunk_lanes>;

/// Registers hold lines 0 to 7 and, if there are 16, in turn lines 8 to 15.
[[gnu::always_inline]] inline void read_fragments(const Frame& frame, unsigned operand,
                                                  unsigned lines, unsigned count, Words* words) {
  for (unsigned word = 0; word < count; word += 4, operand += lines / 8) {
    const Strip strip =
        to_strip(read_lines(frame, operand), read_lines(frame, operand + lines / 8 - 1));
    unrolled<4>([&](unsigned i) { words[word + i] = strip[i]; });
  }
}

[[gnu::noinline]] Positions read_positions(const Frame& frame, const WarpProduct& product) {
  const unsigned holders = product.metadata_holders();
  const Words quad = lane_numbers % 8 * 4 + product.selector * holders, lower = lane_numbers / 8;
  const u32* metadata = frame.words(metadata_input);
  Positions positions{};
  for (unsigned quarter = 0; quarter < positions.size(); ++quarter) {
    // With 16-bit units a word serves rows i and i + 8; with 8-bit units it serves one row.
    positions[quarter] =
        product.sparse_unit_bits() == 16
            ? look_up(metadata, quad + quarter) >> 16 * lower
            : look_up(metadata, quad + quarter / 2 * 2 + lower) >> 16 * (quarter % 2);
  }
  return positions;
}

/// The registers of eight columns: the even and odd ones of rows 0 to 7, then of rows 8 to 15.
using Tile = std::array<Lines, 4>;

[[gnu::always_inline]] inline Tile read_tile(const Frame& frame, unsigned operand, unsigned rows,
                                             bool halves) {
  const unsigned lower = rows / 8 - 1;
  if (!halves) {
    return {read_lines(frame, operand), read_lines(frame, operand + 1),
            read_lines(frame, operand + 2 * lower), read_lines(frame, operand + 2 * lower + 1)};
  }
  Tile tile;  // NOLINT(*-member-init)
  unrolled<4>([&](unsigned i) {
    const auto pairs = __builtin_bit_cast(HalfPairs, read_lines(frame, operand + i / 2)[i % 2]);
    tile[i & 2][i % 2] =
        __builtin_bit_cast(Words, __builtin_convertvector(pairs.even, Vector<float>));
    tile[i / 2 * 2 + 1][i % 2] =
        __builtin_bit_cast(Words, __builtin_convertvector(pairs.odd, Vector<float>));
  });
  return tile;
}

SharedMatrix described(const Frame& frame, unsigned operand, WarpProduct::Factor factor) {
  // Only tcgen05 has a third bit for the swizzle.
  return shared_factor(frame.wave.shared.host, frame.pair(operand) & ~(u64{1} << 61), factor);
}

}  // namespace

void fill_gaps(const Frame& frame, const WarpProduct& product, const Positions& metadata,
               FactorWords& words, FactorWords& stored) {
  const unsigned unit_bits = product.sparse_unit_bits();
  const u32 ones = low_bits(unit_bits);
  const FactorWords packed = words;
  words = stored = {};
  for (unsigned group = 0; group < product.row_words() * 16 / unit_bits; ++group) {
    const Words positions = metadata[group / 4] >> group % 4 * 4 & 15;
    const Words pair = packed[group * unit_bits / 16] >> group * 2 * unit_bits % 32;
    const Words at[2] = {positions & 3, positions >> 2};
    const Words units[2] = {pair & ones, pair >> unit_bits & ones};
    // Libraries pad a matrix with zeros and its metadata too, so bad positions for zeros pass.
    const auto bad = product.a.type == ir::Type::tf32 ? positions != 0b0100 & positions != 0b1110
                                                      : at[0] == at[1];
    if (const u64 rows = mask_of(bad & ((units[0] | units[1]) != 0)); rows != 0) {
      const unsigned row = *SetBits{rows};
      frame.fail(ErrorKind::illegal_instruction,
                 frame.active == low_bits(32) ? row % 8 * 4 : frame.first_lane(),
                 fmt::format("the sparsity metadata of row {} has the undefined value {:#06b}", row,
                             u32{positions[row]}));
    }
    for (unsigned i = 0; i < 2; ++i) {
      const Words bit = (at[i] + 4 * group) * unit_bits;
      for (unsigned word = group * unit_bits / 8; word < (group + 1) * unit_bits / 8; ++word) {
        words[word] |= bit / 32 == word ? units[i] << bit % 32 : 0;
        stored[word] |= bit / 32 == word ? Words(ones) << bit % 32 : 0;
      }
    }
  }
}

void negate(const WarpProduct& product, FactorWords& words) {
  const ir::Type type = product.a.type;
  u32 signs = 0;
  for (unsigned at = 0; at < 32; at += stored_bits(type)) signs |= 1U << (at + bits(type) - 1);
  for (unsigned word = 0; word < product.column_words(); ++word) words[word] ^= signs;
}

void read_scales(const Frame& frame, const WarpProduct& product, ProductScales& scales) {
  // Of each four threads, two have the scales of two rows, and one has those of a column.
  const auto read = [&](unsigned operand, unsigned holders, Scales& result) {
    const u32 byte = frame.words(operand + 1)[0] & 0xffff,
              thread = frame.words(operand + 2)[0] & 0xffff;
    if (byte >= 4 || (byte & (product.scales - 1)) != 0 || thread * holders >= 4) {
      frame.fail(ErrorKind::illegal_instruction, 0,
                 fmt::format("the scale selectors {{{}, {}}} are out of range", byte, thread));
    }
    const Words holder = lane_numbers % 8 * 4 + thread * holders + lane_numbers / 8 * (holders - 1);
    result.decode(product.scale_type, product.scales,
                  look_up(frame.words(operand), holder) >> 8 * byte);
  };
  read(frame.step->input_count - 6, 2, scales.a);
  read(frame.step->input_count - 3, 1, scales.b);
}

void read_a(const Frame& frame, const WarpProduct& product, FactorWords& words,
            FactorWords& stored) {
  if (product.a.source == Source::registers) {
    read_fragments(frame, first_a_input, product.rows, product.row_words(), words.data());
  } else {
    read_shared(frame, described(frame, first_a_input, product.a),
                {frame.wave.index % 4 * 16, 16, product.row_words()}, words.data());
  }
  if (product.sparse) fill_gaps(frame, product, read_positions(frame, product), words, stored);
  if (product.negated) negate(product, words);
}

void read_b(const Frame& frame, const WarpProduct& product, unsigned first, FactorWords& words) {
  const unsigned operand = first_a_input + product.a_operands();
  if (!product.by_warpgroup())
    return read_fragments(frame, operand, 8, product.column_words(), words.data());
  read_shared(frame, described(frame, operand, product.b),
              {first, std::min(product.columns - first, 16U), product.column_words()},
              words.data());
}

void read_c(const Frame& frame, const WarpProduct& product, ir::Type type, Words* columns) {
  const unsigned count = product.columns, rows = product.rows, step = rows * bits(type) / 128;
  const u64 accumulates = frame.mask(accumulates_input) & low_bits(32);
  unsigned operand = first_a_input + product.a_operands() + product.b_operands();
  for (unsigned column = 0; column < count; column += 8, operand += step) {
    Tile tile = read_tile(frame, operand, rows, type == ir::Type::f16);
    if (accumulates != low_bits(32)) [[unlikely]] {
      unrolled<8>([&](unsigned i) {
        tile[i / 2][i % 2] = blend(accumulates >> i % 2 * chunk_lanes, tile[i / 2][i % 2], 0);
      });
    }
    const Strip even = to_strip(tile[0], tile[2]), odd = to_strip(tile[1], tile[3]);
    unrolled<8>([&](unsigned i) { columns[column + i] = (i % 2 == 0 ? even : odd)[i / 2]; });
  }
}

void write_d(const Frame& frame, const WarpProduct& product, ir::Type type, const Words* columns) {
  const unsigned count = product.columns, rows = product.rows;
  unsigned operand = frame.result(0);
  for (const Words* from = columns; from != columns + count; from += 8) {
    if (type == ir::Type::f16) {
      Strip pairs;  // NOLINT(*-member-init)
      unrolled<4>(
          [&](unsigned i) { pairs[i] = narrowed(from[2 * i]) | narrowed(from[2 * i + 1]) << 16; });
      for (const Lines& lines : from_strip(pairs)) write_lines(frame, operand++, lines);
      continue;
    }
    const auto even = from_strip({from[0], from[2], from[4], from[6]});
    const auto odd = from_strip({from[1], from[3], from[5], from[7]});
    unrolled<2>([&](unsigned half) {
      if (8 * half == rows) return;
      write_lines(frame, operand++, even[half]);
      write_lines(frame, operand++, odd[half]);
    });
  }
}

}  // namespace lanewise::executive::matrix
