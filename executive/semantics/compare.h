// Meanings of ir/ops/compare.inc.
#pragma once

#include "executive/semantics/host_float.h"
#include "ir/variants.h"

namespace lanewise::semantics {

template <std::integral T>
T input(Mode /*mode*/, T a) {
  return a;
}

template <class T>
bool equal(Mode mode, T a, T b) {
  return input(mode, a) == input(mode, b);
}

template <class T>
bool less(Mode mode, T a, T b) {
  return input(mode, a) < input(mode, b);
}

template <class T>
bool less_equal(Mode mode, T a, T b) {
  return input(mode, a) <= input(mode, b);
}

template <class T>
bool less_greater(Mode mode, T a, T b) {
  return __builtin_islessgreater(input(mode, a), input(mode, b));
}

template <class T>
bool unordered(T a, T b) {
  return a.is_nan() || b.is_nan();
}

template <class T>
bool not_equal(Mode mode, T a, T b) {
  return !equal(mode, a, b);
}

template <class T>
bool not_less(Mode mode, T a, T b) {
  return !less(mode, a, b);
}

template <class T>
bool not_less_equal(Mode mode, T a, T b) {
  return !less_equal(mode, a, b);
}

template <class T>
bool not_less_greater(Mode mode, T a, T b) {
  return !less_greater(mode, a, b);
}

template <class T>
bool ordered(T a, T b) {
  return !unordered(a, b);
}

/// `classes` is a set of ir::float_class bits.
template <class T>
bool in_class(T a, u32 classes) {
  const auto magnitude = a.magnitude();
  const u32 size =
      u32{magnitude != 0} + u32{magnitude >= T::least_normal} + u32{magnitude == T::infinity};
  const u32 number = a.negative() ? 5 - size : 6 + size;
  const u32 nan = (a.bits & T::quiet_bit) != 0 ? 1 : 0;
  return (classes >> (a.is_nan() ? nan : number) & 1) != 0;
}

}  // namespace lanewise::semantics
