// The drop-in libraries, called as a client calls them.
#include <dlfcn.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <thread>

#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

class Library {
 public:
  explicit Library(const std::string& name)
      : handle_(dlopen((LANEWISE_BINARY_DIR "/lib/lanewise/" + name).c_str(), RTLD_NOW)) {}

  /// A C client knows the layout of the arguments, but not the library's C++ types.
  template <class... Args>
  [[clang::no_sanitize("function")]] int operator()(const char* name, Args... args) const {
    return reinterpret_cast<int (*)(Args...)>(dlsym(handle_, name))(args...);
  }

 private:
  void* handle_;
};

constexpr int success = 0, invalid_value = 1, invalid_image = 200, invalid_ptx = 218,
              invalid_handle = 400, not_found = 500, illegal_address = 700,
              misaligned_address = 716, not_supported = 801;
constexpr std::size_t bytes = 4 * sizeof(u32);

const bool two_devices = setenv("LANEWISE_DEVICE_COUNT", "2", 1) == 0;

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override {
    void* context = nullptr;
    ASSERT_EQ(cu("cuInit", 0), success);
    ASSERT_EQ(cu("cuDevicePrimaryCtxRetain", &context, 0), success);
    ASSERT_EQ(cu("cuCtxSetCurrent", context), success);
    ASSERT_EQ(cu("cuMemAlloc_v2", &data, bytes), success);
  }
  void TearDown() override { EXPECT_EQ(cu("cuDevicePrimaryCtxRelease_v2", 0), success); }

  void load(const std::string& body) {
    ASSERT_EQ(cu("cuModuleLoadData", &module, PtxKernel{body}.text().c_str()), success);
    ASSERT_EQ(cu("cuModuleGetFunction", &function, module, "k"), success);
  }

  int launch(u32 threads, u32 shared = 0) {
    std::array<void*, 2> arguments{&data, &data};
    return cu("cuLaunchKernel", function, 1, 1, 1, threads, 1, 1, shared, nullptr, arguments.data(),
              nullptr);
  }

  Library cu{"libcuda.so.1"};
  u64 data = 0;
  void *module = nullptr, *function = nullptr;
};

TEST_F(Cuda, RunsAKernelWithListedOrPackedArguments) {
  load("mul.lo.u32 %r1, %r0, 3;");
  std::array<u32, 4> values{1, 2, 3, 4};
  EXPECT_EQ(cu("cuMemcpyHtoD_v2", data, values.data(), bytes), success);
  EXPECT_EQ(launch(4), success);
  const std::array<u64, 2> packed{data, data};
  const std::size_t size = sizeof(packed);
  const std::array<u64, 5> extra{1, reinterpret_cast<u64>(&packed), 2, reinterpret_cast<u64>(&size),
                                 0};
  EXPECT_EQ(cu("cuLaunchKernel", function, 1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra.data()),
            success);
  EXPECT_EQ(cu("cuMemcpyDtoH_v2", values.data(), data, bytes), success);
  EXPECT_THAT(values, ::testing::ElementsAre(9, 18, 9, 12));
}

TEST_F(Cuda, BadCallsReturnTheDriversCodes) {
  load("");
  void* other = nullptr;
  std::array<char, bytes + 1> host{};
  EXPECT_EQ(cu("cuModuleLoadData", &other, ".version 8.0 junk"), invalid_ptx);
  EXPECT_EQ(cu("cuModuleGetFunction", &other, module, "missing"), not_found);
  EXPECT_EQ(cu("cuMemcpyDtoH_v2", host.data(), data, host.size()), invalid_value);
  EXPECT_EQ(cu("cuMemFree_v2", data + 4), invalid_value);
  EXPECT_EQ(launch(4, 49 << 10), invalid_value);
  EXPECT_EQ(cu("cuFuncSetAttribute", function, 8, 49 << 10), success);
  EXPECT_EQ(launch(4, 49 << 10), success);
  EXPECT_EQ(cu("cuModuleUnload", module), success);
  EXPECT_EQ(launch(4), invalid_handle);
}

TEST_F(Cuda, AFaultStaysUntilTheContextIsReset) {
  load("");
  EXPECT_EQ(launch(5), illegal_address);
  EXPECT_EQ(cu("cuCtxSynchronize"), illegal_address);
  EXPECT_EQ(cu("cuDevicePrimaryCtxReset_v2", 0), success);
  EXPECT_EQ(cu("cuMemAlloc_v2", &data, bytes), success);
  load("st.global.u16 [%out+1], 0;");
  EXPECT_EQ(launch(1), misaligned_address);
}

TEST_F(Cuda, AnotherDeviceNeedsPeerAccessButNotForPinnedMemory) {
  ASSERT_TRUE(two_devices);
  void *first = nullptr, *second = nullptr;
  u64 pinned = 0;
  const u64 on_first = data;
  ASSERT_EQ(cu("cuCtxGetCurrent", &first), success);
  ASSERT_EQ(cu("cuMemAllocHost_v2", &pinned, bytes), success);
  for (const bool as_peer : {true, false}) {
    ASSERT_EQ(cu("cuCtxCreate_v2", &second, 0, 1), success);
    if (as_peer) EXPECT_EQ(cu("cuCtxEnablePeerAccess", first, 0), success);
    load("add.u32 %r1, %r0, 1;");
    data = pinned;
    EXPECT_EQ(launch(4), success);
    data = on_first;
    EXPECT_EQ(launch(4), as_peer ? success : illegal_address);
    EXPECT_EQ(cu("cuCtxDestroy_v2", second), success);
  }
  std::array<u32, 2> values{};
  EXPECT_EQ(cu("cuMemcpy", values.data(), pinned, sizeof(u32)), success);
  EXPECT_EQ(cu("cuMemcpy", &values[1], on_first, sizeof(u32)), success);
  EXPECT_THAT(values, ::testing::ElementsAre(2, 1));
}

