// The block scales of 16 rows of A or 16 columns of B.
#pragma once

#include "executive/interpreter/vectorised/matrix/aligned_sum.h"

namespace lanewise::executive::matrix {

/// A scale is its significand times two to its exponent. A NaN has a NaN for a significand.
struct Scales {
  Floats significands[4];
  Integers exponents[4];

  /// Takes `count` codes of e8m0 or ue4m3 from the low bytes of each lane.
  [[gnu::always_inline]] void decode(ir::Type type, unsigned count, Words codes) {
    const Floats nan = __builtin_nanf("");
    for (unsigned i = 0; i < count; ++i, codes >>= 8) {
      if (type == ir::Type::e8m0) {
        const Integers code = convert_vector<s32>(codes & 0xff);
        significands[i] = code == 0xff ? nan : Floats(1);
        exponents[i] = code - 127;
        continue;
      }
      const Integers code = convert_vector<s32>(codes & 0x7f), field = code >> 3;
      const Integers eighths = field == 0 ? code : (code & 7) | 8;
      significands[i] = code == 0x7f ? nan : convert_vector<float>(eighths) * 0.125F;
      exponents[i] =
          code == 0 ? Integers(zero_exponent) : __builtin_elementwise_max(field, Integers(1)) - 7;
    }
  }

  [[nodiscard]] Doubles values(unsigned index) const {
    return convert_vector<double>(significands[index]) * power_of_two<double>(exponents[index]);
  }
  [[nodiscard]] float significand(unsigned index, unsigned lane) const {
    return reinterpret_cast<const float*>(&significands[index])[lane];
  }
  [[nodiscard]] s32 exponent(unsigned index, unsigned lane) const {
    return reinterpret_cast<const s32*>(&exponents[index])[lane];
  }
};

struct ProductScales {
  Scales a, b;
};

}  // namespace lanewise::executive::matrix
