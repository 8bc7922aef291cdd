// How an atomic or a reduction combines the value it has with a new one.
#pragma once

#include "executive/semantics/floating.h"
#include "executive/semantics/integer.h"
#include "ir/variants.h"

namespace lanewise::semantics {

template <std::integral T>
T combine(ir::Combine how, Mode /*mode*/, T old, T value) {
  switch (how) {
    case ir::Combine::add:
      return add<Unsigned<T>>(old, value);
    case ir::Combine::sub:
      return sub<Unsigned<T>>(old, value);
    case ir::Combine::min:
      return min(old, value);
    case ir::Combine::max:
      return max(old, value);
    case ir::Combine::bit_and:
      return old & value;
    case ir::Combine::bit_or:
      return old | value;
    case ir::Combine::bit_xor:
      return old ^ value;
    case ir::Combine::inc:
      return old >= value ? 0 : old + 1;
    case ir::Combine::dec:
      return old == 0 || old > value ? value : old - 1;
    default:
      return value;
  }
}

template <Floating T>
T combine(ir::Combine how, Mode mode, T old, T value) {
  switch (how) {
    case ir::Combine::add:
      return fadd(mode, old, value);
    case ir::Combine::min:
      return fmin(mode, old, value);
    case ir::Combine::max:
      return fmax(mode, old, value);
    default:
      return value;
  }
}

/// The same on the bits of any type, packed pairs included.
template <ir::Type type>
u64 combine_bits(ir::Combine how, Mode mode, u64 old, u64 value) {
  using T = ValueOf<type>;
  const auto part = [&](unsigned shift) {
    const T result = combine(how, mode, from_bits<T>(old >> shift), from_bits<T>(value >> shift));
    return (to_bits(result) & low_bits(bits(element(type)))) << shift;
  };
  return is_packed(type) ? part(0) | part(16) : part(0);
}

}  // namespace lanewise::semantics
