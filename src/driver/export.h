// Turns the functions of this folder into those of a C API, one row of a table for each.
//
// A parameter's type says how it is checked: a reference to an `Object` is a handle, a reference to
// a `Gpu` is an ordinal, and any other reference is a pointer that must not be null. A result goes
// to a pointer that comes before the other parameters. What is thrown becomes the status.
#pragma once

#include "src/driver/attributes.h"
#include "src/driver/nodes.h"

/// Marks a function of the vendor's API.
#define LANEWISE_EXPORT extern "C" __attribute__((visibility("default")))

/// Defines the C function `name`, with the parameters that its body's imply.
#define LANEWISE_DEFINE(name, per_thread, body)                    \
  LANEWISE_EXPORT Thunk<decltype(+(body))>::Exported name;         \
  template <class>                                                 \
  struct name##_row;                                               \
  template <class... Raw>                                          \
  struct name##_row<Status(Raw...)> {                              \
    friend Status name(Raw... raw) {                               \
      static constexpr Entry called{this_api, #name, per_thread};  \
      return Thunk<decltype(+(body))>::call(called, body, raw...); \
    }                                                              \
  };                                                               \
  template struct name##_row<decltype(name)>;                      \
  [[gnu::used]] constexpr auto name##_kept = name

/// A row: the name, then a function or a lambda. The file must define `this_api`.
#define CALL(name, ...)                     \
  constexpr auto name##_body = __VA_ARGS__; \
  LANEWISE_DEFINE(name, false, name##_body)
/// A row with a second name, in which the null stream is the thread's own.
#define CALL_AND(suffix, name, ...) \
  CALL(name, __VA_ARGS__);          \
  LANEWISE_DEFINE(name##suffix, true, name##_body)

namespace lanewise::driver {

template <class T>
struct Passed {
  using Raw = T;
  static T check(T value) { return value; }
};

template <class T>
struct Passed<T&> {
  using Raw = T*;
  static T& check(T* pointer) {
    if constexpr (std::is_base_of_v<Object, T>) {
      return checked<std::remove_const_t<T>>(pointer);
    } else {
      return deref(pointer);
    }
  }
};

template <>
struct Passed<Gpu&> {
  using Raw = int;
  static Gpu& check(int ordinal) { return gpu_at(ordinal); }
};

template <class Body>
struct Thunk;

template <class... A>
struct Thunk<void (*)(A...)> {
  using Exported = Status(typename Passed<A>::Raw...);
  [[gnu::noinline]] static Status call(const Entry& entry, void (*body)(A...),
                                       Passed<A>::Raw... raw) noexcept {
    return guarded(entry, [&] { body(Passed<A>::check(raw)...); });
  }
};

template <class R, class... A>
struct Thunk<R (*)(A...)> {
  using Exported = Status(R*, typename Passed<A>::Raw...);
  [[gnu::noinline]] static Status call(const Entry& entry, R (*body)(A...), R* result,
                                       Passed<A>::Raw... raw) noexcept {
    return guarded(entry, [&] {
      R& place = deref(result);
      place = body(Passed<A>::check(raw)...);
    });
  }
};

/// The five calls that the APIs have for each way to describe some work.
template <auto describe>
struct Calls;

template <class W, class... A, W (*describe)(A...)>
struct Calls<describe> {
  static void now(A... a) { queue(a..., default_stream()); }
  static void queue(A... a, Stream& stream) { submit(stream, describe(a...)); }
  static Node* add(Graph& graph, Node* const* dependencies, std::size_t count, A... a) {
    return add_node(graph, dependencies, count, describe(a...));
  }
  static void set(Node& node, A... a) { set_work(node, describe(a...)); }
  static void update(Executable& executable, Node& node, A... a) {
    set(instance_of(executable, node), a...);
  }
};

/// For calls whose further parameters only tune a GPU.
template <auto function, class... Ignored>
struct Ignoring;

template <class R, class... A, R (*function)(A...), class... Ignored>
struct Ignoring<function, Ignored...> {
  static R call(A... a, Ignored... /*ignored*/) { return function(a...); }
};

}  // namespace lanewise::driver
