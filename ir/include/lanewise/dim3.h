#pragma once

#include <cstdint>

namespace lanewise {

/// The extent of a grid, cluster or block, or a position in one.
struct Dim3 {
  std::uint32_t x = 1, y = 1, z = 1;

  [[nodiscard]] constexpr std::uint64_t volume() const { return std::uint64_t{x} * y * z; }

  /// The position that has this rank when x varies fastest.
  [[nodiscard]] constexpr Dim3 position(std::uint64_t rank) const {
    if (rank < x) return {static_cast<std::uint32_t>(rank), 0, 0};
    return {static_cast<std::uint32_t>(rank % x), static_cast<std::uint32_t>(rank / x % y),
            static_cast<std::uint32_t>(rank / x / y)};
  }

  constexpr std::uint32_t operator[](unsigned axis) const {
    if (axis == 0) return x;
    return axis == 1 ? y : z;
  }

  bool operator==(const Dim3&) const = default;
};

}  // namespace lanewise
