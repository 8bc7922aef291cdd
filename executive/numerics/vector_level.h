// The instruction sets that vector code is built for. One is chosen at run time.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lanewise::numerics {

enum class VectorLevel : std::uint8_t { portable, avx2, avx512 };

inline constexpr std::array<std::string_view, 3> vector_level_names{"portable", "avx2", "avx512"};

/// The highest level that this processor runs. It runs all lower ones too.
VectorLevel best_vector_level();

}  // namespace lanewise::numerics
