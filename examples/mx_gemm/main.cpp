// Runs block-scaled GEMMs on gfx950, with the scales shuffled on the host into the order in which
// the lanes want them. The order is that of Composable Kernel's preShuffleScaleBuffer.
#include <random>

#include "../common/host.h"

namespace {

namespace numerics = lanewise::numerics;
using example::Bytes;

constexpr int m = 128, n = 64, k = 512, tile = 64, scale_block = 32, line_scales = k / scale_block;

/// Each patch of 32 lines by 8 scales becomes 64 words, one for each lane.
Bytes shuffle_scales(const Bytes& scales) {
  Bytes shuffled(scales.size());
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const std::size_t line = i / line_scales, block = i % line_scales;
    const std::size_t patch = line / 32 * (line_scales / 8) + block / 8;
    const std::size_t lane = block % 4 * 16 + line % 16;
    const std::size_t byte = block / 4 % 2 * 2 + line / 16 % 2;
    shuffled[(patch * 64 + lane) * 4 + byte] = scales[i];
  }
  return shuffled;
}

/// The kernels' parameter.
struct Matrix {
  std::uint64_t values, scales;
};

struct Input {
  std::vector<float> values;  ///< With their scales applied.
  lanewise::Buffer codes, scales;

  [[nodiscard]] Matrix matrix() const { return {codes.address(), scales.address()}; }
};

Input make_input(const lanewise::Device& device, std::mt19937& random, int lines,
                 const numerics::Format& format) {
  Bytes scales(lines * line_scales), codes(lines * k);
  for (std::uint8_t& scale : scales) scale = 124 + random() % 7;
  std::normal_distribution<float> element(0, 2);
  std::vector<float> values(codes.size());
  for (std::size_t i = 0; i < codes.size(); ++i) {
    codes[i] = example::encode(element(random), format);
    values[i] = example::decode(codes[i], format) *
                example::decode(scales[i / scale_block], numerics::e8m0);
  }
  return {values,
          example::upload(device, format.bits() == 4 ? example::pack_nibbles(codes) : codes),
          example::upload(device, shuffle_scales(scales))};
}

bool multiply(const lanewise::Device& device, const lanewise::Module& module, bool faulty) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
  const auto run = [&](const char* title, const char* kernel, const numerics::Format& format) {
    const Input a = make_input(device, random, m, format),
                b = make_input(device, random, n, format);
    const lanewise::Buffer c = device.allocate(sizeof(float) * m * n);
    module.kernel(kernel).launch({{n / tile, m / tile}, {256}}, {c, a.matrix(), b.matrix(), n, k});
    // The instruction keeps 13 fraction bits of the largest of every 8 products.
    return example::check_product(title, c.as<float>(), a.values, b.values, k, 0x1p-10);
  };
  const bool fp4_right = run("MXFP4", "gemm_mxfp4", numerics::e2m1);
  return run("MXFP8", faulty ? "gemm_mxfp8_faulty" : "gemm_mxfp8", numerics::e4m3) && fp4_right;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, multiply); }
