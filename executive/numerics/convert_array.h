// The converter over arrays, vectorised for the processor it runs on.
#pragma once

#include <bit>
#include <cstddef>
#include <span>

#include "convert.h"
#include "vector_level.h"

namespace lanewise::numerics {

/// The bytes that one code takes in an array. A code of under eight bits has a byte to itself.
constexpr std::size_t storage_bytes(const Format& format) {
  return std::bit_ceil((format.bits() + 7) / 8);
}

/// Converts each code of `input` into `output`. Stochastic rounding takes one word of `random` for
/// each. Throws std::invalid_argument if the sizes disagree or the processor lacks `level`.
void convert_array(std::span<const std::byte> input, const Format& from,
                   std::span<std::byte> output, const Format& to, const Rules& rules = {},
                   std::span<const std::uint32_t> random = {},
                   VectorLevel level = best_vector_level());

}  // namespace lanewise::numerics
