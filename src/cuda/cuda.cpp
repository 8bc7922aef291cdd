// libcuda.so.1: the core of the CUDA driver API, over one device and its primary context.
#include <atomic>
#include <filesystem>

#include "src/cuda/context.h"

using namespace lanewise;
using namespace lanewise::driver;

namespace {

constexpr int driver_version = 13000;

/// Never destroyed, since clients call the driver from their own exit handlers.
std::atomic<Driver*> instance;
std::atomic<int> primary_references;
thread_local Driver* current = nullptr;

Driver& initialised() {
  require(instance != nullptr, Status::not_initialized);
  return *instance;
}

Driver& device_at(int ordinal) {
  Driver& driver = initialised();
  require(ordinal == 0, Status::invalid_device);
  return driver;
}

LoadedModule* load(Driver& driver, const Image& image) {
  try {
    return driver.load(image);
  } catch (const Error& error) {
    // The real driver reports PTX for a later device as invalid.
    if (error.kind() != ErrorKind::wrong_target) throw;
    throw Error(
        image.target().starts_with("gfx") ? ErrorKind::invalid_image : ErrorKind::invalid_ptx,
        error.what());
  }
}

const char* name_of(Status status) {
  switch (status) {
    case Status::success:
      return "CUDA_SUCCESS";
    case Status::invalid_value:
      return "CUDA_ERROR_INVALID_VALUE";
    case Status::out_of_memory:
      return "CUDA_ERROR_OUT_OF_MEMORY";
    case Status::not_initialized:
      return "CUDA_ERROR_NOT_INITIALIZED";
    case Status::no_device:
      return "CUDA_ERROR_NO_DEVICE";
    case Status::invalid_device:
      return "CUDA_ERROR_INVALID_DEVICE";
    case Status::invalid_image:
      return "CUDA_ERROR_INVALID_IMAGE";
    case Status::invalid_context:
      return "CUDA_ERROR_INVALID_CONTEXT";
    case Status::no_binary_for_gpu:
      return "CUDA_ERROR_NO_BINARY_FOR_GPU";
    case Status::invalid_ptx:
      return "CUDA_ERROR_INVALID_PTX";
    case Status::file_not_found:
      return "CUDA_ERROR_FILE_NOT_FOUND";
    case Status::invalid_handle:
      return "CUDA_ERROR_INVALID_HANDLE";
    case Status::not_found:
      return "CUDA_ERROR_NOT_FOUND";
    case Status::illegal_address:
      return "CUDA_ERROR_ILLEGAL_ADDRESS";
    case Status::out_of_resources:
      return "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES";
    case Status::launch_timeout:
      return "CUDA_ERROR_LAUNCH_TIMEOUT";
    case Status::assertion:
      return "CUDA_ERROR_ASSERT";
    case Status::stack_error:
      return "CUDA_ERROR_HARDWARE_STACK_ERROR";
    case Status::illegal_instruction:
      return "CUDA_ERROR_ILLEGAL_INSTRUCTION";
    case Status::misaligned_address:
      return "CUDA_ERROR_MISALIGNED_ADDRESS";
    case Status::launch_failed:
      return "CUDA_ERROR_LAUNCH_FAILED";
    case Status::grid_too_large:
      return "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE";
    case Status::invalid_cluster:
      return "CUDA_ERROR_INVALID_CLUSTER_SIZE";
    case Status::not_supported:
      return "CUDA_ERROR_NOT_SUPPORTED";
    case Status::unknown:
      return "CUDA_ERROR_UNKNOWN";
  }
  return nullptr;
}

}  // namespace

Driver& lanewise::driver::current_driver() {
  Driver& driver = initialised();
  require(current != nullptr, Status::invalid_context);
  driver.require_healthy();
  return driver;
}

LANEWISE_EXPORT Status cuInit(unsigned flags) {
  return guarded([&] {
    require(flags == 0);
    static auto* const driver = new Driver(Settings::from_environment("sm_90"), 0);
    require(!driver->device.info().is_amd, Status::no_device);
    instance = driver;
  });
}

LANEWISE_EXPORT Status cuDriverGetVersion(int* version) {
  return guarded([&] { deref(version) = driver_version; });
}

LANEWISE_EXPORT Status cuGetErrorName(Status status, const char** text) {
  return guarded([&] { require((deref(text) = name_of(status)) != nullptr); });
}

LANEWISE_EXPORT Status cuGetErrorString(Status status, const char** text) {
  return guarded([&] { require((deref(text) = describe(status)) != nullptr); });
}

