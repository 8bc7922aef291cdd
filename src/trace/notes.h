// What a trace says of one op in one lane.
#pragma once

#include "executive/interpreter/frame.h"
#include "ir/instruction.h"

namespace lanewise::trace {

/// One lane's word of an operand, or its bit of a mask.
u32 lane_value(const executive::Frame& frame, unsigned operand, unsigned lane);

/// What goes before the results are known: the operands of arithmetic, or an access's address and
/// data. It is empty for an op that only moves bits.
std::string note_before(const executive::Frame& frame, unsigned lane);
/// The rest of that note.
std::string note_after(const executive::Frame& frame, unsigned lane);

/// Words as the values of a floating-point type, the lowest bits first.
std::string decoded(std::span<const u32> words, ir::Type type);

}  // namespace lanewise::trace
