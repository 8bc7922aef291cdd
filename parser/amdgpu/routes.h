// Fixed moves between lanes, such as those of DPP.
#pragma once

#include <array>

#include "ir/route.h"
#include "parser/amdgpu/context.h"

namespace lanewise::parser::amdgpu {

/// Each lane's source, as ir/route.h describes it.
using Route = std::array<u8, 64>;

/// The route of a DPP control and its masks, for a source of this many words.
Route dpp_route(u32 control, u32 row_mask, u32 bank_mask, unsigned words);

struct Routed {
  Operand value;
  Operand lanes;  ///< A mask of those that got a value.
};

Routed follow(ir::Builder& builder, const Route& route, Operand value, ir::MissingSource missing);

}  // namespace lanewise::parser::amdgpu
