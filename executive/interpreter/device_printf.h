// The `printf` of CUDA and HIP kernels. Its format string and arguments are not trusted.
#pragma once

#include <string>

#include "executive/interpreter/frame.h"

namespace lanewise::executive {

/// The text at a generic address, up to its zero. Every byte is a checked access.
std::string read_string(const Frame& frame, unsigned lane, u64 address);

/// Appends one lane's text to `output`. Returns the number of arguments used, or -1 for no format.
s32 format_for_lane(const Frame& frame, unsigned lane, u64 format, u64 arguments,
                    std::string& output);

/// Removes a string that HIP has packed: its bytes, a zero, and padding to a multiple of eight.
std::string_view take_packed_string(std::string_view& bytes);

/// The text of a HIP kernel's call, from the arguments that it has packed.
std::string format_packed(std::string_view format, std::string_view arguments);

}  // namespace lanewise::executive
