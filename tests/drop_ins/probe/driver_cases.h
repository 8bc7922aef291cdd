// The probe's calls of the driver API, but for streams and graphs.
#pragma once

struct Start {
  static void run() {
    int number = 0;
    u64 address = 0;
    Handle context{}, function{};
    SHOW(cuDeviceGetCount, &number);
    SHOW(cuCtxGetCurrent, &context);
    SHOW(cuMemAlloc_v2, &address, 4);
    SHOW(cuDriverGetVersion, &number);
    VALUE(number);
    SHOW(cuGetErrorName, 123456, &function);
    SHOW(cuGetProcAddress_v2, "cuNoSuchCall", &function, 12000, 0, &number);
    VALUE(number);
    SHOW(cuGetProcAddress, "cuNoSuchCall", &function, 12000, 0);
    SHOW(cuGetProcAddress_v2, "cuInit", &function, 99000, 0, &number);
    SHOW(cuGetProcAddress_v2, "cuMemAlloc", &function, 12000, 0, &number);
    VALUE(function == symbol("cuMemAlloc_v2"));
    SHOW(cuGetProcAddress_v2, "cuMemcpyHtoD", &function, 12000, 2, &number);
    VALUE(function == symbol("cuMemcpyHtoD_v2_ptds"));
    SHOW(cuGetProcAddress_v2, "cuCtxCreate", &function, 12000, 0, &number);
    VALUE(function == symbol("cuCtxCreate_v3"));
    SHOW(cuGetProcAddress_v2, "cuGraphInstantiate", &function, 12000, 0, &number);
    VALUE(function == symbol("cuGraphInstantiate_v2"));
    SHOW(cuInit, 1);
    SHOW(cuInit, 0);
    SHOW(cuDeviceGet, &number, 1);
    SHOW(cuDeviceGet, 0, 0);
    SHOW(cuMemAlloc_v2, &address, 4);
    SHOW(cuMemFree_v2, 0);
    SHOW(cuCtxSynchronize);
    SHOW(cuCtxGetDevice, &number);
    SHOW(cuCtxPopCurrent_v2, &context);
    SHOW(cuStreamCreate, &context, 0);
    SHOW(cuStreamSynchronize, 0);
    SHOW(cuModuleLoadData, &context, ptx);
    SHOW(cuDevicePrimaryCtxRelease_v2, 0);
  }
};

struct Attributes : Setup {
  void run() {
    for (int attribute = 0; attribute <= 148; ++attribute) {
      if (is_local_or_lacking(attribute)) continue;
      number = 0;
      const int status = call("cuDeviceGetAttribute", &number, attribute, 0);
      std::printf("attribute %d: %d, %d\n", attribute, status, number);
    }
    for (int limit = 0; limit <= 6; ++limit) {
      size = 0;
      const int status = call("cuCtxGetLimit", &size, limit);
      std::printf("limit %d: %d, %lu\n", limit, status, size);
    }
    SHOW(cuCtxGetLimit, &size, 99);
    SHOW(cuCtxGetStreamPriorityRange, host.data(), &number);
    VALUE(number);
    SHOW(cuDeviceCanAccessPeer, &number, 0, 0);
    VALUE(number);
  }

  /// Those that say where the card sits, or offer a feature that Lanewise does not have.
  static bool is_local_or_lacking(int attribute) {
    constexpr std::array others{33,  34,  96,  103, 107, 110, 112, 114, 116, 117, 118, 119,
                                121, 124, 125, 128, 129, 139, 140, 141, 142, 144, 145};
    return std::ranges::count(others, attribute) != 0;
  }
};

