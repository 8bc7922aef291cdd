// The rows of libamdhip64, beyond those that it shares with CUDA.

CALL(hipInit, initialize);
CALL(hipDriverGetVersion, [] { return hip_version; });
CALL(hipRuntimeGetVersion, [] { return hip_version; });
CALL(hipGetProcAddress, find_entry_point);
CALL(hipDrvGetErrorName, [](Status status, const char*& text) { require((text = name_of(status, this_api)) != nullptr); });
CALL(hipDrvGetErrorString, [](Status status, const char*& text) { require((text = describe(status)) != nullptr); });

CALL(hipGetDevicePropertiesR0600, properties_as<Layout::hip_6>);
CALL(hipChooseDeviceR0600, [](const std::byte&) { return gpu_at(0).ordinal; });
CALL(hipDeviceGet, [](Gpu& gpu) { return gpu.ordinal; });
CALL(hipDeviceGetName, device_name);
CALL(hipDeviceGetUuid, device_uuid);
CALL(hipDeviceTotalMem, total_memory);
CALL(hipDeviceComputeCapability, compute_capability);

// A context is only another name for a device.
CALL(hipDevicePrimaryCtxRetain, [](Gpu& gpu) { return &primary_context(gpu); });
CALL(hipDevicePrimaryCtxRelease, [](Gpu&) {});
CALL(hipDevicePrimaryCtxReset, reset_primary);
CALL(hipDevicePrimaryCtxSetFlags, set_primary_flags);
CALL(hipDevicePrimaryCtxGetState, primary_state);
CALL(hipCtxCreate, [](unsigned, Gpu& gpu) { push_context(primary_context(gpu)); return gpu.primary; });
CALL(hipCtxDestroy, [](Context& context) { if (current_context() == &context) pop_context(nullptr); });
CALL(hipCtxGetCurrent, [] { return &any_context(); });
CALL(hipCtxSetCurrent, set_context);
CALL(hipCtxPushCurrent, push_context);
CALL(hipCtxPopCurrent, pop_context);
CALL(hipCtxGetDevice, current_device);
CALL(hipCtxSynchronize, [] { synchronize(context()); });
CALL(hipCtxEnablePeerAccess, enable_peer);
CALL(hipCtxDisablePeerAccess, disable_peer);

CALL(hipExtMallocWithFlags, Ignoring<allocate, unsigned>::call);
CALL(hipMemAllocPitch, Ignoring<allocate_pitched, unsigned>::call);
CALL(hipMemAllocHost, hipMallocHost_body);
CALL(hipHostMalloc, allocate_pinned);
CALL(hipExtHostAlloc, allocate_pinned);
CALL(hipHostFree, release_pinned);
CALL(hipMemGetAddressRange, address_range);
CALL(hipMemPtrGetInfo, [](u64 address, std::size_t& bytes) { bytes = known_allocation(address).size; });
CALL(hipMemAdvise, Ignoring<require_managed, int, int>::call);
CALL(hipMemAdvise_v2, Ignoring<require_managed, int, Location>::call);
CALL(hipMemPrefetchAsync, Ignoring<require_managed, int, Stream&>::call);
CALL(hipMemPrefetchAsync_v2, Ignoring<require_managed, Location, unsigned, Stream&>::call);
CALL(hipPointerGetAttributes, pointer_attributes_of);
CALL(hipPointerGetAttribute, pointer_attribute);
CALL(hipDrvPointerGetAttributes, pointer_attributes);
CALL(hipPointerSetAttribute, set_pointer_attribute);

CALL(hipMemcpyWithStream, Calls<copy_1d>::queue);
CALL(hipMemcpyHtoD, Calls<copy_to_device>::now);
CALL(hipMemcpyHtoDAsync, Calls<copy_to_device>::queue);
CALL(hipMemcpyDtoH, Calls<copy_to_host>::now);
CALL(hipMemcpyDtoHAsync, Calls<copy_to_host>::queue);
CALL(hipMemcpyDtoD, Calls<copy_on_device>::now);
CALL(hipMemcpyDtoDAsync, Calls<copy_on_device>::queue);
CALL(hipMemcpyParam2D, Calls<copy_rectangle>::now);
CALL(hipMemcpyParam2DAsync, Calls<copy_rectangle>::queue);
CALL(hipDrvMemcpy2DUnaligned, Calls<copy_rectangle>::now);
CALL(hipMemcpyBatchAsync, copy_batch_with_index);
CALL(hipMemsetD8, Calls<fill_row<u8>>::now);
CALL(hipMemsetD8Async, Calls<fill_row<u8>>::queue);
CALL(hipMemsetD16, Calls<fill_row<u16>>::now);
CALL(hipMemsetD16Async, Calls<fill_row<u16>>::queue);
CALL(hipMemsetD32, Calls<fill_row<u32>>::now);
CALL(hipMemsetD32Async, Calls<fill_row<u32>>::queue);

