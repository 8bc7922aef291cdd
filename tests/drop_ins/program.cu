// A whole program, built as CUDA and as HIP. It exits with the line of the first check that fails.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime.h"

#define CHECK(condition) (void)((condition) || (std::puts(#condition), std::exit(__LINE__), true))
#define OK(call) CHECK(GPU(call) == GPU(Success))

__constant__ int weights[4];
__device__ int total = 5;
__managed__ int shared_with_host = 3;

struct Step {
  char sign;
  double size;
};

template <int threads>
__global__ void reverse(int* data, Step step) {
  extern __shared__ int tile[];
  int* mine = data + blockIdx.x * threads + threadIdx.x;
  tile[threadIdx.x] = *mine * weights[threadIdx.x % 4];
  __syncthreads();
  *mine = tile[threads - 1 - threadIdx.x] + step.sign * static_cast<int>(step.size);
}

__global__ void count(int* result, int amount) {
  total += amount;
  shared_with_host *= 2;
  *result += total;
}

template <class T>
const void* symbol(T& variable) {
  return &variable;
}

int nested_launch(int* result) {
  count<<<1, 1>>>(result, 1);
  return 10;
}

void launches_and_symbols() {
  int host[128], *data = nullptr;
  for (int i = 0; i < 128; ++i) host[i] = i;
  const int given[4] = {1, 2, 3, 4};
  OK(Malloc(reinterpret_cast<void**>(&data), sizeof(host)));
  OK(Memcpy(data, host, sizeof(host), GPU(MemcpyHostToDevice)));
  OK(MemcpyToSymbol(symbol(weights), given, sizeof(given), 0, GPU(MemcpyHostToDevice)));
  reverse<64><<<2, 64, 64 * sizeof(int)>>>(data, {-1, 7.0});
  OK(Memcpy(host, data, sizeof(host), GPU(MemcpyDeviceToHost)));
  for (int i = 0; i < 128; ++i) CHECK(host[i] == (i ^ 63) * given[(i ^ 63) % 4] - 7);

  CHECK(shared_with_host == 3);
  shared_with_host = 4;
  count<<<1, 1>>>(data, nested_launch(data));
  OK(MemcpyFromSymbol(host, symbol(total), sizeof(int), 0, GPU(MemcpyDeviceToHost)));
  CHECK(host[0] == 16 && shared_with_host == 16);
}

void graphs() {
  int* result = nullptr;
  GPU(Stream_t) stream;
  GPU(Graph_t) graph;
  GPU(GraphExec_t) executable;
  OK(MallocManaged(reinterpret_cast<void**>(&result), sizeof(int), 1));
  OK(StreamCreate(&stream));
  OK(StreamBeginCapture(stream, GPU(StreamCaptureModeGlobal)));
  OK(MemsetAsync(result, 0, sizeof(int), stream));
  count<<<1, 1, 0, stream>>>(result, 100);
  OK(StreamEndCapture(stream, &graph));
  OK(GraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 3; ++i) OK(GraphLaunch(executable, stream));
  OK(DeviceSynchronize());
  CHECK(*result == 316);
}

void errors() {
  int value = 0;
  CHECK(GPU(MemcpyFromSymbol)(&value, symbol(value), 4, 0, GPU(MemcpyDeviceToHost)) ==
        GPU(ErrorInvalidSymbol));
  OK(DeviceSynchronize());
  CHECK(GPU(GetLastError)() == GPU(ErrorInvalidSymbol));
  OK(GetLastError());
  count<<<1, 2000>>>(nullptr, 0);
  CHECK(GPU(GetLastError)() != GPU(Success));

  OK(DeviceReset());
  OK(MemcpyFromSymbol(&value, symbol(weights), sizeof(int), 4, GPU(MemcpyDeviceToHost)));
  count<<<1, 1>>>(nullptr, 0);
  CHECK(std::strstr(GPU(GetErrorName)(GPU(DeviceSynchronize)()), "IllegalAddress") != nullptr);
}

int main() {
  launches_and_symbols();
  graphs();
  errors();
}
