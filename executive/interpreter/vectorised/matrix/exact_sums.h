// What a matrix instruction would give if it never rounded. A handler works these out only if
// its frame has a `sum_observer`.
#pragma once

#include "executive/interpreter/vectorised/matrix/panel.h"
#include "executive/precision/matrix_sums.h"

namespace lanewise::executive::matrix {

/// A sum in each of 16 lanes, held as two doubles: about 106 bits.
class ExactSums {
 public:
  explicit ExactSums(Doubles c) : high_(c), from_nan_(c != c) {}
  explicit ExactSums(Floats c) : ExactSums(convert_vector<double>(c)) {}

  /// Adds `each`'s values times those of one lane of `one`, for `count` values of k, times a scale.
  /// `skipped` may give, for each k, the lanes that have no product there.
  void add(const Panel& each, const Panel& one, unsigned lane, unsigned first, unsigned count,
           Doubles scale = 1, const u16* skipped = nullptr);
  /// Adds one product of any doubles.
  void add(Doubles a, Doubles b);

  /// Gives the observer these lanes of the instruction's result, which has this type.
  void show(const Frame& frame, ir::Type type, Doubles result, u64 lanes) const;
  void show(const Frame& frame, ir::Type type, Floats result, u64 lanes) const {
    show(frame, type, convert_vector<double>(result), lanes);
  }

 private:
  void add_term(Doubles term);

  Doubles high_, low_ = 0;
  Vector<s64> from_nan_;
};

}  // namespace lanewise::executive::matrix
