// What the bulk copies share, with a tensor map or without.
#pragma once

#include "executive/interpreter/mbarrier.h"
#include "executive/interpreter/observer.h"
#include "ir/async.h"

namespace lanewise::executive {

/// Bulk copies move whole chunks of this many bytes, at multiples of it.
constexpr u32 bulk_chunk = 16;

/// One lane's `bulk_copy` or `tensor_copy`.
struct Bulk {
  static constexpr unsigned destination = 0, source = 2, barrier = 4, ranks = 5, first_other = 6;

  const Frame& frame;
  unsigned lane;
  const ir::BulkTransfer& transfer = static_cast<const ir::BulkTransfer&>(*frame.source().detail);

  [[nodiscard]] u32 input(unsigned operand) const { return frame.words(operand)[lane]; }

  /// Takes an address in the shared memory of any block of the cluster.
  [[nodiscard]] std::byte* locate_shared(u32 address, u64 bytes, u32 alignment, bool writes) const {
    const Access access{ir::Space::generic, ir::shared_window | address, bytes, alignment, writes};
    return locate(frame, lane, access).host;
  }

  /// Tells the watchers of bytes at one end of the copy.
  void note(bool writes, const std::byte* host, u64 bytes) const {
    const bool global = writes ? transfer.to_global : transfer.from_global;
    note_touch(frame,
               {global ? Touch::Memory::global : Touch::Memory::shared, writes, lane, host, bytes});
  }

  /// For each block that the copy goes to, calls `write` with the address of the destination there,
  /// and then tells that block's mbarrier of `bytes`.
  template <class Write>
  void deliver(u32 bytes, Write write) const {
    const u64 targets = transfer.multicast ? input(ranks) & 0xffff : 1;
    for (const unsigned rank : SetBits{targets}) {
      u32 to = input(destination), signalled = input(barrier);
      if (transfer.multicast) {
        const u32 parity = signalled >> ir::shared_rank_shift & 1;
        to = ir::at_rank(to, rank);
        signalled = ir::at_rank(signalled, transfer.paired ? rank / 2 * 2 + parity : rank);
      }
      std::byte* signal = locate_cluster_mbarrier(frame, lane, signalled);
      write(to);
      update_mbarrier(frame, lane, signal, {.bytes = -s64{bytes}});
    }
  }
};

/// Combines elements into a destination that starts a chunk, each one atomically.
struct Reduction {
  ir::Combine how;
  ir::Type type;
  bool flushes = false;

  void operator()(std::byte* to, const std::byte* from, std::size_t bytes) const;
};

}  // namespace lanewise::executive
