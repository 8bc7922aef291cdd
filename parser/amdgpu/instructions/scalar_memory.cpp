// Scalar loads, stores and atomics. Each part of an address loses its two low bits.
#include "ir/ops/buffer.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/state.inc"
#include "parser/amdgpu/instructions/transfer.h"
#include "parser/amdgpu/kernel_lowering.h"

namespace lanewise::parser::amdgpu {
namespace {

using Role = Slot::Role;

bool uses_buffer(Context& c) { return c.row().name.starts_with("s_buffer"); }
Operand whole_words(Context& c, Operand bytes) {
  return c.compute(op::bit_and, Type::u32, {bytes, ~3})[0];
}
s32 fixed_offset(Context& c) {
  return c.instruction[Field::has_offset] != 0 ? c.instruction.offset() & ~3 : 0;
}

ir::Address address_of(Context& c) {
  const Value base = c.read(Role::base), offset = c.read(Role::soffset);
  Value address{whole_words(c, base[0]), base[1]};
  if (offset.size() != 0) {
    const bool scratch = c.row().name.starts_with("s_scratch");
    address = c.compute(op::mad_wide, Type::u32,
                        {scratch ? offset : whole_words(c, offset[0]), scratch ? 64 : 1, address});
  }
  return {ir::Space::global, address, fixed_offset(c)};
}

/// A scalar access uses only a resource's base and size, so this makes a raw one of those.
BufferOperands buffer_of(Context& c) {
  constexpr u32 words_format = 4 << 15;
  const Value given = c.read(Role::base), offset = c.read(Role::soffset);
  const Value stride = c.compute(op::extract, Type::u32, {given[1], 16, 14});
  const Value size =
      c.compute(op::mad_wide, Type::u32, {c.compute(op::max, Type::u32, {stride, 1}), given[2], 0});
  Value resource{whole_words(c, given[0]),
                 c.compute(op::bit_and, Type::u32, {given[1], 0xffff})[0]};
  resource.push_back(c.compute(op::min, Type::u64, {size, ~u32{0}})[0]);
  resource.push_back(ir::constant(words_format));
  const Value moving = offset.size() == 0 ? 0 : Value(whole_words(c, offset[0]));
  return {resource, 0, 0, c.compute(op::add, Type::u32, {moving, fixed_offset(c)})};
}

void copy(Context& c, const Words& to, const Words& from) {
  for (std::size_t i = 0; i < from.size(); ++i) c.assign(to[i], from[i]);
}

void load_buffer(Context& c) {
  BufferOperands buffer = buffer_of(c);
  const unsigned count = c.row().results[0].words;
  const Words loaded = in_one_lane(c, [&] {
    Words all;
    for (u32 done = 0; done < count; done += 4) {
      const Value part = c.temporary(std::min(count, 4U));
      buffer.access = {.offset = 4 * done, .bytes = 4 * part.size()};
      buffer.emit(c, op::buffer_load, Type::u32, {part.begin(), part.end()});
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  });
  copy(c, c.result_words(), loaded);
}

void load(Context& c) {
  poll_if_coherent(c);
  if (uses_buffer(c)) return load_buffer(c);
  std::optional<u32> offset = c.lowering.state.loaded_parameter(c.instruction);
  if (!offset) return c.load(c.result_words(), Type::u32, address_of(c), 4);
  for (const Operand word : c.result_words())
    c.assign(word, c.lowering.parameter(std::exchange(*offset, *offset + 4)));
}

void store(Context& c) {
  const Words data = c.source_words(0);
  if (uses_buffer(c)) {
    BufferOperands buffer = buffer_of(c);
    buffer.access.bytes = 4 * data.size();
    in_one_lane(c, [&] {
      buffer.emit(c, op::buffer_store, Type::u32, {}, data);
      return Words{};
    });
    return;
  }
  const ir::Address address = address_of(c);
  in_one_lane(c, [&] {
    c.store(address, Type::u32, data, 4);
    return Words{};
  });
}

auto lower_atomic(const Atomic& atomic) {
  return [atomic](Context& c) {
    BufferOperands buffer = uses_buffer(c) ? buffer_of(c) : BufferOperands{};
    buffer.access = {.bytes = bits(atomic.type) / 8, .atomic = 1};
    const ir::Address plain = uses_buffer(c) ? ir::Address{} : address_of(c);
    const Words old = in_one_lane(c, [&] {
      const Value value = c.temporary(words(atomic.type));
      c.assign(value, 0);
      c.assign(value, emit_atomic(c, uses_buffer(c) ? buffer.guarded_address(c) : plain, atomic,
                                  c.source(0)));
      return Words(value.begin(), value.end());
    });
    if (c.instruction[Field::sc0] != 0) copy(c, c.written_source(0), old);
  };
}

void read_clock(Context& c) { c.emit(op::clock, {c.result()}); }

}  // namespace

std::vector<Row> scalar_memory_rows() {
  using enum Encoding;
  std::vector<Row> rows{
      {"s_dcache_inv", smem, 32, "", no_effect},
      {"s_dcache_wb", smem, 33, "", no_effect},
      {"s_dcache_inv_vol", smem, 34, "", no_effect},
      {"s_dcache_wb_vol", smem, 35, "", no_effect},
      {"s_memtime", smem, 36, "b64", read_clock, Chip::both, 0, Basis::assumed},
      {"s_memrealtime", smem, 37, "b64", read_clock, Chip::both, 0, Basis::assumed},
      {"s_atc_probe", smem, 38, "= imm b64", no_effect},
      {"s_atc_probe_buffer", smem, 39, "= imm b128", no_effect},
      {"s_dcache_discard", smem, 40, "= b64", no_effect},
      {"s_dcache_discard_x2", smem, 41, "= b64", no_effect},
  };
  struct Kind {
    std::string_view prefix, base;
    unsigned opcode, loads;
  };
  for (const auto [prefix, base, opcode, loads] :
       {Kind{"s", "b64", 0, 5}, Kind{"s_scratch", "b64", 5, 3}, Kind{"s_buffer", "b128", 8, 5}}) {
    for (unsigned i = 0; i < loads; ++i) {
      const std::string size = i == 0 ? "dword" : fmt::format("dwordx{}", 1 << i);
      rows.push_back({fmt::format("{}_load_{}", prefix, size), smem, opcode + i,
                      fmt::format("b{} = {}", 32 << i, base), load});
      if (i >= 3) continue;
      rows.push_back({fmt::format("{}_store_{}", prefix, size), smem, 16 + opcode + i,
                      fmt::format("= b{} {}", 32 << i, base), store});
    }
  }
  for (const Atomic& atomic : vector_atomics()) {
    if (is_float(atomic.type)) continue;
    rows.push_back({"s_buffer_atomic_" + atomic.name, smem, atomic.opcode,
                    fmt::format("= b{} b128", atomic.data_bits()), lower_atomic(atomic), Chip::both,
                    quirk::atomic});
    rows.push_back({"s_atomic_" + atomic.name, smem, atomic.opcode + 64,
                    fmt::format("= b{} b64", atomic.data_bits()), lower_atomic(atomic), Chip::both,
                    quirk::atomic});
  }
  return rows;
}

}  // namespace lanewise::parser::amdgpu
