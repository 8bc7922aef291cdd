// The probe's calls of the runtime API, on handles and memory from the driver API.
#pragma once

struct Size {
  u32 x, y = 1, z = 1;
};

struct Runtime : Setup {
  void run() {
    SHOW(cudaSetDevice, 1);
    SHOW(cudaDeviceSynchronize);
    SHOW(cudaPeekAtLastError);
    SHOW(cudaGetLastError);
    SHOW(cudaGetLastError);
    SHOW(cudaGetDeviceFlags, &number);
    VALUE(number);
    SHOW(cudaDeviceGetAttribute, &number, 9999, 0);
    SHOW(cudaDeviceEnablePeerAccess, 0, 0);
    SHOW(cudaMalloc, &address, 0);
    VALUE(address);
    SHOW(cudaMallocManaged, &address, 0, 1);
    SHOW(cudaMallocHost, &address, 0);
    SHOW(cudaMalloc, &address, u64{1} << 40);
    SHOW(cudaFree, 0);
    SHOW(cudaFree, host.data());
    SHOW(cudaFreeHost, data);
    SHOW(cudaHostUnregister, host.data());
    for (int kind = 0; kind <= 5; ++kind) {
      VALUE(kind);
      SHOW(cudaMemcpy, data, host.data(), 4, kind);
      SHOW(cudaMemcpy, host.data(), data, 4, kind);
      SHOW(cudaMemcpy, data + 4, data, 4, kind);
      SHOW(cudaMemcpy, host.data(), &amount, 4, kind);
    }
    SHOW(cudaMemcpy, host.data(), data, 1028, 2);
    SHOW(cudaMemcpy, 0, 0, 0, 1);
    SHOW(cudaMemcpy2D, data, 4, host.data(), 16, 8, 2, 1);
    SHOW(cudaMemcpy2D, data, 4, host.data(), 16, 8, 1, 1);
    SHOW(cudaMemset, 0, 0, 0);
    SHOW(cudaMemset, host.data(), 0, 4);
    SHOW(cudaMemset2D, data, 4, 0, 8, 2);
    SHOW(cudaMemcpyToSymbol, &amount, host.data(), 4, 0, 1);
    SHOW(cudaGetSymbolSize, &size, &amount);
    SHOW(cudaPointerGetAttributes, host.data(), &amount);
    VALUE(host[0] * 100 + static_cast<int>(host[1]) == -2U);
    VALUE(host[2] == 0 && host[4] != 0);
    SHOW(cudaPointerGetAttributes, host.data(), data);
    VALUE(host[0]);
    DO(cudaMemset, data, 0, 4);
    DO(cuLibraryLoadData, &other, ptx, 0, 0, 0, 0, 0, 0);
    DO(cuLibraryGetKernel, &add, other, "add");
    DO(cuLibraryGetKernel, &small, other, "small");
    SHOW(cudaLaunchKernel, add, Size{2}, Size{3}, arguments.data(), 0, stream);
    VALUE(word());
    SHOW(cudaLaunchKernel, add, Size{0}, Size{1}, arguments.data(), 0, 0);
    SHOW(cudaLaunchKernel, add, Size{1}, Size{1025}, arguments.data(), 0, 0);
    SHOW(cudaLaunchKernel, add, Size{1}, Size{1}, arguments.data(), 49153, 0);
    SHOW(cudaLaunchKernel, small, Size{1}, Size{65}, 0, 0, 0);
    SHOW(cudaLaunchKernel, 0, Size{1}, Size{1}, 0, 0, 0);
    SHOW(cudaFuncGetAttributes, host.data(), 0);
    SHOW(cudaStreamDestroy, 0);
    SHOW(cudaEventRecord, 0, 0);
    SHOW(cudaDeviceReset);
    SHOW(cudaGetLastError);
    SHOW(cudaFree, data);
    SHOW(cudaMalloc, &address, 4);
    SHOW(cuMemFree_v2, address);
  }
};

struct RuntimeFault : Setup {
  void run() {
    DO(cudaFree, 0);
    data = 16;
    launch(nullptr);
    SHOW(cudaDeviceSynchronize);
    SHOW(cudaGetLastError);
    SHOW(cudaGetLastError);
    SHOW(cudaPeekAtLastError);
    SHOW(cudaMalloc, &address, 4);
    SHOW(cudaFree, 0);
    SHOW(cudaGetDevice, &number);
    SHOW(cudaSetDevice, 0);
    SHOW(cudaDeviceReset);
  }
};
