// Meanings of ir/ops/approximate.inc: the host's result in double, rounded once. That is within
// each vendor's error bound, but need not be the hardware's bits.
#pragma once

#include <cmath>

#include "executive/semantics/host_float.h"

namespace lanewise::semantics {

template <class T>
T exp2(Mode mode, T a) {
  return finish(mode, std::exp2(double{input(mode, a)}), a);
}

template <class T>
T log2(Mode mode, T a) {
  return finish(mode, std::log2(double{input(mode, a)}), a);
}

template <class T>
T sin(Mode mode, T a) {
  return finish(mode, std::sin(double{input(mode, a)}), a);
}

template <class T>
T cos(Mode mode, T a) {
  return finish(mode, std::cos(double{input(mode, a)}), a);
}

template <class T>
T tanh(Mode mode, T a) {
  return finish(mode, std::tanh(double{input(mode, a)}), a);
}

template <class T>
T rsqrt(Mode mode, T a) {
  return finish(mode, 1 / std::sqrt(double{input(mode, a)}), a);
}

}  // namespace lanewise::semantics
