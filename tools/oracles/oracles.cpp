// MPFR and NVIDIA's host conversion functions over arrays, for check_converter.py. Nothing of
// Lanewise is in here.
#include <mpfr.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#ifdef LANEWISE_CUDA_HEADERS
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>
#endif

#define EXPORT extern "C" [[gnu::visibility("default")]]

/// Rounds to `precision` bits and to a multiple of 2^`least_exponent`, with no upper limit.
/// `direction` is an mpfr_rnd_t.
EXPORT void round_with_mpfr(double* values, std::size_t count, int precision, int least_exponent,
                            int direction) {
  const auto rounding = static_cast<mpfr_rnd_t>(direction);
  mpfr_t number;
  mpfr_init2(number, precision);
  mpfr_set_emin(least_exponent + 1);
  for (std::size_t i = 0; i < count; ++i) {
    mpfr_subnormalize(number, mpfr_set_d(number, values[i], rounding), rounding);
    values[i] = mpfr_get_d(number, MPFR_RNDN);
  }
  mpfr_clear(number);
}

#ifdef LANEWISE_CUDA_HEADERS
namespace {

using Code = std::uint32_t;

float as_float(Code code) { return std::bit_cast<float>(code); }
template <class Half>
Half as_half(Code code) {
  return std::bit_cast<Half>(static_cast<std::uint16_t>(code));
}
template <class Value>
Code code_of(Value value) {
  if constexpr (sizeof(Value) == 1) return value;
  if constexpr (sizeof(Value) == 2) return std::bit_cast<std::uint16_t>(value);
  if constexpr (sizeof(Value) == 4) return std::bit_cast<Code>(value);
}

struct Function {
  std::string_view conversion;  ///< Source, target, rounding and overflow.
  Code (*convert)(Code);
};

// clang-format off
#define ROW(name, call) {name, [](Code x) { return code_of(call); }},
#define FP8(from, kind, value, to, which) \
  ROW(from " " to " nearest_even special", __nv_cvt_##kind##_to_fp8(value, __NV_NOSAT, which)) \
  ROW(from " " to " nearest_even saturate", __nv_cvt_##kind##_to_fp8(value, __NV_SATFINITE, which))
#define SMALL(from, kind, value, to, size, which) \
  ROW(from " " to " nearest_even special", __nv_cvt_##kind##_to_##size(value, which, cudaRoundNearest)) \
  ROW(from " " to " toward_zero special", __nv_cvt_##kind##_to_##size(value, which, cudaRoundZero))
#define NARROW(from, kind, value) \
  FP8(from, kind, value, "e4m3", __NV_E4M3) FP8(from, kind, value, "e5m2", __NV_E5M2) \
  SMALL(from, kind, value, "e2m3", fp6, __NV_E2M3) SMALL(from, kind, value, "e3m2", fp6, __NV_E3M2) \
  SMALL(from, kind, value, "e2m1", fp4, __NV_E2M1)
#define SCALE(from, kind, value) \
  ROW(from " e8m0 toward_zero special", __nv_cvt_##kind##_to_e8m0(value, __NV_NOSAT, cudaRoundZero)) \
  ROW(from " e8m0 up special", __nv_cvt_##kind##_to_e8m0(value, __NV_NOSAT, cudaRoundPosInf)) \
  ROW(from " e8m0 up saturate", __nv_cvt_##kind##_to_e8m0(value, __NV_SATFINITE, cudaRoundPosInf))
#define HALF(to, kind) \
  ROW("f32 " to " nearest_even special", __float2##kind##_rn(as_float(x))) \
  ROW("f32 " to " toward_zero special", __float2##kind##_rz(as_float(x))) \
  ROW("f32 " to " down special", __float2##kind##_rd(as_float(x))) \
  ROW("f32 " to " up special", __float2##kind##_ru(as_float(x)))
#define WIDEN(from, to, call) ROW(from " " to " nearest_even special", call)

constexpr Function functions[] = {
    NARROW("f32", float, as_float(x))
    NARROW("f16", halfraw, as_half<__half_raw>(x))
    NARROW("bf16", bfloat16raw, as_half<__nv_bfloat16_raw>(x))
    SCALE("f32", float, as_float(x))
    SCALE("bf16", bfloat16raw, as_half<__nv_bfloat16_raw>(x))
    HALF("f16", half)
    HALF("bf16", bfloat16)
    WIDEN("f16", "f32", __half2float(as_half<__half_raw>(x)))
    WIDEN("bf16", "f32", __bfloat162float(as_half<__nv_bfloat16_raw>(x)))
    WIDEN("e4m3", "f16", __nv_cvt_fp8_to_halfraw(x, __NV_E4M3))
    WIDEN("e5m2", "f16", __nv_cvt_fp8_to_halfraw(x, __NV_E5M2))
    WIDEN("e2m3", "f16", __nv_cvt_fp6_to_halfraw(x, __NV_E2M3))
    WIDEN("e3m2", "f16", __nv_cvt_fp6_to_halfraw(x, __NV_E3M2))
    WIDEN("e2m1", "f16", __nv_cvt_fp4_to_halfraw(x, __NV_E2M1))
    WIDEN("e8m0", "bf16", __nv_cvt_e8m0_to_bf16raw(x))};
// clang-format on

}  // namespace

/// Converts the codes in place. Returns false if NVIDIA has no such function.
EXPORT bool convert_with_nvidia(Code* codes, std::size_t count, const char* conversion) {
  for (const Function& function : functions) {
    if (function.conversion != conversion) continue;
    for (std::size_t i = 0; i < count; ++i) codes[i] = function.convert(codes[i]);
    return true;
  }
  return false;
}
#endif
