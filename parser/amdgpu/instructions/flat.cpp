// Flat, global and scratch memory. Like the hardware under HSA, they allow any alignment.
#include "ir/ops/integer.inc"
#include "parser/amdgpu/instructions/transfer.h"

namespace lanewise::parser::amdgpu {
namespace {

using ir::Space;
using Role = Slot::Role;

ir::Address address_of(Context& c) {
  const s32 offset = c.instruction.offset();
  const Value lane = c.read(Role::address);
  if (c.instruction.encoding() == Encoding::flat) return {Space::generic, lane, offset};
  const Value base = c.read(Role::base);
  if (c.instruction.encoding() == Encoding::global) {
    if (base.size() == 0) return {Space::global, lane, offset};
    return {Space::global, c.compute(op::add, Type::u64, {base, {lane[0], {}}}), offset};
  }
  if (lane.size() == 0) return {Space::local, base.size() == 0 ? 0 : base, offset};
  return {Space::local, base.size() == 0 ? lane : c.compute(op::add, Type::u32, {lane, base}),
          offset};
}

auto lower_transfer(const Transfer& transfer) {
  return [&transfer](Context& c) { plain_transfer(c, transfer, address_of(c)); };
}

auto lower_to_lds(const Transfer& transfer) {
  return [&transfer](Context& c) {
    load_to_lds(c, transfer.words, c.instruction.offset(),
                [&](const Words& to) { c.load(to, transfer.type, address_of(c), 1); });
  };
}

auto lower_atomic(const Atomic& atomic) {
  return [atomic](Context& c) {
    const Value old = emit_atomic(c, address_of(c), atomic, c.source(0));
    if (c.slot(Role::result) != nullptr) c.assign(c.result(), old);
  };
}

void add_rows(std::vector<Row>& rows, Encoding encoding, std::string_view space) {
  for (const Transfer& transfer : vector_transfers()) {
    rows.push_back({fmt::format("{}_{}", space, transfer.name), encoding, transfer.opcode,
                    transfer.operands(), lower_transfer(transfer)});
    if (transfer.stores() || transfer.half != Half::whole || encoding == Encoding::flat) continue;
    Row direct{fmt::format("{}_load_lds{}", space, transfer.name.substr(4)), encoding,
               transfer.opcode + 22, "", lower_to_lds(transfer)};
    if (transfer.words > 1) {
      if (transfer.words == 2 || encoding != Encoding::global) continue;
      direct.opcode = transfer.words == 4 ? 125 : 126;
      direct.chips = Chip::gfx950;
    }
    rows.push_back(direct);
  }
  if (encoding == Encoding::scratch) return;
  for (const Atomic& atomic : vector_atomics()) {
    rows.push_back({fmt::format("{}_atomic_{}", space, atomic.name), encoding, atomic.opcode,
                    fmt::format("b{} = b{}", bits(atomic.type), atomic.data_bits()),
                    lower_atomic(atomic), Chip::both, quirk::atomic});
  }
}

}  // namespace

std::vector<Row> flat_rows() {
  std::vector<Row> rows;
  add_rows(rows, Encoding::flat, "flat");
  add_rows(rows, Encoding::global, "global");
  add_rows(rows, Encoding::scratch, "scratch");
  return rows;
}

}  // namespace lanewise::parser::amdgpu
