// Handlers of ir/ops/wave.inc, but for `shuffle` and `ballot`, which are vectorised.
#include <array>

#include "executive/interpreter/frame.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/members.h"
#include "executive/semantics/combine.h"
#include "ir/ops/wave.inc"

namespace lanewise::executive {
namespace {

void mask_logic(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Frame frame{step, registers, active, wave};
  const u64 a = frame.mask(0), b = frame.mask(1);
  const auto entry = [&](unsigned index) { return u64{0} - (step->immediate >> index & 1); };
  frame.set_mask(
      2, (~a & ~b & entry(0)) | (~a & b & entry(1)) | (a & ~b & entry(2)) | (a & b & entry(3)));
  LANEWISE_GO(step->after<3>());
}

/// Gives each active lane `compute(lane, its members that are here)`.
template <class Compute>
void for_each_member(const Frame& frame, Compute compute) {
  require_membership(frame);
  std::array<u32, 32> results{};
  for (const unsigned lane : frame.lanes())
    results[lane] = compute(lane, frame.words(0)[lane] & frame.active);
  for (const unsigned lane : frame.lanes()) frame.words(frame.result(0))[lane] = results[lane];
}

void gather_lanes(const Frame& frame) { require_membership(frame); }

void match(const Frame& frame) {
  const bool wide = frame.source().type == ir::Type::u64;
  const auto value = [&](unsigned lane) {
    return wide ? frame.pair(1, lane) : frame.words(1)[lane];
  };
  for_each_member(frame, [&](unsigned lane, u32 members) {
    u32 alike = 0;
    for (const unsigned other : SetBits{members})
      alike |= u32{value(other) == value(lane)} << other;
    return alike;
  });
}

template <ir::Type type>
void reduce(const Frame& frame) {
  const ir::Instruction& source = frame.source();
  u32 reduced_over = 0, total = 0;
  for_each_member(frame, [&](unsigned /*lane*/, u32 members) {
    if (std::exchange(reduced_over, members) == members || members == 0) return total;
    total = frame.words(1)[*SetBits{members}];
    for (const unsigned other : SetBits{members & (members - 1)}) {
      total = semantics::combine_bits<type>(static_cast<ir::Combine>(source.variant), source.mode,
                                            total, frame.words(1)[other]);
    }
    return total;
  });
}

void active_lanes(const Frame& frame) {
  for (const unsigned lane : frame.lanes()) frame.words(0)[lane] = frame.active;
}

}  // namespace

void add_collective_handlers(Registry& registry) {
  namespace op = ir::op;
  registry.add<mask_logic>(op::mask_logic);
  registry.add<collective<gather_lanes>>(op::gather_lanes);
  registry.add<collective<match>>(op::match);
  registry.add(op::reduce, [](const ir::Instruction& instruction, ir::Control) -> Handler {
    return is_signed(instruction.type) ? collective<reduce<ir::Type::s32>>
                                       : collective<reduce<ir::Type::u32>>;
  });
  registry.add<simple<active_lanes>>(op::active_lanes);
}

}  // namespace lanewise::executive
