#include "executive/interpreter/vectorised/matrix/exact_sums.h"

namespace lanewise::executive::matrix {

/// Knuth's two-sum finds what the addition loses.
void ExactSums::add_term(Doubles term) {
  const Doubles sum = high_ + term, from_term = sum - high_;
  low_ += (high_ - (sum - from_term)) + (term - from_term);
  high_ = sum;
}

void ExactSums::add(const Panel& each, const Panel& one, unsigned lane, unsigned first,
                    unsigned count, Doubles scale, const u16* skipped) {
  ExactSums sums = *this;  // A copy can stay in registers.
  Integers from_nan = 0;
  for (unsigned k = first; k < first + count; ++k) {
    const Floats a = each.values[k];
    Floats b = reinterpret_cast<const float*>(&one.values[k])[lane];
    if (skipped != nullptr) b = flags_of(skipped[k]) ? Floats(0) : b;
    from_nan |= (a != a) | (b != b);
    sums.add_term(convert_vector<double>(a) * convert_vector<double>(b) * scale);
  }
  sums.from_nan_ |= convert_vector<s64>(from_nan) | (scale != scale);
  *this = sums;
}

void ExactSums::add(Doubles a, Doubles b) {
  const Doubles product = a * b;
  add_term(product);
  low_ += __builtin_elementwise_fma(a, b, -product);
  from_nan_ |= (a != a) | (b != b);
}

void ExactSums::show(const Frame& frame, ir::Type type, Doubles result, u64 lanes) const {
  const Doubles low = low_ == low_ ? low_ : 0;  // It is a NaN beside an infinite sum.
  const Doubles exact = high_ + low, error = (result - high_) - low;
  MatrixSum sums[chunk_lanes];
  std::size_t count = 0;
  for (const unsigned lane : SetBits{lanes})
    sums[count++] = {result[lane], exact[lane], error[lane], from_nan_[lane] != 0};
  sum_observer(frame)->add_sums(frame, type, {sums, count});
}

}  // namespace lanewise::executive::matrix
