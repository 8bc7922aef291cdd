// Branches, calls, barriers, hardware registers and register indexing.
#include "ir/ops/control.inc"

#include "ir/ops/exchange.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/system.inc"
#include "parser/amdgpu/kernel_lowering.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using ir::Relation;

u32 next_address(const Context& c) { return c.address + c.instruction.bytes(); }
Exits exits(const Context& c) { return exits_of(c.instruction, next_address(c), c.lowering.state); }
Value code_address(Context& c, u32 address) {
  return c.lowering.address(KnownWord::Base::image, address);
}
Operand target(Context& c) { return c.lowering.label(exits(c).target.value_or(0)); }
Operand mode_register() { return KernelLowering::scalar(KernelLowering::mode); }

void set_bits(Context& c, Operand word, BitField field, const Value& value) {
  c.emit(op::insert, Type::u32, {word}, {value, word, field.low, field.width});
}
Value get_bits(Context& c, const Value& word, BitField field) {
  return c.compute(op::extract, Type::u32, {word, field.low, field.width});
}

auto only(const ir::Op& op) {
  return [&op](Context& c) { c.emit(op); };
}

/// On a pair of registers, or on SCC.
auto branch(const ir::Op& op, u32 tested) {
  return [&op, tested](Context& c) {
    const Value value = tested == code::scc ? Value{c.scc(), {}} : c.scalars(tested, 2);
    c.emit(op, {}, {value, target(c)});
  };
}

void get_pc(Context& c) { c.assign(c.result(), code_address(c, next_address(c))); }

/// Any jump that always happens. A call also saves the address after it.
void jump(Context& c) {
  const Exits where = exits(c);
  Value address;
  if (where.computed) c.assign(address = c.temporary(2), c.source(0));
  if (where.calls) get_pc(c);
  if (where.computed) return c.lowering.jump_to(address);
  if (where.calls) {
    c.emit(op::call, {}, {0, target(c)});
  } else {
    c.emit(op::jump, {}, {target(c)});
  }
}

void trap(Context& c) {
  if (!exits(c).falls_through) c.emit(op::trap);
}

/// Library code interrupts the host after it has queued a hostcall.
void send_message(Context& c) {
  constexpr u32 interrupt = 1;
  if (c.instruction[Field::simm16] != interrupt) Context::unsupported("the message is privileged");
  c.emit(op::interrupt_host);
}

/// The SGPRs from `first` on, as the operands of an indexing op.
void add_sgprs(auto& operands, u32 first) {
  if (first >= code::sgprs) Context::unsupported("only SGPRs can be indexed");
  for (u32 number = first; number < code::sgprs; ++number)
    operands.push_back(KernelLowering::scalar(number));
}

Value read_indexed(Context& c, u32 first, const Value& index, unsigned words) {
  const Value value = c.temporary(words);
  for (unsigned i = 0; i < words; ++i)
    add_sgprs(c.emit(op::read_indexed, {value[i]}, {index}).inputs, first + i);
  return value;
}

void write_indexed(Context& c, u32 first, const Value& index, const Value& value) {
  const Value copy = c.temporary(value.size());
  c.assign(copy, value);
  for (unsigned i = 0; i < copy.size(); ++i)
    add_sgprs(c.emit(op::write_indexed, {}, {index, copy[i]}).results, first + i);
}

void move_from_relative(Context& c) {
  const Value value =
      read_indexed(c, c.instruction[Field::src0], c.scalars(code::m0), c.row().results[0].words);
  c.assign(c.result(), value);
}

void move_to_relative(Context& c) {
  write_indexed(c, c.instruction[Field::dst], c.scalars(code::m0), c.source(0));
}

/// Moves the depth of the stack of forks. Returns the first SGPR of the entry pushed or popped.
Value move_fork_stack(Context& c, bool pushes) {
  const Value before = get_bits(c, mode_register(), mode::fork_depth);
  const Value after = c.compute(op::add, Type::u32, {before, pushes ? 1 : -1});
  set_bits(c, mode_register(), mode::fork_depth, after);
  return c.compute(op::shl, Type::u32, {pushes ? before : after, 2});
}

