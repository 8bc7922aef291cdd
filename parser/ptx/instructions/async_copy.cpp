// cp.async, and the groups that it shares with the bulk copies.
#include "ir/async.h"
#include "ir/ops/async.inc"
#include "ir/ops/bits.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

/// How many bytes to read, from an operand that is either that number or a predicate to read none.
Value read_size(Context& c, u64 bytes) {
  const Expression& operand = c.operand(3);
  const DataType* declared = c.register_type(operand);
  if (declared != nullptr && declared->kind == DataType::Kind::predicate) {
    c.require({80, 75}, "ignore-src");
    return c.ir.compute(op::select, Type::u32, {c.read(operand, *declared), 0, bytes});
  }
  if (operand.kind == Expression::Kind::integer && operand.bits > bytes)
    c.invalid(operand, "a copy of {} bytes cannot read more than that", bytes);
  return c.read(operand, data_type("u32"));
}

void copy(Context& c) {
  const u64 bytes = c.immediate(2);
  if (c.which("ca|cg") == 1 && bytes != 16) c.invalid(c.operand(2), "with .cg the size is 16");
  if (bytes != 4 && bytes != 8 && bytes != 16) c.invalid(c.operand(2), "the size is 4, 8 or 16");
  const bool hinted = c.has("L2::cache_hint");
  const std::size_t count = c.operand_count() - (hinted ? 1 : 0);
  if (count != 3 && count != 4) c.invalid("a cache policy goes with .L2::cache_hint");
  if (hinted) c.read(c.operand(count), data_type("b64"));
  const Value read = count == 4 ? read_size(c, bytes) : bytes;
  const ir::Address to = c.address(0, c.space()), from = c.address(1, StateSpace::global);
  auto& inputs = c.ir.access(op::async_copy, Type::none, from, bytes).inputs;
  inputs.insert(inputs.end(), {to.base[0], ir::constant(to.offset), read[0]});
}

ir::AsyncGroup group(Context& c) {
  if (c.has("read")) return ir::AsyncGroup::bulk_read;
  return c.has("bulk") ? ir::AsyncGroup::bulk : ir::AsyncGroup::copy;
}

void commit(Context& c) { c.ir.emit(op::async_commit).with(group(c)); }

void wait(Context& c) { c.ir.emit(op::async_wait, {}, {c.immediate(0)}).with(group(c)); }

void wait_all(Context& c) {
  commit(c);
  c.ir.emit(op::async_wait, {}, {0});
}

constexpr Form forms[] = {
    {"cp async ca|cg shared|shared::cta global {$hint} ~{$prefetch}",
     "* * * *? *?",
     {80, 70},
     copy},
    {"cp async commit_group", "", {80, 70}, commit},
    {"cp async wait_group", "*", {80, 70}, wait},
    {"cp async wait_all", "", {80, 70}, wait_all},
    {"cp async bulk commit_group", "", {90, 80}, commit},
    {"cp async bulk wait_group {read}", "*", {90, 80}, wait},
};

}  // namespace

std::span<const Form> async_copy_forms() { return forms; }

}  // namespace lanewise::parser::ptx
