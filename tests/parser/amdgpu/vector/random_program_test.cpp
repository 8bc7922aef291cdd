// Random programs, compiled by Clang for both chips and for the host, must agree bit for bit.
// --gtest_random_seed=N tries another program.
#include <cctype>
#include <cstring>
#include <map>
#include <random>

#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

constexpr unsigned threads = 1024, functions = 12, statements = 12;

constexpr std::string_view prelude = R"(
#define FUNCTION static inline __attribute__((always_inline)) DEVICE
using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long;
using s8 = signed char; using s16 = short; using s32 = int; using s64 = long;
using f16 = _Float16; using f32 = float; using f64 = double;
using u16x2 [[clang::ext_vector_type(2)]] = u16; using s16x2 [[clang::ext_vector_type(2)]] = s16;
using f16x2 [[clang::ext_vector_type(2)]] = f16; using f32x2 [[clang::ext_vector_type(2)]] = f32;
#define E(name) __builtin_elementwise_##name
FUNCTION u64 mix(u64 x) { x = (x ^ x >> 31) * 0x9e3779b97f4a7c15; return x ^ x >> 29; }
// Any bits, or half of the time a small number.
template <class T> FUNCTION T make(u64& seed) {
  seed = mix(seed + 1);
  T value;
  __builtin_memcpy(&value, &seed, sizeof(T));
  return seed >> 40 & 1 ? value : T(s8(seed >> 50));
}
// Targets differ in their NaNs, and may give either zero from a minimum or a mixed product.
template <class T> FUNCTION T tidy(T x) { return x == x && x != T(0) ? x : T(0); }
template <class T> FUNCTION u64 bits(T x) {
  u64 word = 0;
  __builtin_memcpy(&word, &x, sizeof(T));
  return word;
}
template <class T> FUNCTION s32 whole(T x) { return f64(x) > -2e9 && f64(x) < 2e9 ? s32(x) : 7; }
)";

constexpr std::string_view host_main = R"(
#include <cstdio>
int main() {
  for (u32 thread = 0; thread < THREADS; ++thread) {
    u64 results[FUNCTIONS];
    all(thread, results);
    std::fwrite(results, sizeof(results), 1, stdout);
  }
})";

constexpr std::string_view kernel = R"(
extern "C" __attribute__((global)) void k(u64* out) {
  const u32 thread = __builtin_amdgcn_workitem_id_x();
  all(thread, out + thread * FUNCTIONS);
})";

/// In an expression a, b and c are variables of its type T, x is one of any scalar type, i and j
/// are integers, and n is a number. No 24-bit product is added in 64 bits, as Clang 22 drops its
/// masks.
struct Kind {
  std::vector<std::string_view> types, expressions;
};

std::vector<Kind> all_kinds() {
  // clang-format off
  return {
    {{"u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"},
     {"a + b", "a - b", "a * b + c", "a + b + c", "a & b | c", "a ^ ~b", "(a & b) | (~a & c)",
      "u64(a) << (i & 63)", "a >> (i & (8 * sizeof(T) - 1))", "(u64(a) << n % 5) + b",
      "a >> n % 8 & 63", "a / (u8(i) + 1)", "a % (u8(i) | T(2) << n % 5 | 1) + c",
      "u64(a) / (u64(i) | 1)", "E(min)(a, b)", "E(max)(E(min)(a, b), c)", "E(add_sat)(a, b)",
      "E(sub_sat)(a, b)", "a < b ? c : T(i)", "a >= b || i == j", "s64(s32(i)) * s32(j) + a",
      "u64(u32(i)) * u32(j) >> 32", "u32(i & 0xffffff) * u32(j & 0xffffff) + u32(a)",
      "s16(i) * s8(j >> 4)", "__builtin_popcountl(a)", "__builtin_clzg(u32(i), 32)",
      "__builtin_ctzg(u64(a), 64)", "__builtin_rotateleft32(i, j)", "__builtin_bswap32(i)",
      "E(bitreverse)(a)", "whole(x)", "(i & 0xff00) | (u32(j) >> 16 & 0xff) | u32(a) << 24"}},
    {{"f16", "f32", "f64"},
     {"a + b", "a - b", "-a * E(abs)(b)", "a / b", "a / T(i)", "E(fma)(a, b, -c)",
      "E(sqrt)(E(abs)(a))", "E(min)(a, b)", "E(max)(a, E(max)(b, c))", "E(floor)(a)",
      "E(ceil)(a)", "E(trunc)(a)", "E(rint)(a)", "E(copysign)(a, b)", "a <= b ? c : -c", "x",
      "i", "__builtin_ldexp(a, s8(i))", "f32(a) * f32(x)", "E(min)(E(max)(a, T(0)), T(1))",
      "__builtin_isnormal(a) ? b : c"}},
    {{"u16x2", "s16x2"},
     {"a + b", "a - b.yx", "a * b.xx + c", "a << (b & 15)", "a >> (b & 15)", "E(min)(a, b)",
      "E(max)(a.yy, b)", "E(add_sat)(a, b)", "E(sub_sat)(a, b)", "__builtin_bit_cast(T, u32(i))"}},
    {{"f16x2", "f32x2"},
     {"a + b.yx", "a * -b", "E(fma)(a.xx, b, c)", "E(min)(a, b)", "E(max)(a, b.yy)", "a / b",
      "__builtin_convertvector(f32x2{f32(x), f32(i)}, T)"}}};
  // clang-format on
}

