// Handlers of ir/ops/control.inc.
#include "executive/interpreter/handlers/control.h"

#include <array>
#include <cfenv>

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/frame.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/launch.h"
#include "ir/ops/control.inc"
#include "ir/variants.h"

namespace lanewise::executive {
namespace {

using State = Strand::State;

/// The active lanes that pass the guard held in this operand and the next.
u64 passing(const Frame& frame, unsigned operand) {
  return frame.active & (frame.mask(operand) ^ static_cast<s32>(frame.constant(operand + 1)));
}

/// Counts a taken branch. Returns true if the lanes must let others run first.
bool charge(const Step* branch, Wave& wave) {
  const auto cost = std::bit_cast<control::Cost>(u32{branch->immediate});
  wave.steps_left -= cost.steps;
  wave.polls_left -= cost.polls;
  return (wave.steps_left | wave.polls_left) < 0;
}

void park_at_target(const Step* target, u64 lanes, Wave& wave) {
  wave.park(target, lanes, wave.polls_left < 0 ? State::yielded : State::ready);
}

template <unsigned label>
void jump(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Step* target = step->target(label);
  if (charge(step, wave) || target >= wave.next_parked) return park_at_target(target, active, wave);
  LANEWISE_GO(target);
}

[[gnu::noinline]] void diverge(const Step* step, u64 taken, u64 others, Wave& wave) {
  charge(step, wave);
  park_at_target(step->target(0), taken, wave);
  wave.park(step->next(), others);
}

void guarded_jump(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const u64 taken = passing({step, registers, active, wave}, 1);
  if (taken == active) [[clang::musttail]]
    return jump<0>(step, registers, active, wave);
  if (taken != 0) return diverge(step, taken, active & ~taken, wave);
  if (step->after<3>() >= wave.next_parked) return wave.park(step->after<3>(), active);
  LANEWISE_GO(step->after<3>());
}

template <bool if_zero>
void scalar_jump(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Frame frame{step, registers, active, wave};
  if (((*frame.words(0) | *frame.words(1)) == 0) != if_zero) LANEWISE_GO(step->after<3>());
  [[clang::musttail]] return jump<2>(step, registers, active, wave);
}

void jump_table(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Frame frame{step, registers, active, wave};
  const u32* choices = frame.words(0);
  charge(step, wave);
  for (u64 left = active; left != 0;) {
    const u32 choice = choices[*SetBits{left}];
    if (choice >= step->input_count - 1U) {
      frame.fail(ErrorKind::illegal_instruction, *SetBits{left},
                 "an indirect branch or call has no such target");
    }
    u64 alike = 0;
    for (const unsigned lane : SetBits{left}) alike |= u64{choices[lane] == choice} << lane;
    park_at_target(step->target(1 + choice), alike, wave);
    left &= ~alike;
  }
}

void exit_lanes(const Step* /*step*/, std::byte* /*registers*/, u64 active, Wave& wave) {
  if (wave.end(active)) wave.block.wave_ended();
}

void trap(const Frame& frame) {
  const unsigned lane = frame.active == 0 ? 0 : frame.first_lane();
  if (static_cast<ir::Trap>(frame.source().variant) == ir::Trap::stack_overflow) {
    frame.fail(ErrorKind::stack_overflow, lane, "a thread ran out of call stack");
  }
  frame.fail(ErrorKind::trap, lane, "the kernel trapped");
}

void set_active(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  active = Frame{step, registers, active, wave}.pair(0);
  LANEWISE_GO(step->after<2>());
}

void yield(const Step* step, std::byte* /*registers*/, u64 active, Wave& wave) {
  wave.park(step->after<0>(), active, State::yielded);
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_barrier(Frame frame, unsigned lane, u32 number,
                                                           u32 threads) {
  frame.fail(
      ErrorKind::illegal_instruction, lane,
      fmt::format(
          "barrier {} for {} threads: the number must be below {}, and the threads whole waves",
          number, threads, Block::barrier_count));
}

template <bool waits>
[[gnu::always_inline]] inline void arrive(const Frame& frame) {
  // A wave under lockstep control may have no active lane, but its operands are constants.
  const unsigned lane = frame.wave.lockstep ? 0 : frame.first_lane();
  const u32 number = frame.words(0)[lane], threads = frame.words(1)[lane];
  if (number >= Block::barrier_count || (threads & (frame.wave.lanes - 1)) != 0)
    refuse_barrier(frame, lane, number, threads);
  for (const auto& watcher : frame.wave.block.cluster.watchers) watcher->arrived(frame, number);
  frame.wave.block.arrive(frame.wave, number, threads, std::popcount(frame.mask(2) & frame.active),
                          waits);
}

template <bool waits>
void barrier(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive && !wave.lockstep) {
    // Lanes may come to different instructions, unless the barrier is an aligned one.
    const ir::Kernel& kernel = wave.launch.program.kernel;
    const bool aligned = kernel.origins[kernel.code[step->instruction].origin].ordering.whole_warp;
    return wave.gather(step, active, ~u32{0}, aligned ? nullptr : arrive<waits>);
  }
  arrive<waits>({step, registers, active, wave});
  if (wave.barrier) return wave.park(step->after<3>(), active);
  LANEWISE_GO(step->after<3>());
}

/// The usual case: the whole block meets at barrier 0, with no vote.
void block_barrier(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if ((active != wave.alive && !wave.lockstep) || !wave.block.cluster.watchers.empty())
      [[clang::musttail]]
    return barrier<true>(step, registers, active, wave);
  wave.block.arrive(wave, 0, 0, 0, true);
  if (wave.barrier) return wave.park(step->after<3>(), active);
  LANEWISE_GO(step->after<3>());
}

void mark(const Frame& /*frame*/) {}

void barrier_votes(const Frame& frame) {
  for (const unsigned lane : frame.lanes()) frame.words(0)[lane] = frame.wave.ayes;
}

}  // namespace

void control::stop(const Step* /*step*/, std::byte* /*registers*/, u64 /*active*/, Wave& /*wave*/) {
}

void control::clear(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  std::memset(registers, 0, wave.launch.program.layout.pinned_bytes);
  LANEWISE_GO(step->after<0>());
}

void control::join(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (step->after<0>() >= wave.next_parked) return wave.park(step->after<0>(), active);
  LANEWISE_GO(step->after<0>());
}

void control::narrow(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const u64 inside = passing({step, registers, active, wave}, 0);
  if (inside == 0) LANEWISE_GO(step->target(2));
  wave.unguarded = std::exchange(active, inside);
  LANEWISE_GO(step->after<3>());
}

void control::widen(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  active = wave.unguarded;
  LANEWISE_GO(step->after<0>());
}

void control::set_rounding(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  static constexpr std::array directions{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(directions.at(step->immediate));
  LANEWISE_GO(step->after<0>());
}

void add_control_handlers(Registry& registry) {
  namespace op = ir::op;
  registry.add(op::jump, [](const ir::Instruction& instruction, ir::Control) -> Handler {
    return instruction.guard ? guarded_jump : jump<0>;
  });
  registry.add<scalar_jump<true>>(op::jump_if_zero);
  registry.add<scalar_jump<false>>(op::jump_unless_zero);
  registry.add<jump_table>(op::jump_table);
  registry.add(op::call, [](const ir::Instruction& instruction, ir::Control) -> Handler {
    return instruction.inputs[0] == ir::constant(0) && instruction.inputs.size() > 1 ? jump<1>
                                                                                     : jump_table;
  });
  registry.add<exit_lanes>(op::exit);
  registry.add<simple<trap>>(op::trap);
  registry.add<set_active>(op::set_active);
  registry.add<yield>(op::yield);
  registry.add<simple<mark>>(op::mark);
  registry.add(op::barrier, [](const ir::Instruction& instruction, ir::Control) -> Handler {
    if (static_cast<ir::Barrier>(instruction.variant) != ir::Barrier::sync) return barrier<false>;
    return std::ranges::count(instruction.inputs, ir::constant(0)) == 3 ? block_barrier
                                                                        : barrier<true>;
  });
  registry.add<simple<barrier_votes>>(op::barrier_votes);
}

}  // namespace lanewise::executive
