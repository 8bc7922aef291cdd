// What the host and the kernels agree on.
#pragma once

constexpr int tile_rows = 32, columns = 256;

/// The e2m1 code at each place of the matrix. It is a hash, so that a misplaced value shows.
constexpr unsigned code_at(unsigned row, unsigned column) {
  const unsigned mixed = (row * columns + column) * 0x9e3779b1U;
  return (mixed ^ mixed >> 15) * 0x85ebca6bU >> 28;
}

/// A lane's count of wrong values, and the first of them.
struct Verdict {
  int wrong, row, column;
  float found, expected;
};
