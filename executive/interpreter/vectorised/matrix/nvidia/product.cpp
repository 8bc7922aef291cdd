// The handlers of NVIDIA's matrix products.
#include <algorithm>

#include "executive/interpreter/block.h"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/matrix/exact_sums.h"
#include "executive/interpreter/vectorised/matrix/nvidia/fused_sum.h"
#include "executive/interpreter/vectorised/matrix/nvidia/operands.h"
#include "executive/interpreter/vectorised/matrix/nvidia/stepwise.h"
#include "ir/ops/warp_matrix.inc"

// NOLINTBEGIN(*-member-init): panels and words are filled as deep as they are read
namespace lanewise::executive {
namespace {

using namespace matrix;
using ir::Type;
using ir::WarpProduct;

/// Reads the operands of an instruction, and adds products to up to 16 columns at a time.
/// `Arithmetic` is made from A, and its `add` takes those columns of B and of C.
template <class Arithmetic>
void multiply(const Frame& frame) {
  require_whole_warp(frame);
  const ir::Instruction& source = frame.source();
  const auto& product = static_cast<const WarpProduct&>(*source.detail);
  FactorWords words, stored;
  Words columns[256];
  read_a(frame, product, words, stored);
  read_c(frame, product, source.type, columns);
  Arithmetic arithmetic(frame, product, words, stored);
  for (unsigned first = 0; first < product.columns; first += chunk_lanes) {
    read_b(frame, product, first, words);
    arithmetic.add(words, {columns + first, std::min(product.columns - first, chunk_lanes)});
  }
  write_d(frame, product, source.type, columns);
}

const NvidiaRule& find_rule(const Frame& frame, const WarpProduct& product) {
  for (const NvidiaDevice& device : nvidia_devices) {
    if (device.version != frame.wave.launch.device.version) continue;
    const NvidiaRule& fp8 = product.by_warpgroup() ? device.warpgroup_fp8 : device.fp8;
    const NvidiaRule& rule = bits(product.a.type) > 8 ? device.wide : fp8;
    if (rule.block_bytes != 0) return rule;
  }
  frame.fail(ErrorKind::unsupported, 0, "this device's matrix arithmetic is not known");
}

class FloatProducts {
 public:
  [[gnu::always_inline]] FloatProducts(const Frame& frame, const WarpProduct& product,
                                       FactorWords& words, FactorWords& stored)
      : product_(product),
        rule_(find_rule(frame, product)),
        into_f16_(frame.source().type == Type::f16),
        observed_(sum_observer(frame) != nullptr ? &frame : nullptr) {
    read_factor(product.a.type, words, a_);
    if (product.sparse) mark_gaps(stored);
  }

  [[gnu::always_inline]] void add(FactorWords& words, std::span<Words> columns) {
    read_factor(product_.b.type, words, b_);
    const std::span c(reinterpret_cast<Floats*>(columns.data()), columns.size());
    observed_ == nullptr ? add_products(c) : add_observed(c);
  }

 private:
  [[gnu::always_inline]] void add_products(std::span<Floats> c) const {
    if (!rule_.through_f16) {
      const unsigned stored = 8 * rule_.block_bytes >> std::countr_zero(bits(product_.a.type));
      return add_blocks(std::min(product_.depth, product_.sparse ? 2 * stored : stored), c);
    }
    Floats sums[8] = {};
    add_blocks(product_.depth / 2, sums);
    for (unsigned i = 0; i < c.size(); ++i)
      c[i] = with_canonical_nan(into_f16_ ? rounded_to_f16(c[i] + sums[i]) : c[i] + sums[i]);
  }

  [[gnu::cold, gnu::noinline]] void add_observed(std::span<Floats> c) const {
    Floats before[chunk_lanes];
    std::ranges::copy(c, before);
    add_products(c);
    for (unsigned i = 0; i < c.size(); ++i) {
      ExactSums sums(before[i]);
      sums.add(a_, b_, i, 0, product_.depth, 1, product_.sparse ? gaps_ : nullptr);
      sums.show(*observed_, into_f16_ ? Type::f16 : Type::f32, c[i], low_bits(product_.rows));
    }
  }

  void read_factor(Type type, FactorWords& words, Panel& panel) const {
    if (rule_.through_f16) split_in_two(words);
    decode(type, words.data(), product_.depth, panel);
    if (rule_.through_f16 && type == Type::e4m3) normalise(panel);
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
    decode(Type::bf16, pairs, product_.depth, panel);
  }

  [[gnu::noinline]] void mark_gaps(FactorWords& stored) {
    if (rule_.through_f16) split_in_two(stored);
    for (unsigned k = 0; k < product_.depth; ++k) {
      const unsigned bit = k * bits(product_.a.type), shift = k % 2 * 16;
      gaps_[k] = mask_of(~stored[bit / 32] >> bit % 32 & 1);
      const auto pairs = __builtin_bit_cast(Words, a_.exponents[k / 2]);
      const Words marked = (pairs & ~(0xffffU << shift)) | u32{static_cast<u16>(gap_exponent)}
                                                               << shift;
      a_.exponents[k / 2] = __builtin_bit_cast(ExponentPairs, blend(gaps_[k], marked, pairs));
    }
  }

