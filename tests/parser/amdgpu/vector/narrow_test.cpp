// Conversions to and from fp8, bf8, fp6, bf6 and fp4.
#include <cmath>
#include <random>

#include "tests/parser/amdgpu/vector/wave.h"

namespace lanewise::testing {
namespace {

constexpr u32 inf = 0x7f800000, nan = 0x7fc00000;

// clang-format off
TEST(VectorNarrow, Gfx942HasTheFnuzFormats) {
  expect_cases({"gfx942"}, {
      {"v_cvt_pk_f32_fp8 v[0:1], A; v_cvt_pk_f32_fp8_sdwa v[2:3], A src0_sel:WORD_1", {0x807f7e38}, {f(0.5), f(224), f(240), 0xffc00000}},
      {"v_cvt_f32_bf8 v0, A; v_cvt_f32_bf8_sdwa v1, A src0_sel:BYTE_2; v_cvt_f32_fp8_sdwa v2, A src0_sel:BYTE_3", {0x017f0040}, {f(1), f(57344), f(0x1p-10)}},
      {"v_cvt_f32_fp8 v0, A; v_cvt_f16_f32 v0, v0", {0x80}, {0xfe00}},
      {"v_cvt_pk_fp8_f32 v0, A, B; v_cvt_pk_fp8_f32 v1, -A, C op_sel:[0,0,1]", {f(247), f(248), f(-0.F)}, {0xabcd807f, 0x00ffef12}},
      {fp16_ovfl + "v_cvt_pk_fp8_f32 v0, A, -B; v_cvt_pk_bf8_f32 v1, B, C", {f(248), inf, nan}, {0xabcdff7f, 0xabcd807f}},
      {"v_cvt_sr_fp8_f32 v0, A, B op_sel:[0,0,1,0]; v_cvt_sr_fp8_f32 v1, A, C op_sel:[0,0,1,1]", {f(1.03125), 0xbfffffff, 0xc0000000}, {0xabcd4012, 0x41cdef12}},
      {"v_cvt_sr_bf8_f32 v0, A, B op_sel:[0,0,0,1]", {f(1.125), 0x80000000}, {0xab41ef12}},
  });
}

TEST(VectorNarrow, Gfx950HasTheOcpFormats) {
  expect_cases({"gfx950"}, {
      {"v_cvt_pk_f32_fp8 v[0:1], A; v_cvt_pk_f32_fp8_sdwa v[2:3], A src0_sel:WORD_1", {0x807f7e38}, {f(1), f(448), nan, f(-0.F)}},
      {"v_cvt_pk_f32_bf8 v[0:1], A", {0xfc3c}, {f(1), 0xff800000}},
      {"v_cvt_pk_fp8_f32 v0, A, B; v_cvt_pk_bf8_f32 v1, C, -C", {f(466), f(464), f(61440)}, {0xabcd7e7f, 0xabcdfc7c}},
      {fp16_ovfl + "v_cvt_pk_fp8_f32 v0, A, -B; v_cvt_pk_bf8_f32 v1, C, B", {f(466), inf, f(61440)}, {0xabcdfe7e, 0xabcd7b7b}},
      {"v_cvt_pk_fp8_f32 v0, A, B", {0x3f880001, f(126.24)}, {0xabcd7039}},
      {"v_cvt_scalef32_pk_bf8_f16 v0, A, 1.0", {0x3c80}, {0xabcd003c}},
      {"v_cvt_scalef32_pk_fp4_f32 v0, A, B, 1.0", {f(4), f(6)}, {0xabcdef76}},
      {"v_cvt_scalef32_pk_fp4_f32 v0, A, B, 2.0 op_sel:[0,0,1,1]", {nan, f(-100)}, {0xf7cdef12}},
      // Only the scale's exponent counts. Its least code is 2^-127, and its greatest is NaN.
      {"v_cvt_scalef32_f32_fp8 v0, A, B op_sel:[0,1,0]; v_cvt_scalef32_f32_fp8 v1, A, 0 op_sel:[0,1,0]; v_cvt_scalef32_f32_fp8 v2, A, C", {0x380000, f(-7), inf}, {f(4), 0x00400000, nan}},
      {"v_cvt_scalef32_pk_fp8_f32 v0, A, A, 0; v_cvt_scalef32_pk_fp8_f32 v1, 1.0, 1.0, B", {0x00400000, inf}, {0xabcd3838, 0xabcd7f7f}},
      {flush + "v_cvt_scalef32_pk_fp8_f32 v0, A, A, 0", {0x00400000}, {0xabcd0000}},
      {"v_cvt_scalef32_f16_fp8 v0, A, 2.0 op_sel:[1,0,1]; v_cvt_scalef32_pk_f16_bf8 v1, A, 2.0 op_sel:[1,0,0]", {0x7b3c3800}, {0x4000ef12, 0x7c004000}},
      {"v_cvt_scalef32_pk_f32_fp4 v[0:1], A, 0.5 op_sel:[1,1,0]", {0xf1000000}, {f(0.25), f(-3)}},
  });
}
// clang-format on

TEST(VectorNarrow, Gfx942RefusesScaledConversions) {
  EXPECT_THAT([] { run_wave("gfx942", ".long 0xd23d0000, 0x040e0501", {Lanes{}}, 1); },
              Fails(ErrorKind::invalid_image, {"v_cvt_scalef32_pk_fp4_f32", "gfx950"}));
}

/// A slow model of a format, which rounds by searching its values.
struct Format {
  std::string_view name;
  unsigned exponent_bits, fraction_bits;
  u32 largest;

