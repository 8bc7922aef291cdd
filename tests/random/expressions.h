// The arithmetic of random kernels.
#pragma once

#include <string_view>
#include <vector>

namespace lanewise::testing {

/// In an expression a, b and c are variables of its type T, x is one of any scalar type, i and j
/// are integers, and n is a number. No 24-bit product is added in 64 bits, as Clang 22 drops its
/// masks.
struct Kind {
  std::vector<std::string_view> types, expressions;
};

inline std::vector<Kind> all_kinds() {
  // clang-format off
  return {
    {{"u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"},
     {"a + b", "a - b", "a * b + c", "a + b + c", "a & b | c", "a ^ ~b", "(a & b) | (~a & c)",
      "u64(a) << (i & 63)", "a >> (i & (8 * sizeof(T) - 1))", "(u64(a) << n % 5) + b",
      "a >> n % 8 & 63", "a / (u8(i) + 1)", "a % (u8(i) | T(2) << n % 5 | 1) + c",
      "u64(a) / (u64(i) | 1)", "E(min)(a, b)", "E(max)(E(min)(a, b), c)", "E(add_sat)(a, b)",
      "E(sub_sat)(a, b)", "a < b ? c : T(i)", "a >= b || i == j", "s64(s32(i)) * s32(j) + a",
      "u64(u32(i)) * u32(j) >> 32", "u32(i & 0xffffff) * u32(j & 0xffffff) + u32(a)",
      "s16(i) * s8(j >> 4)", "__builtin_popcountl(a)", "__builtin_clzg(u32(i), 32)",
      "__builtin_ctzg(u64(a), 64)", "__builtin_rotateleft32(i, j)", "__builtin_bswap32(i)",
      "E(bitreverse)(a)", "whole(x)", "(i & 0xff00) | (u32(j) >> 16 & 0xff) | u32(a) << 24"}},
    {{"f16", "f32", "f64"},
     {"a + b", "a - b", "-a * E(abs)(b)", "a / b", "a / T(i)", "E(fma)(a, b, -c)",
      "E(sqrt)(E(abs)(a))", "E(min)(a, b)", "E(max)(a, E(max)(b, c))", "E(floor)(a)",
      "E(ceil)(a)", "E(trunc)(a)", "E(rint)(a)", "E(copysign)(a, b)", "a <= b ? c : -c", "x",
      "i", "__builtin_ldexp(a, s8(i))", "f32(a) * f32(x)", "E(min)(E(max)(a, T(0)), T(1))",
      "__builtin_isnormal(a) ? b : c"}},
    {{"u16x2", "s16x2"},
     {"a + b", "a - b.yx", "a * b.xx + c", "a << (b & 15)", "a >> (b & 15)", "E(min)(a, b)",
      "E(max)(a.yy, b)", "E(add_sat)(a, b)", "E(sub_sat)(a, b)", "__builtin_bit_cast(T, u32(i))"}},
    {{"f16x2", "f32x2"},
     {"a + b.yx", "a * -b", "E(fma)(a.xx, b, c)", "E(min)(a, b)", "E(max)(a, b.yy)", "a / b",
      "__builtin_convertvector(f32x2{f32(x), f32(i)}, T)"}}};
  // clang-format on
}

}  // namespace lanewise::testing
