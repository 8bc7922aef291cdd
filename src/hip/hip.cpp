// libamdhip64.so: the core of HIP's module API, over one device.
#include <filesystem>

#include "src/driver/driver.h"

using namespace lanewise;
using namespace lanewise::driver;

namespace {

constexpr u64 extra_end = 3;

/// HIP starts itself on first use. The driver is never destroyed, since clients call it from their
/// own exit handlers.
Driver& instance() {
  static auto* const driver = new Driver(Settings::from_environment("gfx942"), extra_end);
  require(driver->device.info().is_amd, Status::no_device);
  return *driver;
}

/// HIP has no code of its own for some faults, and knows no PTX.
Status as_hip(Status status) {
  switch (status) {
    case Status::invalid_ptx:
      return Status::invalid_image;
    case Status::stack_error:
    case Status::misaligned_address:
      return Status::illegal_address;
    case Status::illegal_instruction:
      return Status::launch_failed;
    default:
      return status;
  }
}

template <class Body>
Status on_device(Body body) {
  return as_hip(guarded([&] {
    instance().require_healthy();
    body(instance());
  }));
}

}  // namespace

LANEWISE_EXPORT Status hipInit(unsigned flags) {
  return guarded([&] {
    require(flags == 0);
    instance();
  });
}

LANEWISE_EXPORT const char* hipGetErrorString(Status status) {
  return describe(describe(status) != nullptr ? status : Status::unknown);
}

LANEWISE_EXPORT Status hipGetDeviceCount(int* count) {
  return guarded([&] {
    deref(count) = 0;
    instance();
    *count = 1;
  });
}

LANEWISE_EXPORT Status hipSetDevice(int ordinal) {
  return on_device([&](Driver&) { require(ordinal == 0, Status::invalid_device); });
}

LANEWISE_EXPORT Status hipDeviceSynchronize() {
  return on_device([](Driver&) {});
}

LANEWISE_EXPORT Status hipDeviceReset() {
  return guarded([] { instance().reset(); });
}

LANEWISE_EXPORT Status hipMalloc(u64* address, std::size_t bytes) {
  return on_device([&](Driver& driver) {
    require(address != nullptr);
    *address = bytes == 0 ? 0 : driver.allocate(bytes);
  });
}

LANEWISE_EXPORT Status hipFree(u64 address) {
  return on_device([&](Driver& driver) { driver.release(address); });
}

LANEWISE_EXPORT Status hipMemcpyHtoD(u64 to, const void* from, std::size_t bytes) {
  return on_device([&](Driver& driver) { driver.copy_in(to, from, bytes); });
}

LANEWISE_EXPORT Status hipMemcpyDtoH(void* to, u64 from, std::size_t bytes) {
  return on_device([&](Driver& driver) { driver.copy_out(to, from, bytes); });
}

LANEWISE_EXPORT Status hipMemcpyDtoD(u64 to, u64 from, std::size_t bytes) {
  return on_device([&](Driver& driver) { driver.copy_within(to, from, bytes); });
}

LANEWISE_EXPORT Status hipMemset(u64 to, int value, std::size_t bytes) {
  return on_device([&](Driver& driver) { driver.fill(to, value, 1, bytes); });
}

LANEWISE_EXPORT Status hipModuleLoadData(LoadedModule** module, const void* image) {
  return on_device([&](Driver& driver) {
    require(module != nullptr && image != nullptr);
    *module = driver.load(Image::from_address(image));
  });
}

LANEWISE_EXPORT Status hipModuleLoad(LoadedModule** module, const char* path) {
  return on_device([&](Driver& driver) {
    require(module != nullptr && path != nullptr);
    require(std::filesystem::exists(path), Status::file_not_found);
    *module = driver.load(Image::from_file(path));
  });
}

LANEWISE_EXPORT Status hipModuleUnload(LoadedModule* module) {
  return on_device([&](Driver& driver) { driver.unload(module); });
}

LANEWISE_EXPORT Status hipModuleGetFunction(Function** function, LoadedModule* module,
                                            const char* name) {
  return on_device([&](Driver& driver) { deref(function) = driver.function(module, name); });
}

LANEWISE_EXPORT Status hipModuleGetGlobal(u64* address, std::size_t* bytes, LoadedModule* module,
                                          const char* name) {
  return on_device([&](Driver& driver) { driver.variable(module, name, address, bytes); });
}

LANEWISE_EXPORT Status hipModuleLaunchKernel(Function* function, u32 grid_x, u32 grid_y, u32 grid_z,
                                             u32 block_x, u32 block_y, u32 block_z,
                                             u32 shared_bytes, void* /*stream*/, void** arguments,
                                             void** extra) {
  return on_device([&](Driver& driver) {
    driver.launch(function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
                  arguments, extra);
  });
}

LANEWISE_EXPORT Status hipModuleLaunchCooperativeKernel(Function* function, u32 grid_x, u32 grid_y,
                                                        u32 grid_z, u32 block_x, u32 block_y,
                                                        u32 block_z, u32 shared_bytes,
                                                        void* /*stream*/, void** arguments) {
  return on_device([&](Driver& driver) {
    driver.launch(function,
                  {.grid = {grid_x, grid_y, grid_z},
                   .block = {block_x, block_y, block_z},
                   .shared_bytes = shared_bytes,
                   .cooperative = true},
                  arguments, nullptr);
  });
}
