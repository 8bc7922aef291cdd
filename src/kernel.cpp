// Checks a launch and lays out its parameters.
#include <algorithm>
#include <cstring>

#include "executive/interpreter/host_services.h"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/storage.h"
#include "src/findings.h"
#include "src/residency.h"
#include "src/state.h"

namespace lanewise {
namespace {

constexpr Dim3 largest_grid{0x7fff'ffff, 0xffff, 0xffff};
/// Parameters keep the alignment that they declare, up to this. A tensor map's matters.
constexpr u64 parameter_alignment = 256;
constexpr u64 workspace_bytes = 8;
constexpr u64 most_resident_bytes = u64{16} << 30;

std::string text(Dim3 size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); }

void check_extent(const char* what, Dim3 size, Dim3 most) {
  if (size.x == 0 || size.y == 0 || size.z == 0 || size.x > most.x || size.y > most.y ||
      size.z > most.z) {
    fail(ErrorKind::invalid_value, "the {} is {}, but must be from 1x1x1 to {}", what, text(size),
         text(most));
  }
}

void check_shape(const LaunchShape& shape, const ir::Kernel& kernel,
                 const ir::DeviceModel& device) {
  check_extent("grid", shape.grid, largest_grid);
  check_extent("block", shape.block, {1024, 1024, device.vendor == ir::Vendor::amd ? 1024U : 64U});
  if (shape.block.volume() > kernel.max_threads) {
    fail(ErrorKind::invalid_value, "kernel '{}' takes at most {} threads a block, not {}",
         kernel.name, kernel.max_threads, shape.block.volume());
  }
  if (kernel.required_block && kernel.required_block != shape.block) {
    fail(ErrorKind::invalid_value, "kernel '{}' needs a block of {}, not {}", kernel.name,
         text(*kernel.required_block), text(shape.block));
  }
  if (const u64 shared = u64{kernel.shared_bytes} + shape.shared_bytes;
      shared > device.shared_bytes) {
    fail(ErrorKind::invalid_value,
         "the launch needs {} bytes of shared memory, but a block on {} has {}", shared,
         device.name, device.shared_bytes);
  }
}

/// Gives the shape the kernel's own cluster size, if it has one, and checks the result.
LaunchShape with_cluster(LaunchShape shape, const ir::Kernel& kernel,
                         const ir::DeviceModel& device) {
  if (kernel.required_cluster && shape.cluster && shape.cluster != kernel.required_cluster) {
    fail(ErrorKind::invalid_cluster, "kernel '{}' needs a cluster of {}, not {}", kernel.name,
         text(*kernel.required_cluster), text(*shape.cluster));
  }
  if (kernel.required_cluster) shape.cluster = kernel.required_cluster;
  if (!shape.cluster) {
    if (!kernel.needs_cluster) return shape;
    fail(ErrorKind::invalid_cluster, "kernel '{}' must be given a cluster size", kernel.name);
  }
  const Dim3 cluster = *shape.cluster;
  const bool has_clusters = device.vendor == ir::Vendor::nvidia && device.version >= 90;
  const u32 most = has_clusters ? kernel.max_cluster_blocks : 1;
  if (std::max({cluster.x, cluster.y, cluster.z}) > most || cluster.volume() - 1 >= most) {
    fail(ErrorKind::invalid_cluster, "on {}, kernel '{}' takes 1 to {} blocks a cluster, not {}",
         device.name, kernel.name, most, text(cluster));
  }
  Dim3& grid = shape.grid;
  if (kernel.grid_counts_clusters) {
    check_extent(
        "grid", grid,
        {largest_grid.x / cluster.x, largest_grid.y / cluster.y, largest_grid.z / cluster.z});
    grid = {grid.x * cluster.x, grid.y * cluster.y, grid.z * cluster.z};
  }
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
    fail(ErrorKind::invalid_cluster, "a cluster of {} does not divide the grid, {}", text(cluster),
         text(grid));
  }
  return shape;
}

void check_residency(const LaunchShape& shape, const ir::Kernel& kernel,
                     const ir::DeviceModel& device) {
  const u64 most =
      device.processors * Processor(device).resident_blocks(
                              shape.block.volume(), kernel.shared_bytes + shape.shared_bytes);
  if (shape.grid.volume() > most) {
    fail(ErrorKind::grid_too_large,
         "a cooperative launch of {} blocks of kernel '{}', of which {} holds at most {}",
         shape.grid.volume(), kernel.name, device.name, most);
  }
}

/// Every thread that is resident has its registers and local memory on the host.
void check_host_memory(const LaunchShape& shape, const executive::Program& program) {
  const u64 lanes = wave_lanes(program.kernel.control);
  const u64 blocks = (shape.cooperative ? shape.grid : shape.cluster.value_or(Dim3{})).volume();
  const u64 waves = blocks * (align_up(shape.block.volume(), lanes) / lanes);
  if (const u64 bytes = waves * (program.layout.bytes + lanes * program.kernel.local_bytes);
      bytes > most_resident_bytes) {
    fail(ErrorKind::out_of_memory,
         "blocks that are resident together can have at most {} GiB of registers and local memory, "
         "but {} of kernel '{}' need {} MiB",
         most_resident_bytes >> 30, blocks, program.kernel.name, bytes >> 20);
  }
}

u64 hidden_value(const ir::HiddenParameter& hidden, const LaunchShape& shape,
                 const ir::Kernel& kernel) {
  using enum ir::HiddenParameter::Value;
  const auto threads = [&](unsigned axis) { return u64{shape.grid[axis]} * shape.block[axis]; };
  switch (hidden.value) {
    case grid_size:
      return shape.grid[hidden.axis];
    case block_size:
      return shape.block[hidden.axis];
    case grid_threads:
      return threads(hidden.axis);
    case grid_axes:
      return threads(2) > 1 ? 3 : std::min<u64>(threads(1), 2);
    case dynamic_shared_bytes:
      return shape.shared_bytes;
    case shared_bytes:
      return kernel.shared_bytes + shape.shared_bytes;
  }
  return 0;
}

u64 resident_waves(const LaunchShape& shape, const ir::Kernel& kernel, u64 threads) {
  const u64 blocks = shape.grid.volume(), lanes = wave_lanes(kernel.control);
  return (shape.cooperative ? blocks : std::min(blocks, threads)) *
         (align_up(shape.block.volume(), lanes) / lanes);
}

/// `source(i)` gives the address of argument i.
template <class Source>
void launch_from(const detail::ModuleState& module, std::size_t index, const LaunchShape& asked,
                 Source source) {
  const executive::Program& program = *module.programs[index];
  const ir::Kernel& kernel = program.kernel;
  detail::DeviceState& device = *module.device;
  check_shape(asked, kernel, device.model);
  const LaunchShape shape = with_cluster(asked, kernel, device.model);
  if (shape.cooperative) check_residency(shape, kernel, device.model);
  check_host_memory(shape, program);
  const executive::Storage storage(kernel.parameter_bytes + parameter_alignment);
  const std::span block(
      executive::host_pointer(align_up(executive::address_of(storage.data()), parameter_alignment)),
      kernel.parameter_bytes);
  std::memset(block.data(), 0, kernel.parameter_bytes);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    std::memcpy(block.data() + kernel.parameters[i].offset, source(i), kernel.parameters[i].size);
  }
  for (const ir::HiddenParameter& hidden : kernel.hidden_parameters) {
    const u64 value = hidden_value(hidden, shape, kernel);
    std::memcpy(block.data() + hidden.offset, &value, hidden.size);
  }
  std::shared_ptr<std::byte> workspace;
  if (shape.cooperative)
    workspace = own(module.device, device.memory.allocate(workspace_bytes, "the grid's barrier"));
  std::optional<executive::HostServices> services;
  if (kernel.services) {
    services.emplace(*kernel.services, device.memory, device.slab_heap, block,
                     resident_waves(shape, kernel, device.threads),
                     shape.cooperative ? shape.grid.volume() : 0);
  }
  try {
    run(executive::Launch{program, device.model, device.memory, shape.grid, shape.block,
                          shape.cluster.value_or(Dim3{}), shape.shared_bytes, block,
                          module.segment_addresses, device.threads, device.step_limit,
                          shape.cluster.has_value(), executive::address_of(workspace.get()),
                          shape.cancelled ? &shape.cancelled : nullptr,
                          services ? &*services : nullptr});
  } catch (const FindingError& error) {
    if (device.findings_file.empty() || append_findings(device.findings_file, error.findings()))
      throw;
    throw FindingError(
        error.kind(),
        fmt::format("{}\ncannot write the findings to {}", error.what(), device.findings_file),
        {error.findings().begin(), error.findings().end()});
  }
}

}  // namespace

