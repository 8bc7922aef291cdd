// NVIDIA's accumulation of packed e2m1: four groups of products are each summed exactly and scaled,
// and then they and c are aligned, cut, added and rounded.
#pragma once

#include <span>

#include "executive/interpreter/vectorised/matrix/nvidia/operands.h"
#include "executive/interpreter/vectorised/matrix/nvidia/scales.h"

namespace lanewise::executive::matrix {

class GroupProducts {
 public:
  static constexpr unsigned groups = 4;

  struct Factor {
    Panel panel;            ///< Without exponents.
    Words nonzero[groups];  ///< A bit for each element of the group.
  };

  GroupProducts(const Frame& frame, const ir::WarpProduct& product, ir::Type /*sums*/)
      : frame_(frame), product_(product) {}

  void read_a(FactorWords& words, FactorWords& /*stored*/, Factor& a) const { read_b(words, a); }
  void read_b(FactorWords& words, Factor& b) const;
  void add(const Factor& a, const Factor& b, const ProductScales& scales,
           std::span<Words> columns) const;

 private:
  void add_products(const Factor& a, const Factor& b, const ProductScales& scales,
                    std::span<Floats> columns) const;

  const Frame& frame_;
  const ir::WarpProduct& product_;
};

}  // namespace lanewise::executive::matrix
