// Random operands for AMD's matrix instructions, in several mixes that reach different paths.
#pragma once

#include <random>

#include "reference.h"

namespace lanewise::testing::mfma {

enum class Mix : u8 {
  ordinary,  ///< Values near 1, with C from far below the products to far above them.
  spread,    ///< Products that lose many bits when they are aligned.
  ties,      ///< Few products, of few bits, and C near a power of two.
  heavy,     ///< The largest sums that one exponent allows, and C that cancels them.
  tiny,      ///< Subnormal inputs and results.
  huge,      ///< Overflow.
  any_bits,  ///< With infinities and NaNs.

};

class OperandSource {
 public:
  explicit OperandSource(u32 seed) : random_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  Operands make(const Instruction& form, Mix mix);

 private:
  u64 code(const Encoding& encoding, int exponent, u64 fraction, bool negative);
  u64 factor(const Encoding& encoding, Mix mix, bool is_a);
  u64 addend(const Encoding& encoding, Mix mix);
  u64 scale(Mix mix);
  bool one_in(int count) { return between(1, count) == 1; }

  std::mt19937_64 random_;
};

}  // namespace lanewise::testing::mfma
