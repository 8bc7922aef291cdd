// Reads AMD code objects of versions 4 to 6, which are ELF shared objects.
#pragma once

#include "parser/amdgpu/code_object.h"

namespace lanewise::parser::amdgpu {

constexpr bool is_elf(std::string_view file) { return file.starts_with("\177ELF"); }

CodeObject read_elf(std::string_view file, const std::string& name);

/// The size of the ELF file at an address, as far as its headers tell.
std::size_t elf_size(const char* file);

/// The kernels of a metadata note, which is MessagePack. `place` starts each diagnostic.
std::vector<KernelRecord> read_metadata(std::string_view note, const std::string& place);

}  // namespace lanewise::parser::amdgpu
