// The parts of the extension module `lanewise._core`. Each has a file, and its types in _core.pyi.
#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

namespace nb = nanobind;

void bind_device(nb::module_& module);
void bind_formats(nb::module_& module);
void bind_fuzz(nb::module_& module);
void bind_tensor_maps(nb::module_& module);

}  // namespace lanewise::python
