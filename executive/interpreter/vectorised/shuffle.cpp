// Handlers of `shuffle` and `ballot`.
#include "executive/interpreter/members.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/simd.h"
#include "ir/ops/wave.inc"
#include "ir/variants.h"

namespace lanewise::executive {
namespace {

using ir::Shuffle;

void shuffle(const Frame& frame) {
  require_membership(frame);
  using Signed = Vector<s32>;
  const auto how = static_cast<Shuffle>(frame.step->immediate);
  Words values[2];
  u64 in_range = 0;
  unrolled<2>([&](unsigned chunk) {
    const Signed lane = convert_vector<s32>(lane_numbers + chunk * chunk_lanes);
    const Signed amount = convert_vector<s32>(read_chunk(frame.words(2), chunk) & 31);
    const Signed control = convert_vector<s32>(read_chunk(frame.words(3), chunk));
    const Signed segment = control >> 8 & 31, start = lane & segment;
    const Signed bound = start | (control & 31 & ~segment);
    Signed source = start | (amount & ~segment);
    if (how == Shuffle::up) source = lane - amount;
    if (how == Shuffle::down) source = lane + amount;
    if (how == Shuffle::butterfly) source = lane ^ amount;
    const Signed valid = how == Shuffle::up ? source >= bound : source <= bound;
    values[chunk] = look_up(frame.words(1), convert_vector<u32>(valid != 0 ? source : lane));
    in_range |= mask_of(valid) << chunk * chunk_lanes;
  });
  write_register(frame.words(4), frame.active, values);
  frame.set_mask(5, in_range);
}

/// The usual step of a reduction: each lane of the warp reads from its number XOR a constant.
void butterfly(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive) [[clang::musttail]]
    return collective<shuffle>(step, registers, active, wave);
  const Frame frame{step, registers, active, wave};
  const u32 amount = *frame.words(2) % 32;
  const Octet picks = Octet{0, 1, 2, 3, 4, 5, 6, 7} ^ amount;
  Octet octets[4];
  unrolled<4>(
      [&](unsigned i) { octets[i] = look_up_octet(frame.words(1) + (i ^ amount / 8) * 8, picks); });
  write_register<2>(frame.words(4), frame.active, {load_vector(octets), load_vector(octets + 2)});
  frame.set_mask(5, low_bits(32));
  LANEWISE_GO(step->after<6>());
}

Handler select_shuffle(const ir::Instruction& instruction, ir::Control /*control*/) {
  const bool plain = static_cast<Shuffle>(instruction.variant) == Shuffle::butterfly &&
                     instruction.inputs[0] == ir::constant(~u32{0}) &&
                     instruction.inputs[2].is_constant() &&
                     instruction.inputs[3] == ir::constant(31);
  return plain ? butterfly : collective<shuffle>;
}

void ballot(const Frame& frame) {
  require_membership(frame);
  const u32 votes = frame.mask(1) & frame.active;
  write_register<2>(frame.words(2), frame.active,
                    {read_chunk(frame.words(0), 0) & votes, read_chunk(frame.words(0), 1) & votes});
}

}  // namespace

void add_shuffle_handlers(Registry& registry) {
  registry.add(ir::op::shuffle, select_shuffle);
  registry.add<collective<ballot>>(ir::op::ballot);
}

}  // namespace lanewise::executive
