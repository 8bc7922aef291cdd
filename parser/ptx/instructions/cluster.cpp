// Clusters, and what else sm_90 adds for the warps of a specialised kernel to work together.
#include "ir/ops/cluster.inc"

#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/wave.inc"
#include "parser/ptx/instructions/async_operands.h"
#include "parser/ptx/instructions/tcgen05.h"

namespace lanewise::parser::ptx {
namespace {

template <const ir::Op& op>
void just(Context& c) {
  c.ir.emit(op);
}

/// An operand that is a shared address, or with no state space a generic one.
Value shared_pointer(Context& c) {
  const Expression& source = c.operand(1);
  const bool generic = c.space() == StateSpace::generic;
  if (c.type().bits == 32 && generic) c.unsupported("a generic address of 32 bits");
  if (source.kind != Expression::Kind::name || c.register_type(source) != nullptr) return c.in(1);
  const Declaration* variable = c.symbol(source).declaration;
  if (variable == nullptr || variable->space != StateSpace::shared)
    c.invalid(source, "'{}' is not a .shared variable", source.text);
  if (generic) c.unsupported("a variable without .shared::cluster");
  return c.address_of(source);
}

void map_address(Context& c) {
  const Value address = shared_pointer(c);
  const Operand low =
      c.ir.compute(op::insert, Type::u32, {c.in(2), address[0], ir::shared_rank_shift, 8})[0];
  c.ir.assign(c.out(), c.type().bits == 64 ? Value(low, address[1]) : Value(low));
}

void rank_of_address(Context& c) {
  c.ir.emit(op::shr, Type::u32, {c.out()}, {shared_pointer(c)[0], ir::shared_rank_shift});
}

/// The leader is the lowest of the members.
void elect(Context& c) {
  if (c.operand(0).kind != Expression::Kind::pair || c.operand(0).items[1]->text == "_")
    c.invalid(c.operand(0), "expected a lane and a predicate, as in a|p");
  const Value members = c.ir.compute(op::ballot, Type::none, {c.in(1), 1});
  const Value leader = c.ir.compute(op::leading_zeros, Type::u32,
                                    {c.ir.compute(op::reverse_bits, Type::u32, {members})});
  c.ir.assign(c.second_out(), c.ir.compare(ir::Relation::equal, Type::u32, leader,
                                           c.ir.thread_state(ir::ThreadState::lane_id)));
  c.ir.assign(c.out(), leader);
}

/// Registers are not rationed here.
void set_register_limit(Context& c) {
  require_specific_target(c);
  const u64 count = c.immediate(0);
  if (count < 24 || count > 256 || count % 8 != 0)
    c.invalid(c.operand(0), "the count is a multiple of 8 from 24 to 256");
  c.ir.emit(op::gather_lanes, {}, {~0U});
}

void try_cancel(Context& c) {
  c.ir.emit(op::cluster_cancel, {}, {read_short_address(c, 0), read_short_address(c, 1)})
      .with(c.has("multicast::cluster::all"));
}

void is_cancelled(Context& c) {
  const Value flag = c.ir.compute(op::bit_and, Type::u32, {c.in(1)[2], 1});
  c.ir.assign(c.out(), c.ir.compare(ir::Relation::not_equal, Type::u32, flag, 0));
}

Value cancelled_coordinate(Context& c, unsigned axis) {
  const Value answer = c.in(1);
  if (axis == 0) return answer[0];
  return c.ir.compute(op::extract, Type::u32, {answer[1], 16 * (axis - 1), 16});
}

void first_cancelled_block(Context& c) {
  if (const auto axis = c.which("get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z"))
    return c.ir.assign(c.out(), cancelled_coordinate(c, *axis));
  const std::vector<Value> results = c.written_vector(c.operand(0), c.type(), 4);
  for (unsigned axis = 0; axis < 3; ++axis)
    c.ir.assign(results[axis], cancelled_coordinate(c, axis));
}

/// A cluster runs on one host thread, its copies finish as they start, and grids run one by one.
void already_ordered(Context& /*c*/) {}

// clang-format off
constexpr Form forms[] = {
    {"barrier cluster arrive ~{release@90:80|relaxed@90:80} ~{aligned}", "", {90, 78}, just<op::cluster_arrive>},
    {"barrier cluster wait ~{acquire@90:80} ~{aligned}", "", {90, 78}, just<op::cluster_wait>},
    {"mapa {shared::cluster} u32|u64", "T T u32", {90, 78}, map_address},
    {"getctarank {shared::cluster} u32|u64", "u32 T", {90, 78}, rank_of_address},
    {"elect sync", "u32|pred u32", {90, 80}, elect},
    {"setmaxnreg ~inc|dec sync aligned u32", "*", {90, 80}, set_register_limit},
    {"griddepcontrol ~launch_dependents|wait", "", {90, 78}, already_ordered},

    {"clusterlaunchcontrol try_cancel async ~{shared::cta} $signals {multicast::cluster::all@100f:86} b128", "* *", {100, 86}, try_cancel},
    {"clusterlaunchcontrol query_cancel is_canceled pred b128", "T U", {100, 86}, is_cancelled},
    {"clusterlaunchcontrol query_cancel get_first_ctaid v4 b32 b128", "* U", {100, 86}, first_cancelled_block},
    {"clusterlaunchcontrol query_cancel get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z b32 b128", "T U", {100, 86}, first_cancelled_block},

    {"fence mbarrier_init release cluster", "", {90, 80}, already_ordered},
    {"fence acquire sync_restrict::shared::cluster cluster", "", {90, 86}, already_ordered},
    {"fence release sync_restrict::shared::cta cluster", "", {90, 86}, already_ordered},
    {"fence proxy alias", "", {70, 75}, already_ordered},
    {"fence proxy async ~{global|shared::cta|shared::cluster}", "", {90, 80}, already_ordered},
    {"fence proxy async::generic acquire sync_restrict::shared::cluster cluster", "", {90, 86}, already_ordered},
    {"fence proxy async::generic release sync_restrict::shared::cta cluster", "", {90, 86}, already_ordered},
    {"fence proxy tensormap::generic release ~$scope", "", {90, 83}, just<op::fence>},
    {"membar proxy alias", "", {60, 75}, already_ordered},
};
// clang-format on

}  // namespace

std::span<const Form> cluster_forms() { return forms; }

}  // namespace lanewise::parser::ptx
