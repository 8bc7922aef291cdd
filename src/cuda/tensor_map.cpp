// libcuda.so.1: tensor maps.
#include <cstring>

#include "src/cuda/context.h"
#include "src/tensor_maps.h"

using namespace lanewise;
using namespace lanewise::driver;
using executive::TensorMap;

namespace {

/// Stores the map that `make` gives for the current device's version.
template <class Make>
Status store_map(void* destination, Make make) {
  return in_context([&](const Driver& driver) {
    const unsigned device = driver.device.info().version;
    require_tensor_maps(device);
    require(destination != nullptr);
    std::memcpy(destination, make(device).words.data(), TensorMap::bytes);
  });
}

}  // namespace

LANEWISE_EXPORT Status cuTensorMapEncodeTiled(void* destination, u32 type, u32 rank, u64 address,
                                              const u64* sizes, const u64* strides, const u32* box,
                                              const u32* steps, u32 interleave, u32 swizzle,
                                              u32 promotion, u32 fill) {
  return store_map(destination, [&](unsigned device) {
    return tiled_map(
        device, {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill},
        box);
  });
}

LANEWISE_EXPORT Status cuTensorMapEncodeIm2col(void* destination, u32 type, u32 rank, u64 address,
                                               const u64* sizes, const u64* strides,
                                               const s32* lower, const s32* upper, u32 channels,
                                               u32 pixels, const u32* steps, u32 interleave,
                                               u32 swizzle, u32 promotion, u32 fill) {
  return store_map(destination, [&](unsigned device) {
    return im2col_map(
        device, {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill},
        {lower, upper, channels, pixels});
  });
}

LANEWISE_EXPORT Status cuTensorMapReplaceAddress(void* destination, u64 address) {
  return store_map(destination, [&](unsigned /*device*/) {
    TensorMap map;
    std::memcpy(map.words.data(), destination, TensorMap::bytes);
    set_tensor_address(map, address);
    return map;
  });
}
