// The arithmetic of NVIDIA's products, wherever their operands come from. Each class decodes 16
// rows of A or 16 columns of B into its `Factor`, and adds their products to up to 16 columns of C.
#pragma once

#include <algorithm>

#include "executive/interpreter/launch.h"
#include "executive/interpreter/vectorised/matrix/exact_sums.h"
#include "executive/interpreter/vectorised/matrix/nvidia/fused_sum.h"
#include "executive/interpreter/vectorised/matrix/nvidia/operands.h"

// NOLINTBEGIN(*-member-init): panels and words are filled as deep as they are read
namespace lanewise::executive::matrix {

inline const NvidiaRule& find_rule(const Frame& frame, const ir::WarpProduct& product) {
  for (const NvidiaDevice& device : nvidia_devices) {
    if (device.version != frame.wave.launch.device.version) continue;
    const NvidiaRule& fp8 = product.by_warpgroup() ? device.warpgroup_fp8 : device.fp8;
    const NvidiaRule& rule = bits(product.a.type) > 8 ? device.wide : fp8;
    if (rule.block_bytes != 0) return rule;
  }
  frame.fail(ErrorKind::unsupported, 0, "this device's matrix arithmetic is not known");
}

/// Calls `add`, which adds the products to `c`, and shows the frame's observer the exact sums.
template <class Add>
[[gnu::cold, gnu::noinline]] void add_observed(const Frame& frame, const ir::WarpProduct& product,
                                               ir::Type type, const Panel& a, const u16* gaps,
                                               const Panel& b, const ProductScales& scales,
                                               std::span<Floats> c, Add add) {
  Floats before[chunk_lanes];
  std::ranges::copy(c, before);
  add();
  const unsigned length = product.depth / std::max(product.scales, 1U);
  for (unsigned i = 0; i < c.size(); ++i) {
    ExactSums sums(before[i]);
    for (unsigned k = 0; k < product.depth; k += length) {
      const Doubles scale = product.scales == 0
                                ? Doubles(1)
                                : scales.a.values(k / length) * scales.b.values(k / length)[i];
      sums.add(a, b, i, k, length, scale, gaps);
    }
    sums.show(frame, type, c[i], low_bits(product.rows));
  }
}

class FloatProducts {
 public:
  struct Factor {
    Panel panel;
    FactorWords stored;  ///< Of a sparse A: ones in the bits that are not gaps.
    bool finite;         ///< Of the B that it meets.
  };

  [[gnu::always_inline]] FloatProducts(const Frame& frame, const ir::WarpProduct& product,
                                       ir::Type sums)
      : product_(product),
        rule_(find_rule(frame, product)),
        into_f16_(sums == ir::Type::f16),
        observed_(sum_observer(frame) != nullptr ? &frame : nullptr) {}

  [[gnu::always_inline]] void read_a(FactorWords& words, FactorWords& stored, Factor& a) const {
    read_factor(product_.a.type, words, a.panel);
    if (product_.sparse) a.stored = stored;
  }

  [[gnu::always_inline]] void read_b(FactorWords& words, Factor& b) const {
    read_factor(product_.b.type, words, b.panel);
    b.finite = !product_.sparse || is_finite(b.panel);
  }

  [[gnu::always_inline]] void add(const Factor& a, const Factor& b, const ProductScales& scales,
                                  std::span<Words> columns) const {
    const std::span c(reinterpret_cast<Floats*>(columns.data()), columns.size());
    if (observed_ == nullptr && b.finite) return add_products(a.panel, nullptr, b, scales, c);
    add_unusual(a, b, scales, c);
  }

 private:
  /// A gap differs from a zero only opposite an infinity or a NaN, so only this path marks gaps.
  [[gnu::noinline]] void add_unusual(const Factor& a, const Factor& b, const ProductScales& scales,
                                     std::span<Floats> c) const {
    Panel marked;
    u16 rows[Panel::most_depth];
    if (!b.finite) mark_gaps(a, marked, rows);
    const Panel& panel = b.finite ? a.panel : marked;
    const u16* gaps = b.finite ? nullptr : rows;
    const auto add = [&] { add_products(panel, gaps, b, scales, c); };
    if (observed_ == nullptr) return add();
    add_observed(*observed_, product_, into_f16_ ? ir::Type::f16 : ir::Type::f32, panel, gaps,
                 b.panel, scales, c, add);
  }

  [[gnu::always_inline]] void add_products(const Panel& a, const u16* gaps, const Factor& b,
                                           const ProductScales& scales, std::span<Floats> c) const {
    const bool scaled = product_.scales != 0;
    const auto add_blocks = [&](unsigned count, std::span<Floats> sums) {
      for (unsigned k = 0; k < product_.depth; k += count) {
        accumulate({a, b.panel, k, count, rule_, into_f16_, gaps, scaled ? &scales : nullptr},
                   sums);
      }
    };
    // These significands are 1 or NaN.
    for (unsigned i = 0; scaled && i < c.size(); ++i)
      c[i] *= scales.a.significands[0] * scales.b.significand(0, i);
    if (!rule_.through_f16) {
      const unsigned stored =
          8 * rule_.block_bytes >> std::countr_zero(stored_bits(product_.a.type));
      return add_blocks(std::min(product_.depth, product_.sparse ? 2 * stored : stored), c);
    }
    Floats sums[8] = {};
    add_blocks(product_.depth / 2, sums);
    for (unsigned i = 0; i < c.size(); ++i)
      c[i] = with_canonical_nan(into_f16_ ? rounded_to_f16(c[i] + sums[i]) : c[i] + sums[i]);
  }

