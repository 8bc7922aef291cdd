#include "src/driver/context.h"

#include <algorithm>

#include "src/driver/memory.h"
#include "src/driver/stream.h"
#include "src/settings.h"

namespace lanewise::driver {
namespace {

constexpr int stack_limit = 0, heap_limit = 2, sync_depth_limit = 3;
constexpr unsigned context_flags = 0xff, schedule_flags = 7;

Platform*& platform_slot() {
  static std::array<Platform*, 2> platforms{};
  return platforms[is_hip() ? 1 : 0];
}

Context& add_context(Platform& platform, Gpu& gpu) {
  auto& context = make<Context>(nullptr);
  context.gpu = &gpu;
  platform.contexts.push_back(share(context));
  return context;
}

void activate(Context& context) {
  if (context.active) return;
  context.active = true;
  context.limits = {1024, 8'650'752, context.gpu->heap_bytes, 0, 2048, 64, 9'830'400};
  context.cache_config = 0;
}

void deactivate(Context& context) {
  context.active = false;
  retire_all_of(context);
  context.default_streams.clear();
  context.peers.clear();
  context.fault = Status::success;
  for (const auto& other : platform().contexts) other->peers.erase(&context);
  release_all_of(context);
}

/// A device's heap has its size from the start, so one that holds nothing yet is made anew.
void resize_heap(Gpu& gpu, std::size_t bytes) {
  require(bytes <= platform().info.memory_bytes, Status::out_of_memory);
  if (gpu.device.bytes_in_use() != 0 || gpu.modules != 0) {
    if (bytes <= gpu.heap_bytes) return;
    fail(ErrorKind::unsupported,
         "the heap cannot grow once the device has memory or modules; set LANEWISE_HEAP_BYTES={}",
         bytes);
  }
  Settings settings = platform().settings;
  gpu.heap_bytes = settings.heap_bytes = bytes;
  gpu.device = Device(settings);
  for (const auto& [address, allocation] : platform().allocations)
    allocation->views.erase(gpu.ordinal);
  update_views();
}

void check_flags(unsigned flags) {
  require(flags <= context_flags && std::popcount(flags & schedule_flags) <= 1);
}

std::size_t& limit_at(int which) {
  auto& limits = context().limits;
  require(which >= 0 && static_cast<std::size_t>(which) < limits.size());
  require(which != sync_depth_limit || platform().info.version < 90, Status::unsupported_limit);
  return limits[which];
}

}  // namespace

Context& Context::from_handle(const void* handle) {
  auto* context = find<Context>(handle);
  require(context != nullptr, handle != nullptr ? Status::invalid_context : Status::invalid_value);
  return *context;
}

void initialize(unsigned flags) {
  require(flags == 0);
  if (platform_slot() != nullptr) return;
  auto made = std::make_unique<Platform>();
  made->settings = Settings::from_environment(is_hip() ? "gfx942" : "sm_90");
  for (unsigned i = 0; i < device_count_from_environment(); ++i)
    made->gpus.push_back({Device(made->settings), static_cast<int>(i), made->settings.heap_bytes});
  made->info = made->gpus[0].device.info();
  require(made->info.is_amd == is_hip(), Status::no_device);
  for (Gpu& gpu : made->gpus) gpu.primary = &add_context(*made, gpu);
  platform_slot() = made.release();
}

Platform& platform() {
  if (Platform* started = platform_slot()) return *started;
  require(!is_driver_api(), Status::not_initialized);
  initialize(0);
  return *platform_slot();
}

Gpu& gpu_at(int ordinal) {
  require(ordinal >= 0 && ordinal < device_count(), Status::invalid_device);
  return platform().gpus[ordinal];
}

Context& any_context() {
  Context*& current = thread_state().context;
  if (current != nullptr && current->active) return *current;
  Gpu& first = gpu_at(0);
  if (!is_driver_api() && (current == nullptr || current->is_primary()))
    current = &primary_context(current != nullptr ? *current->gpu : first);
  require(current != nullptr, Status::invalid_context);
  require(current->active || current->references != 0, Status::context_is_destroyed);
  activate(*current);
  return *current;
}

Context& context() {
  Context& current = any_context();
  current.require_healthy();
  return current;
}

Context* create_context(unsigned flags, Gpu& gpu) {
  check_flags(flags);
  Context& context = add_context(platform(), gpu);
  context.flags = flags;
  activate(context);
  push_context(context);
  return &context;
}

void destroy_context(Context& context) {
  require(!context.is_primary(), Status::invalid_context);
  if (thread_state().context == &context) pop_context(nullptr);
  deactivate(context);
  retire(context);
}

Context* current_context() {
  platform();
  return thread_state().context;
}

void set_context(Context* handle) {
  if (handle != nullptr) {
    thread_state().context = &checked<Context>(handle);
  } else if (current_context() != nullptr) {
    pop_context(nullptr);
  }
}

void push_context(Context& context) {
  ThreadState& thread = thread_state();
  if (thread.context != nullptr) platform().pushed[thread.id].push_back(thread.context);
  thread.context = &context;
}

void pop_context(Context** popped) {
  require(current_context() != nullptr, Status::invalid_context);
  ThreadState& thread = thread_state();
  give(popped, std::exchange(thread.context, nullptr));
  const auto stack = platform().pushed.find(thread.id);
  if (stack == platform().pushed.end()) return;
  thread.context = stack->second.back();
  stack->second.pop_back();
  if (stack->second.empty()) platform().pushed.erase(stack);
}

void synchronize(const Context& context) {
  context.require_healthy();
  forbid_captures_in(context);
  wait_for_work_in(context);
}

Context* retain_primary(Gpu& gpu) {
  ++gpu.primary->references;
  activate(*gpu.primary);
  return gpu.primary;
}

void release_primary(Gpu& gpu) {
  require(gpu.primary->references != 0, Status::invalid_context);
  if (--gpu.primary->references == 0) deactivate(*gpu.primary);
}

void reset_primary(Gpu& gpu) { deactivate(*gpu.primary); }

void set_primary_flags(Gpu& gpu, unsigned flags) {
  check_flags(flags);
  gpu.primary->flags = flags;
}

void primary_state(Gpu& gpu, unsigned& flags, int& active) {
  flags = gpu.primary->flags;
  active = gpu.primary->active ? 1 : 0;
}

int device_count() { return platform().gpus.size(); }

int current_device() {
  const Context* current = current_context();
  return current != nullptr ? current->gpu->ordinal : 0;
}

Context& primary_context(Gpu& gpu) {
  if (!std::exchange(gpu.primary->used_by_runtime, true) || gpu.primary->references == 0)
    retain_primary(gpu);
  activate(*gpu.primary);
  return *gpu.primary;
}

void set_device(Gpu& gpu) { thread_state().context = &primary_context(gpu); }

std::size_t limit(int which) { return limit_at(which); }

void set_limit(int which, std::size_t value) {
  constexpr std::size_t most_stack_bytes = 512 << 10;
  std::size_t& limit = limit_at(which);
  require(which != stack_limit || value <= most_stack_bytes);
  if (which == heap_limit) resize_heap(*context().gpu, value);
  limit = value;
}

int cache_config() { return context().cache_config; }

int shared_bank_config() {
  constexpr int four_byte_banks = 1;
  context();
  return four_byte_banks;
}

void set_cache_config(int config) {
  require(config >= 0 && config <= 3);
  context().cache_config = config;
}

int can_access_peer(Gpu& gpu, Gpu& peer) { return &gpu != &peer ? 1 : 0; }

int peer_attribute(int attribute, Gpu& from, Gpu& to) {
  require(&from != &to, Status::invalid_device);
  // The link's rank, access, atomics, arrays, and whether only some atomics work.
  constexpr std::array values{0, 1, 1, 0, 0};
  const std::size_t index = is_hip() ? attribute : attribute - 1;
  require(index < values.size());
  return values[index];
}

void enable_peer(Context& peer, unsigned flags) {
  require(flags == 0);
  require(peer.gpu != context().gpu,
          is_hip() ? Status::invalid_device : Status::peer_access_unsupported);
  require(context().peers.insert(&peer).second, Status::peer_access_already_enabled);
  update_views();
}

void disable_peer(Context& peer) {
  require(context().peers.erase(&peer) != 0, Status::peer_access_not_enabled);
  update_views();
}

}  // namespace lanewise::driver
