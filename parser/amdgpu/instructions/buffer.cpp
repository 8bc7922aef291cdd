// Untyped and typed buffers.
#include "ir/ops/buffer.inc"

#include "ir/ops/memory.inc"
#include "parser/amdgpu/instructions/transfer.h"

namespace lanewise::parser::amdgpu {
namespace {

using Role = Slot::Role;

BufferOperands operands_of(Context& c, unsigned bytes) {
  const Decoded& fields = c.instruction;
  const Value lane = c.read(Role::address);
  return {.resource = c.read(Role::base),
          .soffset = c.read(Role::soffset),
          .index = fields[Field::idxen] != 0 ? lane[0] : ir::constant(0),
          .offset = fields[Field::offen] != 0 ? lane[lane.size() - 1] : ir::constant(0),
          .access = {.offset = fields[Field::offset],
                     .bytes = bytes,
                     .indexed = fields[Field::idxen],
                     .atomic = c.row().has(quirk::atomic) ? 1U : 0U,
                     .has_format = fields.encoding() == Encoding::mtbuf ? 1U : 0U,
                     .format = fields[Field::format]}};
}

void guard_other_lanes(Context& c) {
  c.set_guard(ir::Guard{c.guard().value_or(ir::Guard{}).mask, true});
}

/// A load goes to its result, or with `lds` set to LDS.
void load(Context& c, unsigned words, Half half, const std::function<void(const Words&)>& into) {
  poll_if_coherent(c);
  if (!c.row().has(quirk::to_lds) || c.field(Field::lds) == 0) return load_result(c, half, into);
  if (words > 1 && c.chip() != Chip::gfx950)
    Context::invalid("only gfx950 loads more than a word into LDS");
  load_to_lds(c, words, c.instruction.offset(), into);
}

/// Lanes that are wholly in range use the ordinary op, which is fast. The general one serves the
/// rest.
auto lower_transfer(const Transfer& transfer) {
  return [&transfer](Context& c) {
    const BufferOperands buffer = operands_of(c, transfer.bytes());
    if (transfer.stores()) {
      const Words data = data_to_store(c, transfer.half);
      c.store(buffer.guarded_address(c), transfer.type, data, 1);
      guard_other_lanes(c);
      if (transfer.words > 1) buffer.emit(c, op::buffer_store, transfer.type, {}, data);
      return;
    }
    load(c, transfer.words, transfer.half, [&](const Words& to) {
      c.load(to, transfer.type, buffer.guarded_address(c), 1);
      guard_other_lanes(c);
      if (transfer.words > 1) {
        buffer.emit(c, op::buffer_load, transfer.type, to);
      } else {
        c.assign(to[0], 0);
      }
      c.set_guard(std::nullopt);
    });
  };
}

auto lower_atomic(const Atomic& atomic) {
  return [atomic](Context& c) {
    const ir::Address address = operands_of(c, bits(atomic.type) / 8).guarded_address(c);
    const Value old = emit_atomic(c, address, atomic, c.source(0));
    if (c.instruction[Field::sc0] == 0) return;
    const Words data = c.written_source(0);
    const Value result = old.size() == 1 ? data[0] : Value{data[0], data[1]};
    c.assign(result, old);
    guard_other_lanes(c);
    c.assign(result, 0);
  };
}

/// With `Half::low`, the components are packed two to a register.
auto lower_format(bool stores, unsigned components, Half half) {
  return [=](Context& c) {
    const BufferOperands buffer = operands_of(c, 0);
    const Type type = half == Half::whole ? Type::u32 : Type::u16;
    Words parts;
    if (stores) {
      const Words data = data_to_store(c, half);
      for (unsigned i = 0; half == Half::low && i < components; ++i) {
        parts.push_back(c.compute(op::shr, Type::u32, {data[i / 2], i % 2 * 16})[0]);
      }
      return buffer.emit(c, op::buffer_store_format, type, {}, half == Half::low ? parts : data);
    }
    if (half != Half::low || components == 1) {
      return load(c, components, half,
                  [&](const Words& to) { buffer.emit(c, op::buffer_load_format, type, to); });
    }
    const Value values = c.temporary(components);
    buffer.emit(c, op::buffer_load_format, type, {values.begin(), values.end()});
    for (unsigned i = 0; i < components; i += 2) {
      const std::span pair(values.begin() + i, std::min(2U, components - i));
      c.assign(c.result()[i / 2], c.pack(pair, 16));
    }
  };
}

void add_format_rows(std::vector<Row>& rows, Encoding encoding, std::string_view prefix) {
  for (unsigned opcode = 0; opcode < 16; ++opcode) {
    const bool stores = (opcode & 4) != 0, halves = opcode >= 8;
    const unsigned components = opcode % 4 + 1, words = halves ? (components + 1) / 2 : components;
    rows.push_back({fmt::format("{}_{}_format_{}{}", prefix, stores ? "store" : "load",
                                halves ? "d16_" : "", std::string_view("xyzw", components)),
                    encoding, opcode, fmt::format("{}b{}", stores ? "= " : "", 32 * words),
                    lower_format(stores, components, halves ? Half::low : Half::whole), Chip::both,
                    encoding == Encoding::mubuf && opcode == 0 ? quirk::to_lds : 0,
                    Basis::assumed});
  }
}

void fence(Context& c) { c.emit(op::fence); }

}  // namespace

std::vector<Row> buffer_rows() {
  using enum Encoding;
  std::vector<Row> rows{
      {"buffer_load_format_d16_hi_x", mubuf, 38, "b32", lower_format(false, 1, Half::high),
       Chip::both, 0, Basis::assumed},
      {"buffer_store_format_d16_hi_x", mubuf, 39, "= b32", lower_format(true, 1, Half::high),
       Chip::both, 0, Basis::assumed},
      {"buffer_wbl2", mubuf, 40, "", fence, Chip::both, quirk::no_address},
      {"buffer_inv", mubuf, 41, "", fence, Chip::both, quirk::no_address},
  };
  add_format_rows(rows, mubuf, "buffer");
  add_format_rows(rows, mtbuf, "tbuffer");
  for (const Transfer& transfer : vector_transfers()) {
    const bool direct = !transfer.stores() && transfer.half == Half::whole && transfer.words != 2;
    rows.push_back({fmt::format("buffer_{}", transfer.name), mubuf, transfer.opcode,
                    transfer.operands(), lower_transfer(transfer), Chip::both,
                    direct ? quirk::to_lds : 0});
  }
  for (const Atomic& atomic : vector_atomics()) {
    rows.push_back({"buffer_atomic_" + atomic.name, mubuf, atomic.opcode,
                    fmt::format("= b{}", atomic.data_bits()), lower_atomic(atomic),
                    atomic.type == Type::bf16x2 ? Chip::gfx950 : Chip::both, quirk::atomic});
  }
  return rows;
}

}  // namespace lanewise::parser::amdgpu
