// What a stream or a graph's node can be asked to do.
#pragma once

#include <variant>

#include "src/driver/memory.h"

namespace lanewise::driver {

struct Event;
struct Function;
struct Graph;

struct KernelCall {
  std::shared_ptr<Function> function;
  const void* handle;  ///< What the client called it.
  LaunchShape shape;
  std::shared_ptr<std::byte[]> storage;
  std::vector<void*> arguments;  ///< They point into `storage`.
};

/// One end of a copy, which starts at (x, y, z) in an array of rows and slices.
struct Place {
  enum class In : u8 { host, device, either };
  u64 address;
  In in;
  u64 pitch = 0, rows = 0;
  u64 x = 0, y = 0, z = 0;
};

/// In bytes, rows and slices.
struct Extent {
  u64 width, height = 1, depth = 1;
  [[nodiscard]] bool empty() const { return width == 0 || height == 0 || depth == 0; }
};

struct Copy {
  Place to, from;
  Extent extent;
};

struct Fill {
  Place to;
  Extent extent;
  u64 value;
  unsigned size;  ///< How many of the value's bytes are repeated.
};

/// Also CUDA_HOST_NODE_PARAMS and its twins.
struct HostCall {
  void (*function)(void*);
  void* data;
};

struct ChildGraph {
  std::shared_ptr<Graph> graph;
};
struct Nothing {};
struct EventWait {
  std::shared_ptr<Event> event;
};
struct EventRecord {
  std::shared_ptr<Event> event;
};
struct Allocate {
  std::shared_ptr<Allocation> allocation;
};
struct Free {
  u64 address;
};

using Work = std::variant<KernelCall, Copy, Fill, HostCall, ChildGraph, Nothing, EventWait,
                          EventRecord, Allocate, Free>;

/// Throws if the work could not be done now.
void check(const Work& work);
void check(const Copy& copy);
void check(const Fill& fill);

/// Each returns when the work is done, and lets other calls run meanwhile.
void perform(const Work& work);
void perform(const KernelCall& call);
void perform(const Copy& copy);
void perform(const Fill& fill);

/// The driver-style calls, in which the name tells the direction.
template <Place::In to_memory, Place::In from_memory>
Copy copy_between(u64 to, u64 from, std::size_t bytes) {
  return {{to, to_memory}, {from, from_memory}, {bytes}};
}
constexpr auto copy_to_device = copy_between<Place::In::device, Place::In::host>;
constexpr auto copy_to_host = copy_between<Place::In::host, Place::In::device>;
constexpr auto copy_on_device = copy_between<Place::In::device, Place::In::device>;
constexpr auto copy_anywhere = copy_between<Place::In::either, Place::In::either>;

template <class Home>
Copy copy_to_peer(u64 to, Home& /*to_home*/, u64 from, Home& /*from_home*/, std::size_t bytes) {
  return copy_on_device(to, from, bytes);
}

/// One end of CUDA_MEMCPY2D, CUDA_MEMCPY3D or a twin. `type` says which of the addresses counts.
struct TypedAddress {
  int type;
  u64 host, device, array;
  [[nodiscard]] Place place(u64 pitch, u64 rows, u64 x, u64 y, u64 z) const;
};

/// CUDA_MEMCPY2D and its twin.
struct RectangleCopy {
  struct End {
    u64 x, y;
    TypedAddress address;
    u64 pitch;
  } from, to;
  u64 width, height;
};
Copy copy_rectangle(const RectangleCopy& copy);

/// `width` counts elements of `size` bytes.
Fill fill_elements(u64 to, u64 pitch, u64 value, unsigned size, u64 width, u64 height);

template <class T>
Fill fill_rows(u64 to, std::size_t pitch, T value, std::size_t width, std::size_t height) {
  return fill_elements(to, pitch, value, sizeof(T), width, height);
}
template <class T>
Fill fill_row(u64 to, T value, std::size_t count) {
  return fill_rows(to, 0, value, count, 1);
}

/// CUDA_MEMSET_NODE_PARAMS and cudaMemsetParams.
struct FillParameters {
  u64 to, pitch;
  u32 value, size;
  u64 width, height;
};
Fill fill_of(const FillParameters& fill);

}  // namespace lanewise::driver
