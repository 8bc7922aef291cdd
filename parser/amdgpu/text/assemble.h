// Reads AMDGPU assembly text, as `clang -S` and Triton write it.
#pragma once

#include "parser/amdgpu/code_object.h"
#include "parser/source_text.h"

namespace lanewise::parser::amdgpu {

/// Whether a line starts with a directive that only AMDGPU assembly has.
bool is_assembly(std::string_view text);

/// Assembles and links one file.
CodeObject assemble(const SourceText& source);

}  // namespace lanewise::parser::amdgpu