LANEWISE_EXPORT Status cuDeviceGetCount(int* count) {
  return guarded([&] {
    initialised();
    deref(count) = 1;
  });
}

LANEWISE_EXPORT Status cuDeviceGet(int* device, int ordinal) {
  return guarded([&] {
    device_at(ordinal);
    deref(device) = ordinal;
  });
}

LANEWISE_EXPORT Status cuDeviceGetName(char* name, int size, int ordinal) {
  return guarded([&] {
    const std::string text = fmt::format("Lanewise {}", device_at(ordinal).device.info().name);
    require(name != nullptr && size > 0);
    name[text.copy(name, size - 1)] = '\0';
  });
}

LANEWISE_EXPORT Status cuDevicePrimaryCtxRetain(Driver** context, int device) {
  return guarded([&] {
    deref(context) = &device_at(device);
    ++primary_references;
  });
}

LANEWISE_EXPORT Status cuDevicePrimaryCtxRelease_v2(int device) {
  return guarded([&] {
    Driver& driver = device_at(device);
    require(primary_references > 0, Status::invalid_context);
    if (--primary_references == 0) driver.reset();
  });
}

LANEWISE_EXPORT Status cuDevicePrimaryCtxReset_v2(int device) {
  return guarded([&] { device_at(device).reset(); });
}

LANEWISE_EXPORT Status cuCtxSetCurrent(Driver* context) {
  return guarded([&] {
    require(context == &initialised() || context == nullptr, Status::invalid_context);
    current = context;
  });
}

LANEWISE_EXPORT Status cuCtxGetCurrent(Driver** context) {
  return guarded([&] {
    initialised();
    deref(context) = current;
  });
}

LANEWISE_EXPORT Status cuCtxSynchronize() {
  return in_context([](Driver&) {});
}

LANEWISE_EXPORT Status cuMemAlloc_v2(u64* address, std::size_t bytes) {
  return in_context([&](Driver& driver) {
    require(address != nullptr && bytes != 0);
    *address = driver.allocate(bytes);
  });
}

LANEWISE_EXPORT Status cuMemFree_v2(u64 address) {
  return in_context([&](Driver& driver) { driver.release(address); });
}

LANEWISE_EXPORT Status cuMemcpyHtoD_v2(u64 to, const void* from, std::size_t bytes) {
  return in_context([&](Driver& driver) { driver.copy_in(to, from, bytes); });
}

LANEWISE_EXPORT Status cuMemcpyDtoH_v2(void* to, u64 from, std::size_t bytes) {
  return in_context([&](Driver& driver) { driver.copy_out(to, from, bytes); });
}

LANEWISE_EXPORT Status cuMemcpyDtoD_v2(u64 to, u64 from, std::size_t bytes) {
  return in_context([&](Driver& driver) { driver.copy_within(to, from, bytes); });
}

LANEWISE_EXPORT Status cuMemsetD8_v2(u64 to, u8 value, std::size_t count) {
  return in_context([&](Driver& driver) { driver.fill(to, value, sizeof(value), count); });
}

LANEWISE_EXPORT Status cuMemsetD16_v2(u64 to, u16 value, std::size_t count) {
  return in_context([&](Driver& driver) { driver.fill(to, value, sizeof(value), count); });
}

LANEWISE_EXPORT Status cuMemsetD32_v2(u64 to, u32 value, std::size_t count) {
  return in_context([&](Driver& driver) { driver.fill(to, value, sizeof(value), count); });
}

LANEWISE_EXPORT Status cuModuleLoadData(LoadedModule** module, const void* image) {
  return in_context([&](Driver& driver) {
    require(module != nullptr && image != nullptr);
    *module = load(driver, Image::from_address(image));
  });
}

LANEWISE_EXPORT Status cuModuleLoad(LoadedModule** module, const char* path) {
  return in_context([&](Driver& driver) {
    require(module != nullptr && path != nullptr);
    require(std::filesystem::exists(path), Status::file_not_found);
    *module = load(driver, Image::from_file(path));
  });
}

LANEWISE_EXPORT Status cuModuleUnload(LoadedModule* module) {
  return in_context([&](Driver& driver) { driver.unload(module); });
}

LANEWISE_EXPORT Status cuModuleGetFunction(Function** function, LoadedModule* module,
                                           const char* name) {
  return in_context([&](Driver& driver) { deref(function) = driver.function(module, name); });
}

LANEWISE_EXPORT Status cuModuleGetGlobal_v2(u64* address, std::size_t* bytes, LoadedModule* module,
                                            const char* name) {
  return in_context([&](Driver& driver) { driver.variable(module, name, address, bytes); });
}
