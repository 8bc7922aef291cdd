// The handler of `mfma`: the register layouts of AMD's matrices. The work is cut into tiles of 16
// rows by 16 columns. A row of a tile is always 16 adjacent lanes of one register.
#include "ir/ops/mfma.inc"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/matrix/exact_sums.h"
#include "executive/interpreter/vectorised/matrix/mfma_rules.h"

namespace lanewise::executive::matrix {
namespace {

using ir::Mfma;
using ir::Type;

constexpr unsigned wave_chunks = 64 / chunk_lanes;
constexpr unsigned most_tiles = 8, most_line_words = 32;

/// A or B. Its lines are the rows of A or the columns of B, numbered through all blocks. Lane l
/// holds part of line l % lines, so each 16 lines come from whole chunks of lanes.
struct Source {
  unsigned first_operand, words;
  Type type;
  unsigned depth;
  const std::optional<std::array<u8, 64>>& lanes;

  [[nodiscard]] Words chunk(const Frame& frame, unsigned word, unsigned index) const {
    const u32* from = frame.words(first_operand + word);
    if (!lanes) return read_chunk(from, index);
    Words moved;
    for (unsigned i = 0; i < chunk_lanes; ++i) moved[i] = from[(*lanes)[index * chunk_lanes + i]];
    return moved;
  }

  /// The words of 16 lines, in the order of k. An operand of eight words lies as two of four.
  void gather(const Frame& frame, unsigned panel, unsigned panels, Words* to) const {
    const unsigned piece = words == 8 ? 4 : words;
    for (unsigned first = 0; first < words; first += piece) {
      for (unsigned index = panel; index < wave_chunks; index += panels) {
        for (unsigned word = first; word < first + piece; ++word) *to++ = chunk(frame, word, index);
      }
    }
  }

