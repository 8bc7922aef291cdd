// Handlers of `async_copy` and its groups.
#include <algorithm>
#include <array>

#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/window.h"
#include "ir/ops/async.inc"

namespace lanewise::executive {
namespace {

constexpr unsigned chunks = 2;
constexpr unsigned size_input = 3, destination = 4, destination_offset = 5, read_size = 6;

/// The op in full. No lane's copy happens unless all are legal.
[[gnu::noinline]] void copy_lanes(const Frame& frame) {
  const u32 bytes = frame.constant(size_input);
  std::array<std::byte*, std::size_t{chunks} * chunk_lanes> from{}, to{};
  for (const unsigned lane : frame.lanes()) {
    const u32 read = frame.words(read_size)[lane];
    if (read > bytes) {
      frame.fail(ErrorKind::illegal_instruction, lane,
                 fmt::format("a copy of {} bytes cannot read {}", bytes, read));
    }
    if (read != 0) from[lane] = locate(frame, lane, access_of(frame, lane, read, false)).host;
    const u32 address = frame.words(destination)[lane] + frame.constant(destination_offset);
    to[lane] = locate(frame, lane, {ir::Space::shared, address, bytes, bytes, true}).host;
  }
  for (const unsigned lane : frame.lanes()) {
    std::memset(to[lane], 0, bytes);
    std::copy_n(from[lane], frame.words(read_size)[lane], to[lane]);
  }
}

/// Serves waves whose lanes each read everything or nothing, from one allocation.
template <u32 bytes>
void copy(const Frame& frame) {
  const Window& shared = frame.wave.shared;
  const u32 bias = shared.bias + frame.constant(destination_offset);
  const u32* to = frame.words(destination);
  u64 reading = 0, irregular = 0;
  unrolled<chunks>([&](unsigned chunk) {
    const Words read = read_chunk(frame.words(read_size), chunk);
    const Words distance = read_chunk(to, chunk) + bias;
    reading |= mask_of(read) << chunk * chunk_lanes;
    irregular |= mask_of((read & ~bytes) != 0 | (distance & (bytes - 1)) != 0 |
                         distance >= (shared.count & ~(bytes - 1)))
                 << chunk * chunk_lanes;
  });
  if ((irregular & frame.active) != 0) return copy_lanes(frame);

  const Frame readers{frame.step, frame.registers, frame.active & reading, frame.wave};
  Reach<chunks> from{};
  if (readers.active != 0 && !from.enter<ir::Space::global>(readers, bytes)) {
    frame.wave.windows[frame.step->immediate] = find_window(readers, bytes, false);
    if (!from.enter<ir::Space::global>(readers, bytes)) return copy_lanes(frame);
  }
  std::byte* const host = shared.host;
  for (const unsigned lane : readers.lanes())
    std::memcpy(host + (to[lane] + bias), from.host + from.of_lane(lane), bytes);
  for (const unsigned lane : SetBits{frame.active & ~reading})
    std::memset(host + (to[lane] + bias), 0, bytes);
}

void nothing_pending(const Frame& /*frame*/) {}

}  // namespace

void add_async_copy_handlers(Registry& registry) {
  registry.add(ir::op::async_copy, [](const ir::Instruction& instruction, ir::Control) -> Handler {
    const u32 bytes = instruction.inputs[size_input].value;
    if (bytes == 4) return simple<copy<4>>;
    return bytes == 8 ? simple<copy<8>> : simple<copy<16>>;
  });
  registry.add<simple<nothing_pending>>(ir::op::async_commit);
  registry.add<simple<nothing_pending>>(ir::op::async_wait);
}

}  // namespace lanewise::executive
