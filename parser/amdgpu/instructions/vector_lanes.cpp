// Vector moves, within a lane and between lanes.
#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/lanes.inc"
#include "parser/amdgpu/routes.h"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using enum Chip;

Value nothing(Alu& /*alu*/) { return {}; }

Value move(Alu& alu) { return alu.in(0, bits(alu.type()) == 64 ? Type::f64 : Type::f32); }

Value conditional_move(Alu& alu) { return alu.select(alu.in(2)[0], alu.in(1), alu.in(0)); }

Value packed_move(Alu& alu) {
  const u32 select = alu.context.field(Field::op_sel);
  alu.context.field(Field::op_sel_hi);  // Compilers set it either way, to no effect.
  return {alu.context.source(0)[select & 1], alu.context.source(1)[select >> 1 & 1]};
}

Value swap(Alu& alu) {
  const Operand a = alu.context.result()[0], b = alu.context.written_source(0)[0];
  alu.context.assign({a, b}, {b, a});
  return {};
}

/// The upper of each pair of groups in the result trades with the lower one in the source.
template <unsigned group>
Value swap_groups(Alu& alu) {
  Context& context = alu.context;
  const u32 flags = context.field(Field::op_sel);
  const auto or_else = (flags & 2) != 0 ? ir::MissingSource::zero : ir::MissingSource::skip;
  const auto take = [&](Operand from, unsigned side) {
    Route route{};
    for (unsigned lane = 0; lane < route.size(); ++lane) {
      route[lane] = (lane & group) == side ? lane ^ group : ir::route::left_out;
    }
    return follow(context, route, from, (flags & 1) != 0 ? ir::MissingSource::fetch : or_else);
  };
  const Operand a = context.result()[0], b = context.written_source(0)[0];
  const Routed for_a = take(b, group), for_b = take(a, 0);
  context.assign(a, alu.select(for_a.lanes, for_a.value, a));
  context.assign(b, alu.select(for_b.lanes, for_b.value, b));
  return {};
}

Value read_first_lane(Alu& alu) {
  alu.context.emit(op::read_first_lane, {alu.context.result()}, {alu.in(0)});
  return {};
}

template <const ir::Op& op>
Value one_lane(Alu& alu) {
  alu.context.emit(op, {alu.context.result()}, {alu.in(0), alu.in(1)});
  return {};
}

/// Adds the bits of one half of a mask that belong to lower lanes.
template <bool high>
Value count_lower_lanes(Alu& alu) {
  const Operand lane = alu.context.thread_state(ir::ThreadState::lane_id);
  Operand lower = high ? alu.word(op::shr, {~0U, alu.word(op::sub, {64, lane})})
                       : alu.word(op::bit_xor, {alu.word(op::shl, {~0U, lane}), ~0U});
  if (const Operand mask = alu.in(0)[0]; mask != ir::constant(~0U)) {
    lower = alu.word(op::bit_and, {mask, lower});
  }
  return alu.word(op::add, {alu.word(op::popcount, {lower}), alu.in(1)});
}

constexpr unsigned e64_only = quirk::no_sdwa | quirk::no_dpp;
constexpr unsigned swapping = e64_only | quirk::op_sel_as_flags;

// clang-format off
constexpr VectorRow table[] = {
    {"v_nop", vop1, 0, "", nothing},
    // Exceptions are not recorded, so there is nothing to clear.
    {"v_clrexcp", vop1, 53, "", nothing, both, e64_only},
    {"v_screen_partition_4se_b32", vop1, 55, "b32 = b32", nullptr, both, 0, Basis::privileged},
    {"v_mov_b32", vop1, 1, "b32 = b32", move},
    {"v_mov_b64", vop1, 56, "b64 = b64", move},
    {"v_pk_mov_b32", vop3p, 51, "f32x2 = f32x2 f32x2", packed_move},
    {"v_cndmask_b32", vop2, 0, "b32 = f32 f32 mask", conditional_move},
    {"v_swap_b32", vop1, 81, "b32 = v:b32", swap, both, quirk::plain_only},
    {"v_accvgpr_mov_b32", vop1, 82, "a:b32 = a:b32", move, both, quirk::plain_only},
    {"v_accvgpr_read_b32", vop3p, 88, "b32 = a:b32", move},
    {"v_accvgpr_write_b32", vop3p, 89, "a:b32 = b32", move},
    {"v_readfirstlane_b32", vop1, 2, "s:b32 = v:b32", read_first_lane, both, quirk::plain_only},
    {"v_readlane_b32", vop3, 649, "s:b32 = v:b32 s:b32", one_lane<op::read_lane>},
    {"v_writelane_b32", vop3, 650, "b32 = s:b32 s:b32", one_lane<op::write_lane>},
    {"v_mbcnt_lo_u32_b32", vop3, 652, "u32 = b32 u32", count_lower_lanes<false>},
    {"v_mbcnt_hi_u32_b32", vop3, 653, "u32 = b32 u32", count_lower_lanes<true>},
    {"v_permlane16_swap_b32", vop1, 89, "b32 = v:b32", swap_groups<16>, gfx950, swapping},
    {"v_permlane32_swap_b32", vop1, 90, "b32 = v:b32", swap_groups<32>, gfx950, swapping},
};
// clang-format on

}  // namespace

std::vector<Row> vector_lanes_rows() { return rows_of(table); }

}  // namespace lanewise::parser::amdgpu
