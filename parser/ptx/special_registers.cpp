// PTX's special registers.
#include "ir/async.h"
#include "ir/ops/bits.inc"
#include "ir/ops/cluster.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/state.inc"
#include "ir/ops/system.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

using ir::ThreadState;

struct Special {
  std::string_view name;
  bool has_axes;
  Since since;
  Value (*read)(ir::Builder&, unsigned axis);
};

template <ThreadState state>
Value thread_state(ir::Builder& ir, unsigned axis) {
  return ir.thread_state(state, axis);
}

Value block_id(ir::Builder& ir, unsigned axis) {
  return ir.compute(op::block_id, Type::none, {axis});
}

/// `pattern` shifted left by the lane's number, and then perhaps inverted.
template <u32 pattern, u32 flip>
Value lane_mask(ir::Builder& ir, unsigned /*axis*/) {
  const Value shifted =
      ir.compute(op::shl, Type::u32, {pattern, ir.thread_state(ThreadState::lane_id)});
  return ir.compute(op::bit_xor, Type::u32, {shifted, flip});
}

Value clock64(ir::Builder& ir, unsigned /*axis*/) { return ir.compute(op::clock, Type::none, {}); }

template <unsigned word>
Value clock32(ir::Builder& ir, unsigned axis) {
  return clock64(ir, axis)[word];
}

template <ir::ClusterState state>
Value cluster_state(ir::Builder& ir, unsigned /*axis*/) {
  const Value value = ir.temporary();
  ir.emit(op::cluster_state, {value}).with(state);
  return value;
}

/// The quotient or remainder of a number of blocks by the cluster's size.
template <const ir::Op& op, Value (*blocks)(ir::Builder&, unsigned)>
Value by_cluster(ir::Builder& ir, unsigned axis) {
  return ir.compute(op, Type::u32,
                    {blocks(ir, axis), ir.thread_state(ThreadState::cluster_size, axis)});
}

Value cluster_blocks(ir::Builder& ir, unsigned /*axis*/) {
  const auto size = [&](unsigned axis) { return ir.thread_state(ThreadState::cluster_size, axis); };
  return ir.compute(op::mul, Type::u32,
                    {ir.compute(op::mul, Type::u32, {size(0), size(1)}), size(2)});
}

Value is_explicit_cluster(ir::Builder& ir, unsigned axis) {
  return ir.compare(ir::Relation::not_equal, Type::u32,
                    cluster_state<ir::ClusterState::is_explicit>(ir, axis), 0);
}

/// The driver sets two of the 32, in a cooperative launch.
std::optional<Value> environment_register(ir::Builder& ir, std::string_view name) {
  if (!name.starts_with("%envreg")) return std::nullopt;
  if (name == "%envreg1") return cluster_state<ir::ClusterState::workspace_high>(ir, 0);
  if (name == "%envreg2") return cluster_state<ir::ClusterState::workspace_low>(ir, 0);
  for (unsigned number = 0; number < 32; ++number) {
    if (name == fmt::format("%envreg{}", number)) return ir::constant(0);
  }
  return std::nullopt;
}

template <unsigned part>
Value processor_state(ir::Builder& ir, unsigned /*axis*/) {
  const Value state = ir.temporary(4);
  ir.emit(op::processor_state, {state});
  return state[part];
}

/// The block's shared memory plus some bytes, rounded down to a multiple of `unit`.
template <u32 more, u32 unit>
Value shared_bytes(ir::Builder& ir, unsigned axis) {
  const Value sum = ir.compute(op::add, Type::u32, {processor_state<3>(ir, axis), more});
  return ir.compute(op::bit_and, Type::u32, {sum, -unit});
}

Value launch_id(ir::Builder& ir, unsigned /*axis*/) {
  return ir.compute(op::launch_id, Type::none, {});
}

template <u32 value>
Value fixed(ir::Builder& /*ir*/, unsigned /*axis*/) {
  return ir::constant(value);
}

/// Cooperative groups keep the scratch of tiles wider than a warp in the reserved shared memory, so
/// a kernel that asks where that is may use it.
Value reserved_scratch(ir::Builder& ir, unsigned /*axis*/) {
  ir.kernel().shared_base = 0;
  return ir::constant(0);
}

Value zero64(ir::Builder& /*ir*/, unsigned /*axis*/) { return {ir::constant(0), ir::constant(0)}; }

