#pragma once

#include <span>

#include "ir/ordering.h"
#include "parser/ptx/form.h"

namespace lanewise::parser::ptx {

/// What an instruction's modifiers and defaults promise about the order of memory accesses.
ir::Ordering ordering_of(std::string_view opcode, std::span<const Modifier> modifiers);

}  // namespace lanewise::parser::ptx
