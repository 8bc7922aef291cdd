// The handler of `tmem_product`. Each factor is decoded once for a block, and D stays in place.
#include "executive/interpreter/block.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/tmem_plan.h"
#include "executive/interpreter/vectorised/matrix/nvidia/arithmetic.h"
#include "executive/interpreter/vectorised/matrix/nvidia/group_sum.h"
#include "executive/interpreter/vectorised/matrix/nvidia/shared_matrix.h"
#include "ir/ops/tensor_memory.inc"

// NOLINTBEGIN(*-member-init): panels and words are filled as deep as they are read
namespace lanewise::executive {
namespace {

using namespace matrix;
using ir::Type;
using Input = TmemPlan::Input;

constexpr u32 slab_lanes = TensorMemory::slab_lanes, warp_lanes = TensorMemory::warp_lanes;

/// The 16 lanes of one block's tensor memory that compute 16 rows of D.
class Slab {
 public:
  Slab(const TmemPlan& plan, unsigned block, u32 lane)
      : plan_(plan), block_(block), lane_(lane), memory_(plan.group[block].tensor_memory) {}

  void read_a(FactorWords& words, FactorWords& stored) const {
    const ir::WarpProduct& product = plan_.product;
    if (plan_.form.a_in_tmem) {
      note_columns(plan_.frame, memory_.cell(lane_, plan_.a_column), product.row_words(), false);
      const u32 kept = plan_.a_packed == 4 ? 0x3c3c3c3c : ~u32{0};
      for (unsigned i = 0; i < product.row_words(); ++i) words[i] = *at(plan_.a_column + i) & kept;
    } else {
      read_shared(plan_.frame,
                  shared_factor(plan_.group[block_].shared.data(), plan_.pair(Input::a), product.a,
                                plan_.a_packed),
                  {plan_.row_at(lane_), slab_lanes, product.row_words()}, words.data());
    }
    if (product.sparse) fill_gaps(plan_.frame, product, read_positions(), words, stored);
    if (product.negated) negate(product, words);
  }

  /// Each warp's lanes have their own copy of all the scales, 32 rows or columns to a column.
  void read_scales(u32 first_column, unsigned count, ProductScales& scales) const {
    const ir::WarpProduct& product = plan_.product;
    const u32 a_column = plan_.a_scale_column + plan_.row_at(lane_) / warp_lanes;
    note_columns(plan_.frame, memory_.cell(lane_, a_column), 1, false);
    const Words of_a = *at(a_column);
    scales.a.decode(product.scale_type, product.scales, of_a >> 8 * plan_.a_scale_byte);
    u32 of_b[chunk_lanes] = {};
    for (u32 done = 0; done < count; done += 8) {
      const u32 column = first_column + done, b_column = plan_.b_scale_column + column / warp_lanes;
      const u32 lane = lane_ / warp_lanes * warp_lanes + column % warp_lanes;
      note_columns(plan_.frame, memory_.cell(lane / slab_lanes * slab_lanes, b_column), 1, false);
      std::memcpy(of_b + done, memory_.cell(lane, b_column), 8 * sizeof(u32));
    }
    scales.b.decode(product.scale_type, product.scales,
                    load_vector(of_b) >> 8 * plan_.b_scale_byte);
  }

  /// Calls `add` on some columns of D, as words of f32 or s32.
  template <class Add>
  void update(u32 first_column, unsigned count, Add add) const {
    Words* cells = at(plan_.d.column + first_column);
    note_columns(plan_.frame, memory_.cell(lane_, plan_.d.column + first_column), count, true);
    const bool accumulates = (plan_.frame.mask(Input::accumulates) >> plan_.thread & 1) != 0,
               halves = plan_.sums == Type::f16;
    const u64 disabled = disabled_lanes();
    Words copies[chunk_lanes];
    const std::span columns(disabled == 0 ? cells : copies, count);
    const auto scale = std::bit_cast<float>((127 - plan_.form.halvings) << 23);
    if (!accumulates || halves || disabled != 0 || scale != 1) {
      for (unsigned i = 0; i < count; ++i) {
        columns[i] = halves ? widened(cells[i]) : cells[i];
        if (!accumulates) columns[i] = 0;
        if (scale != 1)
          columns[i] = __builtin_bit_cast(Words, __builtin_bit_cast(Floats, columns[i]) * scale);
      }
    }
    add(columns);
    if (!halves && disabled == 0) return;
    for (unsigned i = 0; i < count; ++i)
      cells[i] = blend(disabled, cells[i], halves ? narrowed(columns[i]) : columns[i]);
  }

