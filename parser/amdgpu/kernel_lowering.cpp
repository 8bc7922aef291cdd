#include "parser/amdgpu/kernel_lowering.h"

#include <algorithm>

#include "ir/ops/control.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/state.inc"
#include "parser/amdgpu/pinned_passes.h"
#include "parser/amdgpu/spelling.h"

namespace lanewise::parser::amdgpu {

using ir::ThreadState;
using Life = ir::Register::Life;

KernelLowering::KernelLowering(const CodeObject& source, const KernelRecord& record,
                               const Descriptor& start, const Flow& flow, ir::Kernel& target)
    : kernel(target),
      object(source),
      descriptor(start),
      state(start),
      flow_(flow),
      scalar_(target) {
  describe(kernel, record, descriptor);
  kernel.source_name = object.name;
  kernel.source_files = object.source_files;
  kernel.from_text = object.line_of != nullptr;
  scalar_.set_scalar(true);
  for (u32 i = 0; i < scalar_count; ++i) scalar_.new_register(Operand::Kind::scalar, Life::pinned);
}

Operand KernelLowering::read_scalar(u32 number) {
  const KnownWord& known = state.word(number);
  if (known.kind == KnownWord::Kind::constant) return ir::constant(known.value);
  return known.kind == KnownWord::Kind::parameter ? parameter(known.value) : scalar(number);
}

Operand KernelLowering::parameter(u32 offset) {
  const auto [entry, fresh] = parameters_.try_emplace(offset);
  if (fresh) entry->second = scalar_.new_register(Operand::Kind::scalar, Life::variable);
  return entry->second;
}

Value KernelLowering::address(KnownWord::Base base, u32 offset) {
  Value start;
  if (base == KnownWord::Base::parameters) {
    start = scalar_.compute(op::parameter_address, Type::none, {});
  } else if (object.in_place) {
    start = {parameter(0), parameter(sizeof(u32))};
  } else {
    start = scalar_.compute(op::segment_address, Type::none, {0});
  }
  return offset == 0 ? start : scalar_.compute(op::add, Type::u64, {start, offset});
}

Operand KernelLowering::vector(u32 operand) {
  const bool is_agpr = operand >= code::agpr;
  // The AGPRs follow the VGPRs in one file, and hand-written kernels number VGPRs on into them.
  const u32 number = operand % 256, count = descriptor.agprs + (is_agpr ? 0 : descriptor.vgprs);
  if (!flow_.may_call_any) {
    if (number >= count) {
      Context::unsupported(fmt::format("the kernel's descriptor gives it only {} {}GPRs", count,
                                       is_agpr ? 'A' : 'V'));
    }
    const u32 vgpr = is_agpr ? number + descriptor.vgprs : number, agpr = vgpr - descriptor.vgprs;
    if (vgpr >= descriptor.vgprs && vgpr < 256 &&
        vectors_.at(is_agpr ? vgpr : 256 + agpr).is_register()) {
      Context::unsupported(
          fmt::format("the kernel uses both v{} and a{}, which its accum_offset of {} overlaps",
                      vgpr, agpr, descriptor.vgprs));
    }
  }
  Operand& made = vectors_.at(operand - code::vgpr);
  if (!made.is_register()) made = scalar_.new_register(Operand::Kind::lane, Life::pinned);
  return made;
}

Operand KernelLowering::label(u32 address) {
  const auto [entry, fresh] = labels_.try_emplace(address);
  if (fresh) entry->second = scalar_.new_label();
  return entry->second;
}

void KernelLowering::jump_to(const Value& address) {
  if (!dispatcher_) dispatcher_ = scalar_.new_label();
  scalar_.emit(op::sub, Type::u64, {{scalar(spare), scalar(spare + 1)}},
               {address, this->address(KnownWord::Base::image, 0)});
  scalar_.emit(op::jump, {}, {*dispatcher_});
}

/// A binary search for the address in the spare pair.
void KernelLowering::dispatch(std::span<const u32> targets, Operand missing) {
  if (targets.size() == 1) {
    const Value difference = scalar_.compute(op::bit_xor, Type::u32, {scalar(spare), targets[0]});
    scalar_.emit(op::jump_unless_zero, {}, {difference, scalar(spare + 1), missing});
    // Unlike a jump backwards, a call is not charged as a round of a loop.
    scalar_.emit(op::call, {}, {0, label(targets[0])});
    return;
  }
  const std::size_t half = targets.size() / 2;
  const Operand upper = scalar_.new_label();
  const Operand below =
      scalar_.compare(ir::Relation::less, Type::u32, scalar(spare), targets[half]);
  scalar_.emit(op::jump_if_zero, {}, {below, 0, upper});
  dispatch(targets.first(half), missing);
  scalar_.place(upper);
  dispatch(targets.subspan(half), missing);
}

void KernelLowering::finish_computed_jumps(Operand dispatcher) {
  set_origin("(a jump to a computed address)", descriptor.entry);
  const Operand missing = scalar_.new_label();
  scalar_.place(dispatcher);
  const std::vector<u32> targets(flow_.computed_targets.begin(), flow_.computed_targets.end());
  if (!targets.empty()) dispatch(targets, missing);
  scalar_.place(missing);
  scalar_.emit(op::set_active, {}, {1, 0});
  scalar_.emit(op::jump_table, {}, {1, missing});  // It has no target 1, and says so.
}

void KernelLowering::set_origin(const std::string& text, u32 address) {
  ir::Origin origin{text, object.line_of ? object.line_of(address) : address};
  const auto after = object.source_lines.upper_bound(origin.position);
  if (after != object.source_lines.begin()) origin.source = std::prev(after)->second;
  scalar_.set_origin(origin);
}

Operand KernelLowering::start_value(const StartValue& start) {
  const auto apply = [&](const ir::Op& op, const Value& a, const Value& b) {
    return scalar_.compute(op, Type::u32, {a, b})[0];
  };
  switch (start.kind) {
    case StartValue::Kind::constant:
      return ir::constant(start.value);
    case StartValue::Kind::parameter:
      return parameter(start.value);
    case StartValue::Kind::address_low:
      return address(KnownWord::Base::parameters, start.value)[0];
    case StartValue::Kind::address_high:
      return address(KnownWord::Base::parameters, start.value)[1];
    case StartValue::Kind::block_id:
      return scalar_.compute(op::block_id, Type::none, {start.value})[0];
    case StartValue::Kind::wave_in_block:
      return scalar_.thread_state(ThreadState::wave_id);
    case StartValue::Kind::workgroup_info:
      break;
  }
  Operand threads = ir::constant(1);
  for (unsigned axis = 0; axis < 3; ++axis) {
    threads = apply(op::mul, threads, scalar_.thread_state(ThreadState::block_size, axis));
  }
  const Operand wave = scalar_.thread_state(ThreadState::wave_id);
  const Operand first =
      apply(op::shl, scalar_.compare(ir::Relation::equal, Type::u32, wave, 0), 31);
  const Operand waves = apply(op::shr, apply(op::add, threads, 63), 6);
  return apply(op::bit_or, apply(op::bit_or, first, apply(op::shl, wave, 20)), waves);
}

void KernelLowering::start_wave() {
  set_origin("(the start of the kernel)", descriptor.entry);
  for (const StartValue& start : descriptor.scalars) {
    scalar_.assign(scalar(start.number), start_value(start));
  }
  scalar_.assign(scalar(mode), descriptor.mode);
  ir::Builder lanes(kernel);
  lanes.assign(Context::as_mask(scalar(code::exec)), 1);
  std::vector<Operand> position;
  position.reserve(descriptor.thread_axes);
  for (unsigned axis = 0; axis < descriptor.thread_axes; ++axis) {
    position.push_back(lanes.thread_state(ThreadState::thread_id, axis));
  }
  // Unlike a pinned register, a variable can be computed once for all blocks.
  const auto variable = [&](Operand value) {
    const Operand made = lanes.new_register(Operand::Kind::lane, Life::variable);
    lanes.assign(made, value);
    return made;
  };
  lanes.assign(vector(code::vgpr), variable(lanes.pack(position, 10)));
  lane_id_ = variable(lanes.thread_state(ThreadState::lane_id));
  scalar_.emit(op::jump, {}, {label(descriptor.entry)});
}

void KernelLowering::lower_instruction(const Decoded& instruction, u32 address) {
  set_origin(disassemble(instruction), address);
  const ir::Ordering ordering = kernel.origins.back().ordering = ordering_of(instruction);
  const std::string_view bytes = object.code_at(address).substr(0, instruction.bytes());
  encodings_.resize(kernel.origins.size());
  encodings_.back().assign(bytes.begin(), bytes.end());
  const std::size_t before = kernel.code.size();
  try {
    // A branch takes its time even where nothing is left of it.
    if (instruction.encoding() == Encoding::sopp || ordering.fence != ir::Ordering::Fence::none)
      scalar_.emit(op::mark);
    Context(*this, instruction, address).run();
    if (kernel.code.size() == before) scalar_.emit(op::mark);
  } catch (const Error& error) {
    const std::string_view why = error.what();
    const std::string place = kernel.describe_origin(kernel.origins.size() - 1);
    if (error.kind() != ErrorKind::unsupported) fail(error.kind(), "{}: {}", place, why);
    kernel.unsupported.push_back(fmt::format("{}: {} is not supported{}{}", place,
                                             instruction.opcode->name, why.empty() ? "" : ": ",
                                             why));
    kernel.code.resize(before);
    scalar_.emit(op::trap);
  }
}

void KernelLowering::run() {
  start_wave();
  for (const auto& [address, reached] : flow_.instructions) {
    if (const auto head = flow_.heads.find(address); head != flow_.heads.end()) {
      state = head->second;
      scalar_.place(label(address));
    }
    lower_instruction(reached.instruction, address);
    const u32 next = address + reached.instruction.bytes();
    state.step(reached.instruction, next);
    if (!flow_.instructions.contains(next) && kernel.code.back().falls_through()) {
      set_origin("(no instruction follows)", address);
      scalar_.emit(op::trap);
    }
  }
  if (dispatcher_) finish_computed_jumps(*dispatcher_);

  std::vector<ir::Instruction> reads;
  reads.reserve(parameters_.size());
  for (const auto& [offset, word] : parameters_) {
    reads.push_back({.op = &op::parameter, .results = {word}, .inputs = {ir::constant(offset)}});
  }
  kernel.code.insert(kernel.code.begin(), reads.begin(), reads.end());
  encodings_.resize(kernel.origins.size());
  kernel.machine = [code = std::make_shared<const Encodings>(std::move(encodings_)),
                    chip = object.chip] { return make_machine(*code, chip); };
  kernel.optimise = [](ir::Kernel& lowered) {
    remove_lane_copies(lowered);
    remove_dead_scalars(lowered);
    remove_short_skips(lowered);
  };
}

}  // namespace lanewise::parser::amdgpu
