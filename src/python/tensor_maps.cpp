// Binds `Device.tensor_map`.
#include "src/tensor_maps.h"

#include <nanobind/stl/vector.h>

#include "src/python/handles.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

template <class T>
const T* items(const std::vector<T>& list, std::size_t count, std::string_view name) {
  if (list.size() != count) {
    fail(ErrorKind::invalid_value, "bad tensor map: the length of '{}' must be {}, not {}", name,
         count, list.size());
  }
  static constexpr T unread{};
  return list.empty() ? &unread : list.data();
}

nb::bytes tensor_map(const DeviceObject& self, u32 type, u64 address, const std::vector<u64>& sizes,
                     const std::vector<u64>& strides, const std::vector<u32>& box,
                     std::vector<u32> steps, u32 interleave, u32 swizzle, u32 promotion, u32 fill,
                     const std::vector<s32>& lower, const std::vector<s32>& upper) {
  const DeviceInfo info = self.context->device.info();
  require_tensor_maps(info.is_amd ? 0 : info.version);
  const u32 rank = sizes.size();
  const auto all_but = [&](u32 axes) { return rank - std::min(rank, axes); };
  if (steps.empty()) steps.assign(rank, 1);
  const MappedTensor tensor{type,
                            rank,
                            address,
                            sizes.data(),
                            items(strides, all_but(1), "strides"),
                            items(steps, rank, "steps"),
                            interleave,
                            swizzle,
                            promotion,
                            fill};
  const bool tiled = lower.empty() && upper.empty();
  const u32* sides = items(box, tiled ? rank : 2, "box");
  const executive::TensorMap map =
      tiled ? tiled_map(info.version, tensor, sides)
            : im2col_map(info.version, tensor,
                         {items(lower, all_but(2), "lower"), items(upper, all_but(2), "upper"),
                          sides[0], sides[1]});
  return nb::bytes(map.words.data(), executive::TensorMap::bytes);
}

}  // namespace

void bind_tensor_maps(nb::module_& module) {
  nb::borrow<nb::class_<DeviceObject>>(module.attr("Device"))
      .def("tensor_map", tensor_map, "type"_a, "address"_a, "sizes"_a, "strides"_a, "box"_a,
           nb::kw_only(), "steps"_a = nb::tuple(), "interleave"_a = 0, "swizzle"_a = 0,
           "promotion"_a = 0, "fill"_a = 0, "lower"_a = nb::tuple(), "upper"_a = nb::tuple());
}

}  // namespace lanewise::python
