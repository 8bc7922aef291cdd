// Judges and counts the results of one instruction.
#pragma once

#include <span>

#include "executive/precision/matrix_sums.h"
#include "executive/precision/watch.h"
#include "lanewise/precision_data.h"

namespace lanewise::executive {

/// What is worth a sighting.
enum class Arrival : u8 { nan, infinity, nan_read, none };

/// Exact, as every format fits a double.
using Values = std::array<double, 3>;

class Tally {
 public:
  PrecisionCounts counts;

  /// These count events, but not `values`. A result needs judging only if it is zero, the largest
  /// value or not finite.
  Arrival judge(const Watch& watch, ir::Mode mode, const Values& operands, double result);
  void judge_integer(ir::Type type, ir::Mode mode, double operand);

  /// Takes the operands and results of a narrowing into its error and its histogram.
  void measure(const Watch& watch, ir::Mode mode, std::span<const double> operands,
               std::span<const double> results);

  /// Judges, counts and measures sums. Gives each kind of arrival the first sum that is one.
  std::array<const MatrixSum*, 3> add_sums(ir::Type type, std::span<const MatrixSum> sums);

  /// With no place.
  [[nodiscard]] PrecisionEntry entry(const Watch& watch, ir::Type type) const;

 private:
  /// Exponents beyond these, which only f64 has, count as these.
  static constexpr int least_exponent = -160, most_exponent = 160;

  void note_error(double distance, double result, double exact);

  RoundingError error_;
  Magnitudes magnitudes_;
  std::vector<u64> exponents_;
  ir::Type sum_type_ = ir::Type::none;
  double largest_sum_ = 0;  ///< Of that type.
};

}  // namespace lanewise::executive
