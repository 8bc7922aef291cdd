#include "src/driver/launch.h"

#include <cstring>

#include "src/residency.h"

namespace lanewise::driver {
namespace {

constexpr u64 portable_cluster_blocks = 8, most_cluster_blocks = 16;
constexpr Dim3 no_cluster{0, 0, 0};

std::optional<Dim3> cluster_of(Dim3 size) {
  return size == no_cluster ? std::nullopt : std::optional(size);
}

Processor processor() { return Processor(ir::device_model(platform().info.name)); }

/// Applies the function's attributes. The rest of the shape is checked as the kernel starts.
void complete(LaunchShape& shape, const Function& function) {
  const KernelInfo& info = function.kernel.info();
  if (shape.shared_bytes > function.dynamic_shared_limit) {
    fail(ErrorKind::invalid_value,
         "kernel '{}' is launched with {} bytes of dynamic shared memory, but its limit is {}",
         info.name, shape.shared_bytes, function.dynamic_shared_limit);
  }
  if (!shape.cluster) shape.cluster = function.cluster;
  if (function.cluster && function.cluster != shape.cluster)
    fail(ErrorKind::invalid_cluster, "the function's attributes ask for another cluster size");
  const Dim3 cluster = shape.cluster.value_or(info.required_cluster.value_or(Dim3{}));
  if (cluster.volume() > portable_cluster_blocks && !function.large_clusters) {
    fail(ErrorKind::invalid_cluster,
         "a cluster of over {} blocks needs the function attribute that allows it",
         portable_cluster_blocks);
  }
}

std::size_t argument_bytes(const KernelInfo& info) {
  std::size_t bytes = 0;
  for (const ParameterInfo& parameter : info.parameters)
    bytes = std::max<std::size_t>(bytes, parameter.offset + parameter.size);
  return bytes;
}

std::span<const std::byte> packed_arguments(const KernelInfo& info, void** arguments,
                                            void** extra) {
  constexpr u64 pointer_key = 1, size_key = 2, hip_end = 3;
  require(arguments == nullptr || extra == nullptr);
  const std::byte* packed = nullptr;
  std::size_t size = 0;
  for (void** entry = extra; entry != nullptr && *entry != nullptr; entry += 2) {
    const u64 key = address_of(entry[0]);
    if (key == hip_end && is_hip()) break;
    require(key == pointer_key || key == size_key);
    if (key == pointer_key) packed = static_cast<const std::byte*>(entry[1]);
    if (key == size_key) size = deref(static_cast<const std::size_t*>(entry[1]));
  }
  if (packed == nullptr) return {};
  if (!is_hip() && size > argument_bytes(info)) {
    fail(ErrorKind::out_of_resources, "kernel '{}' takes {} bytes of arguments, not {}", info.name,
         argument_bytes(info), size);
  }
  return {packed, size};
}

void run(Function& function, const LaunchShape& shape, const void* const* arguments,
         std::span<const std::byte> packed) {
  const auto held = share(function);
  try {
    const Unlocked unlocked(Unlocked::For::device);
    packed.data() != nullptr ? function.kernel.launch_packed(shape, packed)
                             : function.kernel.launch_indirect(shape, arguments);
  } catch (const Error& error) {
    if (error.kind() >= ErrorKind::illegal_address && function.owner->active)
      function.owner->fault = status_of(error.kind());
    throw;
  }
}

/// A library's kernel runs in the context of the stream.
Function& function_for(const void* handle, const Stream& stream) {
  auto* function = find<Function>(handle);
  if (function == nullptr) return function_in(checked<LibraryKernel>(handle), *stream.owner);
  if (function->owner != stream.owner)
    throw Refusal(Status::invalid_handle, "the function and the stream are of different contexts");
  return *function;
}

}  // namespace

std::vector<const void*> apply(const LaunchAttribute* attributes, u32 count, LaunchShape& shape) {
  constexpr int cooperative = 2, cluster_size = 4, programmatic_event = 7, completion_event = 12,
                updatable_node = 13, last_known = 16;  // The rest tune caches and scheduling.
  require(attributes != nullptr || count == 0);
  std::vector<const void*> events;
  for (const LaunchAttribute& attribute : std::span(attributes, count)) {
    const int id = attribute.id;
    const auto& words = attribute.words;
    require(id >= 0 && id <= last_known);
    if (id == cooperative) shape.cooperative = words[0] != 0;
    if (id == cluster_size) shape.cluster = cluster_of({words[0], words[1], words[2]});
    if (id == programmatic_event || id == completion_event) events.push_back(attribute.event);
    if (id == updatable_node && words[0] != 0)
      fail(ErrorKind::unsupported, "kernels cannot update the nodes of a graph");
  }
  return events;
}

void launch(const void* function, LaunchShape shape, Stream& stream, void** arguments,
            void** extra) {
  const auto held = share(stream);
  Function& found = function_for(function, stream);
  if (stream.capture) {
    KernelCall call = kernel_call(&found, std::move(shape), arguments, extra);
    call.handle = function;
    return capture(stream, std::move(call));
  }
  complete(shape, found);
  const Running running(stream);
  run(found, shape, arguments, packed_arguments(found.kernel.info(), arguments, extra));
}

KernelCall kernel_call(const void* function, LaunchShape shape, void** arguments, void** extra) {
  auto& found = checked<Function>(function);
  complete(shape, found);
  const KernelInfo& info = found.kernel.info();
  require(shape.grid.volume() != 0 && shape.block.volume() - 1 < info.max_threads);
  const std::span packed = packed_arguments(info, arguments, extra);
  const std::size_t bytes = argument_bytes(info);
  require(arguments != nullptr || bytes <= packed.size());
  KernelCall call{share(found), function, std::move(shape), std::make_shared<std::byte[]>(bytes)};
  for (const ParameterInfo& parameter : info.parameters) {
    const void* value =
        arguments != nullptr ? arguments[call.arguments.size()] : &packed[parameter.offset];
    require(value != nullptr);
    call.arguments.push_back(std::memcpy(&call.storage[parameter.offset], value, parameter.size));
  }
  return call;
}

void perform(const KernelCall& call) {
  call.function->owner->require_healthy();
  run(*call.function, call.shape, call.arguments.data(), {});
}

void launch_function(const void* function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x,
                     u32 block_y, u32 block_z, u32 shared_bytes, Stream& stream, void** arguments,
                     void** extra) {
  launch(function, shape_of({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes),
         stream, arguments, extra);
}

void launch_cooperative(const void* function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x,
                        u32 block_y, u32 block_z, u32 shared_bytes, Stream& stream,
                        void** arguments) {
  launch(function,
         shape_of({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, true),
         stream, arguments, nullptr);
}

int function_attribute(FunctionAttribute attribute, Function& function) {
  using enum FunctionAttribute;
  // Only the vendor's assembler knows the true count. This one never limits occupancy.
  constexpr int nominal_registers = 32;
  const KernelInfo& info = function.kernel.info();
  const Dim3 cluster = function.cluster.value_or(info.required_cluster.value_or(no_cluster));
  const std::string& target = function.module->image.target();
  const int version = platform().info.version / (is_hip() ? 10 : 1);
  const std::array<s64, static_cast<int>(cluster_scheduling) + 1> values{
      info.required_block ? static_cast<s64>(info.required_block->volume()) : info.max_threads,
      info.shared_bytes,
      0,
      info.local_bytes,
      nominal_registers,
      is_hip() ? version : std::stoi(target.substr(target.find('_') + 1)),
      version,
      0,
      function.dynamic_shared_limit,
      function.carveout,
      info.required_cluster ? 1 : 0,
      cluster.x,
      cluster.y,
      cluster.z,
      function.large_clusters ? 1 : 0,
      function.cluster_scheduling};
  require(static_cast<std::size_t>(attribute) < values.size());
  return values[static_cast<std::size_t>(attribute)];
}

void set_function_attribute(Function& function, FunctionAttribute attribute, int value) {
  using enum FunctionAttribute;
  require(value >= (attribute == carveout ? -1 : 0));
  if (attribute == dynamic_shared_limit) {
    require(function.kernel.info().shared_bytes + value <= platform().info.shared_bytes);
    // HIP has no limit to raise, and none to lower.
    if (!is_hip()) function.dynamic_shared_limit = value;
  } else if (attribute == carveout) {
    require(value <= 100);
    function.carveout = value;
  } else if (attribute == cluster_scheduling) {
    function.cluster_scheduling = value;
  } else if (attribute == large_clusters) {
    function.large_clusters = value != 0;
  } else {
    require(attribute >= cluster_x && attribute <= cluster_z);
    static constexpr std::array axes{&Dim3::x, &Dim3::y, &Dim3::z};
    Dim3 size = function.cluster.value_or(no_cluster);
    size.*axes.at(static_cast<int>(attribute) - static_cast<int>(cluster_x)) = value;
    function.cluster = cluster_of(size);
  }
}

void parameter_info(Function& function, std::size_t index, std::size_t& offset, std::size_t* size) {
  const std::vector<ParameterInfo>& parameters = function.kernel.info().parameters;
  require(index < parameters.size());
  offset = parameters[index].offset;
  give(size, parameters[index].size);
}

void function_hint(Function& /*function*/, int config) { require(config >= 0 && config <= 3); }

int resident_blocks(Function& function, int threads, std::size_t shared_bytes) {
  require(threads > 0);
  if (threads > function_attribute(FunctionAttribute::most_threads, function) ||
      shared_bytes > function.dynamic_shared_limit) {
    return 0;
  }
  return processor().resident_blocks(threads, function.kernel.info().shared_bytes + shared_bytes);
}

void best_block(int& grid, int& block, Function& function, std::size_t (*shared_for)(int),
                std::size_t shared_bytes, int most_threads) {
  require(most_threads >= 0);
  const int lanes = processor().lanes;
  const int limit = std::min(function_attribute(FunctionAttribute::most_threads, function),
                             most_threads != 0 ? most_threads : INT32_MAX);
  grid = block = 0;
  int most_resident = 0;
  for (int threads = limit; threads > 0; threads = (threads - 1) / lanes * lanes) {
    const int blocks = resident_blocks(function, threads,
                                       shared_for != nullptr ? shared_for(threads) : shared_bytes);
    if (blocks * threads <= most_resident) continue;
    most_resident = blocks * threads;
    grid = blocks * platform().info.processors;
    block = threads;
  }
}

std::size_t available_shared_bytes(Function& function, int blocks, int threads) {
  require(blocks > 0 && blocks <= resident_blocks(function, threads, 0));
  // NVIDIA's driver leaves out the memory that each block reserves, too.
  return std::min(function.dynamic_shared_limit,
                  processor().shared_bytes / blocks - function.kernel.info().shared_bytes);
}

int largest_cluster(Function& function, const void* config) {
  require(config != nullptr);
  if (platform().info.version < 90) return 0;
  if (const auto& required = function.kernel.info().required_cluster) return required->volume();
  return function.large_clusters ? most_cluster_blocks : portable_cluster_blocks;
}

int resident_clusters(Function& function, LaunchShape shape) {
  complete(shape, function);
  if (!shape.cluster) shape.cluster = function.kernel.info().required_cluster;
  require(shape.cluster && shape.cluster->volume() - 1 < most_cluster_blocks,
          Status::invalid_cluster_size);
  return resident_blocks(function, shape.block.volume(), shape.shared_bytes) *
         (platform().info.processors / shape.cluster->volume());
}

}  // namespace lanewise::driver
