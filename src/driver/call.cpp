#include "src/driver/call.h"

#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lanewise::driver {
namespace {

constinit std::mutex lock;
constinit std::atomic<unsigned> device_work;
constinit thread_local const Entry* current_entry;

// NOLINTNEXTLINE(cert-err58-cpp)
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] {
      lock.lock();
      while (device_work != 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
    },
    [] { lock.unlock(); }, [] { lock.unlock(); });

/// Like all state here it is never destroyed, since clients make calls from their exit handlers.
auto& objects() {
  static auto& table = *new std::unordered_map<const void*, std::shared_ptr<Object>>;
  return table;
}

Status print(const std::exception& error, Status status) {
  if (*error.what() != '\0') std::fprintf(stderr, "lanewise: %s\n", error.what());
  return status;
}

Status report_exception() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return print(refusal, refusal.status);
  } catch (const Error& error) {
    return print(error, status_of(error.kind()));
  } catch (const std::bad_alloc& error) {
    return print(error, Status::out_of_memory);
  } catch (const std::exception& error) {
    return print(error, Status::unknown);
  }
}

}  // namespace

Call::Call(const Entry& entry) : outer_(std::exchange(current_entry, &entry)) { lock.lock(); }

Call::~Call() {
  lock.unlock();
  current_entry = outer_;
}

Status Call::failed() noexcept {
  const Status status = translate(report_exception(), entry().api);
  if (!is_driver_api() && status != Status::not_ready) thread_state().last_error = status;
  return status;
}

const Entry& entry() { return *current_entry; }

ThreadState& thread_state() {
  constinit thread_local std::array<ThreadState, 2> states;
  ThreadState& state = states[is_hip() ? 1 : 0];
  if (state.id == 0) state.id = next_id();
  return state;
}

Status missing(const Entry& entry) {
  return guarded(entry, [&] { fail(ErrorKind::unsupported, "{} is not supported", entry.name); });
}

void* exported(const void* within, const std::string& name) {
  // The loader has a lock of its own, under which libraries register their kernels.
  const Unlocked unlocked(Unlocked::For::host);
  Dl_info library{}, holder{};
  dladdr(within, &library);
  void* handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* symbol = dlsym(handle, name.c_str());
  dlclose(handle);
  return dladdr(symbol, &holder) != 0 && holder.dli_fbase == library.dli_fbase ? symbol : nullptr;
}

Unlocked::Unlocked(For work) : work_(work) {
  if (work_ == For::device) ++device_work;
  lock.unlock();
}

Unlocked::~Unlocked() {
  if (work_ == For::device) --device_work;
  lock.lock();
}

u64 next_id() {
  static u64 count = 0;
  return ++count;
}

void publish(std::shared_ptr<Object> object) { objects()[object.get()] = std::move(object); }

void retire(Object& object) {
  if (const auto held = objects().extract(&object)) object.retiring();
}

void retire_all_of(const Context& owner) {
  std::vector<std::shared_ptr<Object>> owned;
  for (const auto& [handle, object] : objects()) {
    if (object->owner == &owner) owned.push_back(object);
  }
  for (const auto& object : owned) retire(*object);
}

Object* find_object(const void* handle) {
  const auto found = objects().find(handle);
  return found == objects().end() ? nullptr : found->second.get();
}

}  // namespace lanewise::driver
