#include "executive/interpreter/mbarrier.h"

#include <cstdlib>

#include "executive/interpreter/cluster.h"
#include "ir/async.h"

namespace lanewise::executive {
namespace {

constexpr u32 most = low_bits(ir::mbarrier_count_bits);
constexpr unsigned expected_shift = 1, bytes_shift = 21, bytes_bits = 21,
                   pending_shift = 32 + ir::mbarrier_pending_shift;

void write(const Frame& frame, std::byte* host, const Mbarrier& barrier) {
  const u64 word = barrier.packed();
  std::memcpy(host, &word, sizeof(word));
  frame.wave.block.cluster.note_progress();
}

}  // namespace

Mbarrier Mbarrier::read(const std::byte* host) {
  u64 word = 0;
  std::memcpy(&word, host, sizeof(word));
  const auto field = [&](unsigned shift) { return static_cast<u32>(word >> shift); };
  return {.expected = -field(expected_shift) & most,
          .pending = -field(pending_shift) & most,
          .bytes = static_cast<s32>(field(bytes_shift) << (32 - bytes_bits)) >> (32 - bytes_bits),
          .parity = field(63)};
}

u64 Mbarrier::packed() const {
  return u64{-expected & most} << expected_shift | (bytes & low_bits(bytes_bits)) << bytes_shift |
         u64{-pending & most} << pending_shift | u64{parity} << 63;
}

std::string Mbarrier::describe() const {
  if (packed() == 0) return "is not initialised";
  return fmt::format("lacks {} of {} arrivals and {} bytes in its phase of parity {}", pending,
                     expected, bytes, parity);
}

std::byte* locate_mbarrier(const Frame& frame, unsigned lane, ir::Space space, u64 address) {
  if (space == ir::Space::generic && address >> 32 != ir::shared_window >> 32) {
    frame.fail(ErrorKind::illegal_address, lane,
               fmt::format("an mbarrier must be in shared memory, and {:#x} is not", address));
  }
  return locate(frame, lane, {space, address, sizeof(u64), sizeof(u64), true}).host;
}

void initialise_mbarrier(const Frame& frame, unsigned lane, std::byte* host, u32 arrivals) {
  // The manual asks for one arrival or more, but libraries set up unused barriers with none.
  if (arrivals > most) {
    frame.fail(ErrorKind::illegal_instruction, lane,
               fmt::format("an mbarrier counts at most {} arrivals, not {}", most, arrivals));
  }
  write(frame, host, {.expected = arrivals, .pending = arrivals});
}

Mbarrier update_mbarrier(const Frame& frame, unsigned lane, std::byte* host,
                         const MbarrierChange& change) {
  const Mbarrier old = Mbarrier::read(host);
  const s64 bytes = old.bytes + change.bytes;
  if (change.arrivals > old.pending || change.leavers > old.expected) {
    frame.fail(ErrorKind::illegal_instruction, lane,
               fmt::format("too many arrivals ({}) at an mbarrier that {}", change.arrivals,
                           old.describe()));
  }
  if (std::abs(bytes) > most) {
    frame.fail(ErrorKind::illegal_instruction, lane,
               fmt::format("an mbarrier counts at most {} bytes, not {}", most, bytes));
  }
  const bool idle = change.arrivals == 0 && change.bytes == 0;
  Mbarrier next{old.expected - change.leavers, old.pending - change.arrivals,
                static_cast<s32>(bytes), old.parity};
  if (!idle && next.pending == 0 && next.bytes == 0) {
    next.pending = next.expected;
    next.parity ^= 1;
  }
  if (!idle) write(frame, host, next);
  for (const auto& watcher : frame.wave.block.cluster.watchers)
    watcher->mbarrier_changed(frame, host, next.parity != old.parity);
  return old;
}

}  // namespace lanewise::executive
