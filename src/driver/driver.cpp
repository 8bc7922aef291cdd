#include "src/driver/driver.h"

#include <cstdio>
#include <cstring>

namespace lanewise::driver {
namespace {

/// An NVIDIA kernel must ask before it gets more shared memory than this.
constexpr u32 default_shared_bytes = 48 << 10;
constexpr u64 portable_cluster_blocks = 8;
constexpr u64 extra_pointer = 1, extra_size = 2;

Status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_value:
      return Status::invalid_value;
    case ErrorKind::invalid_ptx:
      return Status::invalid_ptx;
    case ErrorKind::invalid_image:
      return Status::invalid_image;
    case ErrorKind::wrong_target:
      return Status::no_binary_for_gpu;
    case ErrorKind::unsupported:
      return Status::not_supported;
    case ErrorKind::not_found:
      return Status::not_found;
    case ErrorKind::out_of_memory:
      return Status::out_of_memory;
    case ErrorKind::out_of_resources:
      return Status::out_of_resources;
    case ErrorKind::invalid_cluster:
      return Status::invalid_cluster;
    case ErrorKind::grid_too_large:
      return Status::grid_too_large;
    case ErrorKind::illegal_address:
      return Status::illegal_address;
    case ErrorKind::misaligned_address:
      return Status::misaligned_address;
    case ErrorKind::illegal_instruction:
      return Status::illegal_instruction;
    case ErrorKind::stack_overflow:
      return Status::stack_error;
    case ErrorKind::assertion:
      return Status::assertion;
    case ErrorKind::trap:
    case ErrorKind::finding:
    case ErrorKind::cancelled:
      return Status::launch_failed;
    case ErrorKind::deadlock:
    case ErrorKind::step_limit:
      return Status::launch_timeout;
    case ErrorKind::internal:
      break;
  }
  return Status::unknown;
}

struct Refusal : std::exception {
  explicit Refusal(Status status) : status(status) {}
  Status status;
};

Status print(const std::exception& error, Status status) {
  std::fprintf(stderr, "lanewise: %s\n",
               error.what());  // NOLINT(*-vararg, cert-err33-c): cannot throw
  return status;
}

}  // namespace

const char* describe(Status status) {
  switch (status) {
#define LANEWISE_STATUS(name, code, description) \
  case Status::name:                             \
    return description;
    LANEWISE_STATUSES(LANEWISE_STATUS)
#undef LANEWISE_STATUS
  }
  return nullptr;
}

void require(bool holds, Status otherwise) {
  if (!holds) throw Refusal(otherwise);
}

Status report_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const Error& error) {
    return print(error, status_of(error.kind()));
  } catch (const std::bad_alloc& error) {
    return print(error, Status::out_of_memory);
  } catch (const std::exception& error) {
    return print(error, Status::unknown);
  }
}

void Driver::require_healthy() const {
  const std::scoped_lock lock(lock_);
  require(fault_ == Status::success, fault_);
}

void Driver::reset() {
  const std::scoped_lock lock(lock_);
  functions_.clear();
  modules_.clear();
  buffers_.clear();
  fault_ = Status::success;
}

u64 Driver::allocate(std::size_t bytes) {
  const Buffer buffer = device.allocate(bytes);
  const std::scoped_lock lock(lock_);
  return buffers_.emplace(buffer.address(), buffer).first->first;
}

void Driver::release(u64 address) {
  if (address == 0) return;
  std::unique_lock lock(lock_);
  const auto released = buffers_.extract(address);
  lock.unlock();  // Releasing waits for running launches, which may need the lock.
  if (!released) fail(ErrorKind::invalid_value, "{:#x} is not the start of an allocation", address);
}

void Driver::copy_in(u64 to, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  require(from != nullptr);
  std::memmove(device.memory_at(to, bytes).data(), from, bytes);
}

void Driver::copy_out(void* to, u64 from, std::size_t bytes) const {
  if (bytes == 0) return;
  require(to != nullptr);
  std::memmove(to, device.memory_at(from, bytes).data(), bytes);
}

void Driver::copy_within(u64 to, u64 from, std::size_t bytes) const {
  copy_in(to, device.memory_at(from, bytes).data(), bytes);
}

