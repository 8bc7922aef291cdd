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

/// Each byte of the selector picks one of eight bytes. From 8 to 11 it spreads the sign of one of
/// the four halves; 12 gives 0x00, and any more gives 0xff.
template <class T>
T pick_bytes(T low, T high, u32 selector) {
  const auto pick = [=](unsigned place) {
    const u32 code = selector >> 8 * place & 0xff, index = code < 8 ? code : 2 * code + 1;
    const u32 byte = ((index & 4) != 0 ? high : low) >> 8 * (index & 3) & 0xff;
    const bool ones = code < 12 ? byte > 0x7f : code > 12;
    const u32 fill = ones ? 0xff : 0;
    return (code < 8 ? byte : fill) << 8 * place;
  };
  return pick(0) | pick(1) | pick(2) | pick(3);
}

}  // namespace lanewise::semantics
