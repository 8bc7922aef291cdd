#pragma once

#include "ir/module.h"
#include "parser/ptx/scope.h"

namespace lanewise::parser::ptx {

/// Writes a variable's initializer into its segment. Names in it are looked up in `scope`.
void initialize(ir::Segment& segment, const Symbol& variable, Scope& scope,
                const SourceText& source);

}  // namespace lanewise::parser::ptx