bool has_word(std::string_view text, std::string_view wanted) {
  std::string words(text);
  std::ranges::replace_if(words, [](char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  return fmt::format(" {} ", words).find(fmt::format(" {} ", wanted)) != std::string::npos;
}

class Generator {
 public:
  explicit Generator(u32 seed) : random_(seed) {}

  std::string program() {
    std::string text =
        fmt::format("#define THREADS {}\n#define FUNCTIONS {}\n{}", threads, functions, prelude);
    std::string calls;
    for (unsigned i = 0; i < functions; ++i) {
      text += fmt::format("FUNCTION u64 part{}(u64 seed) {{\n{}}}\n", i, body());
      calls += fmt::format("  out[{0}] = part{0}(thread * FUNCTIONS + {0});\n", i);
    }
    return text + fmt::format("FUNCTION void all(u32 thread, u64* out) {{\n{}}}\n", calls);
  }

 private:
  std::string_view pick(const std::vector<std::string_view>& list) {
    return list[random_() % list.size()];
  }

  /// Names a variable of the type, declaring a new one now and then.
  std::string variable(std::string_view type) {
    unsigned& count = counts_[type];
    const unsigned index = random_() % (count + 1);
    if (index == count)
      text_ += fmt::format("  {0} {0}_{1} = tidy(make<{0}>(seed));\n", type, count++);
    return fmt::format("{}_{}", type, index);
  }

  std::string body() {
    counts_.clear();
    text_ = "  u64 sum = 0;\n";
    for (unsigned i = 0; i < statements; ++i) {
      const Kind& kind = kinds_[std::array{0, 0, 0, 1, 1, 1, 2, 3}[random_() % 8]];
      const std::string_view type = pick(kind.types);
      const std::string_view expression = pick(kind.expressions);
      std::string block = fmt::format("using T = {}; const u8 n = {};", type, random_() % 64);
      const auto bind = [&](std::string_view name, std::string_view of) {
        if (!has_word(expression, name)) return;
        block += fmt::format(" auto {} = {};", name, variable(of));
      };
      for (const char* name : {"a", "b", "c"}) bind(name, type);
      for (const char* name : {"i", "j"}) bind(name, pick(kinds_[0].types));
      bind("x", pick(kinds_[random_() % 2].types));
      const std::string result = variable(type);
      text_ += fmt::format("  {{ {} sum = sum * 31 + bits({} = tidy(T({}))); }}\n", block, result,
                           expression);
    }
    return text_ + "  return sum;\n";
  }

  std::vector<Kind> kinds_ = all_kinds();
  std::mt19937 random_;
  std::map<std::string_view, unsigned> counts_;
  std::string text_;
};

/// Checks each function of a program that defines `all`.
void expect_same_as_host(const std::string& program) {
  const std::string options = "-O2 -w -fwrapv -ffp-contract=off -std=c++20";
  const std::string printed =
      run_on_host(program + std::string(host_main), options + " -O0 -DDEVICE=");
  std::vector<u64> expected(threads * functions);
  ASSERT_EQ(printed.size(), expected.size() * sizeof(u64));
  std::memcpy(expected.data(), printed.data(), printed.size());
  for (const char* chip : {"gfx942", "gfx950"}) {
    const Device device = make_device(chip);
    const Buffer out = device.allocate(printed.size());
    const Image image(compile_hip(program + std::string(kernel), chip,
                                  options + " '-DDEVICE=__attribute__((device))'"));
    device.load(image).kernel("k").launch({{1}, {threads}}, {out});
    const std::size_t agreeing =
        std::ranges::mismatch(expected, out.as<u64>()).in1 - expected.begin();
    EXPECT_EQ(agreeing, expected.size())
        << fmt::format("part{} differs in thread {} on {}:\n{}", agreeing % functions,
                       agreeing / functions, chip, program);
  }
}

TEST(RandomPrograms, AgreeWithTheHost) {
  expect_same_as_host(Generator(GTEST_FLAG_GET(random_seed)).program());
}

TEST(RandomPrograms, DivisionIsCorrectlyRoundedOverTheWholeRange) {
  expect_same_as_host(
      fmt::format("#define THREADS {}\n#define FUNCTIONS {}\n{}", threads, functions, prelude) + R"(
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
FUNCTION void all(u32 thread, u64* out) {
  for (u64 i = 0, seed = thread; i < FUNCTIONS; ++i) {
    out[i] = 0;
    for (int j = 0; j < 16; ++j) {
      out[i] = mix(out[i]) + (i % 2 ? quotient<f32, u32, 23>(seed) : quotient<f64, u64, 52>(seed));
    }
  }
})");
}

}  // namespace
}  // namespace lanewise::testing
