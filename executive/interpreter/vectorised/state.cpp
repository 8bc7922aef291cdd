// Handlers of ir/ops/state.inc, and of the ops that read a launch's parameters and addresses.
#include "ir/ops/state.inc"
#include "executive/interpreter/block.h"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/simd.h"
#include "ir/ops/memory.inc"
#include "ir/variants.h"

namespace lanewise::executive {
namespace {

using ir::ThreadState;

/// Reads a value of one or two words that is the same for every lane.
using Uniform = u64 (*)(const Frame&);

template <Uniform read, unsigned words, bool scalar>
void uniform(const Frame& frame) {
  const u64 value = read(frame);
  unrolled<words>([&](unsigned i) {
    const auto word = static_cast<u32>(value >> 32 * i);
    if constexpr (scalar) {
      *frame.words(frame.result(i)) = word;
    } else {
      write_uniform(frame, frame.result(i), word);
    }
  });
}

template <Uniform read, unsigned words = 1>
Handler select_uniform(const ir::Instruction& instruction, ir::Control /*control*/) {
  return instruction.is_scalar() ? simple<uniform<read, words, true>>
                                 : simple<uniform<read, words, false>>;
}

u64 block_id(const Frame& frame) { return frame.wave.block.id[frame.constant(0)]; }
u64 clock(const Frame& frame) {
  return ++frame.wave.clock + Wave::turn_steps - frame.wave.steps_left;
}
u64 parameter(const Frame& frame) {
  return load_vector<u32>(frame.wave.launch.parameters.data() + frame.constant(0));
}
u64 parameter_address(const Frame& frame) {
  return address_of(frame.wave.launch.parameters.data());
}
u64 segment_address(const Frame& frame) { return frame.wave.launch.segments[frame.constant(0)]; }

u64 launch_state(const Frame& frame) {
  const Launch& launch = frame.wave.launch;
  const u32 axis = frame.constant(0);
  switch (static_cast<ThreadState>(frame.step->immediate)) {
    case ThreadState::block_size:
      return launch.block[axis];
    case ThreadState::grid_size:
      return launch.grid[axis];
    case ThreadState::cluster_size:
      return launch.cluster[axis];
    case ThreadState::dynamic_shared_bytes:
      return launch.dynamic_shared_bytes;
    default:
      return frame.wave.index;
  }
}

void lane_state(const Frame& frame) {
  const Wave& wave = frame.wave;
  const bool thread = static_cast<ThreadState>(frame.step->immediate) == ThreadState::thread_id;
  for (const unsigned lane : frame.lanes()) {
    frame.words(1)[lane] =
        thread ? wave.launch.block.position(wave.index * wave.lanes + lane)[frame.constant(0)]
               : lane;
  }
}

}  // namespace

void add_state_handlers(Registry& registry) {
  namespace op = ir::op;
  registry.add(op::thread_state,
               [](const ir::Instruction& instruction, ir::Control control) -> Handler {
                 const auto state = static_cast<ThreadState>(instruction.variant);
                 if (state != ThreadState::thread_id && state != ThreadState::lane_id)
                   return select_uniform<launch_state>(instruction, control);
                 return instruction.is_scalar() ? nullptr : simple<lane_state>;
               });
  registry.add(op::block_id, select_uniform<block_id>);
  registry.add(op::clock, select_uniform<clock, 2>);
  registry.add(op::parameter, select_uniform<parameter>);
  registry.add(op::parameter_address, select_uniform<parameter_address, 2>);
  registry.add(op::segment_address, select_uniform<segment_address, 2>);
}

}  // namespace lanewise::executive
