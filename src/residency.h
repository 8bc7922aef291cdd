// How many blocks one multiprocessor holds at a time.
#pragma once

#include <algorithm>

#include "ir/device_model.h"

namespace lanewise {

struct Processor {
  explicit constexpr Processor(const ir::DeviceModel& device)
      : lanes(device.vendor == ir::Vendor::amd ? 64 : 32),
        threads(device.version == 89 || device.version == 120 ? 1536 : 2048),
        blocks(threads == 1536 ? 24 : 32),
        reserved_bytes(device.vendor == ir::Vendor::amd ? 0 : 1024),
        shared_bytes(device.shared_bytes + reserved_bytes) {}

  /// Registers are left out, since only the vendor's assembler knows how many a kernel takes.
  [[nodiscard]] constexpr u32 resident_blocks(u64 block_threads, u64 block_shared_bytes) const {
    const u64 taken = align_up(std::max<u64>(reserved_bytes + block_shared_bytes, 1), 128);
    return std::min<u64>({blocks, threads / align_up(block_threads, lanes), shared_bytes / taken});
  }

  u32 lanes, threads, blocks;
  u32 reserved_bytes;  ///< Shared memory that each block takes beyond its own.
  u32 shared_bytes;
};

}  // namespace lanewise
