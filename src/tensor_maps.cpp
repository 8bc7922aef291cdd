#include "src/tensor_maps.h"

namespace lanewise {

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

TensorMap describe(unsigned device, const MappedTensor& tensor) {
  // The API numbers its types in another order than PTX does.
  static constexpr std::array<u8, 16> elements{0, 1,  2, 3,  4,  5,  6,  7,
                                               9, 10, 8, 11, 12, 13, 14, 15};
  // Later swizzles are the widest one, with wider atoms.
  constexpr u32 widest_swizzle = 3;
  const bool known = device >= 100
                         ? tensor.type < elements.size() && tensor.swizzle <= widest_swizzle + 3
                         : tensor.type <= 12 && tensor.swizzle <= widest_swizzle;
  check(known && tensor.interleave <= 2 && tensor.promotion <= 3 && tensor.fill <= 1,
        "unknown type, interleave, swizzle, L2 promotion or fill");
  check(tensor.rank >= 1 && tensor.rank <= TensorMap::most_axes, "the rank is from 1 to 5");
  check(tensor.sizes != nullptr && tensor.steps != nullptr && tensor.strides != nullptr,
        "an array is null");

  TensorMap map;
  const u64 alignment = tensor.interleave == 2 ? 32 : 16;
  set_tensor_address(map, tensor.address, alignment);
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

TensorMap finish(unsigned device, TensorMap map, u64 elements) {
  const u64 bytes = elements * map.element_bits() / 8;
  check(bytes <= most_box_bytes, "the box is larger than shared memory");
  map.set(box_bytes, bytes);
  const std::string defect = map.defect(device);
  check(defect.empty(), defect);
  return map;
}

}  // namespace

void require_tensor_maps(unsigned device) {
  if (device < 90) fail(ErrorKind::unsupported, "tensor maps need sm_90 or later");
}

void set_tensor_address(TensorMap& map, u64 address, u64 alignment) {
  check(address % alignment == 0 && address >> address_bits == 0,
        "the tensor's address is misaligned or too large");
  map.set(TensorMap::address, address);
}

TensorMap tiled_map(unsigned device, const MappedTensor& tensor, const u32* box) {
  TensorMap map = describe(device, tensor);
  check(box != nullptr, "the box is null");
  u64 elements = 1;
  for (unsigned axis = 0; axis < tensor.rank; ++axis) {
    set_count(map, TensorMap::box(axis), box[axis], "a side of the box");
    elements *= box[axis] / tensor.steps[axis];
  }
  return finish(device, map, elements);
}

TensorMap im2col_map(unsigned device, const MappedTensor& tensor, const Im2colBox& box) {
  TensorMap map = describe(device, tensor);
  check(box.lower != nullptr && box.upper != nullptr, "a corner is null");
  map.set(TensorMap::im2col, 1);
  set_count(map, TensorMap::box(0), box.channels, "the number of channels");
  set_count(map, TensorMap::pixels, box.pixels, "the number of pixels");
  for (unsigned axis = 0; axis + 2 < tensor.rank; ++axis) {
    for (const bool is_upper : {false, true}) {
      const s32 offset = (is_upper ? box.upper : box.lower)[axis];
      map.set(map.corner(is_upper, axis), offset);
      check(map.get_signed(map.corner(is_upper, axis)) == offset, "a corner is out of range");
    }
    const u64 size = tensor.sizes[tensor.interleave == 0 ? axis + 1 : axis];
    const auto end = static_cast<s32>(size + box.upper[axis]);
    check(end > box.lower[axis], "the bounding box is empty");
  }
  return finish(device, map, u64{box.channels} * box.pixels);
}

}  // namespace lanewise
