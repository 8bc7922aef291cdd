// One spelling for the CUDA runtime and HIP. nvcc brings its own headers; for HIP, which Clang
// compiles with none, this declares what program.cu uses.
#pragma once

#include <cstddef>

#ifdef __NVCC__
#define GPU(name) cuda##name
#else
#define GPU(name) hip##name
#endif

#if !defined(__NVCC__) && !defined(HIP_VERSION_MAJOR)
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __shared__ __attribute__((shared))
#define threadIdx (dim3{__builtin_amdgcn_workitem_id_x()})
#define blockIdx (dim3{__builtin_amdgcn_workgroup_id_x()})
#define __syncthreads() \
  (__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"), __builtin_amdgcn_s_barrier())

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};
using hipError_t = int;
using hipStream_t = struct Stream*;
using hipEvent_t = struct Event*;
using hipGraph_t = struct Graph*;
using hipGraphExec_t = struct Executable*;
enum { hipSuccess, hipErrorInvalidSymbol = 13, hipErrorNotSupported = 801 };
enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost, hipStreamCaptureModeGlobal = 0 };

extern "C" {
int __hipPushCallConfiguration(dim3, dim3, std::size_t = 0, hipStream_t = nullptr);
int hipLaunchKernel(const void*, dim3, dim3, void**, std::size_t, hipStream_t);
int hipGetLastError();
const char* hipGetErrorName(int);
int hipDeviceSynchronize();
int hipDeviceReset();
int hipMalloc(void**, std::size_t);
int hipMallocManaged(void**, std::size_t, unsigned);
int hipMemcpy(void*, const void*, std::size_t, int);
int hipMemcpyToSymbol(const void*, const void*, std::size_t, std::size_t, int);
int hipMemcpyFromSymbol(void*, const void*, std::size_t, std::size_t, int);
int hipMemsetAsync(void*, int, std::size_t, hipStream_t);
int hipStreamCreate(hipStream_t*);
int hipStreamBeginCapture(hipStream_t, int);
int hipStreamEndCapture(hipStream_t, hipGraph_t*);
int hipGraphInstantiateWithFlags(hipGraphExec_t*, hipGraph_t, unsigned long long);
int hipGraphLaunch(hipGraphExec_t, hipStream_t);
}
#endif
