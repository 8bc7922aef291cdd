// The handlers of NVIDIA's matrix products.
#include <algorithm>

#include "executive/interpreter/block.h"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/matrix/nvidia/arithmetic.h"
#include "executive/interpreter/vectorised/matrix/nvidia/group_sum.h"
#include "executive/interpreter/vectorised/matrix/nvidia/stepwise.h"
#include "ir/ops/warp_matrix.inc"

// NOLINTBEGIN(*-member-init): panels and words are filled as deep as they are read
namespace lanewise::executive {
namespace {

using namespace matrix;
using ir::Type;
using ir::WarpProduct;

/// Reads the operands of an instruction, and adds products to up to 16 columns at a time.
template <class Arithmetic>
void multiply(const Frame& frame) {
  require_whole_warp(frame);
  const ir::Instruction& source = frame.source();
  const auto& product = static_cast<const WarpProduct&>(*source.detail);
  FactorWords words, stored;
  Words columns[256];
  read_a(frame, product, words, stored);
  read_c(frame, product, source.type, columns);
  ProductScales scales;
  if (product.scales != 0) read_scales(frame, product, scales);
  const Arithmetic arithmetic(frame, product, source.type);
  typename Arithmetic::Factor a, b;
  arithmetic.read_a(words, stored, a);
  for (unsigned first = 0; first < product.columns; first += chunk_lanes) {
    read_b(frame, product, first, words);
    arithmetic.read_b(words, b);
    arithmetic.add(a, b, scales, {columns + first, std::min(product.columns - first, chunk_lanes)});
  }
  write_d(frame, product, source.type, columns);
}

class BitProducts {
 public:
  using Factor = FactorWords;

  BitProducts(const Frame& /*frame*/, const WarpProduct& product, Type /*sums*/)
      : product_(product) {}

  static void read_a(FactorWords& words, FactorWords& /*stored*/, Factor& a) { a = words; }
  static void read_b(FactorWords& words, Factor& b) { b = words; }

  void add(const Factor& a, const Factor& words, const ProductScales& /*scales*/,
           std::span<Words> columns) const {
    for (unsigned column = 0; column < columns.size(); ++column) {
      for (unsigned word = 0; word < product_.column_words(); ++word) {
        const u32 b = words[word][column];
        columns[column] +=
            __builtin_elementwise_popcount(product_.counts_differences ? a[word] ^ b : a[word] & b);
      }
    }
  }

 private:
  const WarpProduct& product_;
};

Handler select_product(const ir::Instruction& instruction, ir::Control /*control*/) {
  const Type type = static_cast<const WarpProduct&>(*instruction.detail).a.type;
  if (type == Type::f64) return aligned<multiply_doubles>;
  if (type == Type::b1) return aligned<multiply<BitProducts>>;
  if (type == Type::e2m1) return aligned<multiply<GroupProducts>>;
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