CALL(hipModuleLoad, load_file);
CALL(hipModuleLoadData, load_data);
CALL(hipModuleLoadDataEx, load_data_with);
CALL(hipModuleLoadFatBinary, load_data);
CALL(hipModuleUnload, unload);
CALL(hipModuleGetFunction, module_function);
CALL(hipModuleGetFunctionCount, function_count);
CALL(hipModuleGetGlobal, module_variable);
CALL(hipFuncGetAttribute, function_attribute);
CALL(hipFuncGetAttributes, function_attributes);
CALL(hipOccupancyMaxPotentialBlockSize, best_block_of);
CALL(hipModuleOccupancyMaxPotentialBlockSize, best_block_of);
CALL(hipModuleOccupancyMaxPotentialBlockSizeWithFlags, Ignoring<best_block_of, unsigned>::call);
CALL(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, resident_blocks);
CALL(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, Ignoring<resident_blocks, unsigned>::call);
CALL(hipModuleLaunchKernel, launch_function);
CALL(hipModuleLaunchCooperativeKernel, launch_cooperative);
CALL(hipDrvLaunchKernelEx, launch_configured<u32>);
STREAM(hipLaunchCooperativeKernel, [](const void* function, Dim3 grid, Dim3 block, void** arguments, u32 shared_bytes, Stream& stream) {
  launch_stub<true>(function, grid, block, arguments, shared_bytes, stream);
});
CALL(hipExtLaunchKernel, [](const void* function, Dim3 grid, Dim3 block, void** arguments, std::size_t shared_bytes, Stream& stream, void* start, void* stop, int) {
  launch_timed(function, shape_of(grid, block, shared_bytes), stream, arguments, nullptr, start, stop);
});
CALL(hipExtModuleLaunchKernel, Ignoring<launch_threads, u32>::call);
CALL(hipHccModuleLaunchKernel, launch_threads);
// The names that C++ gave these two before ROCm 7.
CALL(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j, hipExtModuleLaunchKernel_body);
CALL(_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_, launch_threads);

CALL(hipExtStreamCreateWithCUMask, [](u32, const u32&) { return create_stream(0, 0); });
CALL(hipStreamWriteValue32, write_value<u32>);
CALL(hipStreamWriteValue64, write_value<u64>);
CALL(hipStreamWaitValue32, wait_value<u32>);
CALL(hipStreamWaitValue64, wait_value<u64>);
STREAM(hipStreamGetCaptureInfo, plain::capture_id);
STREAM(hipStreamGetCaptureInfo_v2, plain::capture_info);
CALL(hipStreamUpdateCaptureDependencies, plain::set_frontier);

CALL(hipGraphAddKernelNode, Calls<call_of_node>::add);
CALL(hipGraphKernelNodeGetParams, node_parameters);
CALL(hipGraphKernelNodeSetParams, Calls<call_of_node>::set);
CALL(hipGraphExecKernelNodeSetParams, Calls<call_of_node>::update);
CALL(hipGraphAddMemsetNode, Calls<fill_of_node>::add);
CALL(hipGraphMemsetNodeGetParams, fill_node_parameters);
CALL(hipGraphMemsetNodeSetParams, Calls<fill_of_node>::set);
CALL(hipGraphExecMemsetNodeSetParams, Calls<fill_of_node>::update);
CALL(hipGraphGetEdges, plain::list_edges);
CALL(hipGraphAddDependencies, plain::add_edges);
CALL(hipGraphRemoveDependencies, plain::remove_edges);
CALL(hipGraphNodeGetDependencies, plain::list_dependencies);
CALL(hipGraphNodeGetDependentNodes, plain::list_dependents);
CALL(hipGraphInstantiate, instantiate_with_log);
CALL(hipGraphExecUpdate, update_with_node);

// What Clang calls from the code that it generates.
CALL(__hipUnregisterFatBinary, destroy<Library>);
CALL(__hipRegisterFunction, [](Library& library, const void* stub, const char*, const char* name) { register_kernel(library, stub, name); });
CALL(__hipRegisterVar, [](Library& library, const void* shadow, const char*, const char* name) { register_variable(library, shadow, name); });
CALL(__hipRegisterManagedVar, [](Library& library, void** pointer, const void* initial, const char* name, std::size_t bytes) {
  register_managed(library, pointer, name, initial, bytes);
});