  void read(const Frame& frame, unsigned panel, unsigned panels, bool flush, Panel& to) const {
    Words packed[most_line_words];
    gather(frame, panel, panels, packed);
    if (type == Type::s8) {
      for (unsigned k = 0; k < depth; ++k) {
        const Integers top = convert_vector<s32>(packed[k / 4] << (24 - k % 4 * 8));
        to.values[k] = convert_vector<float>(top >> 24);
      }
    } else if (type == Type::f32) {
      for (unsigned k = 0; k < depth; ++k) {
        const Words flushed = (packed[k] & 0x7f800000) == 0 ? packed[k] & 0x80000000 : packed[k];
        to.values[k] = __builtin_bit_cast(Floats, flush ? flushed : packed[k]);
      }
    } else {
      decode(type, packed, depth, to);
    }
  }
};

Source source_a(const Mfma& form) {
  return {0, form.a_words(), form.a, form.products(), form.a_lanes};
}
Source source_b(const Mfma& form) {
  return {form.a_words(), form.b_words(), form.b, form.depth, form.b_lanes};
}

void read_scales(const u32* word, unsigned byte, unsigned panel, unsigned panels, Scales& to) {
  for (unsigned group = 0; group < wave_chunks / panels; ++group) {
    const Integers code =
        convert_vector<s32>(read_chunk(word, group * panels + panel) >> 8 * byte & 0xff);
    to.exponents[group] = code == 0xff ? Integers(Scales::nan) : code - 127;
  }
}

/// Copies the rows of B that two 2-bit indices pick for the stored values at k and k + 1.
void pick_pair(const Panel& b, unsigned k, u32 indices, bool has_exponents, Panel& picked) {
  const unsigned first = 2 * k + (indices & 3), second = 2 * k + (indices >> 2 & 3);
  picked.values[k] = b.values[first];
  picked.values[k + 1] = b.values[second];
  if (!has_exponents) return;
  const auto exponents_at = [&](unsigned at) {
    return __builtin_bit_cast(Words, b.exponents[at / 2]) >> at % 2 * 16;
  };
  picked.exponents[k / 2] = __builtin_bit_cast(
      ExponentPairs, (exponents_at(first) & 0xffff) | exponents_at(second) << 16);
}

/// Runs each row of a sparse A against the rows of B that its indices pick.
void run_sparse(Rule rule, const Tile& tile, const u32* indices, unsigned shift) {
  const unsigned lines = tile.form.lines(), lane_products = tile.form.products() * lines / 64;
  const bool has_exponents = is_float(tile.form.a);
  Panel picked;
  for (unsigned row = 0; row < chunk_lanes; ++row) {
    for (unsigned lane = row, k = 0; lane < 64; lane += lines) {
      for (unsigned item = 0; item < lane_products; item += 2, k += 2)
        pick_pair(tile.b, k, indices[lane] >> (shift + 2 * item), has_exponents, picked);
    }
    rule({tile.frame, tile.form, tile.mode, tile.a, picked, tile.a_scales, tile.b_scales, tile.rows,
          row, row + 1});
  }
}

/// Where a row of a tile lies in C or D. For f64, `item` counts pairs of words.
struct Place {
  unsigned item, chunk;
};

/// The tiles of a 32x32 block go by rows. A tile of 4x4 blocks has four of them on its diagonal,
/// and the rest of it is not stored.
template <unsigned size>
constexpr Place place_of(unsigned tile, unsigned row) {
  if (size == 4) return {row % 4, tile};
  if (size == 16) return {4 * tile + row % 4, row / 4};
  return {tile / 2 * 8 + row / 8 * 4 + row % 4, row / 4 % 2 * 2 + tile % 2};
}

/// The lanes of a tile's row that are stored.
constexpr u64 stored_lanes(unsigned size, unsigned row) {
  return size == 4 ? 0xf << row / 4 * 4 : low_bits(chunk_lanes);
}

/// Runs a tile's own rule row by row, and shows each row to the observer of sums.
[[gnu::cold]] void run_observed(const Tile& tile) {
  const unsigned depth = tile.form.products();
  for (unsigned row = tile.first_row; row < tile.end_row; ++row) {
    ExactSums sums(__builtin_bit_cast(Floats, *tile.rows[row]));
    for (unsigned k = 0; k < depth; k += Scales::depth) {
      const unsigned group = k / Scales::depth;
      const Integers exponent =
          tile.b_scales.exponents[group] + tile.a_scales.exponents[group][row];
      const auto scale =
          __builtin_bit_cast(Doubles, convert_vector<u64>((exponent + 1023) & 0x7ff) << 52);
      sums.add(tile.b, tile.a, row, k, std::min(depth - k, Scales::depth),
               convert_vector<s64>(is_special(exponent)) != 0 ? Doubles(__builtin_nan("")) : scale);
    }
    Tile one = tile;
    one.first_row = row;
    one.end_row = row + 1;
    find_rule(tile.form)(one);
    sums.show(tile.frame, Type::f32, __builtin_bit_cast(Floats, *tile.rows[row]),
              stored_lanes(tile.form.size, row));
  }
}

template <unsigned size>
void multiply(const Frame& frame) {
  const ir::Instruction& instruction = frame.source();
  const auto& form = static_cast<const Mfma&>(*instruction.detail);
  const Source a = source_a(form), b = source_b(form);
  const unsigned c = a.words + b.words, extra = c + form.sum_words();
  const unsigned panels = form.lines() / chunk_lanes, tiles = size == 32 ? 2 * panels : panels;

  Panel a_panels[wave_chunks], b_panels[wave_chunks];
  Scales a_scales[wave_chunks], b_scales[wave_chunks];
  for (unsigned panel = 0; panel < panels; ++panel) {
    a.read(frame, panel, panels, instruction.mode.flush_inputs, a_panels[panel]);
    b.read(frame, panel, panels, instruction.mode.flush_inputs, b_panels[panel]);
    a_scales[panel] = b_scales[panel] = {};
    if (const auto& bytes = form.scale_bytes) {
      read_scales(frame.words(extra), (*bytes)[0], panel, panels, a_scales[panel]);
      read_scales(frame.words(extra + 1), (*bytes)[1], panel, panels, b_scales[panel]);
    }
  }

  // Nearly always D is C, and the rule can work in the registers. Otherwise it works on a copy,
  // because D may overlap what is still to be read.
  const bool in_place = size != 4 && !form.index_shift &&
                        std::equal(instruction.results.begin(), instruction.results.end(),
                                   instruction.inputs.begin() + c);
  const Rule rule =
      sum_observer(frame) != nullptr && is_float(form.a) ? run_observed : find_rule(form);
  Words copies[most_tiles][chunk_lanes];
  for (unsigned index = 0; index < tiles; ++index) {
    Words* rows[chunk_lanes];
    unrolled<chunk_lanes>([&](unsigned row) {
      const Place place = place_of<size>(index, row);
      rows[row] = reinterpret_cast<Words*>(frame.words(c + place.item)) + place.chunk;
    });
    for (unsigned row = 0; row < chunk_lanes && !in_place; ++row) {
      copies[index][row] = *rows[row];
      rows[row] = &copies[index][row];
    }
    const unsigned i = size == 32 ? index / 2 : index;
    const unsigned j = size == 32 ? index / 4 * 2 + index % 2 : index;
    const Tile tile{frame,       form,        instruction.mode, a_panels[i],
                    b_panels[j], a_scales[i], b_scales[j],      rows,
                    0,           chunk_lanes};
    if (form.index_shift) {
      run_sparse(rule, tile, frame.words(extra) + i * chunk_lanes, *form.index_shift);
    } else {
      rule(tile);
    }
  }

  if (in_place) return;
  const unsigned d = frame.result(0);
  for (unsigned index = 0; index < tiles; ++index) {
    unrolled<chunk_lanes>([&](unsigned row) {
      const Place place = place_of<size>(index, row);
      u32* to = frame.words(d + place.item) + place.chunk * chunk_lanes;
      write_chunk(to, 0, stored_lanes(size, row), copies[index][row]);
    });
  }
}

Doubles join_words(Words low, Words high, bool negate) {
  const Vector<u64> bits = convert_vector<u64>(low) | convert_vector<u64>(high) << 32;
  return __builtin_bit_cast(Doubles, bits ^ (negate ? u64{1} << 63 : 0));
}

/// Both f64 shapes are one tile with K = 4, whose rows go to the four chunks in turn.
void multiply_f64(const Frame& frame) {
  const auto& form = static_cast<const Mfma&>(*frame.source().detail);
  const auto read = [&](unsigned operand, unsigned chunk, bool negate) {
    return join_words(read_chunk(frame.words(operand), chunk),
                      read_chunk(frame.words(operand + 1), chunk), negate);
  };
  const auto place_of = [&](unsigned row) { return Place{form.size == 4 ? 0 : row / 4, row % 4}; };
  Doubles a[wave_chunks], b[wave_chunks], rows[chunk_lanes];
  for (unsigned k = 0; k < wave_chunks; ++k) {
    a[k] = read(0, k, form.negate_a);
    b[k] = read(2, k, form.negate_b);
  }
  for (unsigned row = 0; row < chunk_lanes; ++row) {
    const Doubles c = read(4 + 2 * place_of(row).item, place_of(row).chunk, form.negate_c);
    rows[row] = fused_row<semantics::F64>(a, row, b, wave_chunks, c, ir::Overflow::special);
    if (sum_observer(frame) == nullptr) continue;
    ExactSums sums(c);
    for (unsigned k = 0; k < wave_chunks; ++k) sums.add(Doubles(a[k][row]), b[k]);
    sums.show(frame, Type::f64, rows[row], stored_lanes(form.size, row));
  }
  for (unsigned row = 0; row < chunk_lanes; ++row) {
    const Place place = place_of(row);
    for (unsigned half = 0; half < 2; ++half) {
      u32* to = frame.words(frame.result(2 * place.item + half)) + place.chunk * chunk_lanes;
      write_chunk(to, 0, stored_lanes(form.size, row),
                  convert_vector<u32>(__builtin_bit_cast(Vector<u64>, rows[row]) >> 32 * half));
    }
  }
}

Handler select(const ir::Instruction& instruction, ir::Control /*control*/) {
  const auto& form = static_cast<const Mfma&>(*instruction.detail);
  if (form.a == Type::f64) return simple<multiply_f64>;
  if (form.size == 4) return simple<multiply<4>>;
  return form.size == 16 ? simple<multiply<16>> : simple<multiply<32>>;
}

}  // namespace
}  // namespace lanewise::executive::matrix

namespace lanewise::executive {

void add_mfma_handlers(Registry& registry) { registry.add(ir::op::mfma, matrix::select); }

}  // namespace lanewise::executive
