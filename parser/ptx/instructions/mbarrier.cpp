// mbarriers, and the stores and reductions that signal one.
#include "ir/ops/async.inc"
#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/memory.inc"
#include "parser/ptx/instructions/async_operands.h"

namespace lanewise::parser::ptx {
namespace {

using ir::MbarrierUpdate;

constexpr Operand none = ir::constant(0), one = ir::constant(1);

/// The address of an mbarrier, or of data that is written along with one.
ir::Address shared_address(Context& c, unsigned index) {
  const ir::Address address = c.address(index, c.space());
  if (address.space != ir::Space::shared && address.space != ir::Space::generic)
    c.invalid(c.operand(index), "this must be an address in shared memory");
  return address;
}

ir::Instruction& emit(Context& c, const ir::Op& op, const ir::Address& barrier,
                      std::initializer_list<Operand> values) {
  ir::Instruction& instruction = c.ir.access(op, Type::none, barrier, sizeof(u64));
  instruction.inputs.insert(instruction.inputs.end(), values);
  return instruction;
}

/// Returns the high word of the barrier as it was.
Operand update(Context& c, const ir::Address& barrier, Operand arrivals, Operand leavers,
               Operand bytes, MbarrierUpdate kind = MbarrierUpdate::thread) {
  const Operand state = c.ir.temporary()[0];
  emit(c, op::mbarrier_update, barrier, {arrivals, leavers, bytes}).with(kind).results = {state};
  return state;
}

Operand negated(Context& c, Operand word) { return c.ir.compute(op::sub, Type::u32, {0, word})[0]; }

void check_order_and_scope(Context& c) {
  if (c.which("relaxed|acquire|release").has_value() != c.which("cta|cluster").has_value())
    c.invalid("a memory order and a scope go together");
}

bool is_constant(const Expression& operand) { return operand.kind == Expression::Kind::integer; }

void initialise(Context& c) { emit(c, op::mbarrier_init, shared_address(c, 0), {c.in(1)[0]}); }
void invalidate(Context& c) { emit(c, op::mbarrier_invalidate, shared_address(c, 0), {}); }

void count_bytes(Context& c) {
  check_order_and_scope(c);
  const Operand bytes = c.in(1)[0];
  update(c, shared_address(c, 0), none, none,
         c.which("expect_tx|complete_tx") == 0 ? bytes : negated(c, bytes));
}

void arrive(Context& c) {
  check_order_and_scope(c);
  const bool drops = c.which("arrive|arrive_drop") == 1, expects = c.has("expect_tx"),
             early = c.has("noComplete"), counted = c.operand_count() == 3 && !expects;
  if (counted && !early) c.require({90, 78}, "a count without .noComplete");
  const bool discards = c.operand(0).text == "_";
  if (discards && !drops) c.require({80, 71}, "_");
  if (!discards && c.has("shared::cluster"))
    c.invalid(c.operand(0), "with .shared::cluster the result must be '_'");
  if (counted && is_constant(c.operand(2)) && c.immediate(2) == 0)
    c.invalid(c.operand(2), "the count cannot be zero");
  const Operand arrivals = counted ? c.in(2)[0] : one;
  const Operand state = update(c, shared_address(c, 1), arrivals, drops ? arrivals : none,
                               expects ? c.in(2)[0] : none,
                               early ? MbarrierUpdate::no_complete : MbarrierUpdate::thread);
  c.ir.assign(c.out(), {none, state});
}

void test(Context& c) {
  check_order_and_scope(c);
  if (c.operand_count() == 4) c.in(3);
  if (c.has("parity") && is_constant(c.operand(2)) && c.immediate(2) > 1)
    c.invalid(c.operand(2), "a parity is 0 or 1");
  const Value parity =
      c.has("parity") ? c.in(2) : c.ir.compute(op::shr, Type::u32, {c.in(2)[1], 31});
  const Operand complete = c.out()[0];
  emit(c, op::mbarrier_test, shared_address(c, 1), {parity[0]}).results = {complete};
}

void pending_count(Context& c) {
  const Value field = c.ir.compute(op::shr, Type::u32, {c.in(1)[1], ir::mbarrier_pending_shift});
  c.ir.emit(op::bit_and, Type::u32, {c.out()},
            {negated(c, field[0]), low_bits(ir::mbarrier_count_bits)});
}

/// Without .noinc the thread first adds the arrival that its copies then make.
/// ptxas takes a 32-bit register for a shared address even without `.shared`, and CCCL relies on
/// it.
void arrive_after_copies(Context& c) {
  const Expression& brackets = c.operand(0);
  const DataType* base =
      brackets.kind == Expression::Kind::address ? c.register_type(*brackets.items[0]) : nullptr;
  const ir::Address barrier = c.space() != StateSpace::shared && base != nullptr && base->bits == 32
                                  ? c.address(0, StateSpace::shared)
                                  : shared_address(c, 0);
  update(c, barrier, c.has("noinc") ? one : none, none, none, MbarrierUpdate::after_copies);
}

/// The destination of st.async or red.async. The forms that have no mbarrier release to global.
ir::Address async_destination(Context& c) {
  if (c.operand_count() == 3) return shared_address(c, 0);
  c.ir.emit(op::fence);
  return c.address(0, c.space());
}

void signal_written(Context& c, u32 bytes) {
  if (c.operand_count() == 3) update(c, shared_address(c, 2), none, none, ir::constant(-bytes));
}

void store(Context& c) {
  const unsigned elements = c.vector_size(), bytes = elements * c.type().bytes();
  if (bytes > 16) c.invalid("a vector access has at most 16 bytes");
  const std::vector<Operand> words = c.read_words(1, c.type(), elements);
  c.ir.store(async_destination(c), ir::integer_type(8 * std::min(bytes, 4U), false), words, bytes);
  signal_written(c, bytes);
}

void reduce(Context& c) {
  const DataType& type = c.type();
  const Value value = c.in(1), old = c.ir.temporary(type.words());
  ir::Instruction& atomic = c.ir.access(op::atomic, type.type, async_destination(c), type.bytes())
                                .with(reduction(c).value_or(ir::Combine::add));
  atomic.results.assign(old.begin(), old.end());
  atomic.inputs.insert(atomic.inputs.end(), value.begin(), value.end());
  signal_written(c, type.bytes());
}

// clang-format off
constexpr Form forms[] = {
    {"mbarrier init {$shared} b64", "* u32", {80, 70}, initialise},
    {"mbarrier inval {$shared} b64", "*", {80, 70}, invalidate},
    {"mbarrier expect_tx|complete_tx {relaxed} {cta|cluster} {$anyshared} b64", "* u32", {90, 80}, count_bytes},
    {"mbarrier arrive|arrive_drop {release@80:80|relaxed@90:86} {cta|cluster@90:80} {$shared|shared::cluster@90:80} b64",
     "T * u32?", {80, 70}, arrive},
    {"mbarrier arrive|arrive_drop expect_tx {release|relaxed@90:86} {cta|cluster} {$anyshared} b64",
     "T * u32", {90, 80}, arrive},
    {"mbarrier arrive|arrive_drop noComplete {release@80:80} {cta} {$shared} b64", "T * u32", {80, 70}, arrive},
    {"mbarrier test_wait {acquire@80:80|relaxed@90:86} {cta|cluster@90:80} {$shared} b64", "pred * T", {80, 70}, test},
    {"mbarrier test_wait parity {acquire@80:80|relaxed@90:86} {cta|cluster@90:80} {$shared} b64", "pred * u32", {80, 71}, test},
    {"mbarrier try_wait {acquire@90:80|relaxed@90:86} {cta|cluster} {$shared} b64", "pred * T u32?", {90, 78}, test},
    {"mbarrier try_wait parity {acquire@90:80|relaxed@90:86} {cta|cluster} {$shared} b64", "pred * u32 u32?", {90, 78}, test},
    {"mbarrier pending_count b64", "u32 T", {80, 70}, pending_count},
    {"cp async mbarrier arrive {noinc} {$shared} b64", "*", {80, 70}, arrive_after_copies},
    {"st async ~{weak} {$anyshared} $signals {v2|v4} b32|b64|u32|u64|s32|s64|f32|f64", "* * *", {90, 81}, store},
    {"st async ~{weak} {$anyshared} $signals b128", "* * *", {90, 92}, store},
    {"st async cluster {shared::cluster} $signals {v2|v4} b32|b64|u32|u64|s32|s64|f32|f64", "* * *", {90, 81}, store},
    {"st async ~{mmio} release ~gpu|sys {global} b8|$bits|$anyint|f32|f64", "* *", {100, 87}, store},
    {"red async relaxed cluster {shared::cluster} $signals inc|dec u32", "* T *", {90, 81}, reduce},
    {"red async relaxed cluster {shared::cluster} $signals min|max u32|s32", "* T *", {90, 81}, reduce},
    {"red async relaxed cluster {shared::cluster} $signals and|or|xor b32", "* T *", {90, 81}, reduce},
    {"red async relaxed cluster {shared::cluster} $signals add u32|s32|u64|s64", "* T *", {90, 81}, reduce},
    {"red async ~{mmio} release ~gpu|sys {global} add u32|s32|u64|s64", "* T", {100, 87}, reduce},
    {"red async ~{mmio} release ~gpu|sys {global} min|max u32|s32", "* T", {100, 87}, reduce},
};
// clang-format on

}  // namespace

std::span<const Form> mbarrier_forms() { return forms; }

}  // namespace lanewise::parser::ptx
