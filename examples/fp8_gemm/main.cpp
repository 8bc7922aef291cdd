// Runs a GEMM on gfx942, which reads FNUZ, with data that was quantised to OCP fp8.
#include <array>
#include <random>

#include "../common/host.h"

namespace {

namespace numerics = lanewise::numerics;
using example::decode;

constexpr int m = 128, n = 192, k = 96, tile = 64;

struct Encoding {
  std::string_view mnemonic;
  numerics::Format ocp, fnuz;
};
constexpr std::array encodings{Encoding{"fp8", numerics::e4m3, numerics::e4m3fnuz},
                               Encoding{"bf8", numerics::e5m2, numerics::e5m2fnuz}};

/// FNUZ's bias is one higher, so the same byte means half as much, and a scale of 2 makes up for
/// it. The exception that ordinary data meets is -0, whose byte is FNUZ's NaN.
std::uint8_t to_fnuz(std::uint8_t code) { return code == 0x80 ? 0 : code; }

/// Lists the OCP codes whose value `recoded` does not keep.
template <class Recoded>
void show_losses(std::string_view way, const numerics::Format& ocp, Recoded recoded) {
  fmt::print("{} codes lost by {} (and likewise with the other sign):\n", ocp.name, way);
  for (unsigned code = 0; code <= 0x80; ++code) {
    const float before = decode(code, ocp), after = recoded(code);
    if (before == after || (std::isnan(before) && std::isnan(after))) continue;
    fmt::print("  {:#04x}: {} becomes {}\n", code, before, std::abs(after));
  }
}

void show_losses(const Encoding& encoding) {
  show_losses("converting each value", encoding.ocp, [&](unsigned code) {
    return decode(convert(code, encoding.ocp, encoding.fnuz), encoding.fnuz);
  });
  show_losses("keeping each byte and doubling the scale", encoding.ocp,
              [&](unsigned code) { return 2 * decode(code, encoding.fnuz); });
}

/// The kernels' parameter.
struct Matrix {
  std::uint64_t codes;
  int line_stride, k_stride;
};

/// Rows of A or columns of B, with their values in that order whichever way the codes lie.
struct Input {
  std::vector<float> values;
  lanewise::Buffer codes;
  Matrix matrix;
};

Input make_input(const lanewise::Device& device, std::mt19937& random, int lines,
                 const Encoding& encoding, bool k_is_contiguous, bool faulty) {
  const int line_stride = k_is_contiguous ? k : 1, k_stride = k_is_contiguous ? 1 : lines;
  std::normal_distribution<float> weight(0, 60);
  std::vector<float> values(lines * k);
  example::Bytes codes(values.size());
  for (int i = 0; i < lines * k; ++i) {
    const float mask = random() % 100 == 0 ? 0 : 1;  // Pruning a negative weight leaves -0.
    const std::uint8_t code = example::encode(weight(random) * mask, encoding.ocp);
    values[i] = decode(code, encoding.ocp);
    codes[i / k * line_stride + i % k * k_stride] = faulty ? code : to_fnuz(code);
  }
  const lanewise::Buffer buffer = example::upload(device, codes);
  return {values, buffer, {buffer.address(), line_stride, k_stride}};
}

bool multiply(const lanewise::Device& device, const lanewise::Module& module, bool faulty) {
  for (const Encoding& encoding : encodings) show_losses(encoding);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
  bool right = true;
  for (unsigned variant = 0; variant < 16; ++variant) {
    const Encoding &a_encoding = encodings[variant / 8], &b_encoding = encodings[variant / 4 % 2];
    const bool a_by_rows = variant / 2 % 2 == 0, b_by_rows = variant % 2 == 0;
    const Input a = make_input(device, random, m, a_encoding, a_by_rows, faulty);
    const Input b = make_input(device, random, n, b_encoding, !b_by_rows, faulty);
    for (const char* shape : {"16x16x32", "32x32x16"}) {
      const auto name =
          fmt::format("gemm_{}_{}_{}", shape, a_encoding.mnemonic, b_encoding.mnemonic);
      const lanewise::Buffer c = device.allocate(sizeof(float) * m * n);
      module.kernel(name).launch({{n / tile, m / tile}, {256}},
                                 {c, a.matrix, b.matrix, n, k, 2.0F * 2.0F});
      const auto title =
          fmt::format("{}, A by {:7} B by {:7}", name, a_by_rows ? "rows" : "columns",
                      b_by_rows ? "rows" : "columns");
      right &= example::check_product(title, c.as<float>(), a.values, b.values, k, 0x1p-19);
    }
  }
  return right;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, multiply); }
