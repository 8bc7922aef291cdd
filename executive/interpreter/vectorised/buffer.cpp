// The handler of `buffer_address`.
#include "executive/interpreter/buffer.h"

#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/simd.h"
#include "ir/ops/buffer.inc"

namespace lanewise::executive {
namespace {

constexpr unsigned chunks = wave_lanes(ir::Control::lockstep) / chunk_lanes;
constexpr unsigned low_result = BufferView::first_data;

/// Where the last part of an access that has a range check of its own starts.
u32 last_part(ir::BufferAccess access) { return access.atomic != 0 ? 0 : (access.bytes - 1) & ~3; }

[[gnu::noinline]] void any_address(const Frame& frame) {
  const BufferView buffer(frame);
  const bool together = !buffer.swizzled() || last_part(buffer.access) == 0;
  u64 whole = 0;
  for (const unsigned lane : frame.lanes()) {
    whole |= u64{together && buffer.holds(lane, last_part(buffer.access))} << lane;
    const u64 address = buffer.address(lane, 0);
    frame.words(low_result)[lane] = address;
    frame.words(low_result + 1)[lane] = address >> 32;
  }
  frame.set_mask(low_result + 2, whole);
}

void buffer_address(const Frame& frame) {
  const BufferView buffer(frame);
  if (!buffer.raw()) return any_address(frame);
  const u32 reach = buffer.access.offset + last_part(buffer.access);
  const u32 limit = buffer.records > reach ? buffer.records - reach : 0;
  const u64 start = buffer.base + buffer.access.offset;
  const Words start_low = static_cast<u32>(start), start_high = start >> 32;
  Words low[chunks], high[chunks];
  u64 whole = 0;
  unrolled<chunks>([&](unsigned chunk) {
    const Words offset = read_chunk(frame.words(BufferView::offset_input), chunk);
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
