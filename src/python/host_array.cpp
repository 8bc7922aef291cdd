#include "src/python/host_array.h"

#include <nanobind/ndarray.h>

#include "executive/memory/region.h"

namespace lanewise::python {
namespace {

/// `axis(i)` gives an axis's length, and its stride in bytes.
template <class Axis>
HostArray strided(u64 address, s64 item_bytes, std::size_t axes, Axis axis) {
  s64 lowest = 0, end = item_bytes;
  for (std::size_t i = 0; i < axes; ++i) {
    const auto [length, stride] = axis(i);
    if (length == 0) return {{executive::host_pointer(address), 0}, address};
    (stride < 0 ? lowest : end) += (length - 1) * stride;
  }
  return {{executive::host_pointer(address + lowest), static_cast<u64>(end - lowest)}, address};
}

/// It does not ask for the format, which NumPy cannot give for the types of ml_dtypes.
std::optional<HostArray> from_buffer(nb::handle object) {
  struct View : Py_buffer {
    View() : Py_buffer{} {}
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View() { PyBuffer_Release(this); }
  };
  auto view = std::make_shared<View>();
  if (PyObject_GetBuffer(object.ptr(), view.get(), PyBUF_STRIDES) != 0) {
    nb::python_error error;
    if (!nb::hasattr(object, "__dlpack__")) throw std::move(error);
    return std::nullopt;
  }
  const u64 address = executive::address_of(view->buf);
  HostArray array = strided(address, view->strides != nullptr ? view->itemsize : view->len,
                            view->strides != nullptr ? view->ndim : 0, [&](std::size_t i) {
                              return std::pair(view->shape[i], view->strides[i]);
                            });
  if (view->readonly != 0) array.permission = Permission::read_only;
  array.owner = std::move(view);
  return array;
}

/// DLPack is several times slower, and refuses a tensor that needs gradients.
HostArray from_torch(nb::handle tensor) {
  if (!nb::cast<bool>(tensor.attr("is_cpu"))) {
    fail(ErrorKind::invalid_value, "the tensor is on {}, but Lanewise needs it on the CPU",
         nb::repr(tensor.attr("device")).c_str());
  }
  const auto item_bytes = nb::cast<s64>(tensor.attr("element_size")());
  const nb::tuple shape(tensor.attr("shape")), strides(tensor.attr("stride")());
  HostArray array = strided(
      nb::cast<u64>(tensor.attr("data_ptr")()), item_bytes, shape.size(), [&](std::size_t i) {
        return std::pair(nb::cast<s64>(shape[i]), nb::cast<s64>(strides[i]) * item_bytes);
      });
  // A fake tensor has a shape and no memory.
  if (array.address == 0) array.extent = {};
  array.owner = std::make_shared<nb::object>(nb::borrow(tensor));
  return array;
}

HostArray from_dlpack(nb::handle object) {
  using Readable = nb::ndarray<nb::ro, nb::device::cpu>;
  nb::ndarray<nb::device::cpu> writable;
  const bool can_write = nb::try_cast(object, writable, false);
  auto tensor = std::make_shared<Readable>(can_write ? Readable(writable) : Readable());
  if (!can_write && !nb::try_cast(object, *tensor, false))
    fail(ErrorKind::invalid_value, "the array cannot be shared through DLPack on the CPU");
  // Elements of under a byte are packed, so the extent is counted in bits first.
  const s64 bits = s64{tensor->dtype().bits} * tensor->dtype().lanes;
  const s64 unit = bits % 8 == 0 ? bits / 8 : bits;
  HostArray array =
      strided(executive::address_of(tensor->data()), unit, tensor->ndim(), [&](std::size_t i) {
        return std::pair(static_cast<s64>(tensor->shape(i)), tensor->stride(i) * unit);
      });
  if (bits % 8 != 0) {
    if (executive::address_of(array.extent.data()) != array.address)
      fail(ErrorKind::invalid_value, "an array of packed elements has a negative stride");
    array.extent = array.extent.first((array.extent.size() + 7) / 8);
  }
  if (!can_write) array.permission = Permission::read_only;
  array.owner = std::move(tensor);
  return array;
}

}  // namespace

std::optional<HostArray> host_array(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) != 0) {
    if (std::optional<HostArray> array = from_buffer(object)) return array;
  }
  if (nb::hasattr(object, "data_ptr") && nb::hasattr(object, "is_cpu")) return from_torch(object);
  if (nb::hasattr(object, "__dlpack__")) return from_dlpack(object);
  return std::nullopt;
}

}  // namespace lanewise::python
