// Meanings of ir/ops/bits.inc.
#pragma once

#include "executive/semantics/integer.h"

namespace lanewise::semantics {

template <class T>
T mov(T a) {
  return a;
}

template <class T>
T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

template <class T>
T bit_and(T a, T b) {
  return a & b;
}

template <class T>
T bit_or(T a, T b) {
  return a | b;
}

template <class T>
T bit_xor(T a, T b) {
  return a ^ b;
}

/// Any function of three inputs: bit 4a + 2b + c of the table holds each bit of the result.
template <class T>
T bit_logic(T a, T b, T c, u32 table) {
  const auto pick = [](T by, T ones, T zeros) { return (by & ones) | (~by & zeros); };
  const auto entry = [=](unsigned index) { return T{0} - (table >> index & 1); };
  const auto pair = [=](unsigned index) { return pick(c, entry(index + 1), entry(index)); };
  return pick(a, pick(b, pair(6), pair(4)), pick(b, pair(2), pair(0)));
}

/// Shifts by the width or more leave only fill bits.
template <class T>
T shl(T a, u32 count) {
  if constexpr (sizeof(T) == 8) {
    const auto low = static_cast<u32>(a), high = static_cast<u32>(a >> 32);
    const u32 crossing = count - 1 < 31 ? low >> (32 - count) : shl(low, count - 32);
    return shl(low, count) | u64{shl(high, count) | crossing} << 32;
  } else {
    return count < width<T> ? a << count : 0;
  }
}

template <class T>
T shr(T a, u32 count) {
  if constexpr (std::is_signed_v<T>) return a >> min(count, width<T> - 1);
  return count < width<T> ? a >> count : 0;
}

/// The low word of the pair (high, low) shifted right by 0 to 32 places.
template <class T>
T funnel_shift(T low, T high, u32 count) {
  return shr(low, count) | shl(high, 32 - count);
}

/// A field that runs past the top bit ends there. A signed field is extended; an empty one is 0.
template <class T>
T extract(T a, u32 position, u32 length) {
  const u32 unused = width<T> - min(length, width<T>);
  const T field = shr(static_cast<T>(shl<Unsigned<T>>(shr(a, position), unused)), unused);
  return length == 0 ? 0 : field;
}

template <class T>
T insert(T field, T into, u32 position, u32 length) {
  const T mask = shl<T>(~shl(~T{0}, length), position);
  return (into & ~mask) | (shl(field, position) & mask);
}

/// Each of four nibbles picks one of eight bytes; its top bit spreads that byte's sign instead.
template <class T>
T permute_bytes(T low, T high, u32 selector) {
  const auto pick = [=](unsigned place) {
    const u32 nibble = selector >> 4 * place;
    const u32 byte = ((nibble & 4) != 0 ? high : low) >> 8 * (nibble & 3) & 0xff;
    return ((nibble & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * place;
  };
  return pick(0) | pick(1) | pick(2) | pick(3);
}

template <class T>
u32 popcount(T a) {
  return std::popcount(a);
}

template <class T>
u32 leading_zeros(T a) {
  return std::countl_zero(a);
}

template <class T>
T reverse_bits(T a) {
  return __builtin_elementwise_bitreverse(a);
}

}  // namespace lanewise::semantics
