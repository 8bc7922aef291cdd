#include "src/driver/attributes.h"

#include <cstring>

#include "src/residency.h"

namespace lanewise::driver {
namespace {

// NOLINTNEXTLINE(readability-enum-initial-value): the marks lie beyond the attributes.
enum Attribute : u16 {
  none,
#define ATTRIBUTE(name, ...) name,
#include "src/driver/attributes.inc"
#undef ATTRIBUTE
  attribute_count,
  // Marks for the fields of a structure.
  wide = 0x100,
  until_12 = 0x200,
  since_13 = 0x400,
};

struct Row {
  int hip_number, value;
};
constexpr Row rows[] = {
    {-1, 0},
#define ATTRIBUTE(name, ...) {__VA_ARGS__},
#include "src/driver/attributes.inc"
#undef ATTRIBUTE
};

/// The product that stands for each model. Clocks are in kHz.
struct Product {
  unsigned version;
  int clock, memory_clock, memory_bus, l2_bytes, double_ratio;
};
constexpr Product products[] = {{80, 1'410'000, 1'593'000, 5120, 40 << 20, 2},    // A100
                                {89, 2'520'000, 10'501'000, 384, 72 << 20, 64},   // RTX 4090
                                {90, 1'980'000, 2'619'000, 5120, 50 << 20, 2},    // H100
                                {100, 1'965'000, 3'996'000, 7680, 126 << 20, 2},  // B200
                                {120, 2'407'000, 14'001'000, 512, 96 << 20, 64},  // RTX 5090
                                {942, 2'100'000, 1'300'000, 8192, 4 << 20, 2},    // MI300X
                                {950, 2'400'000, 2'000'000, 8192, 4 << 20, 2}};   // MI355X

using Values = std::array<int, attribute_count>;

Values values_of(const Gpu& gpu) {
  const DeviceInfo& info = platform().info;
  const Processor processor(ir::device_model(info.name));
  const Product& product = *std::ranges::find(products, info.version, &Product::version);
  const int version = info.version / (info.is_amd ? 10 : 1);
  const bool has_clusters = !info.is_amd && version >= 90;
  Values values{};
  std::ranges::transform(rows, values.begin(), &Row::value);
  values[lanes] = processor.lanes;
  values[processors] = info.processors;
  values[processor_threads] = processor.threads;
  values[processor_blocks] = processor.blocks;
  values[processor_shared] = processor.shared_bytes;
  values[reserved_shared] = processor.reserved_bytes;
  values[most_block_shared] = info.shared_bytes;
  values[major_version] = version / 10;
  values[minor_version] = version % 10;
  values[clock] = product.clock;
  values[memory_clock] = product.memory_clock;
  values[memory_bus] = product.memory_bus;
  values[l2_bytes] = product.l2_bytes;
  values[persisting_l2] = product.l2_bytes / 8 * 5;
  values[double_ratio] = product.double_ratio;
  values[pci_bus] = gpu.ordinal + 1;
  values[clusters] = values[tensor_maps] = has_clusters ? 1 : 0;
  values[sync_domains] = has_clusters ? 4 : 1;
  if (info.is_amd) {
    values[block_z] = 1024;
    values[block_shared] = info.shared_bytes;
    values[block_registers] = values[processor_registers] = 131072;
    values[constant_bytes] = INT32_MAX;
    values[texture_alignment] = values[pitch_alignment] = 256;
  }
  return values;
}

constexpr int amd_wall_clock = 100'000, amd_timer_clock = 1'000'000, amd_dies = 8;

int hip_attribute(int number, const Values& values) {
  constexpr int total_memory = 84, last_shared = 91, first_of_amd = 10'000;
  const Row* row = std::ranges::find(rows, number, &Row::hip_number);
  if (number >= 0 && row != std::end(rows)) return values[row - rows];
  if (number == total_memory) return INT32_MAX;
  if (number >= 0 && number <= last_shared) return 0;
  const std::map<int, int> of_amd{{0, amd_timer_clock},
                                  {2, values[processor_shared]},
                                  {11, 1},  // The host reaches all memory.
                                  {15, values[processors]},
                                  {16, 1},  // Fine-grained memory.
                                  {17, amd_wall_clock},
                                  {18, amd_dies},
                                  {19, 512}};  // Vector registers.
  require(number >= first_of_amd && number - first_of_amd <= 20);
  const auto found = of_amd.find(number - first_of_amd);
  return found != of_amd.end() ? found->second : 0;
}

/// The fields that follow the total memory. HIP's are those of CUDA 12.
// clang-format off
constexpr int fields[] = {
    wide | block_shared, block_registers, lanes, wide | most_pitch, block_threads, block_x, block_y,
    block_z, grid_x, grid_y, grid_z, until_12 | clock, wide | constant_bytes, major_version,
    minor_version, wide | texture_alignment, wide | pitch_alignment, until_12 | overlap, processors,
    until_12 | watchdog, integrated, maps_host, until_12 | compute_mode, texture_1d, mipmap_1d,
    until_12 | linear_1d, texture_2d_x, texture_2d_y, mipmap_2d_x, mipmap_2d_y, linear_2d_x,
    linear_2d_y, linear_2d_pitch, gather_x, gather_y, texture_3d_x, texture_3d_y, texture_3d_z,
    other_3d_x, other_3d_y, other_3d_z, cube, layered_1d, layered_1d_count, layered_2d_x,
    layered_2d_y, layered_2d_count, layered_cube, layered_cube_count, surface_1d, surface_2d_x,
    surface_2d_y, surface_3d_x, surface_3d_y, surface_3d_z, surface_layered_1d,
    surface_layered_1d_count, surface_layered_2d_x, surface_layered_2d_y, surface_layered_2d_count,
    surface_cube, surface_layered_cube, surface_layered_cube_count, wide | surface_alignment,
    concurrent_kernels, ecc, pci_bus, pci_device, pci_domain, tcc, copy_engines, unified_addressing,
    until_12 | memory_clock, memory_bus, l2_bytes, persisting_l2, processor_threads,
    stream_priorities, global_l1, local_l1, wide | processor_shared, processor_registers, managed,
    multi_gpu_board, board_group, host_atomics, until_12 | double_ratio, pageable_access,
    concurrent_managed, preemption, registered_pointers, cooperative,
    until_12 | cooperative_devices, wide | most_block_shared, host_page_tables, direct_managed,
    processor_blocks, policy_window, wide | reserved_shared, host_register, sparse_arrays,
    read_only_register, timeline_semaphores, pools, rdma, rdma_flush, rdma_ordering, pool_handles,
    deferred_arrays, ipc_events, clusters, unified_functions, since_13 | numa_config,
    since_13 | numa_id, since_13 | mps, since_13 | host_numa_id, since_13 | pci_id,
    since_13 | pci_subsystem, since_13 | host_numa_ipc};
// clang-format on

/// Fills a C structure field by field.
class Writer {
 public:
  explicit Writer(std::byte* start) : start_(start) {}

