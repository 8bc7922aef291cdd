// Handlers of ir/ops/lanes.inc.
#include "ir/ops/lanes.inc"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/simd.h"
#include "ir/route.h"

namespace lanewise::executive {
namespace {

constexpr unsigned lanes = wave_lanes(ir::Control::lockstep), chunks = lanes / chunk_lanes;

[[gnu::always_inline]] inline Words from_lanes(const u32* words, Words source) {
  return (source & 32) != 0 ? look_up(words + 32, source) : look_up(words, source);
}

void permute_lanes(const Frame& frame) {
  Words values[chunks];
  unrolled<chunks>([&](unsigned chunk) {
    values[chunk] = from_lanes(frame.words(0), read_chunk(frame.words(1), chunk));
  });
  write_register(frame.words(2), frame.active, values);
}

/// With `near`, each lane has its source, if it has one, in its own half of the wave.
template <bool near>
void route_lanes(const Frame& frame) {
  const auto missing = static_cast<ir::MissingSource>(frame.step->immediate);
  const u64 readable = missing == ir::MissingSource::fetch ? ~u64{0} : frame.active;
  const Words low_readable = static_cast<u32>(readable), high_readable = readable >> 32;
  const auto* table = reinterpret_cast<const u8*>(frame.step + 1) + sizeof(u32);
  Words values[chunks];
  u64 served = 0;
  unrolled<chunks>([&](unsigned chunk) {
    const Words source = convert_vector<u32>(load_vector<Vector<u8>>(table + chunk * chunk_lanes));
    Words usable = convert_vector<u32>(source < lanes);
    if (readable != ~u64{0})
      usable &= -(((source & 32) != 0 ? high_readable : low_readable) >> (source & 31) & 1);
    const u64 found = mask_of(usable);
    values[chunk] = usable & (near ? look_up(frame.words(0) + chunk / 2 * 32, source)
                                   : from_lanes(frame.words(0), source));
    const bool fills = missing == ir::MissingSource::zero;
    served |= (fills ? mask_of(source < ir::route::left_out) : found) << chunk * chunk_lanes;
  });
  write_register(frame.words(frame.result(0)), frame.active, values);
  frame.set_mask(frame.result(1), served);
}

Handler select_route(const ir::Instruction& instruction, ir::Control /*control*/) {
  for (unsigned lane = 0; lane < lanes; ++lane) {
    const u8 source = instruction.inputs[1 + lane / 4].value >> lane % 4 * 8;
    if (source < lanes && source / 32U != lane / 32) return simple<route_lanes<false>>;
  }
  return simple<route_lanes<true>>;
}

void read_lane(const Frame& frame) { *frame.words(2) = frame.words(0)[*frame.words(1) % lanes]; }

void read_first_lane(const Frame& frame) {
  *frame.words(1) = frame.words(0)[frame.active == 0 ? 0 : frame.first_lane()];
}

void write_lane(const Frame& frame) { frame.words(2)[*frame.words(1) % lanes] = *frame.words(0); }

}  // namespace

void add_lanes_handlers(Registry& registry) {
  registry.add<simple<permute_lanes>>(ir::op::permute_lanes);
  registry.add(ir::op::route_lanes, select_route);
  registry.add<simple<read_lane>>(ir::op::read_lane);
  registry.add<simple<read_first_lane>>(ir::op::read_first_lane);
  registry.add<simple<write_lane>>(ir::op::write_lane);
}

}  // namespace lanewise::executive
