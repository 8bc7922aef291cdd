// Runs an fp8 GEMM on both vendors' matrix units, and checks it against sums in double precision.
// The reference uses nothing of Lanewise, and for these inputs it is exact.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "lanewise/lanewise.h"

namespace {

using Code = std::uint8_t;

constexpr int size = 128, depth = 256;  // C is size x size, and each element sums `depth` products.

struct Target {
  const char *device, *file, *instruction, *format;
  int bias;  ///< Of the exponent. AMD's is one higher, so the same byte has half the value.
  unsigned tile_columns, threads;
};

constexpr Target targets[] = {
    {"sm_90", "gemm.ptx", "mma.sync.m16n8k32", "e4m3", 7, 8, 32},
    {"gfx942", "gemm.hsaco", "v_mfma_f32_16x16x32_fp8_fp8", "e4m3fnuz", 8, 16, 64},
};

double decode(Code code, int bias) {
  const int exponent = code >> 3 & 15, significand = (exponent != 0 ? 8 : 0) + (code & 7);
  return std::ldexp(code >= 0x80 ? -significand : significand, std::max(exponent, 1) - bias - 3);
}

/// Random codes of either sign, with magnitudes from `least` to `most`.
lanewise::Buffer random_matrix(const lanewise::Device& device, std::mt19937& random, Code least,
                               Code most) {
  const lanewise::Buffer matrix = device.allocate(size * depth);
  for (Code& code : matrix.as<Code>()) {
    const unsigned word = random();
    code = (word & 0x80) | (least + (word >> 8) % (most - least + 1));
  }
  return matrix;
}

struct Outcome {
  int exact = 0;
  double worst = 0;  ///< The largest error, as a fraction of the sum of the products' magnitudes.
  float first = 0;
  double first_reference = 0;
};

Outcome multiply(const Target& target, Code least, Code most) {
  lanewise::Settings settings = lanewise::Settings::from_environment();
  settings.device = target.device;
  const lanewise::Device device(settings);
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed): both devices get the same bytes
  const lanewise::Buffer a = random_matrix(device, random, least, most);
  const lanewise::Buffer b = random_matrix(device, random, least, most);
  const lanewise::Buffer c = device.allocate(sizeof(float) * size * size);
  device.load(lanewise::Image::from_file(std::filesystem::path(LANEWISE_DEMO_DIR) / target.file))
      .kernel("gemm")
      .launch({.grid = {size / target.tile_columns, size / 16}, .block = {target.threads}},
              {a, b, c, size, depth});

  Outcome outcome{.first = c.as<float>()[0]};
  for (int i = 0; i < size * size; ++i) {
    double sum = 0, magnitude = 0;
    for (int j = 0; j < depth; ++j) {
      const double product = decode(a.as<Code>()[i / size * depth + j], target.bias) *
                             decode(b.as<Code>()[i % size * depth + j], target.bias);
      sum += product;
      magnitude += std::abs(product);
    }
    const double error = std::abs(c.as<float>()[i] - sum) / magnitude;
    outcome.exact += error == 0 ? 1 : 0;
    if (std::isnan(error) || error > outcome.worst) outcome.worst = error;
    if (i == 0) outcome.first_reference = sum;
  }
  return outcome;
}

bool report(const char* inputs, const Outcome& outcome, double bound) {
  const bool passed = outcome.worst <= bound;
  fmt::print("  {:<14}C[0,0] = {:<11} (true {:<11.9g})  {:>5} of {} exact, error {:<7.2g}  {}\n",
             inputs, outcome.first, outcome.first_reference, outcome.exact, size * size,
             outcome.worst, passed ? "ok" : "WRONG");
  return passed;
}

}  // namespace

int main() try {
  constexpr double bound = depth * 0x1p-24;
  fmt::print("An fp8 GEMM of {0} x {0} x {1}, compiled by clang and run on the CPU.\n", size,
             depth);
  bool passed = true;
  for (const Target& target : targets) {
    fmt::print("\n{}: {} on {}\n", target.device, target.instruction, target.format);
    passed &= report("narrow range", multiply(target, 0x30, 0x47), 0);
    passed &= report("full range", multiply(target, 0x01, 0x7e), bound);
  }
  fmt::print(
      "\nOver the narrow range no sum needs rounding, so all must be exact. Over the full range "
      "each\n"
      "matrix unit drops low bits in its own way; the error must stay under {:.2g} of sum |a b|.\n",
      bound);
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
