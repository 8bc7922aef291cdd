// What the API's handles refer to.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "executive/interpreter/observer.h"
#include "executive/interpreter/program.h"
#include "executive/jit/tiering.h"
#include "executive/memory/global_memory.h"
#include "executive/memory/slab_heap.h"
#include "ir/device_model.h"
#include "ir/module.h"
#include "lanewise/lanewise.h"
#include "parser/load.h"

namespace lanewise {

struct Image::State {
  std::string name;
  ir::Module module;
  std::vector<KernelInfo> kernels;
  std::vector<parser::Part> others;  ///< The rest of a bundle, read only if a device asks for it.

  /// Throws, listing the kernels, if there is none of this name.
  [[nodiscard]] std::size_t index_of(std::string_view kernel) const;
};

namespace detail {

struct DeviceState {
  const ir::DeviceModel& model;
  unsigned threads;
  numerics::VectorLevel level;
  u64 step_limit;
  executive::jit::Mode jit;
  executive::GlobalMemory memory;
  executive::SlabHeap slab_heap{memory};
  /// Each makes an observer for every kernel that is loaded.
  std::vector<std::function<std::unique_ptr<executive::Observer>()>> observers = {};
  std::string findings_file = {};
};

/// Ties an allocation to a pointer that releases it.
inline std::shared_ptr<std::byte> own(const std::shared_ptr<DeviceState>& device, u64 address) {
  return {executive::host_pointer(address),
          [device, address](std::byte*) { device->memory.release(address); }};
}

struct ModuleState {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const Image::State> image;
  std::vector<std::shared_ptr<std::byte>> segments;
  std::vector<u64> segment_addresses;
  std::mutex programs_lock;
  std::vector<std::unique_ptr<const executive::Program>> programs;  ///< Made when first asked for.
};

}  // namespace detail
}  // namespace lanewise