  [[nodiscard]] bool b_is_finite() const {
    Integers special = 0;
    for (unsigned k = 0; k < product_.depth; ++k) special |= is_special(exponent_of(b_.values[k]));
    return mask_of(special) == 0;
  }

  void add_blocks(unsigned count, std::span<Floats> c) const {
    const u16* gaps = product_.sparse && !b_is_finite() ? gaps_ : nullptr;
    for (unsigned k = 0; k < product_.depth; k += count)
      accumulate({a_, b_, k, count, rule_, into_f16_, gaps}, c);
  }

  const WarpProduct& product_;
  const NvidiaRule& rule_;
  const bool into_f16_;
  const Frame* const observed_;  ///< Null unless its sums are wanted.
  u16 gaps_[Panel::most_depth];
  Panel a_, b_;
};

/// The sum of an instruction's integer products is below 2^24, so floats hold it exactly.
class IntegerProducts {
 public:
  IntegerProducts(const Frame& /*frame*/, const WarpProduct& product, const FactorWords& words,
                  const FactorWords& /*stored*/)
      : product_(product) {
    widen(product.a.type, words, a_);
  }

  void add(const FactorWords& words, std::span<Words> columns) {
    widen(product_.b.type, words, b_);
    for (unsigned first = 0; first < columns.size(); first += 8) {
      Floats sums[8] = {};
      for (unsigned k = 0; k < product_.depth; ++k) {
        const float* row = reinterpret_cast<const float*>(&b_[k]) + first;
        unrolled<8>([&](unsigned i) { sums[i] += a_[k] * row[i]; });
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
  void widen(Type type, const FactorWords& words, Floats* values) const {
    const unsigned width = bits(type), spare = 32 - width;
    const s32 kept = is_signed(type) ? -1 : static_cast<s32>(low_bits(width));
    for (unsigned k = 0; k < product_.depth; ++k) {
      const Integers top = convert_vector<s32>(words[k * width / 32] << (spare - k * width % 32));
      values[k] = convert_vector<float>(top >> static_cast<s32>(spare) & kept);
    }
  }

  const WarpProduct& product_;
  Floats a_[Panel::most_depth], b_[Panel::most_depth];
};

class BitProducts {
 public:
  BitProducts(const Frame& /*frame*/, const WarpProduct& product, const FactorWords& words,
              const FactorWords& /*stored*/)
      : product_(product), a_(words) {}

  void add(const FactorWords& words, std::span<Words> columns) const {
    for (unsigned column = 0; column < columns.size(); ++column) {
      for (unsigned word = 0; word < product_.column_words(); ++word) {
        const u32 b = words[word][column];
        columns[column] += __builtin_elementwise_popcount(
            product_.counts_differences ? a_[word] ^ b : a_[word] & b);
      }
    }
  }

 private:
  const WarpProduct& product_;
  FactorWords a_;
};

Handler select_product(const ir::Instruction& instruction, ir::Control /*control*/) {
  const Type type = static_cast<const WarpProduct&>(*instruction.detail).a.type;
  if (type == Type::f64) return aligned<multiply_doubles>;
  if (type == Type::b1) return aligned<multiply<BitProducts>>;
  return is_float(type) ? aligned<multiply<FloatProducts>> : aligned<multiply<IntegerProducts>>;
}

void commit_products(const Frame& frame) { ++frame.wave.product_groups; }

/// A warp's share of a product is done when it is issued. But a kernel may reuse shared memory as
/// soon as one warp has waited, so that warp must not get ahead of the other three.
void wait_products(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive) return wave.gather(step, active, ~u32{0}, nullptr);
  const std::span warpgroup = std::span(wave.block.waves).subspan(wave.index / 4 * 4);
  for (const Wave& other : warpgroup.first(std::min<std::size_t>(warpgroup.size(), 4))) {
    if (other.alive == 0 || other.product_groups + step->operand(0) >= wave.product_groups)
      continue;
    wave.steps_left -= Wave::turn_polls;
    return wave.park(step, active, Strand::State::yielded);
  }
  LANEWISE_GO(step->next());
}

}  // namespace

void add_warp_product_handlers(Registry& registry) {
  registry.add(ir::op::mma, select_product);
  registry.add<aligned<multiply_quads>>(ir::op::mma_quads);
  registry.add<aligned<commit_products>>(ir::op::commit_products);
  registry.add<wait_products>(ir::op::wait_products);
}

}  // namespace lanewise::executive
// NOLINTEND(*-member-init)
