// One vendor's devices, and contexts on them.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>

#include "lanewise/lanewise.h"
#include "src/driver/call.h"

namespace lanewise::driver {

struct Allocation;
struct Capture;
struct Pool;
struct Stream;

struct Gpu {
  Device device;
  int ordinal;
  u64 heap_bytes;
  Context* primary = nullptr;
  unsigned modules = 0;
  Pool *default_pool = nullptr, *pool = nullptr;
};

/// It is never freed, so a thread whose context was destroyed can be told so.
struct Context : Object {
  static Context& from_handle(const void* handle);

  [[nodiscard]] bool is_primary() const { return gpu->primary == this; }
  /// As on a GPU, a kernel's fault fails every later call until the context is reset.
  void require_healthy() const { require(fault == Status::success, fault); }

  Gpu* gpu = nullptr;
  bool active = false;
  bool used_by_runtime = false;
  unsigned references = 0, attachments = 0, flags = 0;
  Status fault = Status::success;
  std::array<std::size_t, 7> limits{};
  int cache_config = 0;
  unsigned running = 0;                    ///< How many threads are doing work of its streams.
  std::set<const Context*> peers;          ///< Whose memory its kernels may use.
  std::map<u64, Stream*> default_streams;  ///< By thread, with the legacy stream at 0.
};

struct Platform {
  Settings settings;
  DeviceInfo info;
  std::deque<Gpu> gpus;
  std::vector<std::shared_ptr<Context>> contexts;
  std::map<u64, std::vector<Context*>> pushed;  ///< By thread: what lies under its current context.
  std::map<u64, std::shared_ptr<Allocation>> allocations;
  std::vector<std::shared_ptr<Capture>> captures;
};

/// That of the call's vendor. The runtime APIs start it on first use; the driver API must ask.
Platform& platform();
void initialize(unsigned flags);
Gpu& gpu_at(int ordinal);

/// The current context, which must have no fault. The runtime APIs make a primary one current.
Context& context();
/// The same, whether or not it has a fault.
Context& any_context();

Context* create_context(unsigned flags, Gpu& gpu);
void destroy_context(Context& context);
Context* current_context();
void set_context(Context* handle);
void push_context(Context& context);
void pop_context(Context** popped);
void synchronize(const Context& context);

Context* retain_primary(Gpu& gpu);
void release_primary(Gpu& gpu);
void reset_primary(Gpu& gpu);
void set_primary_flags(Gpu& gpu, unsigned flags);
void primary_state(Gpu& gpu, unsigned& flags, int& active);

/// The runtime APIs' view: a thread has a device, and uses its primary context.
int device_count();
int current_device();
void set_device(Gpu& gpu);
Context& primary_context(Gpu& gpu);

std::size_t limit(int which);
void set_limit(int which, std::size_t value);
int cache_config();
void set_cache_config(int config);
int shared_bank_config();

int can_access_peer(Gpu& gpu, Gpu& peer);
int peer_attribute(int attribute, Gpu& from, Gpu& to);
void enable_peer(Context& peer, unsigned flags);
void disable_peer(Context& peer);

}  // namespace lanewise::driver
