// What the precision report has found. docs/precision.md defines each count.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lanewise/dim3.h"

namespace lanewise {

struct PrecisionCounts {
  std::uint64_t values = 0;       ///< Results: one for each lane and element.
  std::uint64_t overflows = 0;    ///< Too large, and so an infinity or a NaN.
  std::uint64_t saturations = 0;  ///< Too large, and so the largest value.
  std::uint64_t underflows = 0;   ///< Zero, though the exact result is not.
  std::uint64_t nans = 0;         ///< A NaN from operands that are none.
  std::uint64_t poles = 0;        ///< An infinity from a zero, as in 1 / 0 or log(0).

  [[nodiscard]] bool any() const {
    return (overflows | saturations | underflows | nans | poles) != 0;
  }
  bool operator==(const PrecisionCounts&) const = default;
};

/// How far finite results lie from the exact ones.
struct RoundingError {
  double largest = 0;            ///< As a distance.
  double result = 0, exact = 0;  ///< Where it is largest.
  long double squared_errors = 0, squared_exacts = 0;

  /// The root mean square of the errors, over that of the exact results.
  [[nodiscard]] double relative() const {
    return squared_errors == 0 ? 0
                               : static_cast<double>(std::sqrt(squared_errors / squared_exacts));
  }
};

/// The magnitudes that went into a narrowing.
struct Magnitudes {
  std::map<int, std::uint64_t> by_exponent;  ///< At e, those from 2^e to below 2^(e + 1).
  std::uint64_t zeros = 0, not_finite = 0;
  double largest = 0;
};

/// An instruction of a kernel.
struct InstructionPlace {
  std::string kernel;
  std::string module;  ///< Its file name.
  std::uint32_t position = 0;
  bool position_is_line = true;  ///< If not, it is a byte address in machine code.
  std::string text;
  std::string source_file;  ///< Empty unless the module has source lines.
  std::uint32_t source_line = 0;

  auto operator<=>(const InstructionPlace&) const = default;
};

/// One instruction, over all its lanes and launches.
struct PrecisionEntry {
  enum class Kind : std::uint8_t { arithmetic, narrowing, matrix };

  InstructionPlace place;
  Kind kind = Kind::arithmetic;
  std::string format;  ///< Of its results.
  PrecisionCounts counts;
  RoundingError error;    ///< Of a narrowing or a matrix instruction.
  Magnitudes magnitudes;  ///< Of a narrowing.

  /// Takes in the other's counts, errors and magnitudes.
  void add(const PrecisionEntry& other);
};

/// Where a NaN or an infinity first appeared.
struct Sighting {
  InstructionPlace place;
  std::uint64_t launch = 0;  ///< Counted from 1.
  Dim3 block, thread;        ///< For a matrix instruction, the first thread of the wave.
  std::string cause;         ///< Such as "466 to e4m3 gave nan".
};

struct PrecisionData {
  std::uint64_t launches = 0;
  std::vector<PrecisionEntry> entries;  ///< By kernel, and then in the module's order.
  std::optional<Sighting> first_nan, first_infinity;
  /// A NaN that a conversion or a matrix instruction read before any was born.
  std::optional<Sighting> first_nan_read;
};

}  // namespace lanewise
