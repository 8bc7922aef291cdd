// The rules that a floating-point op follows, beyond its arithmetic.
#pragma once

#include "ir/base.h"

namespace lanewise::ir {

enum class Rounding : u8 { nearest_even, toward_zero, down, up, nearest_away, odd, stochastic };

enum class NanRule : u8 {
  canonical,  ///< Every bit but the sign is set.
  propagate,  ///< The first NaN input, quieted. An invalid operation gives a negative quiet NaN.
};

enum class Overflow : u8 {
  special,          ///< Infinity, or NaN in a format that has none.
  saturate,         ///< The largest finite value, for an infinite input too.
  saturate_finite,  ///< The largest finite value, but an infinite input stays special.
};

enum class Clamp : u8 {
  none,
  unit,  ///< To [+0, 1]; NaN becomes +0.
  relu,  ///< Negative results become +0; NaN stays NaN.
};

struct Mode {
  Rounding rounding : 8 = Rounding::nearest_even;
  NanRule nan : 4 = NanRule::canonical;
  Overflow overflow : 4 = Overflow::special;
  Clamp clamp : 8 = Clamp::none;
  bool flush_inputs : 4 = false;
  bool flush_outputs : 4 = false;

  bool operator==(const Mode&) const = default;
};
static_assert(sizeof(Mode) == sizeof(u32));

}  // namespace lanewise::ir