  void read_factor(ir::Type type, FactorWords& words, Panel& panel) const {
    if (rule_.through_f16) split_in_two(words);
    decode(type, words.data(), product_.depth, panel, 8);
    if (rule_.through_f16 && type == ir::Type::e4m3) normalise(panel);
  }

  /// The first of the two f16 products takes the low half of each stored word, and the second the
  /// high half. This puts them in that order.
  void split_in_two(FactorWords& words) const {
    const FactorWords old = words;
    const unsigned half = product_.column_words() / 2;
    for (unsigned i = 0; i < half; ++i) {
      const Words even = old[2 * i], odd = old[2 * i + 1];
      words[i] = product_.sparse ? even : (even & 0xffff) | odd << 16;
      words[half + i] = product_.sparse ? odd : even >> 16 | (odd & 0xffff0000);
    }
  }

  /// The subnormals of e4m3 are normal in f16, and in bf16, whose codes are the values' high
  /// halves.
  void normalise(Panel& panel) const {
    Words pairs[Panel::most_depth / 2];
    for (unsigned k = 0; k < product_.depth; k += 2) {
      pairs[k / 2] = __builtin_bit_cast(Words, panel.values[k]) >> 16 |
                     (__builtin_bit_cast(Words, panel.values[k + 1]) & 0xffff0000);
    }
    decode(ir::Type::bf16, pairs, product_.depth, panel);
  }

  void mark_gaps(const Factor& a, Panel& panel, u16* gaps) const {
    FactorWords stored = a.stored;
    panel = a.panel;
    if (rule_.through_f16) split_in_two(stored);
    for (unsigned k = 0; k < product_.depth; ++k) {
      const unsigned bit = k * stored_bits(product_.a.type), shift = k % 2 * 16;
      gaps[k] = mask_of(~stored[bit / 32] >> bit % 32 & 1);
      const auto pairs = __builtin_bit_cast(Words, panel.exponents[k / 2]);
      const Words marked = (pairs & ~(0xffffU << shift)) | u32{static_cast<u16>(gap_exponent)}
                                                               << shift;
      panel.exponents[k / 2] = __builtin_bit_cast(ExponentPairs, blend(gaps[k], marked, pairs));
    }
  }

  [[nodiscard]] bool is_finite(const Panel& panel) const {
    Integers special = 0;
    for (unsigned k = 0; k < product_.depth; ++k)
      special |= is_special(exponent_of(panel.values[k]));
    return mask_of(special) == 0;
  }

  const ir::WarpProduct& product_;
  const NvidiaRule& rule_;
  const bool into_f16_;
  const Frame* const observed_;  ///< Null unless its sums are wanted.
};

/// The sum of an instruction's integer products is below 2^24, so floats hold it exactly.
class IntegerProducts {
 public:
  struct Factor {
    Floats values[Panel::most_depth];
  };

  IntegerProducts(const Frame& /*frame*/, const ir::WarpProduct& product, ir::Type /*sums*/)
      : product_(product) {}

  void read_a(FactorWords& words, FactorWords& /*stored*/, Factor& a) const {
    widen(product_.a.type, words, a.values);
  }
  void read_b(FactorWords& words, Factor& b) const { widen(product_.b.type, words, b.values); }

  void add(const Factor& a, const Factor& b, const ProductScales& /*scales*/,
           std::span<Words> columns) const {
    for (unsigned first = 0; first < columns.size(); first += 8) {
      Floats sums[8] = {};
      for (unsigned k = 0; k < product_.depth; ++k) {
        const float* row = reinterpret_cast<const float*>(&b.values[k]) + first;
        unrolled<8>(
            [&](unsigned i) { sums[i] = exact_multiply_add(a.values[k], row[i], sums[i]); });
      }
      unrolled<8>([&](unsigned i) {
        Words& c = columns[first + i];
        const Integers sum = convert_vector<s32>(sums[i]);
        c = product_.saturates
                ? convert_vector<u32>(__builtin_elementwise_add_sat(convert_vector<s32>(c), sum))
                : c + convert_vector<u32>(sum);
      });
    }
  }

 private:
  void widen(ir::Type type, const FactorWords& words, Floats* values) const {
    const unsigned width = bits(type), spare = 32 - width;
    const s32 kept = is_signed(type) ? -1 : static_cast<s32>(low_bits(width));
    for (unsigned k = 0; k < product_.depth; ++k) {
      const Integers top = convert_vector<s32>(words[k * width / 32] << (spare - k * width % 32));
      values[k] = convert_vector<float>(top >> static_cast<s32>(spare) & kept);
    }
  }

  const ir::WarpProduct& product_;
};

}  // namespace lanewise::executive::matrix
// NOLINTEND(*-member-init)
