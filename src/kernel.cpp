// Checks a launch and lays out its parameters.
#include <algorithm>
#include <cstring>

#include "executive/interpreter/launch.h"
#include "executive/interpreter/storage.h"
#include "src/state.h"

namespace lanewise {
namespace {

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
  check_extent("grid", shape.grid, {0x7fff'ffff, 0xffff, 0xffff});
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
  const Dim3 cluster = kernel.required_cluster.value_or(Dim3{});
  if (cluster.volume() > 16 || shape.grid.x % cluster.x != 0 || shape.grid.y % cluster.y != 0 ||
      shape.grid.z % cluster.z != 0) {
    fail(ErrorKind::invalid_value,
         "a cluster of {} must have at most 16 blocks and divide the grid, {}", text(cluster),
         text(shape.grid));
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

/// `source(i)` gives the address of argument i.
template <class Source>
void launch_from(const detail::ModuleState& module, std::size_t index, const LaunchShape& shape,
                 Source source) {
  const executive::Program& program = *module.programs[index];
  const ir::Kernel& kernel = program.kernel;
  detail::DeviceState& device = *module.device;
  check_shape(shape, kernel, device.model);
  const executive::Storage block(kernel.parameter_bytes);
  std::memset(block.data(), 0, kernel.parameter_bytes);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    std::memcpy(block.data() + kernel.parameters[i].offset, source(i), kernel.parameters[i].size);
  }
  for (const ir::HiddenParameter& hidden : kernel.hidden_parameters) {
    const u64 value = hidden_value(hidden, shape, kernel);
    std::memcpy(block.data() + hidden.offset, &value, hidden.size);
  }
  run(executive::Launch{program,
                        device.model,
                        device.memory,
                        shape.grid,
                        shape.block,
                        kernel.required_cluster.value_or(Dim3{}),
                        shape.shared_bytes,
                        {block.data(), kernel.parameter_bytes},
                        module.segment_addresses,
                        device.threads,
                        device.step_limit});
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
