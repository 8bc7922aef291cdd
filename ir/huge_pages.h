// Large arrays cost most when their pages are first touched, and huge pages make that rare.
#pragma once

#include <algorithm>
#include <cstddef>

namespace lanewise::ir {

/// It does nothing for a range that holds no whole huge page.
void prefer_huge_pages(const void* start, std::size_t bytes);

/// Like growth by appending, it at least doubles the capacity if it must raise it.
template <class Vector>
void reserve_large(Vector& vector, std::size_t count) {
  if (count <= vector.capacity()) return;
  vector.reserve(std::max(count, 2 * vector.capacity()));
  prefer_huge_pages(vector.data(), vector.capacity() * sizeof(vector[0]));
}

}  // namespace lanewise::ir