void Driver::fill(u64 to, u32 value, std::size_t size, std::size_t count) const {
  require(to % size == 0 && count <= device.info().memory_bytes);
  std::byte* start = device.memory_at(to, size * count).data();
  if (size == 1) std::fill_n(reinterpret_cast<u8*>(start), count, value);
  if (size == 2) std::fill_n(reinterpret_cast<u16*>(start), count, value);
  if (size == 4) std::fill_n(reinterpret_cast<u32*>(start), count, value);
}

LoadedModule* Driver::load(const Image& image) {
  auto module = std::make_unique<LoadedModule>(LoadedModule{device.load(image)});
  const std::scoped_lock lock(lock_);
  return modules_.emplace(module.get(), std::move(module)).first->first;
}

LoadedModule& Driver::find_locked(LoadedModule* module) {
  require(modules_.contains(module), Status::invalid_handle);
  return *module;
}

void Driver::unload(LoadedModule* module) {
  std::unique_lock lock(lock_);
  for (const auto& [name, function] : find_locked(module).functions)
    functions_.erase(function.get());
  const auto unloaded = modules_.extract(module);
  lock.unlock();
}

Function* Driver::function(LoadedModule* module, const char* name) {
  require(name != nullptr);
  const std::scoped_lock lock(lock_);
  auto& known = find_locked(module).functions;
  if (const auto found = known.find(name); found != known.end()) return found->second.get();
  const Kernel kernel = module->module.kernel(name);
  const u32 budget = device.info().is_amd ? device.info().shared_bytes : default_shared_bytes;
  const auto function = std::make_shared<Function>(
      Function{kernel, budget - std::min(budget, kernel.info().shared_bytes)});
  known[name] = functions_[function.get()] = function;
  return function.get();
}

void Driver::variable(LoadedModule* module, const char* name, u64* address, std::size_t* bytes) {
  require(name != nullptr);
  const std::scoped_lock lock(lock_);
  const Buffer found = find_locked(module).module.variable(name);
  if (address != nullptr) *address = found.address();
  if (bytes != nullptr) *bytes = found.size();
}

std::shared_ptr<Function> Driver::find(Function* function) const {
  const std::scoped_lock lock(lock_);
  const auto found = functions_.find(function);
  require(found != functions_.end(), Status::invalid_handle);
  return found->second;
}

void Driver::launch(Function* function, LaunchShape shape, void** arguments, void** extra) {
  const std::shared_ptr<Function> held = find(function);
  if (shape.shared_bytes > held->dynamic_shared_limit) {
    fail(ErrorKind::invalid_value,
         "kernel '{}' is launched with {} bytes of dynamic shared memory, but its limit is {}",
         held->kernel.info().name, shape.shared_bytes, held->dynamic_shared_limit);
  }
  if (!shape.cluster) shape.cluster = held->cluster;
  if (held->cluster && held->cluster != shape.cluster)
    fail(ErrorKind::invalid_cluster, "the function's attributes ask for another cluster size");
  const Dim3 cluster =
      shape.cluster.value_or(held->kernel.info().required_cluster.value_or(Dim3{}));
  if (cluster.volume() > portable_cluster_blocks && !held->large_clusters) {
    fail(ErrorKind::invalid_cluster,
         "a cluster of over {} blocks needs the function attribute that allows it",
         portable_cluster_blocks);
  }
  require(arguments == nullptr || extra == nullptr);
  const std::byte* packed = nullptr;
  std::size_t size = 0;
  for (void** entry = extra;
       entry != nullptr && *entry != nullptr && reinterpret_cast<u64>(*entry) != extra_end_;
       entry += 2) {
    const auto key = reinterpret_cast<u64>(entry[0]);
    require(key == extra_pointer || key == extra_size);
    if (key == extra_pointer) packed = static_cast<const std::byte*>(entry[1]);
    if (key == extra_size) size = deref(static_cast<const std::size_t*>(entry[1]));
  }
  try {
    packed != nullptr ? held->kernel.launch_packed(shape, {packed, size})
                      : held->kernel.launch_indirect(shape, arguments);
  } catch (const Error& error) {
    const std::scoped_lock lock(lock_);
    if (error.kind() >= ErrorKind::illegal_address) fault_ = status_of(error.kind());
    throw;
  }
}

}  // namespace lanewise::driver
