// libcuda.so.1: tensor maps. The checks are those that NVIDIA's driver makes on an H100.
#include "executive/memory/tensor_map.h"

#include <cstring>

#include "src/cuda/context.h"

using namespace lanewise;
using namespace lanewise::driver;
using executive::TensorMap;

namespace {

constexpr u64 most_box_bytes = 228 << 10;
constexpr unsigned address_bits = 57, stride_bits = 40;

// The driver fills in two fields that copies do not read.
constexpr TensorMap::Field box_bytes{512, 32}, shared_alignment{576, 32};

void check(bool holds, std::string_view problem) {
  if (!holds) fail(ErrorKind::invalid_value, "bad tensor map: {}", problem);
}

/// Stores a number from 1 to as many as the field can count.
void set_count(TensorMap& map, TensorMap::Field field, u64 count, std::string_view what) {
  const u64 most = u64{1} << field.width;
  if (count == 0 || count > most)
    fail(ErrorKind::invalid_value, "bad tensor map: {} is from 1 to {}, not {}", what, most, count);
  map.set(field, count - 1);
}

void set_address(TensorMap& map, u64 address, u64 alignment) {
  check(address % alignment == 0 && address >> address_bits == 0,
        "the tensor's address is misaligned or too large");
  map.set(TensorMap::address, address);
}

void check_destination(const Driver& driver, const void* destination) {
  if (driver.device.info().version < 90)
    fail(ErrorKind::unsupported, "tensor maps need sm_90 or later");
  require(destination != nullptr);
}

/// The arguments that both kinds of map have.
struct Tensor {
  u32 type, rank;
  u64 address;
  const u64 *sizes, *strides;
  const u32* steps;
  u32 interleave, swizzle, promotion, fill;
};

TensorMap describe(const Driver& driver, const Tensor& tensor) {
  // The API numbers its types in another order than PTX does.
  static constexpr std::array<u8, 16> elements{0, 1,  2, 3,  4,  5,  6,  7,
                                               9, 10, 8, 11, 12, 13, 14, 15};
  // Later swizzles are the widest one, with wider atoms.
  constexpr u32 widest_swizzle = 3;
  const bool known = driver.device.info().version >= 100
                         ? tensor.type < elements.size() && tensor.swizzle <= widest_swizzle + 3
                         : tensor.type <= 12 && tensor.swizzle <= widest_swizzle;
  check(known && tensor.interleave <= 2 && tensor.promotion <= 3 && tensor.fill <= 1,
        "unknown type, interleave, swizzle, L2 promotion or fill");
  check(tensor.rank >= 1 && tensor.rank <= TensorMap::most_axes, "the rank is from 1 to 5");
  require(tensor.sizes != nullptr && tensor.steps != nullptr && tensor.strides != nullptr);

  TensorMap map;
  const u64 alignment = tensor.interleave == 2 ? 32 : 16;
  set_address(map, tensor.address, alignment);
  map.set_element(elements.at(tensor.type));
  map.set(TensorMap::last_axis, tensor.rank - 1);
  map.set(TensorMap::interleave, tensor.interleave);
  map.set(TensorMap::swizzle, std::min(tensor.swizzle, widest_swizzle));
  map.set(TensorMap::atomicity, tensor.swizzle - map.get(TensorMap::swizzle));
  map.set(TensorMap::promotion, tensor.promotion);
  map.set(TensorMap::nan_fill, tensor.fill);
  map.set(shared_alignment, tensor.swizzle == 0 ? 16 : 8 * map.swizzle_span());
  for (unsigned axis = 0; axis < tensor.rank; ++axis) {
    set_count(map, TensorMap::size(axis), tensor.sizes[axis], "a dimension");
    set_count(map, TensorMap::step(axis), tensor.steps[axis], "an element stride");
    if (axis == 0) continue;
    const u64 stride = tensor.strides[axis - 1];
    check(stride % alignment == 0 && stride >> stride_bits == 0,
          "a stride is misaligned or not below 2^40");
    map.set_stride(axis, stride);
  }
  return map;
}

void finish(const Driver& driver, TensorMap& map, u64 elements, void* destination) {
  const u64 bytes = elements * map.element_bits() / 8;
  check(bytes <= most_box_bytes, "the box is larger than shared memory");
  map.set(box_bytes, bytes);
  const std::string defect = map.defect(driver.device.info().version);
  check(defect.empty(), defect);
  std::memcpy(destination, map.words.data(), TensorMap::bytes);
}

}  // namespace

LANEWISE_EXPORT Status cuTensorMapEncodeTiled(void* destination, u32 type, u32 rank, u64 address,
                                              const u64* sizes, const u64* strides, const u32* box,
                                              const u32* steps, u32 interleave, u32 swizzle,
                                              u32 promotion, u32 fill) {
  return in_context([&](const Driver& driver) {
    check_destination(driver, destination);
    require(box != nullptr);
    TensorMap map = describe(
        driver, {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill});
    u64 elements = 1;
    for (unsigned axis = 0; axis < rank; ++axis) {
      set_count(map, TensorMap::box(axis), box[axis], "a side of the box");
      elements *= box[axis] / steps[axis];
    }
    finish(driver, map, elements, destination);
  });
}

LANEWISE_EXPORT Status cuTensorMapEncodeIm2col(void* destination, u32 type, u32 rank, u64 address,
                                               const u64* sizes, const u64* strides,
                                               const s32* lower, const s32* upper, u32 channels,
                                               u32 pixels, const u32* steps, u32 interleave,
                                               u32 swizzle, u32 promotion, u32 fill) {
  return in_context([&](const Driver& driver) {
    check_destination(driver, destination);
    require(lower != nullptr && upper != nullptr);
    TensorMap map = describe(
        driver, {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill});
    map.set(TensorMap::im2col, 1);
    set_count(map, TensorMap::box(0), channels, "the number of channels");
    set_count(map, TensorMap::pixels, pixels, "the number of pixels");
    for (unsigned axis = 0; axis + 2 < rank; ++axis) {
      for (const bool is_upper : {false, true}) {
        const s32 offset = (is_upper ? upper : lower)[axis];
        map.set(map.corner(is_upper, axis), offset);
        check(map.get_signed(map.corner(is_upper, axis)) == offset, "a corner is out of range");
      }
      const u64 size = sizes[interleave == 0 ? axis + 1 : axis];
      const auto end = static_cast<s32>(size + upper[axis]);
      check(end > lower[axis], "the bounding box is empty");
    }
    finish(driver, map, u64{channels} * pixels, destination);
  });
}

LANEWISE_EXPORT Status cuTensorMapReplaceAddress(void* destination, u64 address) {
  return in_context([&](const Driver& driver) {
    check_destination(driver, destination);
    TensorMap map;
    std::memcpy(map.words.data(), destination, TensorMap::bytes);
    set_address(map, address, TensorMap::stride_unit);
    std::memcpy(destination, map.words.data(), TensorMap::bytes);
  });
}