  template <class T>
  void put(const T& value) {
    skip(align_up(size_, alignof(T)) - size_);
    std::memcpy(start_ + size_, &value, sizeof(T));
    size_ += sizeof(T);
  }
  void skip(std::size_t bytes) {
    std::memset(start_ + std::exchange(size_, size_ + bytes), 0, bytes);
  }

 private:
  std::byte* start_;
  std::size_t size_ = 0;
};

std::string bus_id_of(const Gpu& gpu) { return fmt::format("0000:{:02x}:00.0", gpu.ordinal + 1); }

}  // namespace

int device_attribute(int attribute, Gpu& gpu) {
  if (is_hip()) return hip_attribute(attribute, values_of(gpu));
  require(attribute > none && attribute < attribute_count);
  return values_of(gpu)[attribute];
}

void device_name(char* name, int room, Gpu& /*gpu*/) {
  require(name != nullptr && room > 0);
  give_text(name, room, fmt::format("Lanewise {}", platform().info.name));
}

std::array<char, 16> device_uuid(Gpu& gpu) {
  std::array<char, 16> uuid{};
  fmt::format("Lanewise{:04}{:04}", platform().info.version, gpu.ordinal).copy(uuid.data(), 16);
  return uuid;
}

std::size_t total_memory(Gpu& /*gpu*/) { return platform().info.memory_bytes; }

void compute_capability(int& major, int& minor, Gpu& gpu) {
  major = values_of(gpu)[major_version];
  minor = values_of(gpu)[minor_version];
}

void bus_id(char* text, int room, Gpu& gpu) {
  require(text != nullptr && room > 0);
  give_text(text, room, bus_id_of(gpu));
}

int device_with_bus_id(const char* text) {
  require(text != nullptr);
  for (const Gpu& gpu : platform().gpus) {
    if (strcasestr(text, bus_id_of(gpu).substr(5, 5).c_str()) != nullptr) return gpu.ordinal;
  }
  refuse(Status::invalid_device);
}

void device_properties(std::byte& result, Gpu& gpu, Layout layout) {
  const Values values = values_of(gpu);
  Writer out(&result);
  std::array<char, 256> text{};
  device_name(text.data(), text.size(), gpu);
  out.put(text);
  out.put(device_uuid(gpu));
  out.skip(12);  // An identifier that only Windows has.
  out.put(total_memory(gpu));
  for (const int field : fields) {
    if ((field & (layout == Layout::cuda_13 ? until_12 : since_13)) != 0) continue;
    const int value = values[field % wide];
    (field & wide) != 0 ? out.put<std::size_t>(value) : out.put(value);
  }
  out.skip((layout == Layout::cuda_13 ? 56 : 63) * sizeof(int));
  if (layout != Layout::hip_6) return;
  // Atomics, doubles, votes, shuffles, system fences and 3-D grids.
  constexpr u32 features = 0x8fff;
  out.skip(32 * sizeof(int));
  text = {};
  give_text(text.data(), text.size(), fmt::format("{}:sramecc+:xnack-", platform().info.name));
  out.put(text);
  out.put<std::size_t>(values[processor_shared]);
  out.put(amd_timer_clock);
  out.put(features);
  out.skip(2 * sizeof(void*) + 4 * sizeof(int));
  out.put(1);  // The host reaches all memory.
  out.put(0);  // The chip's revision.
}

}  // namespace lanewise::driver
