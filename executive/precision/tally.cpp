#include "executive/precision/tally.h"

#include <algorithm>
#include <cmath>

#include "executive/precision/values.h"
#include "executive/semantics/floating.h"

namespace lanewise {
namespace {

/// Ties go to the greater values, so that the order of threads does not show.
void keep_largest(RoundingError& error, double distance, double result, double exact) {
  if (distance == 0 ||
      std::tie(distance, exact, result) <= std::tie(error.largest, error.exact, error.result))
    return;
  error.largest = distance;
  error.result = result;
  error.exact = exact;
}

}  // namespace

void PrecisionEntry::add(const PrecisionEntry& other) {
  using Counts = PrecisionCounts;
  for (const auto count : {&Counts::values, &Counts::overflows, &Counts::saturations,
                           &Counts::underflows, &Counts::nans, &Counts::poles})
    counts.*count += other.counts.*count;
  keep_largest(error, other.error.largest, other.error.result, other.error.exact);
  error.squared_errors += other.error.squared_errors;
  error.squared_exacts += other.error.squared_exacts;
  for (const auto& [exponent, count] : other.magnitudes.by_exponent)
    magnitudes.by_exponent[exponent] += count;
  magnitudes.zeros += other.magnitudes.zeros;
  magnitudes.not_finite += other.magnitudes.not_finite;
  magnitudes.largest = std::max(magnitudes.largest, other.magnitudes.largest);
}

namespace executive {
namespace {

/// A clamp is the kernel's wish, and no loss.
template <class Real>
Real clamped(Real value, ir::Clamp clamp) {
  if (clamp == ir::Clamp::none) return value;
  return clamp == ir::Clamp::relu ? std::max<Real>(value, 0) : std::clamp<Real>(value, 0, 1);
}

/// Whether rounding would pass the largest value, if exponents had no upper limit.
bool is_out_of_range(long double exact, const numerics::Format& format, ir::Rounding rounding) {
  const long double largest = largest_value(format), size = std::fabs(exact);
  if (size <= largest) return false;
  const long double spacing =
      std::ldexp(1.0L, std::ilogb(largest) - static_cast<int>(format.fraction_bits));
  if (numerics::detail::shrinks(static_cast<numerics::Rounding>(rounding), exact < 0))
    return !(size < largest + spacing);
  if (rounding == ir::Rounding::up || rounding == ir::Rounding::down) return true;
  const long double tie = largest + spacing / 2;
  return size == tie ? format.largest_finite() % 2 == 1 : !(size < tie);
}

}  // namespace

Arrival Tally::judge(const Watch& watch, ir::Mode mode, const Values& operands, double result) {
  const std::span used(operands.data(), watch.count);
  const bool finite = std::ranges::all_of(used, [](double x) { return std::isfinite(x); });
  const auto exact = [&] {
    return clamped(watch.exact({operands[0], operands[1], operands[2]}), mode.clamp);
  };
  if (result == 0) {
    counts.underflows += finite && std::fabs(exact()) > 0 ? 1 : 0;
    return Arrival::none;
  }
  if (std::isinf(result)) {
    if (!finite) return Arrival::none;
    const bool pole = std::isinf(exact());
    ++(pole ? counts.poles : counts.overflows);
    return Arrival::infinity;
  }
  const bool from_nan = std::ranges::any_of(used, [](double x) { return std::isnan(x); });
  const bool converts = watch.role == Watch::Role::narrowing || watch.role == Watch::Role::widening;
  if (std::isnan(result) && !from_nan) {
    ++counts.nans;
    counts.overflows += finite && converts ? 1 : 0;
    return Arrival::nan;
  }
  if (std::fabs(result) == largest_value(*watch.to))
    counts.saturations += is_out_of_range(exact(), *watch.to, mode.rounding) ? 1 : 0;
  return from_nan && converts ? Arrival::nan_read : Arrival::none;
}

void Tally::judge_integer(ir::Type type, ir::Mode mode, double operand) {
  const double beyond = 2 * static_cast<double>(u64{1} << (bits(type) - (is_signed(type) ? 2 : 1)));
  const double whole = semantics::whole(mode.rounding, operand);
  counts.saturations += whole >= (is_signed(type) ? -beyond : 0) && whole < beyond ? 0 : 1;
}

void Tally::note_error(double distance, double result, double exact) {
  if (distance >= error_.largest) keep_largest(error_, distance, result, exact);
}

void Tally::measure(const Watch& watch, ir::Mode mode, std::span<const double> operands,
                    std::span<const double> results) {
  exponents_.resize(most_exponent - least_exponent + 1);
  long double squared_errors = 0, squared_exacts = 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const double size = std::fabs(operands[i]);
    if (!std::isfinite(size)) {
      ++magnitudes_.not_finite;
      continue;
    }
    const double exact = clamped(watch.to->has_sign ? operands[i] : size, mode.clamp);
    const int exponent = static_cast<int>(std::bit_cast<u64>(size) >> 52) - 1023;
    ++(exact == 0
           ? magnitudes_.zeros
           : exponents_[std::clamp(exponent, least_exponent, most_exponent) - least_exponent]);
    magnitudes_.largest = std::max(magnitudes_.largest, std::fabs(exact));
    if (!std::isfinite(results[i])) continue;
    const double distance = std::fabs(results[i] - exact);
    squared_errors += static_cast<long double>(distance) * distance;
    squared_exacts += static_cast<long double>(exact) * exact;
    note_error(distance, results[i], exact);
  }
  error_.squared_errors += squared_errors;
  error_.squared_exacts += squared_exacts;
}

std::array<const MatrixSum*, 3> Tally::add_sums(ir::Type type, std::span<const MatrixSum> sums) {
  std::array<const MatrixSum*, 3> firsts{};
  const auto note = [&](Arrival arrival, const MatrixSum& sum) {
    const MatrixSum*& first = firsts.at(static_cast<u8>(arrival));
    if (first == nullptr) first = &sum;
  };
  if (type != sum_type_) largest_sum_ = largest_value(*format_of(sum_type_ = type));
  counts.values += sums.size();
  long double squared_errors = 0, squared_exacts = 0;
  for (const MatrixSum& sum : sums) {
    if (std::isfinite(sum.result) && std::isfinite(sum.exact)) [[likely]] {
      counts.underflows += sum.result == 0 && sum.error != 0 ? 1 : 0;
      counts.saturations +=
          std::fabs(sum.result) == largest_sum_ &&
                  is_out_of_range(sum.exact, *format_of(type), ir::Rounding::toward_zero)
              ? 1
              : 0;
      squared_errors += static_cast<long double>(sum.error) * sum.error;
      squared_exacts += static_cast<long double>(sum.exact) * sum.exact;
      note_error(std::fabs(sum.error), sum.result, sum.exact);
    } else if (sum.from_nan) {
      note(Arrival::nan_read, sum);
    } else {
      counts.overflows += std::isfinite(sum.exact) ? 1 : 0;
      counts.nans += std::isnan(sum.result) ? 1 : 0;
      if (std::isnan(sum.result)) note(Arrival::nan, sum);
      if (std::isinf(sum.result) && std::isfinite(sum.exact)) note(Arrival::infinity, sum);
    }
  }
  error_.squared_errors += squared_errors;
  error_.squared_exacts += squared_exacts;
  return firsts;
}

PrecisionEntry Tally::entry(const Watch& watch, ir::Type type) const {
  PrecisionEntry entry{.counts = counts, .error = error_, .magnitudes = magnitudes_};
  if (sum_type_ != ir::Type::none) {
    entry.kind = PrecisionEntry::Kind::matrix;
    entry.format = name(sum_type_);
  } else {
    entry.format = watch.to != nullptr ? watch.to->name : name(type);
  }
  if (watch.role == Watch::Role::narrowing) entry.kind = PrecisionEntry::Kind::narrowing;
  if (watch.is_partial) entry.counts.values = 0;
  for (int i = 0; i < std::ssize(exponents_); ++i) {
    if (exponents_[i] != 0) entry.magnitudes.by_exponent[i + least_exponent] = exponents_[i];
  }
  return entry;
}

}  // namespace executive
}  // namespace lanewise
