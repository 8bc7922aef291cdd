// Seeded inputs. Recordings depend on every bit of them, so a change here needs a GPU.
#pragma once

#include <string>
#include <string_view>

#include "ir/type.h"

namespace lanewise::recorder {

/// Mixes a hash or a seed with some bytes.
u64 hash(std::string_view bytes, u64 seed = 0);

/// SplitMix64. The standard library's distributions differ between its makers.
class Random {
 public:
  explicit Random(u64 seed) : state_(seed) {}
  u64 next();
  u64 below(u64 limit) { return next() % limit; }

 private:
  u64 state_;
};

enum class Fill : u8 {
  zero,
  bits,   ///< Uniformly random.
  plain,  ///< Floats of either sign from 1/8 to 8, and integers from 0 to 15.
  mixed,  ///< Every pair of edge values between places 0 and 1, then ties and random values.
};

/// `count` values, each of `pack` elements, in slots of `slot_bytes`. `place` is the seed.
std::string make_input(ir::Type element, Fill fill, unsigned place, std::size_t count,
                       unsigned slot_bytes, unsigned pack = 1);

}  // namespace lanewise::recorder
