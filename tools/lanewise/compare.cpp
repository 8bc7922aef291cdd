#include "compare.h"

#include <algorithm>
#include <cmath>

namespace lanewise::command {
namespace {

constexpr u64 most_shown = 10;

/// The distance between neighbouring values of a type, at this value.
long double unit_in_last_place(const ElementType& type, long double value) {
  if (type.format == nullptr) return 1;
  const int exponent = std::max(std::ilogb(value), type.format->min_exponent());
  return std::ldexp(1.0L, exponent - static_cast<int>(type.format->fraction_bits));
}

bool is_close(long double got, long double wanted, const ElementType& type,
              const Tolerance& tolerance) {
  if (!std::isfinite(got) || !std::isfinite(wanted))
    return got == wanted || (std::isnan(got) && std::isnan(wanted));
  return std::fabs(got - wanted) <=
         tolerance.absolute.value_or(0) + tolerance.relative.value_or(0) * std::fabs(wanted) +
             tolerance.ulps.value_or(0) * unit_in_last_place(type, wanted);
}

std::string describe(const Array& array, u64 index) {
  const u64 code = array.code(index);
  return fmt::format("{} ({})", array.type().decimal(code), array.type().hexadecimal(code));
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

void check_comparable(const Array& actual, const Array& expected) {
  const Shape ours = without_ones(actual.shape()), theirs = without_ones(expected.shape());
  if (actual.size() != expected.size() ||
      (ours.size() > 1 && theirs.size() > 1 && ours != theirs)) {
    fail(ErrorKind::invalid_value, "the buffer is {}, but the expected values are {}",
         actual.describe(), expected.describe());
  }
}

std::optional<std::string> find_differences(const Array& actual, const Array& expected,
                                            const Tolerance& tolerance, Sides sides) {
  const bool by_bits = tolerance.is_exact() && &actual.type() == &expected.type();
  if (by_bits && actual.bytes() == expected.bytes()) return std::nullopt;
  const Array& shaped = actual.shape().size() >= expected.shape().size() ? actual : expected;
  std::string lines;
  u64 count = 0, worst = 0;
  long double largest = 0;
  for (u64 i = 0; i < actual.size(); ++i) {
    const long double got = actual.type().value(actual.code(i));
    const long double wanted = expected.type().value(expected.code(i));
    if (by_bits ? actual.code(i) == expected.code(i)
                : is_close(got, wanted, actual.type(), tolerance))
      continue;
    if (++count <= most_shown) {
      lines += fmt::format("\n  {}: {} {}, {} {}", shaped.position(i), sides.actual,
                           describe(actual, i), sides.expected, describe(expected, i));
    }
    if (std::fabs(got - wanted) > largest) {
      largest = std::fabs(got - wanted);
      worst = i;
    }
  }
  if (count == 0) return std::nullopt;
  if (count > most_shown) lines += fmt::format("\n  and {} more", count - most_shown);
  if (largest != 0) {
    lines += fmt::format("\n  the largest difference is {:.6g}, at {}",
                         static_cast<double>(largest), shaped.position(worst));
  }
  return fmt::format("{} of {} values differ{}", count, actual.size(), lines);
}

}  // namespace lanewise::command
