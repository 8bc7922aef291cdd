// Launches, and what clients ask about a function before one.
#pragma once

#include "src/driver/module.h"
#include "src/driver/stream.h"

namespace lanewise::driver {

/// CUlaunchAttribute and its twins.
struct LaunchAttribute {
  int id;
  union {
    std::array<u32, 16> words;
    const void* event;
  };
};

/// CUlaunchConfig, or with a wider `Size` the runtime APIs' twin.
template <class Size>
struct LaunchConfig {
  Dim3 grid, block;
  Size shared_bytes;
  const void* stream;
  const LaunchAttribute* attributes;
  u32 attribute_count;
};

inline LaunchShape shape_of(Dim3 grid, Dim3 block, std::size_t shared_bytes,
                            bool cooperative = false) {
  return {.grid = grid,
          .block = block,
          .shared_bytes = static_cast<u32>(std::min<std::size_t>(shared_bytes, INT32_MAX)),
          .cooperative = cooperative};
}

/// Gives the shape its attributes, and returns the events to record after the launch.
std::vector<const void*> apply(const LaunchAttribute* attributes, u32 count, LaunchShape& shape);

/// Arguments come as a list of addresses, or packed in `extra`.
void launch(const void* function, LaunchShape shape, Stream& stream, void** arguments,
            void** extra);
/// The same launch for later, with a copy of its arguments.
KernelCall kernel_call(const void* function, LaunchShape shape, void** arguments, void** extra);

void launch_function(const void* function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x,
                     u32 block_y, u32 block_z, u32 shared_bytes, Stream& stream, void** arguments,
                     void** extra);
void launch_cooperative(const void* function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x,
                        u32 block_y, u32 block_z, u32 shared_bytes, Stream& stream,
                        void** arguments);

template <class Size>
void launch_configured(const LaunchConfig<Size>& config, const void* function, void** arguments,
                       void** extra) {
  LaunchShape shape = shape_of(config.grid, config.block, config.shared_bytes);
  const auto events = apply(config.attributes, config.attribute_count, shape);
  launch(function, shape, checked<Stream>(config.stream), arguments, extra);
  for (const void* event : events)
    record_event(checked<Event>(event), checked<Stream>(config.stream), 0);
}

/// CUfunction_attribute and its twins.
enum class FunctionAttribute : int {  // NOLINT(performance-enum-size)
  most_threads,
  shared_bytes,
  constant_bytes,
  local_bytes,
  registers,
  ptx_version,
  binary_version,
  caches_all,
  dynamic_shared_limit,
  carveout,
  needs_cluster,
  cluster_x,
  cluster_y,
  cluster_z,
  large_clusters,
  cluster_scheduling
};

int function_attribute(FunctionAttribute attribute, Function& function);
void set_function_attribute(Function& function, FunctionAttribute attribute, int value);
void parameter_info(Function& function, std::size_t index, std::size_t& offset, std::size_t* size);
/// For settings that only tune a GPU.
void function_hint(Function& function, int config);

int resident_blocks(Function& function, int threads, std::size_t shared_bytes);
/// `shared_for` gives the dynamic shared memory of a block size. Without it, that is
/// `shared_bytes`.
void best_block(int& grid, int& block, Function& function, std::size_t (*shared_for)(int),
                std::size_t shared_bytes, int most_threads);
std::size_t available_shared_bytes(Function& function, int blocks, int threads);
int largest_cluster(Function& function, const void* config);
int resident_clusters(Function& function, LaunchShape shape);

template <class Size>
int resident_clusters_of(Function& function, const LaunchConfig<Size>& config) {
  LaunchShape shape = shape_of(config.grid, config.block, config.shared_bytes);
  apply(config.attributes, config.attribute_count, shape);
  return resident_clusters(function, shape);
}

}  // namespace lanewise::driver