  [[nodiscard]] unsigned bits() const { return 1 + exponent_bits + fraction_bits; }
  [[nodiscard]] u32 sign() const { return 1U << (bits() - 1); }
  [[nodiscard]] double value(u32 code) const {
    const int field = code % sign() >> fraction_bits, bias = (1 << (exponent_bits - 1)) - 1;
    const double fraction =
        std::ldexp(code & low_bits(fraction_bits), -static_cast<int>(fraction_bits));
    const double size = std::ldexp(fraction + (field > 0 ? 1 : 0), std::max(field, 1) - bias);
    return code >= sign() ? -size : size;
  }
  /// Rounds to nearest, or stochastically if there is a seed. The number must be in range.
  [[nodiscard]] u32 code(double number, std::optional<u32> seed = {}) const {
    const double size = std::abs(number);
    u32 below = 0;
    for (u32 step = sign() / 2; step != 0; step /= 2)
      below += value(below + step) <= size ? step : 0;
    const double part =
        size == value(below) ? 0 : (size - value(below)) / (value(below + 1) - value(below));
    const bool up =
        seed ? part + std::ldexp(*seed, -32) >= 1 : part > 0.5 || (part == 0.5 && below % 2 == 1);
    return (std::signbit(number) ? sign() : 0) + below + (up ? 1 : 0);
  }
};

constexpr Format wide_formats[] = {{"f32", 8, 23}, {"f16", 5, 10}, {"bf16", 8, 7}};
constexpr Format narrow_formats[] = {{"fp8", 4, 3, 0x7e},
                                     {"bf8", 5, 2, 0x7b},
                                     {"fp6", 2, 3, 31},
                                     {"bf6", 3, 2, 31},
                                     {"fp4", 2, 1, 7}};

/// One scaled conversion of `count` random values in each lane.
class Conversion {
 public:
  Conversion(const Format& from, const Format& to, unsigned count)
      : from_(from),
        to_(to),
        count_(count),
        inputs_(34),
        expected_(words(to), lanes_of([](u32) { return old; })) {}

  /// `sources` are the operands ahead of the scale. The values start at v40, and the seed is v72.
  void check(std::string_view form, std::string sources = "", bool interleaved = false) {
    const bool narrows = to_.bits() < from_.bits(), stochastic = form.starts_with("sr");
    for (unsigned lane = 0; lane < 64; ++lane) {
      const int scale = -static_cast<int>(random_() % (narrows ? 7 : 5));
      u32 seed = inputs_[32][lane] = random_();
      inputs_[33][lane] = f(std::ldexp(1.5F, scale));
      for (unsigned i = 0; i < count_; ++i, seed = (seed << 1) ^ (seed >> 31) * 197) {
        const u32 code =
            narrows ? from_.code(std::ldexp(number_near(to_), scale)) : any_code(from_);
        put(inputs_, lane, interleaved ? i / 2 + i % 2 * 16 : i, from_, code);
        const double exact = std::ldexp(from_.value(code), narrows ? -scale : scale);
        put(expected_, lane, i, to_,
            to_.code(exact, stochastic ? std::optional(seed) : std::nullopt));
      }
    }
    if (sources.empty()) sources = registers(40, words(from_)) + (stochastic ? ", v72" : "");
    const std::string code = fmt::format("v_cvt_scalef32_{}{}_{} {}, {}, v73", form, to_.name,
                                         from_.name, registers(0, words(to_)), sources);
    EXPECT_EQ(run_wave("gfx950", code, inputs_, words(to_)), expected_) << code;
  }

 private:
  [[nodiscard]] unsigned words(const Format& format) const {
    return (count_ * format.bits() + 31) / 32;
  }
  static std::string registers(unsigned first, unsigned count) {
    return fmt::format("v[{}:{}]", first, first + count - 1);
  }
  u32 any_code(const Format& format) {
    return random_() % (format.largest + 1) + random_() % 2 * format.sign();
  }
  /// A value of the format, or one that is some sixteenths of the way to its neighbour nearer zero.
  double number_near(const Format& format) {
    const u32 code = any_code(format) | 1;
    const u32 within = code % format.sign() > format.largest ? code - 1 : code;
    return std::lerp(format.value(within), format.value(within - 1), random_() % 17 / 16.);
  }
  static void put(std::vector<Lanes>& rows, unsigned lane, unsigned index, const Format& format,
                  u32 code) {
    for (unsigned i = 0, at = index * format.bits(); i < format.bits(); ++i, ++at) {
      u32& word = rows[at / 32][lane];
      word = (word & ~(1U << at % 32)) | (code >> i & 1) << at % 32;
    }
  }

  Format from_, to_;
  unsigned count_;
  std::vector<Lanes> inputs_, expected_;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
};

TEST(VectorNarrow, EveryScaledConversionMatchesASlowModel) {
  for (const Format& wide : wide_formats) {
    const bool single = wide.bits() == 32;
    for (const Format& narrow : narrow_formats) {
      if (narrow.bits() == 6) {
        Conversion(narrow, wide, 32).check("pk32_");
        Conversion(wide, narrow, 32).check("sr_pk32_");
        Conversion(wide, narrow, 32)
            .check(single ? "2xpk16_" : "pk32_", single ? "v[40:55], v[56:71]" : "", single);
        continue;
      }
      Conversion(narrow, wide, 2).check("pk_");
      Conversion(wide, narrow, 2).check("pk_", single ? "v40, v41" : "");
      const bool nibbles = narrow.bits() == 4;
      Conversion(wide, narrow, nibbles ? 2 : 1).check(nibbles ? "sr_pk_" : "sr_");
      if (!nibbles && wide.name != "bf16") Conversion(narrow, wide, 1).check("");
    }
  }
}

}  // namespace
}  // namespace lanewise::testing
