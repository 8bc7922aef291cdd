// Meanings of the division steps in ir/ops/math.inc. A division scales its operands so that no
// Newton-Raphson step leaves the normal range, scales back in its last fma, and then fixes up the
// special cases. docs/amd-arithmetic.md says where these rules differ from the manual, and why.
#pragma once

#include "executive/semantics/math.h"

namespace lanewise::semantics {

template <class T>
constexpr s32 division_shift = std::same_as<T, F64> ? 128 : 64;

/// The second result is true if the two operands are scaled unequally.
template <class T>
Both<T, bool> division_scale(Mode mode, T value, T denominator, T numerator) {
  constexpr s32 shift = division_shift<T>, wide_gap = 3 * (T::format.bias + 1) / 4;
  constexpr s32 tiny = T::format.fraction_bits + 1, huge = 2 * T::format.bias - 1;
  const T below = denominator.flushed(mode.flush_inputs);
  const T above = numerator.flushed(mode.flush_inputs);
  const s32 gap = exponent_field(above) - exponent_field(below);
  const bool subnormal = exponent_field(below) == 0, large = exponent_field(below) >= huge;
  const bool overflows = gap >= wide_gap, underflows = gap <= -wide_gap;

  s32 for_both = subnormal || exponent_field(above) <= tiny ? shift : 0;
  for_both = large ? -shift : for_both;
  s32 for_below = overflows ? shift : for_both, for_above = overflows ? 0 : for_both;
  for_below = underflows && !large ? 0 : for_below;
  for_above = underflows ? for_below + shift : for_above;

  const bool is_below = value.flushed(mode.flush_inputs).bits == below.bits;
  const s32 places = is_below ? for_below : for_above;
  const T factor{T::one + places * T::least_normal};
  const T scaled = finish(mode, input(mode, value) * host(factor), value);
  const bool has_zero = below.magnitude() == 0 || above.magnitude() == 0;
  return {{has_zero ? nan_result(mode, T{}).bits : scaled.bits}, overflows || underflows};
}

/// a * b + c for finite inputs, with whatever lies beyond 64 bits kept as a sticky last bit.
inline numerics::Unpacked<u64> exact_fma(bool flush, F64 a, F64 b, F64 c) {
  using Wider = Wide<u64>;
  struct Term {
    Wider digits;  // Bit 125 weighs 2^exponent.
    s64 exponent;
    bool negative;
  };
  const auto x = normalized(a, flush), y = normalized(b, flush), z = normalized(c, flush);
  Term terms[] = {{Wider{x.significand} * y.significand >> 1, x.exponent + y.exponent,
                   x.negative != y.negative},
                  {Wider{z.significand} << 62, z.exponent, z.negative}};
  const s64 top = max(terms[terms[0].digits == 0 ? 1 : 0].exponent,
                      terms[terms[1].digits == 0 ? 0 : 1].exponent);
  for (Term& term : terms) {
    const s64 places = min<s64>(max<s64>(top - term.exponent, 0), 127);
    const Wider kept = term.digits >> places;
    term.digits = kept | (kept << places != term.digits ? 1 : 0);
  }
  if (terms[0].digits < terms[1].digits) std::swap(terms[0], terms[1]);
  const auto [larger, smaller] = terms;
  Wider sum = larger.negative == smaller.negative ? larger.digits + smaller.digits
                                                  : larger.digits - smaller.digits;
  const int zeros = __builtin_clzg(sum | 1);
  sum <<= zeros;
  return {static_cast<u64>(sum >> 64) | (static_cast<u64>(sum) != 0 ? 1 : 0), top + 2 - zeros,
          larger.negative};
}

/// The size of `c`, the quotient so far, tells which way the operands were scaled.
template <class T>
T division_fma(Mode mode, T a, T b, T c) {
  const bool upward = exponent_field(c) > T::format.bias;
  if constexpr (std::same_as<T, F32>) {
    const double product = double{input(mode, a)} * input(mode, b), addend = input(mode, c);
    const bool nearest = mode.rounding == ir::Rounding::nearest_even;
    const double sum = nearest ? sum_to_odd(product, addend, product + addend) : product + addend;
    const double factor = upward ? 0x1p64 : 0x1p-64;
    return finish(mode, static_cast<float>(sum * factor), a, b, c);
  } else {
    const bool finite = max(max(a.magnitude(), b.magnitude()), c.magnitude()) < T::infinity;
    if (!finite) return fma(mode, a, b, c);
    auto sum = exact_fma(mode.flush_inputs, a, b, c);
    if (sum.significand == 0) return fma(mode, a, b, c);
    sum.exponent += upward ? division_shift<T> : -division_shift<T>;
    return {numerics::pack(sum, T::format, rules(mode))};
  }
}

template <class T>
T division_fixup(Mode mode, T quotient, T denominator, T numerator) {
  const T below = denominator.flushed(mode.flush_inputs);
  const T above = numerator.flushed(mode.flush_inputs);
  const auto sign = (below.bits ^ above.bits) & T::sign_bit;
  constexpr s32 range = T::format.bias + static_cast<s32>(T::format.fraction_bits);
  const bool underflows =
      !std::same_as<T, F16> && exponent_field(above) - exponent_field(below) < -range;
  // The square of the least or the greatest normal number rounds as such a quotient would.
  const auto bound = underflows ? T::least_normal : T::infinity - 1;
  const T out_of_range =
      narrow<T>(mode, host(T{sign | bound}) * host(T{bound})).flushed(mode.flush_outputs);
  auto bits = underflows || quotient.magnitude() >= T::infinity ? out_of_range.bits
                                                                : sign | quotient.magnitude();
  const bool infinite = below.magnitude() == 0 || above.magnitude() == T::infinity;
  const bool zero = above.magnitude() == 0 || below.magnitude() == T::infinity;
  bits = zero ? sign : bits;
  bits = infinite ? sign | T::infinity : bits;
  const bool invalid = (infinite && zero) || above.is_nan() || below.is_nan();
  return {invalid ? nan_result(mode, above, below).bits : bits};
}

}  // namespace lanewise::semantics
