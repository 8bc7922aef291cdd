// The parts of a lanewise::Error, as Python has them.
#pragma once

#include <string_view>

#include "lanewise/error.h"
#include "src/python/bindings.h"

namespace lanewise::python {

const char* name_of(ErrorKind kind);

/// Diagnostics quote the user's bytes, which need not be UTF-8.
nb::str decode(std::string_view text);

}  // namespace lanewise::python
