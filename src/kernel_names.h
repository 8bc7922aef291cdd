// Choosing and describing a module's kernels.
#pragma once

#include "lanewise/lanewise.h"

namespace lanewise {

/// Takes a kernel's symbol or its C++ name. With no name, the module must have only one kernel.
const KernelInfo& choose_kernel(const Image& image, std::string_view name);

/// The symbol, and then its C++ signature if it is mangled.
std::string describe_name(const KernelInfo& kernel);

/// A newline and then the position, type and name, for each parameter.
std::string list_parameters(const KernelInfo& kernel);

/// Such as "1 byte" or "2 bytes".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace lanewise
