// libcuda.so.1: launches, and the attributes of a function that bear on them.
#include <array>
#include <span>

#include "src/cuda/context.h"

using namespace lanewise;
using namespace lanewise::driver;

namespace {

/// CUlaunchAttribute.
struct LaunchAttribute {
  int id;
  alignas(u64) std::array<u32, 16> value;
};

/// CUlaunchConfig.
struct LaunchConfig {
  Dim3 grid, block;
  u32 shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  u32 attribute_count;
};

constexpr Dim3 no_cluster{0, 0, 0};

std::optional<Dim3> cluster_of(Dim3 size) {
  return size == no_cluster ? std::nullopt : std::optional(size);
}

void apply(const LaunchAttribute& attribute, LaunchShape& shape) {
  constexpr int cooperative = 2, cluster_size = 4;
  // The rest up to here tune caches and scheduling, but for those that record or hand out events.
  constexpr int last_known = 16, programmatic_event = 7, completion_event = 12, graph_node = 13;
  const auto& value = attribute.value;
  require(attribute.id >= 0 && attribute.id <= last_known);
  if (attribute.id == cooperative) shape.cooperative = value[0] != 0;
  if (attribute.id == cluster_size) shape.cluster = cluster_of({value[0], value[1], value[2]});
  if (attribute.id == programmatic_event || attribute.id == completion_event ||
      attribute.id == graph_node) {
    fail(ErrorKind::unsupported, "launch attribute {} is not supported", attribute.id);
  }
}

void set_attribute(const Driver& driver, Function& function, int attribute, u32 value) {
  constexpr int dynamic_shared = 8, carveout = 9, cluster_x = 11, cluster_z = 13,
                large_clusters = 14, cluster_scheduling = 15;
  if (attribute == carveout || attribute == cluster_scheduling) return;  // Only hints.
  require(static_cast<s32>(value) >= 0);
  if (attribute == dynamic_shared) {
    require(function.kernel.info().shared_bytes + value <= driver.device.info().shared_bytes);
    function.dynamic_shared_limit = value;
  } else if (attribute == large_clusters) {
    function.large_clusters = value != 0;
  } else {
    require(attribute >= cluster_x && attribute <= cluster_z);
    static constexpr std::array axes{&Dim3::x, &Dim3::y, &Dim3::z};
    Dim3 size = function.cluster.value_or(no_cluster);
    size.*axes.at(attribute - cluster_x) = value;
    function.cluster = cluster_of(size);
  }
}

}  // namespace

LANEWISE_EXPORT Status cuFuncSetAttribute(Function* function, int attribute, int value) {
  return in_context(
      [&](Driver& driver) { set_attribute(driver, *driver.find(function), attribute, value); });
}

LANEWISE_EXPORT Status cuLaunchKernel(Function* function, u32 grid_x, u32 grid_y, u32 grid_z,
                                      u32 block_x, u32 block_y, u32 block_z, u32 shared_bytes,
                                      void* /*stream*/, void** arguments, void** extra) {
  return in_context([&](Driver& driver) {
    driver.launch(function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
                  arguments, extra);
  });
}

LANEWISE_EXPORT Status cuLaunchCooperativeKernel(Function* function, u32 grid_x, u32 grid_y,
                                                 u32 grid_z, u32 block_x, u32 block_y, u32 block_z,
                                                 u32 shared_bytes, void* /*stream*/,
                                                 void** arguments) {
  return in_context([&](Driver& driver) {
    driver.launch(function,
                  {.grid = {grid_x, grid_y, grid_z},
                   .block = {block_x, block_y, block_z},
                   .shared_bytes = shared_bytes,
                   .cooperative = true},
                  arguments, nullptr);
  });
}

LANEWISE_EXPORT Status cuLaunchKernelEx(const LaunchConfig* config, Function* function,
                                        void** arguments, void** extra) {
  return in_context([&](Driver& driver) {
    require(config != nullptr && (config->attributes != nullptr || config->attribute_count == 0));
    LaunchShape shape{config->grid, config->block, config->shared_bytes};
    for (const LaunchAttribute& attribute : std::span(config->attributes, config->attribute_count))
      apply(attribute, shape);
    driver.launch(function, shape, arguments, extra);
  });
}