struct Contexts : Setup {
  void run() {
    SHOW(cuCtxCreate_v2, &other, 3, 0);
    SHOW(cuCtxCreate_v2, &other, 4, 0);
    SHOW(cuCtxGetFlags, &number);
    VALUE(number);
    SHOW(cuCtxGetApiVersion, other, &number);
    VALUE(number);
    SHOW(cuCtxEnablePeerAccess, context, 0);
    SHOW(cuCtxDisablePeerAccess, context);
    VALUE(launch(nullptr));
    VALUE(launch(stream));
    SHOW(cuEventRecord, event, 0);
    SHOW(cuMemcpyDtoH_v2, host.data(), data, 4);
    SHOW(cuCtxDestroy_v2, other);
    SHOW(cuCtxGetCurrent, &other);
    VALUE(other == context);
    SHOW(cuCtxDestroy_v2, context);
    SHOW(cuCtxDestroy_v2, 0);
    SHOW(cuCtxPushCurrent_v2, 0);
    SHOW(cuCtxPushCurrent_v2, context);
    SHOW(cuCtxSetCurrent, 0);
    SHOW(cuCtxPopCurrent_v2, &other);
    VALUE(other == context);
    SHOW(cuStreamSynchronize, stream);
    SHOW(cuEventQuery, event);
    SHOW(cuMemFree_v2, data);
    SHOW(cuCtxCreate_v2, &other, 0, 0);
    std::thread([&] { SHOW(cuCtxDestroy_v2, other); }).join();
    SHOW(cuMemAlloc_v2, &address, 4);
    SHOW(cuCtxSetCurrent, context);
    SHOW(cuDevicePrimaryCtxRelease_v2, 0);
    SHOW(cuDevicePrimaryCtxGetState, 0, host.data(), &number);
    VALUE(number);
    SHOW(cuMemAlloc_v2, &address, 4);
    SHOW(cuDevicePrimaryCtxRetain, &other, 0);
    VALUE(other == context);
    SHOW(cuMemAlloc_v2, &address, 4);
  }
};

struct Memory : Setup {
  void run() {
    SHOW(cuMemAlloc_v2, &address, 0);
    SHOW(cuMemAlloc_v2, &address, u64{1} << 40);
    SHOW(cuMemAllocManaged, &address, 4, 0);
    SHOW(cuMemAllocManaged, &address, 0, 1);
    SHOW(cuMemAllocHost_v2, &address, 0);
    SHOW(cuMemAllocPitch_v2, &address, &size, 100, 3, 1);
    SHOW(cuMemAllocPitch_v2, &address, &size, 100, 3, 4);
    VALUE(size);
    SHOW(cuMemFree_v2, address + 4);
    SHOW(cuMemFreeHost, address);
    SHOW(cuMemFree_v2, address);
    SHOW(cuMemFree_v2, address);
    SHOW(cuMemcpyHtoD_v2, data, host.data(), 1028);
    SHOW(cuMemcpyHtoD_v2, 0, 0, 0);
    SHOW(cuMemcpyHtoD_v2, data, 0, 4);
    SHOW(cuMemcpyHtoD_v2, host.data(), host.data(), 4);
    SHOW(cuMemcpyDtoD_v2, data, host.data(), 4);
    SHOW(cuMemcpy, host.data(), &amount, 4);
    SHOW(cuMemsetD32_v2, data + 2, 1, 1);
    SHOW(cuMemsetD32_v2, data, 1, 257);
    SHOW(cuMemsetD8_v2, host.data(), 1, 1);
    SHOW(cuMemsetD2D16_v2, data + 4, 16, 0x1234, 3, 2);
    for (u64 i = 0; i < 8; ++i) VALUE(word(i));
    SHOW(cuMemsetD2D8_v2, data, 4, 1, 8, 2);
    std::array<u64, 16> rectangle{4, 0, 2, 0, data, 0, 16, 0, 1, 1, at(host.data()), 0, 0, 8, 8, 2};
    SHOW(cuMemcpy2D_v2, &rectangle);
    for (u64 i = 1; i < 7; ++i) VALUE(host[i]);
    rectangle[14] = 12;
    SHOW(cuMemcpy2D_v2, &rectangle);
    SHOW(cuMemGetAddressRange_v2, &address, &size, data + 100);
    VALUE(size);
    SHOW(cuMemGetAddressRange_v2, &address, &size, host.data());
    SHOW(cuMemHostAlloc, &address, 64, 1);
    SHOW(cuMemHostGetFlags, &number, address);
    VALUE(number);
    SHOW(cuMemHostRegister_v2, address, 64, 0);
    SHOW(cuMemHostUnregister, address);
    SHOW(cuMemsetD8_v2, address, 1, 64);
    SHOW(cuMemcpyDtoH_v2, address, data, 128);
    SHOW(cuMemFree_v2, address);
    SHOW(cuMemHostGetDevicePointer_v2, &address, host.data(), 0);
    SHOW(cuMemHostUnregister, host.data());
    SHOW(cuMemHostRegister_v2, host.data(), 1024, 2);
    SHOW(cuMemHostRegister_v2, &host[1], 4, 2);
    SHOW(cuMemHostGetDevicePointer_v2, &data, &host[100], 0);
    VALUE(launch(nullptr, 5));
    DO(cuCtxSynchronize);
    VALUE(host[100]);
    SHOW(cuMemHostUnregister, &host[1]);
    SHOW(cuMemHostUnregister, host.data());
    SHOW(cuMemPrefetchAsync, host.data(), 4, 0, 0);
  }
};

