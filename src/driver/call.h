// What surrounds every call of a drop-in library: the lock, the calling thread's state, and
// handles.
#pragma once

#include <memory>

#include "src/driver/status.h"

namespace lanewise::driver {

struct Context;

/// One exported function.
struct Entry {
  Api api;
  const char* name;
  bool per_thread = false;  ///< Whether the null stream stands for the thread's own.
};

/// What one thread has with one vendor. It has no destructor, since exit handlers make calls too.
struct ThreadState {
  u64 id = 0;
  Context* context = nullptr;
  Status last_error = Status::success;  ///< Of the runtime API.
  int capture_mode = 0;
};

/// Holds the one lock over all state. Everything in this folder runs inside a `Call`.
class Call {
 public:
  explicit Call(const Entry& entry);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Prints the diagnostic of the exception being handled, and gives its status.
  static Status failed() noexcept;

 private:
  const Entry* outer_;
};

/// The call that this thread is in.
const Entry& entry();
inline bool is_hip() { return entry().api == Api::hip; }
inline bool is_driver_api() { return entry().api == Api::cuda_driver; }
ThreadState& thread_state();

template <class Body>
Status guarded(const Entry& entry, Body body) noexcept {
  const Call call(entry);
  try {
    body();
    return Status::success;
  } catch (...) {
    return Call::failed();
  }
}

/// Fails the call of a function that is only there so that programs link.
Status missing(const Entry& entry);

/// A symbol of the library that holds the address `within`, or null.
void* exported(const void* within, const std::string& name);

/// Lets other threads make calls during slow work, which must keep alive what it uses.
class Unlocked {
 public:
  /// `fork` waits for the device's work, so that the child finds no lock taken.
  enum class For : u8 { device, host };
  explicit Unlocked(For work);
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  For work_;
};

/// Counts from 1.
u64 next_id();

/// What a handle points to.
struct Object : std::enable_shared_from_this<Object> {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
  /// Called when its handle ends.
  virtual void retiring() {}

  Context* owner = nullptr;  ///< If it has one, its handle ends with that context.
  const u64 id = next_id();
};

/// An object's address is a valid handle from `publish` to `retire`.
void publish(std::shared_ptr<Object> object);
void retire(Object& object);
void retire_all_of(const Context& owner);
Object* find_object(const void* handle);

template <class T, class... Args>
T& make(Context* owner, Args&&... args) {
  auto object = std::make_shared<T>(std::forward<Args>(args)...);
  object->owner = owner;
  publish(object);
  return *object;
}

template <class T>
T* find(const void* handle) {
  return dynamic_cast<T*>(find_object(handle));
}

/// Checks a handle. Kinds with more ways to name them have a `from_handle` of their own.
template <class T>
T& checked(const void* handle) {
  if constexpr (requires { T::from_handle(handle); }) {
    return T::from_handle(handle);
  } else {
    T* object = find<T>(handle);
    require(object != nullptr, T::bad_handle);
    return *object;
  }
}

template <class T>
std::shared_ptr<T> share(T& object) {
  return std::static_pointer_cast<T>(object.shared_from_this());
}

template <class T>
void destroy(T& object) {
  retire(object);
}

}  // namespace lanewise::driver