const KernelInfo& Kernel::info() const { return module_->image->kernels[index_]; }

void Kernel::launch(const LaunchShape& shape, const std::vector<Argument>& arguments) const {
  const std::vector<ParameterInfo>& parameters = info().parameters;
  if (arguments.size() != parameters.size()) {
    fail(ErrorKind::invalid_value, "kernel '{}' takes {} arguments, not {}", info().name,
         parameters.size(), arguments.size());
  }
  launch_from(*module_, index_, shape, [&](std::size_t i) {
    if (arguments[i].bytes().size() != parameters[i].size) {
      fail(ErrorKind::invalid_value,
           "argument {} of kernel '{}' has {} bytes, but its parameter ({}) has {}", i, info().name,
           arguments[i].bytes().size(), parameters[i].type, parameters[i].size);
    }
    return arguments[i].bytes().data();
  });
}

void Kernel::launch_indirect(const LaunchShape& shape, const void* const* arguments) const {
  launch_from(*module_, index_, shape, [&](std::size_t i) {
    if (arguments == nullptr || arguments[i] == nullptr)
      fail(ErrorKind::invalid_value, "argument {} of kernel '{}' is missing", i, info().name);
    return arguments[i];
  });
}

void Kernel::launch_packed(const LaunchShape& shape, std::span<const std::byte> arguments) const {
  launch_from(*module_, index_, shape, [&](std::size_t i) {
    const ParameterInfo& parameter = info().parameters[i];
    if (parameter.offset + parameter.size > arguments.size()) {
      fail(ErrorKind::invalid_value,
           "the {} bytes given to kernel '{}' end before argument {} does", arguments.size(),
           info().name, i);
    }
    return arguments.data() + parameter.offset;
  });
}

}  // namespace lanewise
