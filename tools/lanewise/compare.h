// Compares a kernel's output with what was expected.
#pragma once

#include "array.h"

namespace lanewise::command {

/// With none of these, bits are compared. With any, values are: +0 matches -0, and NaN any NaN.
struct Tolerance {
  std::optional<double> absolute, relative;
  std::optional<u64> ulps;

  [[nodiscard]] bool is_exact() const { return !absolute && !relative && !ulps; }
};

/// Throws unless the two have as many elements, and no shapes that contradict each other.
void check_comparable(const Array& actual, const Array& expected);

/// What a message calls the two arrays.
struct Sides {
  std::string_view actual = "got", expected = "expected";
};

/// Says where and how the arrays differ, or returns nothing if they match. Arrays of two types are
/// compared by value.
std::optional<std::string> find_differences(const Array& actual, const Array& expected,
                                            const Tolerance& tolerance, Sides sides = {});

}  // namespace lanewise::command
