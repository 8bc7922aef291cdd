// The calls that the CUDA runtime and HIP have alike, without their prefix. SHARED_SYNC and
// SHARED_STREAM rows have a twin for per-thread default streams.

SHARED(GetDeviceCount, [](int& count) { count = 0; count = device_count(); });
SHARED(GetDevice, current_device);
SHARED(SetDevice, set_device);
SHARED(SetValidDevices, [](const int* list, int count) { for (int i = 0; i < count; ++i) gpu_at(list[i]); });
SHARED(GetDeviceFlags, [] { return gpu_at(current_device()).primary->flags | 8; });  // Maps host memory.
SHARED(SetDeviceFlags, [](unsigned flags) { set_primary_flags(gpu_at(current_device()), flags); });
SHARED(DeviceSynchronize, [] { synchronize(context()); });
SHARED(DeviceReset, [] { reset_primary(gpu_at(current_device())); });
SHARED(DeviceGetLimit, limit);
SHARED(DeviceSetLimit, set_limit);
SHARED(DeviceGetCacheConfig, cache_config);
SHARED(DeviceSetCacheConfig, set_cache_config);
SHARED(DeviceGetSharedMemConfig, shared_bank_config);
SHARED(DeviceSetSharedMemConfig, [](int) { context(); });
SHARED(DeviceGetStreamPriorityRange, priority_range);
SHARED(DeviceEnablePeerAccess, [](Gpu& peer, unsigned flags) { enable_peer(primary_context(peer), flags); });
SHARED(DeviceDisablePeerAccess, [](Gpu& peer) { disable_peer(*peer.primary); });

SHARED(MemGetInfo, memory_info);
SHARED(Malloc, allocate);
SHARED(MallocPitch, allocate_pitched);
SHARED(Malloc3D, allocate_3d);
SHARED(MallocManaged, allocate_managed);
SHARED(Free, release);
SHARED(MallocHost, [](std::size_t bytes) { return allocate_pinned(bytes, 0); });
SHARED(HostAlloc, allocate_pinned);
SHARED(FreeHost, release_pinned);
SHARED(HostRegister, register_host);
SHARED(HostUnregister, unregister_host);
SHARED(HostGetDevicePointer, device_pointer);
SHARED(HostGetFlags, host_flags);
SHARED_STREAM(MallocAsync, allocate_in_stream);
SHARED_STREAM(MallocFromPoolAsync, allocate_from_pool);
SHARED_STREAM(FreeAsync, release_in_stream);
SHARED(GetSymbolAddress, [](const void* symbol) { return symbol_region(symbol).begin; });
SHARED(GetSymbolSize, [](const void* symbol) { return symbol_region(symbol).size; });

SHARED_SYNC(Memcpy, Calls<copy_1d>::now);
SHARED_STREAM(MemcpyAsync, Calls<copy_1d>::queue);
SHARED_SYNC(Memcpy2D, Calls<copy_2d>::now);
SHARED_STREAM(Memcpy2DAsync, Calls<copy_2d>::queue);
SHARED_SYNC(Memcpy3D, Calls<copy_3d>::now);
SHARED_STREAM(Memcpy3DAsync, Calls<copy_3d>::queue);
SHARED_SYNC(MemcpyPeer, Calls<copy_to_peer<Gpu>>::now);
SHARED_STREAM(MemcpyPeerAsync, Calls<copy_to_peer<Gpu>>::queue);
SHARED_SYNC(Memcpy3DPeer, Calls<copy_3d_to_peer>::now);
SHARED_STREAM(Memcpy3DPeerAsync, Calls<copy_3d_to_peer>::queue);
SHARED_SYNC(MemcpyToSymbol, Calls<copy_to_symbol>::now);
SHARED_STREAM(MemcpyToSymbolAsync, Calls<copy_to_symbol>::queue);
SHARED_SYNC(MemcpyFromSymbol, Calls<copy_from_symbol>::now);
SHARED_STREAM(MemcpyFromSymbolAsync, Calls<copy_from_symbol>::queue);
SHARED_SYNC(Memset, Calls<fill_1d>::now);
SHARED_STREAM(MemsetAsync, Calls<fill_1d>::queue);
SHARED_SYNC(Memset2D, Calls<fill_2d>::now);
SHARED_STREAM(Memset2DAsync, Calls<fill_2d>::queue);
SHARED_SYNC(Memset3D, Calls<fill_3d>::now);
SHARED_STREAM(Memset3DAsync, Calls<fill_3d>::queue);

SHARED_STREAM(LaunchKernel, launch_stub<false>);
SHARED_STREAM(LaunchKernelExC, [](const LaunchConfig<std::size_t>& config, const void* function, void** arguments) {
  launch_configured(config, function, arguments, nullptr);
});
SHARED(GetFuncBySymbol, [](Function& function) { return &function; });

SHARED(StreamCreate, [] { return create_stream(0, 0); });
SHARED(StreamCreateWithFlags, [](unsigned flags) { return create_stream(flags, 0); });
SHARED_STREAM(StreamBeginCapture, begin_capture);
SHARED(EventCreate, [] { return create_event(0); });
SHARED(EventCreateWithFlags, create_event);

SHARED(GraphAddMemcpyNode, Calls<copy_3d>::add);
SHARED(GraphMemcpyNodeGetParams, copy_parameters);
SHARED(GraphMemcpyNodeSetParams, Calls<copy_3d>::set);
SHARED(GraphExecMemcpyNodeSetParams, Calls<copy_3d>::update);
SHARED(GraphAddMemcpyNode1D, Calls<copy_1d>::add);
SHARED(GraphMemcpyNodeSetParams1D, Calls<copy_1d>::set);
SHARED(GraphExecMemcpyNodeSetParams1D, Calls<copy_1d>::update);
SHARED(GraphAddMemcpyNodeToSymbol, Calls<copy_to_symbol>::add);
SHARED(GraphMemcpyNodeSetParamsToSymbol, Calls<copy_to_symbol>::set);
SHARED(GraphExecMemcpyNodeSetParamsToSymbol, Calls<copy_to_symbol>::update);
SHARED(GraphAddMemcpyNodeFromSymbol, Calls<copy_from_symbol>::add);
SHARED(GraphMemcpyNodeSetParamsFromSymbol, Calls<copy_from_symbol>::set);
SHARED(GraphExecMemcpyNodeSetParamsFromSymbol, Calls<copy_from_symbol>::update);
