// Makes good and bad calls of libcuda and libcudart, and prints what each returns. What it printed
// on an H100 is in h100.txt, and Lanewise must print the same.
//
//     test_drop_ins_probe LIBCUDA LIBCUDART
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <type_traits>

namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using Handle = void*;

void *driver = nullptr, *runtime = nullptr;

void* symbol(const char* name) {
  return dlsym(std::strstr(name, "cuda") != nullptr ? runtime : driver, name);
}

/// Numbers are widened, so that they suit parameters of any size.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, u64, T>;

template <class... Args>
[[clang::no_sanitize("function")]] int call(const char* name, Args... args) {
  return reinterpret_cast<int (*)(Wide<Args>...)>(symbol(name))(args...);
}

template <class T>
u64 at(T* pointer) {
  return reinterpret_cast<u64>(pointer);
}

#define SHOW(name, ...) \
  std::printf("%s(%s): %d\n", #name, #__VA_ARGS__, call(#name __VA_OPT__(, ) __VA_ARGS__))
/// A call that only prepares for others.
#define DO(name, ...)                                                         \
  if (const int status = call(#name __VA_OPT__(, ) __VA_ARGS__); status != 0) \
  std::printf("%s failed: %d\n", #name, status)
#define VALUE(expression) \
  std::printf("  %s = %lld\n", #expression, static_cast<long long>(expression))

constexpr const char* ptx = R"(.version 8.0
.target sm_80
.address_size 64
.visible .global .align 4 .u32 counter = 7;
.visible .entry add(.param .u64 p, .param .u32 n) {
  .reg .b64 %d; .reg .b32 %r;
  ld.param.u64 %d, [p]; ld.param.u32 %r, [n];
  red.global.add.u32 [%d], %r;
}
.visible .entry stop() { trap; }
.visible .entry small() .maxntid 64, 1, 1 {
  .shared .b8 tile[20000]; .reg .b32 %r;
  ld.volatile.shared.u32 %r, [tile]; st.global.u32 [counter], %r;
})";

/// A current primary context, with the module above and one zeroed allocation.
struct Setup {
  Setup() {
    DO(cuInit, 0);
    DO(cuDevicePrimaryCtxRetain, &context, 0);
    DO(cuCtxSetCurrent, context);
    DO(cuModuleLoadData, &module, ptx);
    DO(cuModuleGetFunction, &add, module, "add");
    DO(cuModuleGetFunction, &small, module, "small");
    DO(cuMemAlloc_v2, &data, 1024);
    DO(cuMemsetD8_v2, data, 0, 1024);
    DO(cuStreamCreate, &stream, 0);
    DO(cuEventCreate, &event, 0);
  }

  int launch(Handle in, u32 threads = 1) {
    return call("cuLaunchKernel", add, 1, 1, 1, threads, 1, 1, 0, in, arguments.data(), 0);
  }

  [[nodiscard]] u32 word(u64 index = 0) const {
    u32 value = 0;
    DO(cuCtxSynchronize);
    DO(cuMemcpyDtoH_v2, &value, data + 4 * index, 4);
    return value;
  }

  Handle context{}, module{}, add{}, small{}, stream{}, event{}, other{}, graph{}, executable{};
  u64 data = 0, amount = 1, address = 0, size = 0;
  int number = 0;
  alignas(8) std::array<u32, 512> host{};
  std::array<void*, 2> arguments{&data, &amount};
};

#include "driver_cases.h"
#include "graph_cases.h"
#include "runtime_cases.h"

/// Each group has a process of its own, since some of them ruin it.
template <class Group>
void run(const char* name) {
  std::printf("== %s\n", name);
  if (fork() == 0) {
    Group().run();
    _exit(0);
  }
  int status = 0;
  wait(&status);
  if (status != 0) std::printf("the process ended with status %d\n", status);
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  driver = dlopen(words[1], RTLD_NOW);
  runtime = dlopen(words[2], RTLD_NOW);
  if (driver == nullptr || runtime == nullptr) return std::puts(dlerror());
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  run<Start>("start");
  run<Attributes>("attributes");
  run<Contexts>("contexts");
  run<Memory>("memory");
  run<Pointers>("pointers");
  run<Mappings>("pools and mappings");
  run<Modules>("modules");
  run<Launches>("launches");
  run<Fault<0>>("illegal address");
  run<Fault<1>>("misaligned address");
  run<Fault<2>>("trap");
  run<Streams>("streams");
  run<Captures>("captures");
  run<Graphs>("graphs");
  run<Runtime>("runtime");
  run<RuntimeFault>("runtime fault");
}
