// libcudart: the calls that versions 12 and 13 of the CUDA runtime have alike.
#include "src/cudart/cudart.h"

#include <algorithm>

using namespace lanewise;
using namespace lanewise::driver;

extern "C" Status cuGetProcAddress_v2(const char*, void**, int, u64, int*);
extern "C" Status cuDriverGetVersion(int*);

namespace {

/// cudaFuncAttributes.
struct FunctionAttributes {
  std::size_t shared_bytes, constant_bytes, local_bytes;
  std::array<int, 29> rest;
};

FunctionAttributes function_attributes(Function& function) {
  using enum FunctionAttribute;
  const auto get = [&](FunctionAttribute which) { return function_attribute(which, function); };
  FunctionAttributes result{};
  result.shared_bytes = get(shared_bytes);
  result.constant_bytes = get(constant_bytes);
  result.local_bytes = get(local_bytes);
  std::ranges::transform(
      std::array{most_threads, registers, ptx_version, binary_version, caches_all,
                 dynamic_shared_limit, carveout, needs_cluster, cluster_x, cluster_y, cluster_z,
                 cluster_scheduling, large_clusters},
      result.rest.begin(), get);
  return result;
}

/// Calls libcuda, which takes the lock itself.
template <class... Args>
void ask_driver(Status (*function)(Args...), Args... args) {
  const Unlocked unlocked(Unlocked::For::host);
  const Status status = function(args...);
  require(status == Status::success, status);
}

void driver_entry_point(const char* name, void** function, int version, u64 flags, int* outcome) {
  constexpr u64 per_thread = 2;
  platform();
  ask_driver(cuGetProcAddress_v2, name, function, version,
             flags == 0 && entry().per_thread ? per_thread : flags, outcome);
}

}  // namespace

#define SHARED(name, ...) CALL(cuda##name, __VA_ARGS__)
#define SHARED_SYNC(name, ...) CALL_AND(_ptds, cuda##name, __VA_ARGS__)
#define SHARED_STREAM(name, ...) STREAM(cuda##name, __VA_ARGS__)
#include "src/cudart/runtime_calls.inc"
#include "src/driver/common_calls.inc"

CALL(cudaRuntimeGetVersion, [] { return runtime_version; });
CALL(cudaDriverGetVersion, [](int* version) { ask_driver(cuDriverGetVersion, version); });
STREAM(cudaGetDriverEntryPointByVersion, driver_entry_point);
STREAM(cudaGetDriverEntryPoint, [](const char* name, void** function, u64 flags, int* outcome) {
  driver_entry_point(name, function, runtime_version, flags, outcome);
});
CALL(cudaInitDevice, [](Gpu& gpu, unsigned, unsigned) { primary_context(gpu); });
CALL(cudaChooseDevice, [](const std::byte&) { return gpu_at(0).ordinal; });
CALL(cudaCtxResetPersistingL2Cache, [] { context(); });
CALL(cudaPointerGetAttributes, pointer_info);
CALL(cudaFuncGetAttributes, function_attributes);
CALL(cudaGetKernel, [](LibraryKernel& kernel) { return &kernel; });
CALL(cudaKernelSetAttributeForDevice,
     [](LibraryKernel& kernel, FunctionAttribute attribute, int value, Gpu& gpu) {
       set_function_attribute(function_on(kernel, gpu), attribute, value);
     });
CALL(cudaOccupancyMaxActiveClusters, resident_clusters_of<std::size_t>);
STREAM(cudaLaunchCooperativeKernel, launch_stub<true>);
CALL(cudaGraphAddKernelNode, Calls<call_of>::add);
CALL(cudaGraphKernelNodeGetParams, kernel_parameters);
CALL(cudaGraphKernelNodeSetParams, Calls<call_of>::set);
CALL(cudaGraphExecKernelNodeSetParams, Calls<call_of>::update);
CALL(cudaGraphAddMemsetNode, Calls<fill_of>::add);
CALL(cudaGraphMemsetNodeGetParams, fill_parameters);
CALL(cudaGraphMemsetNodeSetParams, Calls<fill_of>::set);
CALL(cudaGraphExecMemsetNodeSetParams, Calls<fill_of>::update);
CALL(cudaGraphNodeSetParams, Calls<work_of_node>::set);
CALL(cudaGraphExecNodeSetParams, Calls<work_of_node>::update);
CALL(cudaGraphInstantiate, instantiate);
STREAM(cudaGraphInstantiateWithParams, instantiate_with);
CALL(cudaGraphExecUpdate, update);

LANEWISE_EXPORT Status cudaGetLastError() { return last_error({this_api, __func__}, true); }
LANEWISE_EXPORT Status cudaPeekAtLastError() { return last_error({this_api, __func__}, false); }
LANEWISE_EXPORT Channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
  return {x, y, z, w, kind};
}
LANEWISE_EXPORT const char* cudaGetErrorName(Status status) {
  return text_or_unknown(name_of(status, this_api));
}
LANEWISE_EXPORT const char* cudaGetErrorString(Status status) {
  return text_or_unknown(describe(status));
}

// What nvcc and Clang call from the code that they generate.
// NOLINTBEGIN(bugprone-reserved-identifier)
CALL(__cudaUnregisterFatBinary, destroy<Library>);
CALL(__cudaRegisterFatBinaryEnd, [](Library&) {});
CALL(__cudaRegisterFunction, [](Library& library, const void* stub, const char*, const char* name) {
  register_kernel(library, stub, name);
});
CALL(__cudaRegisterVar, [](Library& library, const void* shadow, const char*, const char* name) {
  register_variable(library, shadow, name);
});
CALL(__cudaRegisterManagedVar, [](Library& library, void** pointer, const char*, const char* name) {
  register_managed(library, pointer, name, nullptr, 0);
});
CALL(__cudaGetKernel, cudaGetKernel_body);
STREAM(__cudaLaunchKernel, launch_stub<false>);

LANEWISE_EXPORT Library* __cudaRegisterFatBinary(const void* wrapper) {
  return register_code({this_api, __func__}, wrapper);
}

/// Comes before the host's first use of a managed variable.
LANEWISE_EXPORT bool __cudaInitModule(const void* library) {
  return guarded({this_api, __func__}, [&] { library_module(checked<Library>(library)); }) ==
         Status::success;
}

LANEWISE_EXPORT Status __cudaPushCallConfiguration(Dim3 grid, Dim3 block, std::size_t shared_bytes,
                                                   void* stream) {
  return Configurations::push(grid, block, shared_bytes, stream);
}

LANEWISE_EXPORT Status __cudaPopCallConfiguration(Dim3* grid, Dim3* block,
                                                  std::size_t* shared_bytes, void** stream) {
  return Configurations::pop(grid, block, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier)
