// What ROCm's device libraries ask of the host. Clang lays out the messages of printf; the few
// library functions under them are written here.
#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

constexpr const char* library = R"(
#define __device__ __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void
using u64 = unsigned long;
using u32 = unsigned;
extern "C" __device__ int printf(const char*, ...);

template <class T>
__device__ T* hidden(int offset) {
  return (T*)((const __attribute__((address_space(4))) u64*)__builtin_amdgcn_implicitarg_ptr())[offset / 8];
}

// For one lane at a time, with packet 1.
__device__ u64 hostcall(u32 service, u64 first, u64 second) {
  volatile u64* buffer = hidden<u64>(80);
  volatile u64 *header = (u64*)buffer[0] + 3, *slot = (u64*)buffer[1] + 512;
  slot[0] = first, slot[1] = second;
  header[0] = 0, header[1] = 1, header[2] = service | 1UL << 32;
  buffer[4] = 1;
  __builtin_amdgcn_s_sendmsg(1, 0);
  while (header[2] >> 32) __builtin_amdgcn_s_sleep(1);
  return slot[0];
}
__device__ u64 append(u64 message, u64 word, u32 last) { return hostcall(2, message | 32 | last << 1, word); }

#define LIBRARY extern "C" __attribute__((used)) __device__
LIBRARY u64 __ockl_printf_begin(u64) { return append(1, 0, 0); }
LIBRARY u64 __ockl_printf_append_args(u64 message, u32, u64 word, u64, u64, u64, u64, u64, u64, u32 last) {
  return append(message, word, last);
}
LIBRARY u64 __ockl_printf_append_string_n(u64 message, const char* text, u64 size, u32 last) {
  for (u64 done = 0; done < size; done += 8) {
    u64 word = 0;
    for (u64 i = done; i < size && i < done + 8; ++i) word |= u64(text[i]) << 8 * (i - done);
    message = append(message, word, last && done + 8 >= size);
  }
  return message;
}
LIBRARY __attribute__((address_space(1))) char* __printf_alloc(u32 size) {
  u32* used = hidden<u32>(72);
  return (__attribute__((address_space(1))) char*)used + 8 + __atomic_fetch_add(used, size, __ATOMIC_RELAXED);
}

KERNEL print(const char* text) { printf("%s|%5.2f|%-4d|%llx|%c%%\n", text, 2.5, -7, 1ULL << 40, 'q'); }

KERNEL ask(u64* out, u32 service, u64 first, u64 second) {
  *out = hostcall(service, first, second);
  if (service == 3 && first == 0 && *out != 0) ((char*)*out)[second - 1] = ++*hidden<char>(96);
}

KERNEL count_blocks(u32* out) { *out = hidden<u32>(88) ? hidden<u32>(88)[10] : 99; }
)";

class HostServices : public ::testing::Test {
 protected:
  static const Image& image() {
    static const Image built(compile_hip(library));
    return built;
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it changes the device.
  u64 ask(u32 service, u64 first, u64 second) {
    module.kernel("ask").launch({}, {out, service, first, second});
    return out.as<u64>()[0];
  }

  Device device{Settings{.device = "gfx942"}};
  Module module = device.load(image());
  Buffer out = device.allocate(16);
};

TEST_F(HostServices, BothKindsOfPrintfPrint) {
  std::ranges::copy(std::string_view("nine long"), out.as<char>().begin());
  const Image buffered(compile_hip(library, "gfx942", "-O2 -mprintf-kind=buffered"));
  for (const Module& each : {module, device.load(buffered)}) {
    ::testing::internal::CaptureStdout();
    each.kernel("print").launch({}, {out});
    EXPECT_EQ(::testing::internal::GetCapturedStdout(), "nine long| 2.50|-7  |10000000000|q%\n");
  }
}

TEST_F(HostServices, TheHeapLastsBetweenLaunchesAndHasALimit) {
  constexpr u64 slab = 2 << 20;
  const u64 block = ask(3, 0, 5000);
  EXPECT_EQ(block % 4096, 0);
  EXPECT_EQ(device.memory_at(ask(3, 0, slab), slab).back(), std::byte{2});
  EXPECT_EQ(ask(3, 0, 1 << 30), 0);
  int slabs = 1;
  for (u64 next = 0; slabs < 100 && (next = ask(3, 0, slab)) != 0; ++slabs)
    EXPECT_EQ(next % slab, 0);
  EXPECT_THAT(slabs, ::testing::AllOf(::testing::Gt(16), ::testing::Le(20)));
  ask(3, block, 0);
  EXPECT_THROW(ask(3, block, 0), Error);
}

TEST_F(HostServices, BadRequestsFailTheLaunch) {
  EXPECT_THROW(ask(4, 0, 0), Error);
  EXPECT_THROW(ask(2, 77 << 8, 0), Error);
}

TEST_F(HostServices, OnlyACooperativeLaunchHasTheGridsBarrier) {
  for (const bool cooperative : {false, true}) {
    module.kernel("count_blocks").launch({.grid = {3, 2}, .cooperative = cooperative}, {out});
    EXPECT_EQ(out.as<u32>()[0], cooperative ? 6 : 99);
  }
}

TEST(ScalarLoad, MayRunOverTheEndOnlyAsFarAsLlvmWidensIt) {
  const auto run = [](const std::string& load) {
    return AmdKernel{
        .body = load + "\ns_waitcnt lgkmcnt(0)\ns_add_u32 s8, s10, s11\nv_mov_b32 v1, s8",
        .words_in = 3,
        .by_llvm = false}
        .run({1, 2, 3});
  };
  EXPECT_THAT(run("s_load_dwordx4 s[8:11], s[6:7], 0"), ::testing::ElementsAre(3));
  EXPECT_THROW(run("s_load_dwordx4 s[8:11], s[6:7], 4"), Error);
  EXPECT_THROW(run("s_load_dword s8, s[6:7], 12"), Error);
}

}  // namespace
}  // namespace lanewise::testing
