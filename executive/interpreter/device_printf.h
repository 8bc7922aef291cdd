// The `printf` of CUDA kernels. Its format string and arguments are not trusted.
#pragma once

#include <string>

#include "executive/interpreter/frame.h"

namespace lanewise::executive {

/// The text at a generic address, up to its zero. Every byte is a checked access.
std::string read_string(const Frame& frame, unsigned lane, u64 address);

/// Appends one lane's text to `output`. Returns the number of arguments used, or -1 for no format.
s32 format_for_lane(const Frame& frame, unsigned lane, u64 format, u64 arguments,
                    std::string& output);

}  // namespace lanewise::executive
