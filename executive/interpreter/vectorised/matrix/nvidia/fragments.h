// How a warp's registers hold matrices.
//
// Every layout is made of one pattern: a register holds 8 lines (rows of A and C, columns of B),
// and lanes 4i to 4i + 3 have four consecutive words of line i.
#pragma once

#include <array>

#include "executive/interpreter/vectorised/simd.h"

namespace lanewise::executive::matrix {

/// One register of a warp: eight lines of four words.
using Lines = std::array<Words, 2>;
/// Four consecutive words of 16 lines, with a line in each lane.
using Strip = std::array<Words, 4>;

constexpr unsigned line_bytes = 16;

[[gnu::always_inline]] inline Lines read_lines(const Frame& frame, unsigned operand) {
  return {read_chunk(frame.words(operand), 0), read_chunk(frame.words(operand), 1)};
}

[[gnu::always_inline]] inline void write_lines(const Frame& frame, unsigned operand,
                                               const Lines& lines) {
  store_vector(frame.words(operand), lines[0]);
  store_vector(frame.words(operand) + chunk_lanes, lines[1]);
}

/// Reads eight lines from memory. `host(i)` is the place of line i.
template <class Host>
[[gnu::always_inline]] inline Lines load_lines(Host host) {
  const auto two = [&](unsigned i) {
    return __builtin_shufflevector(load_vector<Vector<u32, 4>>(host(i)),
                                   load_vector<Vector<u32, 4>>(host(i + 1)), 0, 1, 2, 3, 4, 5, 6,
                                   7);
  };
  const auto four = [&](unsigned i) {
    return __builtin_shufflevector(two(i), two(i + 2), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13,
                                   14, 15);
  };
  return {four(0), four(4)};
}

/// Each line has 16 elements of 4 or 6 bits, and then padding. Gives each the low bits of a byte.
[[gnu::always_inline]] inline Lines unpacked(const Lines& lines, unsigned width) {
  const Words bit = lane_numbers % 4 * 4 * width, word = lane_numbers / 4 * 4 + bit / 32;
  Lines result;  // NOLINT(*-member-init)
  unrolled<2>([&](unsigned half) {
    const Words at = word + half * chunk_lanes;
    const Words four = look_up(lines.data(), at) >> bit % 32 | look_up(lines.data(), at + 1)
                                                                   << 1 << (31 - bit % 32);
    result[half] = 0;
    unrolled<4>([&](unsigned i) {
      result[half] |= (four << i * (8 - width)) & static_cast<u32>(low_bits(width) << 8 * i);
    });
  });
  return result;
}

/// Of 32 words, those at even positions and those at odd ones.
[[gnu::always_inline]] inline Lines unzip(Words low, Words high) {
  return {
      __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30),
      __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29,
                              31)};
}

[[gnu::always_inline]] inline Lines zip(Words even, Words odd) {
  return {
      __builtin_shufflevector(even, odd, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
      __builtin_shufflevector(even, odd, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                              31)};
}

[[gnu::always_inline]] inline Strip to_strip(const Lines& upper, const Lines& lower) {
  const Lines first = unzip(upper[0], upper[1]), second = unzip(lower[0], lower[1]);
  const Lines even = unzip(first[0], second[0]), odd = unzip(first[1], second[1]);
  return {even[0], odd[0], even[1], odd[1]};
}

/// Lines 0 to 7, and lines 8 to 15.
[[gnu::always_inline]] inline std::array<Lines, 2> from_strip(const Strip& strip) {
  const Lines even = zip(strip[0], strip[2]), odd = zip(strip[1], strip[3]);
  return {zip(even[0], odd[0]), zip(even[1], odd[1])};
}

/// Fails the launch if a lane has ended, since the results would depend on its registers.
[[gnu::always_inline]] inline void require_whole_warp(const Frame& frame) {
  if (frame.active == low_bits(32)) [[likely]]
    return;
  frame.fail(ErrorKind::illegal_instruction, frame.first_lane(),
             "a matrix instruction needs all 32 threads of its warp, but some have exited or were "
             "never launched");
}

}  // namespace lanewise::executive::matrix
