// Random kernels, compiled by Clang for each device and for the host, must agree bit for bit on
// each vector level, with one thread and with several, and with and without the JIT.
//
//     test_random [FIRST_SEED COUNT [FOLDER [DEVICE...]]]
//
// FOLDER keeps each seed's source, modules and expected output, and saves compiling them again.
#include <filesystem>
#include <fstream>

#include "executive/numerics/vector_level.h"
#include "src/read_file.h"
#include "tests/random/generator.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

std::vector<std::string> arguments;

constexpr std::array all_devices{"sm_100", "gfx942", "sm_90", "gfx950", "sm_80", "sm_89", "sm_120"};

const std::string& input_bytes() {
  static const std::string bytes = [] {
    std::string text(RandomKernel::in_bytes, 0);
    std::ranges::generate(text, std::mt19937(1));
    return text;
  }();
  return bytes;
}

class Trial {
 public:
  Trial(std::string name, RandomKernel kernel, std::string_view optimisation)
      : name_(std::move(name)),
        kernel_(std::move(kernel)),
        options_(fmt::format("{} -w -fwrapv -ffp-contract=off -fno-strict-aliasing -std=c++20",
                             optimisation)),
        source_(fmt::format(
            "#define WIDTH {}\n#define HEIGHT {}\n#define BLOCKS {}\n#define OUT_BYTES {}\n"
            "#define IN_BYTES {}\n#define N {}\n{}{}",
            kernel_.width, kernel_.height, kernel_.blocks, kernel_.out_bytes,
            RandomKernel::in_bytes, RandomKernel::n,
            read_file(LANEWISE_SOURCE_DIR "/tests/random/prelude.inc", 1 << 20), kernel_.text)) {
    name_ += fmt::format("-{:04x}", std::hash<std::string>{}(source_) % 65536);
    kept("cpp", [&] { return source_; });
    expected_ = kept("out", [&] { return run_on_host(source_, options_ + " -O0", input_bytes()); });
  }

  void check(const std::string& device) const {
    const Image image(kept(device,
                           [&] {
                             return device.starts_with("gfx")
                                        ? compile_hip(source_, device, options_)
                                        : compile_cuda(source_, device, options_);
                           }),
                      name_ + "." + device);
    for (const char* jit : {"off", "always"}) {
      for (const std::string_view level : numerics::vector_level_names) {
        for (const unsigned threads : {4, 1}) {
          if (threads == 1 && jit != std::string_view("off")) continue;
          SCOPED_TRACE(fmt::format("{} on {}, with JIT {}, level {} and {} threads", name_, device,
                                   jit, level, threads));
          try {
            Settings settings = Settings::from_environment();
            settings.device = device;
            settings.jit = jit;
            settings.vector_level = level;
            settings.threads = threads;
            const Device gpu(settings);
            const Kernel kernel = gpu.load(image).kernel("k");
            // The JIT samples the second launch, and compiles again for the third.
            for (int i = settings.jit == "off" ? 1 : 3; i > 0; --i) run(gpu, kernel);
          } catch (const Error& error) {
            ASSERT_THAT(error.what(),
                        ::testing::ContainsRegex("lacks the vector level|^LANEWISE_JIT is"));
          }
        }
      }
    }
  }

  static inline unsigned launches = 0;

 private:
  std::string kept(const std::string& suffix, const std::function<std::string()>& make) const {
    if (arguments.size() < 3) return make();
    const auto path = std::filesystem::path(arguments[2]) / (name_ + "." + suffix);
    if (exists(path)) return read_file(path, 1 << 28);
    const std::string content = make();
    create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << content;
    return content;
  }

  void run(const Device& device, const Kernel& kernel) const {
    const Buffer out = device.allocate(kernel_.out_bytes, "out");
    const Buffer in = device.allocate(RandomKernel::in_bytes, "in");
    std::ranges::copy(input_bytes(), in.as<char>().begin());
    kernel.launch({{kernel_.blocks}, {kernel_.width, kernel_.height}}, {out, in, RandomKernel::n});
    ++launches;
    const std::string_view got(out.as<char>().data(), out.size());
    if (got == expected_) return;
    // The atomics come first in memory, but what went wrong first is in the earliest region after.
    const auto first_from = [&](std::size_t start) {
      return std::mismatch(got.begin() + start, got.end(), expected_.begin() + start).first -
             got.begin();
    };
    const std::size_t at = first_from(1024) < std::ssize(got) ? first_from(1024) : first_from(0);
    ADD_FAILURE() << fmt::format("out + {} holds {:#04x}, and on the host {:#04x}", at,
                                 static_cast<u8>(got[at]), static_cast<u8>(expected_[at]));
  }

  std::string name_;
  RandomKernel kernel_;
  std::string options_, source_, expected_;
};

TEST(RandomKernels, AgreeWithTheHost) {
  const bool usual = arguments.empty();
  const u32 first = usual ? 0 : std::stoul(arguments[0]),
            count = usual ? 3 : std::stoul(arguments.at(1));
  for (u32 seed = first; seed - first < count; ++seed) {
    const Trial trial(std::to_string(seed), Generator(seed).kernel(),
                      std::array{"-O2", "-O3", "-O1", "-Os"}[seed % 4]);
    std::vector<std::string> devices(all_devices.begin(), all_devices.end());
    if (usual) devices = {all_devices.at(2 * seed), all_devices.at(2 * seed + 1)};
    if (arguments.size() > 3) devices.assign(arguments.begin() + 3, arguments.end());
    for (const std::string& device : devices) trial.check(device);
  }
  fmt::print("{} launches\n", Trial::launches);
  EXPECT_GE(Trial::launches, 2 * count);
}

TEST(RandomKernels, DivisionIsCorrectlyRoundedOverTheWholeRange) {
  if (!arguments.empty()) GTEST_SKIP();
  const Trial trial("division",
                    {R"(
// Half of the exponents are near an end of the range, and half of the fractions are short.
template <class T, class Word, int fraction> FUNCTION T edgy(u64& seed) {
  seed = mix(seed + 1);
  Word word = mix(seed);
  constexpr int top = 8 * sizeof(T) - 1, near = fraction + (top > 31 ? 6 : 4);
  if (seed & 1) word &= Word(1) << top | (Word(1) << near >> (seed >> 8 & 3)) - 1;
  if (seed & 2) word &= ~Word(0) << (fraction - 2);
  return __builtin_bit_cast(T, Word(seed & 4 ? word ^ ~Word(0) << fraction : word));
}
template <class T, class Word, int fraction> FUNCTION u64 quotient(u64& seed) {
  const T above = edgy<T, Word, fraction>(seed), result = above / edgy<T, Word, fraction>(seed);
  return result == result ? bits(result) : 1;
}
KERNEL k(u8* out, const u8*, u32) {
  const u32 gid = block_index() * BLOCK + thread_index();
  u64 seed = gid, sum = 0;
  for (int j = 0; j < 96; ++j) sum = mix(sum) + quotient<f32, u32, 23>(seed) + quotient<f64, u64, 52>(seed);
  at<u64>(out, gid) = sum;
})",
                     256, 1, 4, 8192},
                    "-O2");
  for (const char* device : {"gfx942", "gfx950", "sm_120"}) trial.check(device);
}

}  // namespace
}  // namespace lanewise::testing

int main(int count, char** words) {
  testing::InitGoogleMock(&count, words);
  lanewise::testing::arguments.assign(words + 1, words + count);
  return RUN_ALL_TESTS();
}
