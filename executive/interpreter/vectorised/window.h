// Checks a whole wave's addresses against one window at a time, for ops whose inputs start with an
// address, an offset and an alignment.
#pragma once

#include "executive/interpreter/access.h"
#include "executive/interpreter/vectorised/simd.h"

namespace lanewise::executive {

/// Each lane's distance from the start of a window that holds all active lanes.
template <unsigned chunks>
struct Reach {
  std::byte* host;
  u32 count;  ///< Accesses of this size may start at any distance below it.
  u32 bias;
  const u32* low;
  Words distance[chunks];

  [[nodiscard, gnu::always_inline]] u32 of_lane(unsigned lane) const { return low[lane] + bias; }

  /// Returns false if an active lane is outside the window or misaligned.
  template <bool wide>
  [[gnu::always_inline]] bool enter(const Frame& frame, const Window& window) {
    host = window.host;
    count = window.count;
    bias = window.bias;
    low = frame.words(0);
    const u32 misaligned = frame.constant(3) - 1;
    const bool all = frame.active == low_bits(chunks * chunk_lanes);
    Words stray = 0, furthest = 0;
    unrolled<chunks>([&](unsigned chunk) {
      distance[chunk] = read_chunk(low, chunk) + bias;
      Words reach = distance[chunk], wrong = reach & misaligned;
      if constexpr (wide) wrong |= read_chunk(frame.words(1), chunk) ^ window.high;
      if (!all) [[unlikely]] {
        wrong = blend(frame.active >> chunk * chunk_lanes, wrong, 0);
        reach = blend(frame.active >> chunk * chunk_lanes, reach, 0);
      }
      stray |= wrong;
      furthest = __builtin_elementwise_max(furthest, reach);
    });
    return !any(stray | convert_vector<u32>(furthest >= count));
  }

  /// The same for the window that the step has in a space. A generic address is tried as global.
  template <ir::Space space>
  [[gnu::always_inline]] bool enter(const Frame& frame, u32 bytes) {
    if constexpr (space == ir::Space::shared) {
      const Window& shared = frame.wave.shared;
      const u32 starts = shared.count >= bytes ? shared.count - bytes + 1 : 0;
      return enter<false>(frame, {shared.host, 0, shared.bias + frame.constant(2), starts});
    } else {
      return enter<true>(frame, frame.wave.windows[frame.step->immediate]);
    }
  }

  /// True if every lane is active, and each one's access follows its neighbour's.
  [[nodiscard, gnu::always_inline]] bool contiguous(u64 active, u32 bytes) const {
    Words apart = 0;
    unrolled<chunks>([&](unsigned chunk) {
      apart |= (distance[chunk] - (lane_numbers + chunk * chunk_lanes) * bytes) ^ of_lane(0);
    });
    return active == low_bits(chunks * chunk_lanes) && !any(apart);
  }
};

}  // namespace lanewise::executive
