// What the CUDA runtime and HIP have alike, beyond the driver: their structures, and launches from
// `<<<>>>`.
#pragma once

#include "src/driver/export.h"

namespace lanewise::driver {

/// Directions are checked, but a pointer's own kind decides, as it does with unified addressing.
inline std::pair<Place::In, Place::In> ends_of(int kind) {
  using enum Place::In;
  constexpr int without_kernel = 1024;
  constexpr std::pair<Place::In, Place::In> ends[] = {
      {host, host}, {device, host}, {host, device}, {device, device}, {either, either}};
  if (kind == without_kernel && is_hip()) return {device, device};
  require(static_cast<std::size_t>(kind) < std::size(ends), Status::invalid_direction);
  return is_hip() ? std::pair(either, either) : ends[kind];
}

inline Copy copy_2d(u64 to, std::size_t to_pitch, u64 from, std::size_t from_pitch,
                    std::size_t width, std::size_t height, int kind) {
  const auto [to_memory, from_memory] = ends_of(kind);
  require(height == 0 || width <= std::min(to_pitch, from_pitch),
          height > 1 ? Status::invalid_pitch : Status::invalid_value);
  return {{to, to_memory, to_pitch}, {from, from_memory, from_pitch}, {width, height}};
}

inline Copy copy_1d(u64 to, u64 from, std::size_t bytes, int kind) {
  return copy_2d(to, bytes, from, bytes, bytes, 1, kind);
}

inline u64 in_symbol(const void* symbol, std::size_t offset, std::size_t bytes) {
  const executive::Region region = symbol_region(symbol);
  require(offset <= region.size && region.holds(region.begin + offset, bytes));
  return region.begin + offset;
}

inline Copy copy_to_symbol(const void* symbol, u64 from, std::size_t bytes, std::size_t offset,
                           int kind) {
  const Copy copy = copy_1d(in_symbol(symbol, offset, bytes), from, bytes, kind);
  require(copy.to.in != Place::In::host, Status::invalid_direction);
  return copy;
}

inline Copy copy_from_symbol(u64 to, const void* symbol, std::size_t bytes, std::size_t offset,
                             int kind) {
  const Copy copy = copy_1d(to, in_symbol(symbol, offset, bytes), bytes, kind);
  require(copy.from.in != Place::In::host, Status::invalid_direction);
  return copy;
}

/// cudaPitchedPtr and its twin.
struct Pitched {
  u64 address, pitch, width, rows;
};

/// One end of a cudaMemcpy3DParms or its twin.
struct BoxEnd {
  [[nodiscard]] Place place(Place::In in) const {
    if (array != nullptr) fail(ErrorKind::unsupported, "copies of arrays are not supported");
    return {memory.address, in, memory.pitch, memory.rows, x, y, z};
  }
  const void* array;
  u64 x, y, z;
  Pitched memory;
};

struct Copy3d {
  BoxEnd from, to;
  Extent extent;
  int kind;
};

struct PeerCopy3d {
  BoxEnd from;
  int from_device;
  BoxEnd to;
  int to_device;
  Extent extent;
};

inline Copy copy_3d(const Copy3d& copy) {
  const auto [to_memory, from_memory] = ends_of(copy.kind);
  require((copy.extent.height <= 1 && copy.extent.depth <= 1) ||
              copy.extent.width <= std::min(copy.to.memory.pitch, copy.from.memory.pitch),
          Status::invalid_pitch);
  return {copy.to.place(to_memory), copy.from.place(from_memory), copy.extent};
}

inline Copy copy_3d_to_peer(const PeerCopy3d& copy) {
  for (const int ordinal : {copy.from_device, copy.to_device}) gpu_at(ordinal);
  return copy_3d({copy.from, copy.to, copy.extent, 3});
}

inline void copy_parameters(Node& node, Copy3d& result) {
  const auto& [to, from, extent] = work_of<Copy>(node);
  const auto end = [&](const Place& at) {
    return BoxEnd{nullptr, at.x, at.y, at.z, {at.address, at.pitch, extent.width, at.rows}};
  };
  const int kind = static_cast<int>(to.in) + 2 * static_cast<int>(from.in);
  result = {end(from), end(to), extent, to.in == Place::In::either ? 4 : std::min(kind, 4)};
}

inline Fill fill_3d(Pitched to, int value, Extent extent) {
  return {{to.address, Place::In::device, to.pitch, to.rows}, extent, static_cast<u8>(value), 1};
}
inline Fill fill_2d(u64 to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  return fill_3d({to, pitch}, value, {width, height});
}
inline Fill fill_1d(u64 to, int value, std::size_t bytes) {
  return fill_2d(to, 0, value, bytes, 1);
}

inline Pitched allocate_3d(Extent extent) {
  Pitched result{0, 0, extent.width, extent.height};
  std::size_t rows = 0;
  require(!__builtin_mul_overflow(extent.height, extent.depth, &rows), Status::out_of_memory);
  result.address = allocate_pitched(result.pitch, extent.width, rows);
  return result;
}

/// The start of cudaPointerAttributes and of its twin.
struct PointerInfo {
  int type, device;
  u64 device_address, host_address;
};

inline PointerInfo pointer_info(u64 address) {
  const auto allocation = allocation_at(address);
  if (!allocation) return {0, -2, 0, address};
  const int device = allocation->owner->gpu->ordinal;
  if (allocation->kind == Allocation::Kind::managed) return {3, device, address, address};
  return allocation->is_host() ? PointerInfo{1, device, address, address}
                               : PointerInfo{2, device, address, 0};
}

/// The status of a launch whose grid or block no kernel can have. Each library defines it.
extern const Status impossible_shape;

template <bool cooperative>
void launch_stub(const void* function, Dim3 grid, Dim3 block, void** arguments,
                 std::size_t shared_bytes, Stream& stream) {
  try {
    launch(function, shape_of(grid, block, shared_bytes, cooperative), stream, arguments, nullptr);
  } catch (const Error& error) {
    const bool possible = grid.volume() != 0 && std::max(grid.y, grid.z) <= 0xffff &&
                          block.volume() - 1 < 1024 && (is_hip() || block.z <= 64);
    if (possible || error.kind() != ErrorKind::invalid_value) throw;
    throw Refusal(impossible_shape, error.what());
  }
}

/// What `<<<>>>` sets aside while the kernel's arguments are worked out, which may launch too.
class Configurations {
 public:
  static Status push(Dim3 grid, Dim3 block, std::size_t shared_bytes, void* stream) {
    if (count == stack.size()) return Status::invalid_configuration;
    stack[count++] = {grid, block, shared_bytes, stream};
    return Status::success;
  }
  static Status pop(Dim3* grid, Dim3* block, std::size_t* shared_bytes, void** stream) {
    if (count == 0) return Status::missing_configuration;
    std::tie(*grid, *block, *shared_bytes, *stream) = stack[--count];
    return Status::success;
  }

 private:
  static inline thread_local std::array<std::tuple<Dim3, Dim3, std::size_t, void*>, 64> stack;
  static inline thread_local std::size_t count = 0;
};

inline Status last_error(const Entry& entry, bool clear) {
  const Call call(entry);
  Status& last = thread_state().last_error;
  return clear ? std::exchange(last, Status::success) : last;
}

/// cudaChannelFormatDesc and its twin.
struct Channels {
  int x, y, z, w, kind;
};

inline const char* text_or_unknown(const char* text) {
  return text != nullptr ? text : "unrecognized error code";
}

inline Library* register_code(const Entry& entry, const void* wrapper) {
  const Call call(entry);
  return register_library(wrapper);
}

}  // namespace lanewise::driver