void go_with_lanes(Context& c, const Value& address, const Value& lanes) {
  const Value exec = c.written_scalars(code::exec, 2);
  c.assign(exec, lanes);
  c.emit(op::set_active, {}, {exec});
  c.lowering.jump_to(address);
}

/// The path with fewer lanes runs first, and the other waits on a stack in the SGPRs.
void fork(Context& c) {
  const auto pick = [&](Operand condition, const Value& a, const Value& b) {
    return c.compute(op::select, Type::u64, {condition, a, b});
  };
  const Value exec = c.scalars(code::exec, 2), after = code_address(c, next_address(c));
  const Value there = c.temporary(2);
  c.assign(there, exits(c).computed ? c.source(1) : code_address(c, exits(c).target.value_or(0)));
  const Value taken = c.compute(op::bit_and, Type::u64, {c.source(0), exec});
  const Value others = c.compute(op::bit_xor, Type::u64, {taken, exec});
  const Operand all_taken = c.compare(Relation::equal, Type::u64, others, 0);
  const Operand divided = c.new_label(), some_stay = c.new_label();
  c.emit(op::jump_if_zero, {}, {all_taken, 0, some_stay});
  c.lowering.jump_to(there);
  c.place(some_stay);
  c.emit(op::jump_unless_zero, {}, {taken, divided});
  c.lowering.jump_to(after);
  c.place(divided);
  const Operand others_first =
      c.compare(Relation::less, Type::u32, c.compute(op::popcount, Type::u64, {others}),
                c.compute(op::popcount, Type::u64, {taken}));
  const Value entry = move_fork_stack(c, true);
  write_indexed(c, 0, entry, pick(others_first, taken, others));
  write_indexed(c, 2, entry, pick(others_first, there, after));
  go_with_lanes(c, pick(others_first, after, there), pick(others_first, others, taken));
}

void join(Context& c) {
  const Operand done = c.new_label();
  const Value depth = get_bits(c, mode_register(), mode::fork_depth);
  c.emit(op::jump_if_zero, {}, {c.compute(op::bit_xor, Type::u32, {depth, c.source(0)}), 0, done});
  const Value entry = read_indexed(c, 0, move_fork_stack(c, false), 4);
  go_with_lanes(c, {entry[2], entry[3]}, {entry[0], entry[1]});
  c.place(done);
}

void get_register(Context& c) {
  constexpr u32 wave_place = 4, outstanding = 7, apertures = 15, chiplet = 20;
  const HardwareField field(c.instruction);
  Value word = 0;
  if (field.id == HardwareField::mode_id) {
    word = mode_register();
  } else if (field.id == apertures) {
    word = ir::shared_window >> 48 << 16 | ir::local_window >> 48;
  } else if (field.id != wave_place && field.id != outstanding && field.id != chiplet) {
    Context::unsupported("this hardware register is not modelled");
  }
  c.assign(c.result(), get_bits(c, word, field.bits));
}

void set_register(Context& c) {
  const HardwareField field(c.instruction);
  if (field.id != HardwareField::mode_id) Context::unsupported("only MODE can be written");
  set_bits(c, mode_register(), field.bits, c.source(1));
}

void set_vskip(Context& c) {
  const Value bit = c.compute(op::bit_and, Type::u32, {c.source(1), 31});
  set_bits(c, mode_register(), mode::vskip, c.compute(op::shr, Type::u32, {c.source(0), bit}));
}

auto set_m0(BitField field, unsigned source = 0) {
  return [=](Context& c) { set_bits(c, c.written_scalars(code::m0)[0], field, c.source(source)); };
}

void start_indexing(Context& c) {
  set_m0(m0_index)(c);
  set_m0(m0_indexed_operands, 1)(c);
  set_bits(c, mode_register(), mode::gpr_idx, 1);
}

Row privileged(std::string name, Encoding encoding, unsigned opcode, std::string operands) {
  return {std::move(name), encoding,   opcode, std::move(operands),
          nullptr,         Chip::both, 0,      Basis::privileged};
}

}  // namespace