constexpr Special specials[] = {
    {"%tid", true, {}, thread_state<ThreadState::thread_id>},
    {"%ntid", true, {}, thread_state<ThreadState::block_size>},
    {"%ctaid", true, {}, block_id},
    {"%nctaid", true, {}, thread_state<ThreadState::grid_size>},
    {"%clusterid", true, {90, 78}, by_cluster<op::div, block_id>},
    {"%nclusterid", true, {90, 78}, by_cluster<op::div, thread_state<ThreadState::grid_size>>},
    {"%cluster_ctaid", true, {90, 78}, by_cluster<op::rem, block_id>},
    {"%cluster_nctaid", true, {90, 78}, thread_state<ThreadState::cluster_size>},
    {"%cluster_ctarank", false, {90, 78}, cluster_state<ir::ClusterState::rank>},
    {"%cluster_nctarank", false, {90, 78}, cluster_blocks},
    {"%is_explicit_cluster", false, {90, 78}, is_explicit_cluster},
    {"%laneid", false, {}, thread_state<ThreadState::lane_id>},
    {"%warpid", false, {}, thread_state<ThreadState::wave_id>},
    {"%dynamic_smem_size", false, {20, 41}, thread_state<ThreadState::dynamic_shared_bytes>},
    {"%lanemask_eq", false, {20, 20}, lane_mask<1, 0>},
    {"%lanemask_ge", false, {20, 20}, lane_mask<~0U, 0>},
    {"%lanemask_gt", false, {20, 20}, lane_mask<~1U, 0>},
    {"%lanemask_lt", false, {20, 20}, lane_mask<~0U, ~0U>},
    {"%lanemask_le", false, {20, 20}, lane_mask<~1U, ~0U>},
    {"%clock", false, {}, clock32<0>},
    {"%clock_hi", false, {20, 50}, clock32<1>},
    {"%clock64", false, {20, 20}, clock64},
    {"%globaltimer", false, {30, 31}, clock64},
    {"%globaltimer_lo", false, {30, 31}, clock32<0>},
    {"%globaltimer_hi", false, {30, 31}, clock32<1>},
    {"%smid", false, {}, processor_state<0>},
    {"%nsmid", false, {20, 20}, processor_state<1>},
    {"%nwarpid", false, {20, 20}, processor_state<2>},
    {"%gridid", false, {}, launch_id},
    {"%total_smem_size", false, {20, 41}, shared_bytes<127, 128>},
    {"%aggr_smem_size", false, {90, 81}, shared_bytes<1024, 1>},
    {"%reserved_smem_offset_begin", false, {80, 76}, fixed<0>},
    {"%reserved_smem_offset_end", false, {80, 76}, fixed<0x120>},
    {"%reserved_smem_offset_cap", false, {80, 76}, fixed<1024>},
    {"%reserved_smem_offset_0", false, {80, 76}, reserved_scratch},
    {"%reserved_smem_offset_1", false, {80, 76}, reserved_scratch},
    {"%current_graph_exec", false, {50, 80}, zero64},
    {"%pm0", false, {}, fixed<0>},
    {"%pm1", false, {}, fixed<0>},
    {"%pm2", false, {}, fixed<0>},
    {"%pm3", false, {}, fixed<0>},
    {"%pm4", false, {20, 30}, fixed<0>},
    {"%pm5", false, {20, 30}, fixed<0>},
    {"%pm6", false, {20, 30}, fixed<0>},
    {"%pm7", false, {20, 30}, fixed<0>},
    {"%pm0_64", false, {50, 40}, zero64},
    {"%pm1_64", false, {50, 40}, zero64},
    {"%pm2_64", false, {50, 40}, zero64},
    {"%pm3_64", false, {50, 40}, zero64},
    {"%pm4_64", false, {50, 40}, zero64},
    {"%pm5_64", false, {50, 40}, zero64},
    {"%pm6_64", false, {50, 40}, zero64},
    {"%pm7_64", false, {50, 40}, zero64},
};

}  // namespace

std::optional<Value> special_register(Context& context, const Expression& name) {
  if (!name.is_plain_name() || context.register_type(name) != nullptr) return std::nullopt;
  std::string_view axis = name.text;
  const std::string_view base = take_word(axis, '.');
  for (const Special& special : specials) {
    if (special.name != base) continue;
    const std::size_t index = std::string_view("xyzwrgba").find(axis);
    if (special.has_axes ? axis.size() != 1 || index == std::string_view::npos : !axis.empty())
      break;
    context.require(special.since, name.text);
    return index % 4 == 3 ? ir::constant(0) : special.read(context.ir, index % 4);
  }
  return environment_register(context.ir, name.text);
}

}  // namespace lanewise::parser::ptx
