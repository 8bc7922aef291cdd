// Casts between FP4 and four wider types, 2 to 64 values to a thread. On sm_100a cuda_fp4.h rounds
// to nearest with `cvt`; on sm_90, and toward zero on either, it uses integer code.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>

using Pair = __nv_fp4x2_storage_t;

/// Moves with the widest loads and stores that it can fill.
template <class T, int count>
struct alignas(count * sizeof(T) < 16 ? count * sizeof(T) : 16) Vector {
  T items[count];
};

// A copy of the integer code for each pair would take long to compile.
__device__ __noinline__ Pair narrow(half2 x, cudaRoundMode rounding) {
  return __nv_cvt_halfraw2_to_fp4x2(x, __NV_E2M1, rounding);
}
__device__ __noinline__ Pair narrow(nv_bfloat162 x, cudaRoundMode rounding) {
  return __nv_cvt_bfloat16raw2_to_fp4x2(x, __NV_E2M1, rounding);
}
__device__ __noinline__ Pair narrow(float2 x, cudaRoundMode rounding) {
  return __nv_cvt_float2_to_fp4x2(x, __NV_E2M1, rounding);
}
__device__ __noinline__ Pair narrow(double2 x, cudaRoundMode rounding) {
  return __nv_cvt_double2_to_fp4x2(x, __NV_E2M1, rounding);
}
__device__ __noinline__ float2 widen(Pair codes) {
  return __half22float2(__nv_cvt_fp4x2_to_halfraw2(codes, __NV_E2M1));
}

/// Each thread casts its vector to FP4, stores that, and casts it back in place.
template <class Wide, int pairs>
__device__ void cast(Vector<Wide, pairs>* values, Vector<Pair, pairs>* codes, bool toward_zero) {
  Vector<Wide, pairs> wide = values[threadIdx.x];
  Vector<Pair, pairs> packed;
#pragma unroll
  for (int i = 0; i < pairs; ++i) {
    packed.items[i] = narrow(wide.items[i], toward_zero ? cudaRoundZero : cudaRoundNearest);
    const float2 back = widen(packed.items[i]);
    wide.items[i].x = back.x;
    wide.items[i].y = back.y;
  }
  codes[threadIdx.x] = packed;
  values[threadIdx.x] = wide;
}

#define CAST(name, Wide, width)                                                            \
  extern "C" __global__ void cast_##name##_##width(                                        \
      Vector<Wide, width / 2>* values, Vector<Pair, width / 2>* codes, bool toward_zero) { \
    cast(values, codes, toward_zero);                                                      \
  }
#define CASTS(name, Wide) \
  CAST(name, Wide, 2)     \
  CAST(name, Wide, 4)     \
  CAST(name, Wide, 8) CAST(name, Wide, 16) CAST(name, Wide, 32) CAST(name, Wide, 64)

CASTS(f16, half2)
CASTS(bf16, nv_bfloat162)
CASTS(f32, float2)
CASTS(f64, double2)