std::vector<Row> control_rows() {
  return {
      {"s_nop", sopp, 0, "= imm", no_effect},
      {"s_endpgm", sopp, 1, "= imm", only(op::exit)},
      {"s_branch", sopp, 2, "= label", jump},
      {"s_wakeup", sopp, 3, "", no_effect},
      {"s_cbranch_scc0", sopp, 4, "= label", branch(op::jump_if_zero, code::scc)},
      {"s_cbranch_scc1", sopp, 5, "= label", branch(op::jump_unless_zero, code::scc)},
      {"s_cbranch_vccz", sopp, 6, "= label", branch(op::jump_if_zero, code::vcc)},
      {"s_cbranch_vccnz", sopp, 7, "= label", branch(op::jump_unless_zero, code::vcc)},
      {"s_cbranch_execz", sopp, 8, "= label", branch(op::jump_if_zero, code::exec)},
      {"s_cbranch_execnz", sopp, 9, "= label", branch(op::jump_unless_zero, code::exec)},
      {"s_barrier", sopp, 10, "", [](Context& c) { c.emit(op::barrier, {}, {0, 0, 0}); }},
      {"s_waitcnt", sopp, 12, "= waitcnt", no_effect},
      {"s_sleep", sopp, 14, "= imm", only(op::poll)},
      {"s_setprio", sopp, 15, "= imm", no_effect},
      {"s_sendmsg", sopp, 16, "= message", send_message},
      {"s_trap", sopp, 18, "= imm", trap},
      {"s_icache_inv", sopp, 19, "", no_effect},
      {"s_incperflevel", sopp, 20, "= imm", no_effect},
      {"s_decperflevel", sopp, 21, "= imm", no_effect},
      {"s_ttracedata", sopp, 22, "", no_effect},
      // No debugger is attached, so these are never taken.
      {"s_cbranch_cdbgsys", sopp, 23, "= label", no_effect},
      {"s_cbranch_cdbguser", sopp, 24, "= label", no_effect},
      {"s_cbranch_cdbgsys_or_user", sopp, 25, "= label", no_effect},
      {"s_cbranch_cdbgsys_and_user", sopp, 26, "= label", no_effect},
      {"s_set_gpr_idx_off", sopp, 28, "",
       [](Context& c) { set_bits(c, mode_register(), mode::gpr_idx, 0); }},
      {"s_set_gpr_idx_mode", sopp, 29, "= gpr_idx", set_m0(m0_indexed_operands)},
      {"s_set_gpr_idx_idx", sop1, 50, "= b32", set_m0(m0_index)},
      {"s_set_gpr_idx_on", sopc, 17, "= b32 gpr_idx", start_indexing},
      {"s_setvskip", sopc, 16, "= b32 b32", set_vskip},
      {"s_getpc_b64", sop1, 28, "b64 =", get_pc},
      {"s_setpc_b64", sop1, 29, "= s:b64", jump},
      {"s_swappc_b64", sop1, 30, "b64 = b64", jump},
      {"s_call_b64", sopk, 21, "b64 = label", jump},
      {"s_movrels_b32", sop1, 42, "b32 = s:b32", move_from_relative},
      {"s_movrels_b64", sop1, 43, "b64 = s:b64", move_from_relative},
      {"s_movreld_b32", sop1, 44, "b32 = b32", move_to_relative},
      {"s_movreld_b64", sop1, 45, "b64 = b64", move_to_relative},
      {"s_cbranch_g_fork", sop2, 41, "= b64 b64", fork},
      {"s_cbranch_i_fork", sopk, 16, "= b64 label", fork},
      {"s_cbranch_join", sop1, 46, "= s:b32", join},
      {"s_getreg_b32", sopk, 17, "b32 = hwreg", get_register, Chip::both, 0, Basis::assumed},
      {"s_setreg_b32", sopk, 18, "= hwreg b32", set_register},
      {"s_setreg_imm32_b32", sopk, 20, "= hwreg k:b32", set_register},
      privileged("s_setkill", sopp, 11, "= imm"),
      privileged("s_sethalt", sopp, 13, "= imm"),

      privileged("s_sendmsghalt", sopp, 17, "= message"),
      privileged("s_endpgm_saved", sopp, 27, ""),
      privileged("s_endpgm_ordered_ps_done", sopp, 30, ""),
      privileged("s_rfe_b64", sop1, 31, "= s:b64"),
      privileged("s_rfe_restore_b64", sop2, 43, "= b64 b32"),
  };
}

}  // namespace lanewise::parser::amdgpu