 private:
  [[nodiscard]] Words* at(u32 column) const {
    return reinterpret_cast<Words*>(memory_.cell(lane_, column));
  }

  [[nodiscard]] u64 disabled_lanes() const {
    if (plan_.frame.step->input_count == Input::disabled_lanes) return 0;
    const u32 bit = block_ * ir::tmem_lanes + lane_;
    return plan_.word(Input::disabled_lanes + bit / 32) >> bit % 32 & 0xffff;
  }

  [[nodiscard]] Positions read_positions() const {
    const Words* metadata = at(plan_.metadata_column);
    if (plan_.product.sparse_unit_bits() == 8)
      return {metadata[0], metadata[0] >> 16, metadata[1], metadata[1] >> 16};
    // Lanes i and i + 8 have the two halves of K, and each has them for rows i and i + 8.
    const Lines table{*metadata, *metadata};
    const Words row = lane_numbers % 8, shift = lane_numbers / 8 * 16;
    return {look_up(table.data(), row) >> shift, look_up(table.data(), row + 8) >> shift};
  }

  const TmemPlan& plan_;
  unsigned block_;
  u32 lane_;
  const TensorMemory& memory_;
};

/// Some columns of B, from a share of them: a part of D, or what one block of a pair holds.
void read_b(const TmemPlan& plan, unsigned share, u32 first, unsigned count, FactorWords& words) {
  const ir::WarpProduct& product = plan.product;
  const bool paired = plan.blocks == 2;
  const u32 before = paired ? 0 : share * product.columns / plan.parts + plan.column_shift;
  read_shared(plan.frame,
              shared_factor(plan.group[paired ? share : 0].shared.data(), plan.pair(Input::b),
                            product.b, plan.b_packed),
              {before + first, count, product.column_words()}, words.data());
  if (const u32 zeroed = plan.zeroed_columns(share, first); zeroed != 0) {
    for (unsigned i = 0; i < product.column_words(); ++i) words[i] = blend(zeroed, 0, words[i]);
  }
}

template <class Arithmetic>
void multiply(const TmemPlan& plan, unsigned block) {
  const Arithmetic arithmetic(plan.frame, plan.product, plan.sums);
  typename Arithmetic::Factor a[TensorMemory::slabs], b;
  FactorWords words, stored;
  ProductScales scales;
  for (u32 lane = 0; lane < ir::tmem_lanes; lane += slab_lanes) {
    if (!plan.uses(lane)) continue;
    Slab(plan, block, lane).read_a(words, stored);
    arithmetic.read_a(words, stored, a[lane / slab_lanes]);
  }
  const unsigned shares = std::max(plan.parts, plan.blocks), width = plan.product.columns / shares;
  for (unsigned share = 0; share < shares; ++share) {
    for (u32 first = 0; first < width; first += chunk_lanes) {
      const unsigned count = std::min(width - first, chunk_lanes);
      read_b(plan, share, first, count, words);
      arithmetic.read_b(words, b);
      const u32 column = plan.parts == 1 ? share * width + first : first;
      for (u32 lane = 0; lane < ir::tmem_lanes; lane += slab_lanes) {
        if (!plan.uses(lane) || (plan.parts != 1 && plan.part_at(lane) != share)) continue;
        const Slab slab(plan, block, lane);
        if (plan.product.scales != 0) slab.read_scales(column, count, scales);
        slab.update(column, count, [&](std::span<Words> columns) {
          arithmetic.add(a[lane / slab_lanes], b, scales, columns);
        });
      }
    }
  }
}

void multiply_for_each_thread(const Frame& frame) {
  for (const unsigned thread : frame.lanes()) {
    const TmemPlan plan(frame, thread);
    auto* compute = multiply<FloatProducts>;
    if (plan.sums == Type::s32) compute = multiply<IntegerProducts>;
    if (plan.product.a.type == Type::e2m1) compute = multiply<GroupProducts>;
    for (unsigned block = 0; block < plan.blocks; ++block) compute(plan, block);
  }
}

}  // namespace

void add_tensor_product_handlers(Registry& registry) {
  registry.add<simple<multiply_for_each_thread>>(ir::op::tmem_product);
}

}  // namespace lanewise::executive
// NOLINTEND(*-member-init)
