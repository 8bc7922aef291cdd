// The drop-in libraries, called as a client calls them.
#include <dlfcn.h>

#include <array>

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
              misaligned_address = 716;
constexpr std::size_t bytes = 4 * sizeof(u32);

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
