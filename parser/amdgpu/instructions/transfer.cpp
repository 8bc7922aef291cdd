#include "parser/amdgpu/instructions/transfer.h"

#include "ir/ops/buffer.inc"
#include "ir/ops/control.inc"
#include "ir/ops/exchange.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/lanes.inc"
#include "ir/ops/memory.inc"
#include "parser/amdgpu/kernel_lowering.h"

namespace lanewise::parser::amdgpu {
namespace {

using ir::Combine;
using ir::Space;

/// Float atomics always round to nearest. LDS follows MODE for subnormals; other memory flushes
/// them only for f32.
ir::Mode atomic_mode(Context& c, Space space, Type type, bool adds) {
  ir::Mode rules{.nan = ir::NanRule::propagate};
  if (!is_float(type) || (type == Type::f64 && adds)) return rules;
  if (space != Space::shared) {
    rules.flush_inputs = rules.flush_outputs = type == Type::f32;
    return rules;
  }
  const u32 allowed = c.mode(type == Type::f32 ? mode::denorm_f32 : mode::denorm_other);
  rules.flush_inputs = (allowed & 1) == 0;
  rules.flush_outputs = adds && (allowed & 2) == 0;
  return rules;
}

void append(auto& words, const Value& value) {
  words.insert(words.end(), value.begin(), value.end());
}

void emit_combine(Context& c, const Value& old, const ir::Address& address, Type type, Combine how,
                  const Value& first, const Value& second) {
  if (is_float(type) && how != Combine::add) {
    return emit_update(c, old, address, type,
                       how == Combine::min ? ir::Update::min : ir::Update::max, first, first);
  }
  ir::Instruction& made = c.access(op::atomic, type, address, bits(type) / 8).with(how);
  made.mode = atomic_mode(c, address.space, type, true);
  append(made.results, old);
  append(made.inputs, first);
  append(made.inputs, second);
}

}  // namespace

std::span<const Transfer> vector_transfers() {
  static constexpr Transfer transfers[] = {
      {"load_ubyte", 16, Type::u8},
      {"load_sbyte", 17, Type::s8},
      {"load_ushort", 18, Type::u16},
      {"load_sshort", 19, Type::s16},
      {"load_dword", 20, Type::u32},
      {"load_dwordx2", 21, Type::u32, 2},
      {"load_dwordx3", 22, Type::u32, 3},
      {"load_dwordx4", 23, Type::u32, 4},
      {"store_byte", 24, Type::u8},
      {"store_byte_d16_hi", 25, Type::u8, 1, Half::high},
      {"store_short", 26, Type::u16},
      {"store_short_d16_hi", 27, Type::u16, 1, Half::high},
      {"store_dword", 28, Type::u32},
      {"store_dwordx2", 29, Type::u32, 2},
      {"store_dwordx3", 30, Type::u32, 3},
      {"store_dwordx4", 31, Type::u32, 4},
      {"load_ubyte_d16", 32, Type::u8, 1, Half::low},
      {"load_ubyte_d16_hi", 33, Type::u8, 1, Half::high},
      {"load_sbyte_d16", 34, Type::s8, 1, Half::low},
      {"load_sbyte_d16_hi", 35, Type::s8, 1, Half::high},
      {"load_short_d16", 36, Type::u16, 1, Half::low},
      {"load_short_d16_hi", 37, Type::u16, 1, Half::high},
  };
  return transfers;
}

std::vector<Atomic> vector_atomics() {
  std::vector<Atomic> atomics{
      {"swap", 64, Type::u32, Combine::exchange},
      {"cmpswap", 65, Type::u32, Combine::compare_exchange},
      {"add", 66, Type::u32, Combine::add},
      {"sub", 67, Type::u32, Combine::sub},
      {"smin", 68, Type::s32, Combine::min},
      {"umin", 69, Type::u32, Combine::min},
      {"smax", 70, Type::s32, Combine::max},
      {"umax", 71, Type::u32, Combine::max},
      {"and", 72, Type::u32, Combine::bit_and},
      {"or", 73, Type::u32, Combine::bit_or},
      {"xor", 74, Type::u32, Combine::bit_xor},
      {"inc", 75, Type::u32, Combine::inc},
      {"dec", 76, Type::u32, Combine::dec},
      {"add_f32", 77, Type::f32, Combine::add},
      {"pk_add_f16", 78, Type::f16x2, Combine::add},
      {"add_f64", 79, Type::f64, Combine::add},
      {"min_f64", 80, Type::f64, Combine::min},
      {"max_f64", 81, Type::f64, Combine::max},
      {"pk_add_bf16", 82, Type::bf16x2, Combine::add},
  };
  for (unsigned i = 0; !is_float(atomics[i].type); ++i) {
    const auto [name, opcode, type, how] = atomics[i];
    atomics.push_back({name + "_x2", opcode + 32, ir::integer_type(64, is_signed(type)), how});
  }
  return atomics;
}

void load_result(Context& c, Half half, const std::function<void(const Words&)>& load) {
  if (half == Half::whole) return load(c.result_words());
  const Value value = c.temporary();
  load({value[0]});
  // Registers with ECC, as these chips have, are written whole.
  const Value other = c.lowering.object.sram_ecc ? 0 : c.result();
  c.emit(op::insert, Type::u32, {c.result()}, {value, other, half == Half::high ? 16 : 0, 16});
}

Words data_to_store(Context& c, Half half) {
  if (half != Half::high) return c.source_words(0);
  return {c.compute(op::shr, Type::u32, {c.source(0), 16})[0]};
}

void load_to_lds(Context& c, unsigned words, s32 offset,
                 const std::function<void(const Words&)>& load) {
  // Tuned kernels refill a tile with no barrier after its last reads, as those beat any load.
  c.emit(op::yield);
  const Value value = c.temporary(words);
  const Words data(value.begin(), value.end());
  load(data);
  c.set_scalar(true);
  const Value base = c.compute(op::bit_and, Type::u32, {c.scalars(code::m0), 0x3fffc});
  c.set_scalar(false);
  const Value place =
      c.compute(op::mad, Type::u32, {c.lowering.lane_id(), words == 1 ? 4 : 16, base});
  c.store({Space::shared, place, offset}, Type::u32, data, 1);
}

void plain_transfer(Context& c, const Transfer& transfer, const ir::Address& address) {
  if (transfer.stores()) return c.store(address, transfer.type, data_to_store(c, transfer.half), 1);
  poll_if_coherent(c);
  load_result(c, transfer.half, [&](const Words& to) { c.load(to, transfer.type, address, 1); });
}

void poll_if_coherent(Context& c) {
  if ((c.instruction[Field::sc0] | c.instruction[Field::sc1]) != 0) c.emit(op::poll);
}

void emit_update(Context& c, const Value& old, const ir::Address& address, Type type,
                 ir::Update how, const Value& a, const Value& b) {
  ir::Instruction& made = c.access(op::atomic_update, type, address, bits(type) / 8).with(how);
  made.mode = atomic_mode(c, address.space, type, false);
  append(made.results, old);
  append(made.inputs, a);
  append(made.inputs, b);
}

Value emit_atomic(Context& c, const ir::Address& address, Type type, Combine how,
                  const Value& first, const Value& second) {
  const Value old = c.temporary(words(type));
  if (address.space != Space::generic || !is_float(type)) {
    emit_combine(c, old, address, type, how, first, second);
    return old;
  }
  // The two memories have different rules for subnormals.
  const Operand in_lds =
      c.compare(ir::Relation::equal, Type::u32, address.base[1], ir::shared_window >> 32);
  c.set_guard(ir::Guard{in_lds});
  emit_combine(c, old, {Space::shared, address.base, address.offset}, type, how, first, second);
  c.set_guard(ir::Guard{in_lds, true});
  emit_combine(c, old, address, type, how, first, second);
  c.set_guard(std::nullopt);
  return old;
}

Value emit_atomic(Context& c, const ir::Address& address, const Atomic& atomic, const Value& data) {
  if (atomic.how != Combine::compare_exchange)
    return emit_atomic(c, address, atomic.type, atomic.how, data);
  if (data.size() == 2) return emit_atomic(c, address, atomic.type, atomic.how, data[1], data[0]);
  return emit_atomic(c, address, atomic.type, atomic.how, {data[2], data[3]}, {data[0], data[1]});
}

void BufferOperands::emit(Context& c, const ir::Op& op, Type type, const Words& results,
                          const Words& data) const {
  ir::Instruction& made =
      c.emit(op, type, {}, {resource, soffset, index, offset, std::bit_cast<u32>(access)});
  made.results = results;
  made.inputs.insert(made.inputs.end(), data.begin(), data.end());
}

ir::Address BufferOperands::guarded_address(Context& c) const {
  const Value address = c.temporary(2);
  const Operand served = c.temporary_mask();
  emit(c, op::buffer_address, Type::none, {address[0], address[1], served});
  c.set_guard(ir::Guard{served});
  return {Space::global, address};
}

Words in_one_lane(Context& c, const std::function<Words()>& body) {
  c.emit(op::set_active, {}, {1, 0});
  c.set_scalar(false);
  Words results = body();
  c.set_guard(std::nullopt);
  c.set_scalar(true);
  for (Operand& word : results) word = c.compute(op::read_lane, Type::none, {word, 0})[0];
  c.emit(op::set_active, {}, {c.scalars(code::exec, 2)});
  return results;
}

}  // namespace lanewise::parser::amdgpu
