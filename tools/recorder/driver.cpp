#include "driver.h"

#include <dlfcn.h>

#include <array>
#include <deque>

namespace lanewise::recorder {

// A C client knows the layout of the arguments, but not the library's C++ types.
template <class... Args>
[[clang::no_sanitize("function")]] void Driver::call(const char* name, Args... args) const {
  void* function = dlsym(library_, name);
  if (function == nullptr) fail(ErrorKind::invalid_value, "the library has no {}", name);
  if (const int status = reinterpret_cast<int (*)(Args...)>(function)(args...); status != 0)
    fail(ErrorKind::invalid_value, "{} returned {}", name, status);
}

Driver::Driver(const std::filesystem::path& library) : library_(dlopen(library.c_str(), RTLD_NOW)) {
  if (library_ == nullptr) fail(ErrorKind::invalid_value, "{}", dlerror());
  void* context = nullptr;
  call("cuInit", 0U);
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
}

std::string Driver::describe_device() const {
  std::array<char, 256> name{};
  int version = 0;
  call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), 0);
  call("cuDriverGetVersion", &version);
  return fmt::format("{}, CUDA {}.{}", name.data(), version / 1000, version % 1000 / 10);
}

std::string Driver::run(const Case& launch) const {
  constexpr int most_dynamic_shared_bytes = 8;  // A CUfunction_attribute.
  void *module = nullptr, *function = nullptr;
  call("cuModuleLoadData", &module, launch.module.c_str());
  call("cuModuleGetFunction", &function, module, launch.kernel.c_str());
  call("cuFuncSetAttribute", function, most_dynamic_shared_bytes, launch.shared_bytes);
  std::deque<u64> addresses;
  std::vector<const void*> parameters;
  for (const auto& [bytes, is_buffer] : launch.arguments) {
    if (is_buffer) {
      call("cuMemAlloc_v2", &addresses.emplace_back(), bytes.size());
      call("cuMemcpyHtoD_v2", addresses.back(), bytes.data(), bytes.size());
    }
    parameters.push_back(is_buffer ? static_cast<const void*>(&addresses.back()) : bytes.data());
  }
  call("cuLaunchKernel", function, launch.blocks, 1U, 1U, launch.threads, 1U, 1U,
       launch.shared_bytes, static_cast<void*>(nullptr), parameters.data(),
       static_cast<void**>(nullptr));
  call("cuCtxSynchronize");
  std::string results(launch.arguments[0].bytes.size(), '\0');
  call("cuMemcpyDtoH_v2", results.data(), addresses[0], results.size());
  for (const u64 address : addresses) call("cuMemFree_v2", address);
  call("cuModuleUnload", module);
  return results;
}

}  // namespace lanewise::recorder
