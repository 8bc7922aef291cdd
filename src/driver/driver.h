// What libcuda and libamdhip64 share: one device, the handles given out for it, and status codes.
// The two APIs number their statuses alike.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "ir/base.h"
#include "lanewise/lanewise.h"

/// Marks a function of the vendor's API.
#define LANEWISE_EXPORT extern "C" __attribute__((visibility("default")))

namespace lanewise::driver {

// name, code, description
#define LANEWISE_STATUSES(STATUS)                                           \
  STATUS(success, 0, "no error")                                            \
  STATUS(invalid_value, 1, "invalid argument")                              \
  STATUS(out_of_memory, 2, "out of memory")                                 \
  STATUS(not_initialized, 3, "the driver is not initialised")               \
  STATUS(no_device, 100, "no device of this vendor is selected")            \
  STATUS(invalid_device, 101, "invalid device ordinal")                     \
  STATUS(invalid_image, 200, "the module is malformed")                     \
  STATUS(invalid_context, 201, "no valid context is current")               \
  STATUS(no_binary_for_gpu, 209, "the module is built for another device")  \
  STATUS(invalid_ptx, 218, "the PTX is not valid")                          \
  STATUS(file_not_found, 301, "file not found")                             \
  STATUS(invalid_handle, 400, "invalid handle")                             \
  STATUS(not_found, 500, "named symbol not found")                          \
  STATUS(illegal_address, 700, "a kernel accessed an illegal address")      \
  STATUS(out_of_resources, 701, "too many resources requested")             \
  STATUS(launch_timeout, 702, "a kernel did not finish")                    \
  STATUS(assertion, 710, "a device-side assertion failed")                  \
  STATUS(stack_error, 714, "a kernel ran out of call stack")                \
  STATUS(illegal_instruction, 715, "a kernel ran an illegal instruction")   \
  STATUS(misaligned_address, 716, "a kernel accessed a misaligned address") \
  STATUS(launch_failed, 719, "a kernel failed")                             \
  STATUS(grid_too_large, 720, "too many blocks for a cooperative launch")   \
  STATUS(not_supported, 801, "operation not supported")                     \
  STATUS(invalid_cluster, 912, "invalid cluster size")                      \
  STATUS(unknown, 999, "unknown error")

enum class Status : int {  // NOLINT(performance-enum-size): the APIs return int
#define LANEWISE_STATUS(name, code, description) name = (code),
  LANEWISE_STATUSES(LANEWISE_STATUS)
#undef LANEWISE_STATUS
};

/// Returns null for a code that is not a status.
const char* describe(Status status);

/// Throws a status that needs no diagnostic, unless `holds`.
void require(bool holds, Status otherwise = Status::invalid_value);

template <class T>
T& deref(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Prints the diagnostic of the exception being handled, and gives its status.
Status report_exception() noexcept;

/// Runs the body of an API function.
template <class Body>
Status guarded(Body body) noexcept {
  try {
    body();
    return Status::success;
  } catch (...) {
    return report_exception();
  }
}

struct Function {
  Kernel kernel;
  u32 dynamic_shared_limit;
  bool large_clusters = false;  ///< Whether it may have more blocks a cluster than is portable.
  std::optional<Dim3> cluster;  ///< The size that its attributes require.
};

struct LoadedModule {
  Module module;
  std::map<std::string, std::shared_ptr<Function>, std::less<>> functions;
};

/// Safe to use from any number of threads. Launches finish before they return.
class Driver {
 public:
  /// `extra_end` is the value that closes the API's `extra` launch array.
  Driver(const Settings& settings, u64 extra_end) : device(settings), extra_end_(extra_end) {}

  /// As on a GPU, a kernel's fault fails every later call until `reset`.
  void require_healthy() const;
  void reset();

  u64 allocate(std::size_t bytes);
  void release(u64 address);
  void copy_in(u64 to, const void* from, std::size_t bytes) const;
  void copy_out(void* to, u64 from, std::size_t bytes) const;
  void copy_within(u64 to, u64 from, std::size_t bytes) const;
  /// Repeats the low `size` bytes of `value`.
  void fill(u64 to, u32 value, std::size_t size, std::size_t count) const;

  LoadedModule* load(const Image& image);
  void unload(LoadedModule* module);
  Function* function(LoadedModule* module, const char* name);
  void variable(LoadedModule* module, const char* name, u64* address, std::size_t* bytes);
  /// Checks a handle.
  std::shared_ptr<Function> find(Function* function) const;
  void launch(Function* function, LaunchShape shape, void** arguments, void** extra);

  const Device device;

 private:
  LoadedModule& find_locked(LoadedModule* module);

  u64 extra_end_;
  mutable std::mutex lock_;
  Status fault_ = Status::success;
  std::map<u64, Buffer> buffers_;
  std::map<LoadedModule*, std::unique_ptr<LoadedModule>> modules_;
  std::map<Function*, std::shared_ptr<Function>> functions_;
};

}  // namespace lanewise::driver
