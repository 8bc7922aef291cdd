#pragma once

#include <algorithm>
#include <span>

#include "ir/base.h"

namespace lanewise {

/// Reads `input` as fields of `from` bits, from the low end, and fills `output` with fields of `to`
/// bits. One of the two is 8, and the other 4 or 6. Fields past the end of the input are zero.
template <unsigned from, unsigned to>
void repack(std::span<const std::byte> input, std::span<std::byte> output) {
  constexpr unsigned group = std::min(from, to) == 4 ? 2 : 4;
  constexpr unsigned in_bytes = group * from / 8, out_bytes = group * to / 8;
  const auto move_group = [&](std::size_t index, std::size_t readable, std::size_t writable) {
    u32 given = 0, made = 0;
    for (unsigned i = 0; i < readable; ++i)
      given |= std::to_integer<u32>(input[index * in_bytes + i]) << 8 * i;
    for (unsigned i = 0; i < group; ++i)
      made |= (given >> i * from & low_bits(std::min(from, to))) << i * to;
    for (unsigned i = 0; i < writable; ++i)
      output[index * out_bytes + i] = static_cast<std::byte>(made >> 8 * i);
  };
  const std::size_t whole = std::min(input.size() / in_bytes, output.size() / out_bytes);
  for (std::size_t i = 0; i < whole; ++i) move_group(i, in_bytes, out_bytes);
  move_group(whole, std::min<u64>(input.size() - whole * in_bytes, in_bytes),
             std::min<u64>(output.size() - whole * out_bytes, out_bytes));
}

}  // namespace lanewise