struct Pointers : Setup {
  void describe(const char* what, u64 pointer) {
    for (int attribute : {1, 2, 3, 4, 6, 8, 9, 11, 12, 13, 16, 17}) {
      u64 one = 0x1111'1111'1111'1111, many = one;
      void* result = &many;
      const int status = call("cuPointerGetAttribute", &one, attribute, pointer);
      const int lenient = call("cuPointerGetAttributes", 1, &attribute, &result, pointer);
      const auto text = [&](u64 value) {
        std::array<char, 20> digits{};
        std::snprintf(digits.data(), digits.size(), "%lx", value);
        if (value == at(context)) return std::string("context");
        if (attribute == 17 && value == at(other)) return std::string("pool");
        return std::string(value == pointer ? "itself" : digits.data());
      };
      std::printf("%s %d: %d %s, %d %s\n", what, attribute, status,
                  status == 0 ? text(one).c_str() : "-", lenient, text(many).c_str());
    }
  }

  void run() {
    DO(cuDeviceGetDefaultMemPool, &other, 0);
    describe("device", data);
    DO(cuMemAllocHost_v2, &address, 4096);
    describe("pinned", address);
    DO(cuMemAllocManaged, &address, 4096, 1);
    describe("managed", address);
    DO(cuMemAllocAsync, &address, 4096, 0);
    describe("pool", address);
    describe("host", at(host.data()));
  }
};

struct Mappings : Setup {
  void run() {
    SHOW(cuMemAllocAsync, &address, 0, stream);
    SHOW(cuMemAllocAsync, &address, 4096, stream);
    DO(cuDeviceGetMemPool, &other, 0);
    SHOW(cuMemPoolGetAttribute, other, 7, &size);
    VALUE(size);
    SHOW(cuMemFreeAsync, address + 4, stream);
    SHOW(cuMemFreeAsync, address, stream);
    SHOW(cuMemPoolDestroy, other);
    const std::array<u32, 8> properties{1, 0, 1, 0};
    const std::array<u32, 3> rule{1, 0, 3};
    SHOW(cuMemGetAllocationGranularity, &size, &properties, 0);
    VALUE(size);
    SHOW(cuMemCreate, &other, 4096, &properties, 0);
    SHOW(cuMemCreate, &other, size, &properties, 0);
    SHOW(cuMemAddressReserve, &data, 2 * size, 0, 0, 0);
    SHOW(cuMemMap, data, size, 0, other, 0);
    SHOW(cuMemMap, data, size, 0, other, 0);
    SHOW(cuMemMap, data + size, size, 0, other, 0);
    SHOW(cuMemRelease, other);
    SHOW(cuMemsetD8_v2, data, 0, 4);
    SHOW(cuMemSetAccess, data, 2 * size, &rule, 1);
    SHOW(cuMemsetD8_v2, data, 0, 2 * size);
    VALUE(launch(nullptr, 9));
    VALUE(word(size / 4));
    SHOW(cuMemFree_v2, data);
    SHOW(cuMemAddressFree, data, 2 * size);
    SHOW(cuMemUnmap, data, 2 * size);
    SHOW(cuMemAddressFree, data, 2 * size);
  }
};

