// How matrix instructions show their results, beside the exact ones, to the precision report.
#pragma once

#include <span>

#include "ir/type.h"

namespace lanewise::executive {

struct Frame;

/// One element of D.
struct MatrixSum {
  double result;
  double exact;   ///< C plus the products, to the nearest double.
  double error;   ///< The result less the exact sum, which may have more bits than `exact`.
  bool from_nan;  ///< Whether C or a factor is a NaN.
};

class SumObserver {
 public:
  virtual ~SumObserver() = default;
  virtual void add_sums(const Frame& frame, ir::Type type, std::span<const MatrixSum> sums) = 0;
};

/// Null unless the launch's sums are wanted.
SumObserver* sum_observer(const Frame& frame);

}  // namespace lanewise::executive
