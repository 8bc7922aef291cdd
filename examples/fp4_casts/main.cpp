// Checks every cast of both builds, and shows where rounding toward zero and to nearest differ.
#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "executive/numerics/convert.h"
#include "lanewise/lanewise.h"

namespace {

namespace numerics = lanewise::numerics;
using Codes = std::vector<unsigned>;

constexpr std::array<double, 8> fp4{0, 0.5, 1, 1.5, 2, 3, 4, 6};
constexpr unsigned sign = 8, quarters = 32;

double value_of(unsigned code) { return code < sign ? fp4.at(code) : -fp4.at(code - sign); }

/// What is too large, or NaN, becomes 6.
unsigned expected_code(double x, bool toward_zero) {
  unsigned code = 0;
  for (; code + 1 < fp4.size(); ++code) {
    const double limit = toward_zero ? fp4.at(code + 1) : (fp4.at(code) + fp4.at(code + 1)) / 2;
    if (std::abs(x) < limit || (!toward_zero && std::abs(x) == limit && code % 2 == 0)) break;
  }
  return std::signbit(x) && !std::isnan(x) ? code + sign : code;
}

std::uint64_t encode(double x, const numerics::Format& format) {
  return convert(std::bit_cast<std::uint64_t>(x), numerics::f64, format);
}

/// The quarters from 0 up, which include every tie; their neighbours in the format; special values;
/// and the negatives of all of those.
std::vector<std::uint64_t> inputs_for(const numerics::Format& format) {
  std::vector<std::uint64_t> inputs;
  for (const int step : {0, 1, -1}) {
    for (unsigned i = 0; i < quarters; ++i)
      inputs.push_back(encode(i / 4.0, format) + (i == 0 ? step * step : step));
  }
  for (const double x : {1e-3, 1e4, HUGE_VAL, std::nan("")})
    inputs.insert(inputs.end(), quarters / 4, encode(x, format));
  for (unsigned i = 0; i < 4 * quarters; ++i) inputs.push_back(inputs[i] | format.sign_bit());
  return inputs;
}

/// Returns the FP4 codes. Prints and counts each value that is wrong, one way or the other.
Codes cast(const lanewise::Device& device, const lanewise::Module& module,
           const numerics::Format& format, unsigned width, bool toward_zero, unsigned& wrong) {
  const std::vector<std::uint64_t> inputs = inputs_for(format);
  const std::size_t size = format.bits() / 8;
  const auto count = static_cast<unsigned>(inputs.size());
  const lanewise::Buffer values = device.allocate(count * size),
                         packed = device.allocate(count / 2);
  for (unsigned i = 0; i < count; ++i) std::memcpy(&values.bytes()[i * size], &inputs[i], size);

  const std::string name = fmt::format("cast_{}_{}", format.name, width);
  module.kernel(name).launch({{1}, {count / width}}, {values, packed, toward_zero});

  Codes codes;
  for (unsigned i = 0; i < count; ++i) {
    const auto x = std::bit_cast<double>(convert(inputs[i], format, numerics::f64));
    const unsigned code = packed.as<std::uint8_t>()[i / 2] >> i % 2 * 4 & 15;
    std::uint64_t back = 0;
    std::memcpy(&back, &values.bytes()[i * size], size);
    codes.push_back(code);
    if (code == expected_code(x, toward_zero) && back == encode(value_of(code), format)) continue;
    fmt::print("  {}: {} became {} and then {:#x}, but should be {}\n", name, x, value_of(code),
               back, value_of(expected_code(x, toward_zero)));
    ++wrong;
  }
  return codes;
}

bool check_casts() {
  unsigned all_wrong = 0;
  Codes nearest, cut;
  for (const char* target : {"sm_90", "sm_100a"}) {
    const auto image = lanewise::Image::from_file(fmt::format("{}_{}.ptx", KERNELS, target));
    lanewise::Settings settings = lanewise::Settings::from_environment();
    settings.device = image.default_device();
    const lanewise::Device device(settings);
    const lanewise::Module module = device.load(image);
    for (const numerics::Format& format :
         {numerics::f16, numerics::bf16, numerics::f32, numerics::f64}) {
      unsigned wrong = 0;
      for (unsigned width = 2; width <= 64; width *= 2) {
        nearest = cast(device, module, format, width, false, wrong);
        cut = cast(device, module, format, width, true, wrong);
      }
      fmt::print("{:7}  {:4}  2 to 64 wide  {}\n", target, format.name,
                 wrong == 0 ? "ok" : "FAILED");
      all_wrong += wrong;
    }
  }
  fmt::print(
      "\nThe quarters from 0 to 7.75 on which the roundings differ:\n  value  nearest  toward "
      "zero\n");
  for (unsigned i = 0; i < quarters; ++i) {
    if (nearest[i] != cut[i])
      fmt::print("  {:5}  {:7}  {:11}\n", i / 4.0, value_of(nearest[i]), value_of(cut[i]));
  }
  return all_wrong == 0;
}

}  // namespace

int main() {
  try {
    return check_casts() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