struct Modules : Setup {
  void run() {
    const std::string head = ".version 8.0\n.target sm_80\n.address_size 64\n";
    SHOW(cuModuleLoadData, &other, (head + "junk").c_str());
    SHOW(cuModuleLoadData, &other, "junk");
    SHOW(cuModuleLoadData, &other, "");
    SHOW(cuModuleLoadData, &other, ".version 8.7\n.target sm_120\n.address_size 64\n");
    SHOW(cuModuleLoadData, &other, 0);
    SHOW(cuModuleLoad, &other, "no-such-file");
    SHOW(cuModuleGetFunction, &other, module, "missing");
    SHOW(cuModuleGetFunction, &other, 0, "add");
    SHOW(cuModuleGetGlobal_v2, &address, &size, module, "missing");
    SHOW(cuModuleGetGlobal_v2, &address, &size, module, "counter");
    SHOW(cuMemFree_v2, address);
    const std::array<int, 2> options{5, 6};
    std::array<u64, 2> values{at(host.data()), 64};
    SHOW(cuModuleLoadDataEx, &other, (head + "junk").c_str(), 2, &options, &values);
    VALUE(host[0] != 0 && values[1] != 0 && values[1] <= 64);

    const std::string user = head + ".extern .func f(); .visible .entry k() { call f; }",
                      giver = head + ".visible .func f() { ret; }";
    for (int givers = 0; givers < 3; ++givers) {
      DO(cuLinkCreate_v2, 0, 0, 0, &other);
      DO(cuLinkAddData_v2, other, 1, user.c_str(), user.size() + 1, "user", 0, 0, 0);
      for (int i = 0; i < givers; ++i)
        call("cuLinkAddData_v2", other, 1, giver.c_str(), giver.size() + 1, "giver", 0, 0, 0);
      SHOW(cuLinkComplete, other, &address, &size);
      DO(cuLinkDestroy, other);
    }
    Handle library{}, kernel{};
    SHOW(cuLibraryLoadData, &library, ptx, 0, 0, 0, 0, 0, 0);
    SHOW(cuLibraryGetKernel, &kernel, library, "missing");
    SHOW(cuLibraryGetKernel, &kernel, library, "add");
    SHOW(cuLibraryGetKernelCount, &number, library);
    VALUE(number);
    SHOW(cuKernelGetParamInfo, kernel, 1, &address, &size);
    VALUE(address * 100 + size);
    SHOW(cuKernelGetParamInfo, kernel, 2, &address, &size);
    SHOW(cuLaunchKernel, kernel, 2, 1, 1, 3, 1, 1, 0, 0, arguments.data(), 0);
    VALUE(word());
    SHOW(cuLibraryGetModule, &other, library);
    SHOW(cuModuleUnload, other);
    SHOW(cuLibraryUnload, library);
  }
};

