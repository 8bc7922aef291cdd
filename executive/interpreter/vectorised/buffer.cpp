// The handler of `buffer_address`.
#include "executive/interpreter/buffer.h"

#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/simd.h"
#include "ir/ops/buffer.inc"

namespace lanewise::executive {
namespace {

constexpr unsigned chunks = wave_lanes(ir::Control::lockstep) / chunk_lanes;
constexpr unsigned low_result = BufferView::first_data;

[[gnu::noinline]] void any_address(const Frame& frame) {
  const BufferView buffer(frame);
  const bool together = !buffer.swizzled() || buffer.access.atomic != 0 || buffer.access.bytes <= 4;
  u64 whole = 0;
  for (const unsigned lane : frame.lanes()) {
    whole |= u64{together && buffer.holds(lane, buffer.access.bytes)} << lane;
    const u64 address = buffer.address(lane, 0);
    frame.words(low_result)[lane] = address;
    frame.words(low_result + 1)[lane] = address >> 32;
  }
  frame.set_mask(low_result + 2, whole);
}

void buffer_address(const Frame& frame) {
  const BufferView buffer(frame);
  if (!buffer.raw()) return any_address(frame);
  const u32 limit = buffer.offset_limit(buffer.access.bytes), fixed = buffer.access.offset;
  const Words start_low = static_cast<u32>(buffer.base), start_high = buffer.base >> 32;
  Words low[chunks], high[chunks];
  u64 whole = 0;
  unrolled<chunks>([&](unsigned chunk) {
    const Words offset = read_chunk(frame.words(BufferView::offset_input), chunk) + fixed;
    low[chunk] = start_low + offset;
    high[chunk] = low[chunk] < offset ? start_high + 1 : start_high;
    whole |= mask_of(offset < limit) << chunk * chunk_lanes;
  });
  write_register(frame.words(low_result), frame.active, low);
  write_register(frame.words(low_result + 1), frame.active, high);
  frame.set_mask(low_result + 2, whole);
}

}  // namespace

void add_buffer_handlers(Registry& registry) {
  registry.add<simple<buffer_address>>(ir::op::buffer_address);
}

}  // namespace lanewise::executive
