// Turns Python objects into a kernel's arguments.
#pragma once

#include <string>

#include "src/python/handles.h"

namespace lanewise::python {

/// Returns the arguments laid out at their offsets. The arrays among them are lent to the device
/// for as long as `loans` lives.
std::string pack_arguments(const KernelInfo& kernel, const nb::args& arguments, Held& loans);

}  // namespace lanewise::python