TEST_F(Cuda, ThreadsAndForkedChildrenAllLaunch) {
  load("L: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 500; @%p0 bra L; mov.u32 %r1, %r0;");
  void* context = nullptr;
  ASSERT_EQ(cu("cuCtxGetCurrent", &context), success);
  const auto works = [&] {
    u64 own = 0;
    u32 last = 0;
    std::array<void*, 2> arguments{&own, &own};
    return cu("cuCtxSetCurrent", context) == success &&
           cu("cuMemAlloc_v2", &own, bytes) == success &&
           cu("cuLaunchKernel", function, 4, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(),
              nullptr) == success &&
           cu("cuMemcpyDtoH_v2", &last, own + 12, sizeof(last)) == success &&
           cu("cuMemFree_v2", own) == success && last == 500;
  };
  std::atomic<int> failures = 0;
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      do failures += works() ? 0 : 1;
      while (!stop.stop_requested());
    });
  }
#if __has_feature(address_sanitizer)
  threads = {};  // Its allocator does not survive a fork among threads.
#endif
  for (int i = 0; i < 5; ++i) {
    const pid_t child = fork();
    if (child == 0) _exit(alarm(20) == 0 && works() ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  threads = {};
  EXPECT_EQ(failures, 0);
}

TEST_F(Cuda, TheHeapTakesItsSizeFromTheLimitWhileTheDeviceIsEmpty) {
  constexpr int heap = 2;
  EXPECT_EQ(cu("cuMemFree_v2", data), success);
  EXPECT_EQ(cu("cuCtxSetLimit", heap, std::size_t{64} << 20), success);
  EXPECT_EQ(cu("cuMemAlloc_v2", &data, bytes), success);
  const PtxKernel kernel{R"(.param .b64 size; .param .b64 block; st.param.b64 [size], 0x2000000;
      call (block), malloc, (size); ld.param.b64 %d0, [block]; st.u8 [%d0+0x1ffffff], 1;)",
                         ".extern .func (.param .b64 block) malloc(.param .b64 size);"};
  ASSERT_EQ(cu("cuModuleLoadData", &module, kernel.text().c_str()), success);
  ASSERT_EQ(cu("cuModuleGetFunction", &function, module, "k"), success);
  EXPECT_EQ(launch(1), success);
  EXPECT_EQ(cu("cuCtxSetLimit", heap, std::size_t{1} << 30), not_supported);
}

TEST_F(Cuda, EachRuntimeFillsItsOwnLayoutOfProperties) {
  // The sizes and the offsets of `major` and `multiProcessorCount` in the vendors' headers.
  using Layout = std::tuple<const char*, const char*, u32, u32, u32, u32>;
  for (const auto& [library, call, size, major, processors, count] :
       {Layout{"libcudart.so.12", "cudaGetDeviceProperties_v2", 1032, 360, 388, 132},
        Layout{"libcudart.so.13", "cudaGetDeviceProperties", 1008, 360, 384, 132},
        Layout{"libamdhip64.so.6", "hipGetDevicePropertiesR0600", 1472, 360, 388, 304}}) {
    std::vector<u32> words(400, ~0U);
    ASSERT_EQ(Library(library)(call, words.data(), 1), success);
    EXPECT_EQ(words[major / 4], 9);
    EXPECT_EQ(words[processors / 4], count);
    EXPECT_THAT(std::span(words).subspan(size / 4 - 1, 2), ::testing::ElementsAre(0, ~0U));
  }
}

TEST(DropIns, ACallThatIsMissingNamesItself) {
  for (const auto& [library, call] : {std::pair{"libcuda.so.1", "cuTexObjectCreate"},
                                      {"libcudart.so.12", "cudaMallocArray"},
                                      {"libamdhip64.so.7", "hipIpcGetMemHandle"}}) {
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(Library(library)(call), not_supported);
    EXPECT_THAT(::testing::internal::GetCapturedStderr(), ::testing::HasSubstr(call));
  }
}

TEST(Hip, CopiesMemoryAndRefusesWhatIsNotACodeObject) {
  const Library hip("libamdhip64.so");
  u64 data = 0;
  void* module = nullptr;
  std::array<u8, 3> host{};
  ASSERT_EQ(hip("hipMalloc", &data, host.size()), success);
  EXPECT_EQ(hip("hipMemset", data + 1, 7, std::size_t{2}), success);
  EXPECT_EQ(hip("hipMemcpyDtoH", host.data(), data, host.size()), success);
  EXPECT_THAT(host, ::testing::ElementsAre(0, 7, 7));
  EXPECT_EQ(hip("hipModuleLoadData", &module, "junk"), invalid_image);
  EXPECT_EQ(hip("hipFree", data), success);
  EXPECT_EQ(hip("hipFree", data), invalid_value);
}

TEST(Hip, LoadsAssemblyTextAndBundles) {
  const Library hip("libamdhip64.so");
  for (const char* options : {"-S", "--gpu-bundle-output --offload-compress"}) {
    const std::string file =
        compile_hip(R"(extern "C" __attribute__((global)) void k() {})", "gfx942", options);
    void *module = nullptr, *function = nullptr;
    ASSERT_EQ(hip("hipModuleLoadData", &module, file.c_str()), success);
    EXPECT_EQ(hip("hipModuleGetFunction", &function, module, "k"), success);
    EXPECT_EQ(hip("hipModuleUnload", module), success);
  }
}

}  // namespace
}  // namespace lanewise::testing