struct Launches : Setup {
  void run() {
    for (const int attribute : {0, 1, 3, 5, 6, 7, 8, 9, 10, 11, 14, 15, 99}) {
      const int status = call("cuFuncGetAttribute", &number, attribute, small);
      std::printf("function attribute %d: %d, %d\n", attribute, status, status == 0 ? number : 0);
    }
    for (const int threads : {1, 33, 96, 1024, 1025}) {
      for (const int shared : {0, 10'000, 49'152, 49'153}) {
        DO(cuOccupancyMaxActiveBlocksPerMultiprocessor, &number, add, threads, shared);
        std::printf("%d threads and %d bytes: %d blocks\n", threads, shared, number);
      }
    }
    SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessor, &number, add, 0, 0);
    SHOW(cuOccupancyMaxPotentialBlockSize, host.data(), &number, add, 0, 0, 0);
    VALUE(host[0] * 10000 + number);
    SHOW(cuOccupancyMaxPotentialBlockSize, host.data(), &number, small, 0, 0, 0);
    VALUE(host[0] * 10000 + number);
    SHOW(cuOccupancyAvailableDynamicSMemPerBlock, &size, add, 8, 64);
    VALUE(size);
    SHOW(cuLaunchKernel, add, 0, 1, 1, 1, 1, 1, 0, 0, arguments.data(), 0);
    SHOW(cuLaunchKernel, add, 1, 65536, 1, 1, 1, 1, 0, 0, arguments.data(), 0);
    SHOW(cuLaunchKernel, add, 1, 1, 1, 1025, 1, 1, 0, 0, arguments.data(), 0);
    SHOW(cuLaunchKernel, add, 1, 1, 1, 1, 1, 1, 49153, 0, arguments.data(), 0);
    SHOW(cuLaunchKernel, add, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0);
    SHOW(cuLaunchKernel, small, 1, 1, 1, 65, 1, 1, 0, 0, 0, 0);
    SHOW(cuLaunchKernel, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0);
    SHOW(cuLaunchCooperativeKernel, add, 100000, 1, 1, 1, 1, 1, 0, 0, arguments.data());
    const std::array<u64, 4> packed{data, 5};
    const std::array<u64, 5> extra{1, at(&packed), 2, at(&size), 0};
    for (const u64 bytes : {12, 16}) {
      size = bytes;
      SHOW(cuLaunchKernel, add, 1, 1, 1, 1, 1, 1, 0, 0, 0, &extra);
    }
    SHOW(cuLaunchKernel, add, 1, 1, 1, 1, 1, 1, 0, 0, arguments.data(), &extra);
    VALUE(word());
    SHOW(cuFuncSetAttribute, add, 8, 232449);
    SHOW(cuFuncSetAttribute, add, 8, 232448);
    SHOW(cuFuncSetAttribute, add, 9, 101);
    SHOW(cuFuncSetAttribute, add, 0, 32);
  }
};

/// A GPU reports a fault from the launch or from a later call, so the launch is not shown.
template <int kind>
struct Fault : Setup {
  void run() {
    address = data;
    data = kind == 0 ? 16 : data + 1;
    if (kind == 2) DO(cuModuleGetFunction, &add, module, "stop");
    launch(nullptr);
    SHOW(cuCtxSynchronize);
    SHOW(cuCtxSynchronize);
    if (kind != 0) return;
    SHOW(cuStreamQuery, stream);
    SHOW(cuEventQuery, event);
    SHOW(cuEventCreate, &other, 0);
    SHOW(cuMemAlloc_v2, &data, 4);
    SHOW(cuMemcpyDtoH_v2, host.data(), address, 4);
    SHOW(cuMemGetInfo_v2, &size, &size);
    SHOW(cuMemFree_v2, address);
    SHOW(cuModuleGetFunction, &other, module, "add");
    SHOW(cuModuleUnload, module);
    SHOW(cuEventDestroy_v2, event);
    SHOW(cuStreamDestroy_v2, stream);
    SHOW(cuCtxGetDevice, &number);
    SHOW(cuCtxGetCurrent, &other);
    SHOW(cuDeviceGetAttribute, &number, 1, 0);
    SHOW(cuDevicePrimaryCtxReset_v2, 0);
  }
};
