// What the examples' hosts share.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "executive/numerics/convert.h"
#include "lanewise/lanewise.h"

namespace example {

using lanewise::numerics::Format;
using Bytes = std::vector<std::uint8_t>;

inline float decode(std::uint32_t code, const Format& format) {
  return std::bit_cast<float>(convert(code, format, lanewise::numerics::f32));
}

inline std::uint8_t encode(float value, const Format& format) {
  return convert(std::bit_cast<std::uint32_t>(value), lanewise::numerics::f32, format);
}

/// Two codes to a byte, the first in the low half.
inline Bytes pack_nibbles(const Bytes& codes) {
  Bytes packed(codes.size() / 2);
  for (std::size_t i = 0; i < codes.size(); ++i) packed[i / 2] |= codes[i] << i % 2 * 4;
  return packed;
}

inline lanewise::Buffer upload(const lanewise::Device& device, const Bytes& bytes) {
  const lanewise::Buffer buffer = device.allocate(bytes.size());
  std::ranges::copy(bytes, buffer.as<std::uint8_t>().begin());
  return buffer;
}

/// Compares c[m][n] with the product of a[m][k] and b[n][k], and prints the verdict. An element may
/// be off by `tolerance` times the sum of its products' magnitudes.
inline bool check_product(std::string_view title, std::span<const float> c,
                          std::span<const float> a, std::span<const float> b, std::size_t depth,
                          double tolerance) {
  const std::size_t columns = b.size() / depth;
  std::size_t wrong = 0;
  std::string first;
  for (std::size_t i = 0; i < c.size(); ++i) {
    double sum = 0, magnitude = 0;
    for (std::size_t k = 0; k < depth; ++k) {
      const double product = double{a[i / columns * depth + k]} * b[i % columns * depth + k];
      sum += product;
      magnitude += std::abs(product);
    }
    if (std::abs(c[i] - sum) <= tolerance * magnitude || wrong++ > 0) continue;
    first = fmt::format("c[{}][{}] is {:g}, not {:g}", i / columns, i % columns, c[i], sum);
  }
  fmt::print("{}  {}\n", title,
             wrong == 0 ? "ok" : fmt::format("FAILED: {} of {} wrong; {}", wrong, c.size(), first));
  return wrong == 0;
}

using Example = bool (*)(const lanewise::Device&, const lanewise::Module&, bool faulty);

/// Exits with 0 if the results are right, 1 if they are wrong, and 2 on an error.
inline int run(int argc, char** argv, Example example) {
  const bool faulty = argc == 2 && std::string_view(argv[1]) == "--faulty";
  if (argc > 1 && !faulty) {
    std::fprintf(stderr, "usage: %s [--faulty]\n", argv[0]);
    return 2;
  }
  try {
    const auto image = lanewise::Image::from_file(CODE_OBJECT);
    const lanewise::Device device(lanewise::Settings::from_environment(image.default_device()));
    return example(device, device.load(image), faulty) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

}  // namespace example
