#pragma once

#include <libelf.h>

#include "parser/amdgpu/code_object.h"

namespace lanewise::parser::amdgpu {

/// Gives the object the source lines of a file's DWARF. Running needs none, so a table that is
/// missing or malformed is no error.
void read_line_table(Elf* elf, CodeObject& object);

}  // namespace lanewise::parser::amdgpu
