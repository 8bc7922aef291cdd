// Values of the form "a word for the wave, plus a constant for each lane", and the ops that keep
// it.
#pragma once

#include <optional>
#include <vector>

#include "executive/jit/profile.h"

namespace lanewise::executive::jit {

/// A constant for each lane. It is empty if all are zero.
using Offsets = std::vector<s32>;

/// Lanes that no sample has met go on from the others if those have a stride.
Offsets offsets_of(const Pattern& pattern, unsigned lanes);

/// The least and the greatest offset, with zero among them.
std::pair<s64, s64> extent(const Offsets& offsets);

/// The offsets of an instruction's first result, if they follow from those of its inputs. If it
/// `spills_over`, that holds only while no lane's input or first result wraps, and then its other
/// results are the same in all lanes.
std::optional<Offsets> linear_result(const ir::Instruction& instruction,
                                     const std::vector<Offsets>& inputs);
bool spills_over(const ir::Instruction& instruction);

}  // namespace lanewise::executive::jit
