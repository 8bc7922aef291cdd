// Meanings of ir/ops/fused.inc.
#pragma once

#include "executive/semantics/bits.h"

namespace lanewise::semantics {

template <class T>
T add3(T a, T b, T c) {
  return a + b + c;
}

/// The count is below 32.
template <class T>
T shl_add(T a, u32 count, T b) {
  return add(shl(a, count % 32), b);
}

/// The second result is bit 64 of the exact sum: the carry, or if T is signed the true sign.
template <class T>
Both<u64, bool> mad_wide_carry(T a, T b, u64 c) {
  const auto product = static_cast<u64>(static_cast<Wide<T>>(a) * b);
  const u64 sum = product + c;
  const bool extensions_differ = std::is_signed_v<T> && (product ^ c) >> 63 != 0;
  return {sum, (sum < c) != extensions_differ};
}

}  // namespace lanewise::semantics
