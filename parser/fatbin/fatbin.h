// NVIDIA's containers of device code. Only the PTX in them can run.
#pragma once

#include "parser/load.h"

namespace lanewise::parser::fatbin {

/// A few bytes of the file are enough.
constexpr bool is_fatbin(std::string_view start) { return start.starts_with("\x50\xED\x55\xBA"); }
/// This needs the first 20 bytes of an ELF file.
bool is_cubin(std::string_view start);

/// The PTX modules of a fatbin or cubin, one for each target. It throws if there are none.
std::vector<Part> read(std::string_view file, const std::string& name);

/// The size of the fatbin at an address, as its header tells.
std::size_t size_at(const char* file);

}  // namespace lanewise::parser::fatbin
