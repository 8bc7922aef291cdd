// The bits of every exact form are in tests/recordings. This file has what a digest cannot show.
#include <bit>
#include <cmath>
#include <random>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

u32 bits_of(float value) { return std::bit_cast<u32>(value); }

TEST(Arithmetic, ValuesThatOtherToolsGotWrong) {
  const std::string widen = "cvt.rn.f16x2.e4m3x2 %r2, %h0; cvt.f32.f16 %r1, %r2;";
  const std::string from_e4m3 = "cvt.u16.u32 %h0, %r0;" + widen;
  const std::string result = "cvt.u32.u16 %r1, %h1;";
  const std::string to_e4m3 = "cvt.rn.satfinite.e4m3x2.f32 %h1, 0.0, %r0;" + result;
  const std::string to_e5m2 = "cvt.rn.satfinite.e5m2x2.f32 %h1, 0.0, %r0;" + result;
  const std::string halves = "mov.b32 {%h0, %h1}, %r0;";
  const std::tuple<std::string, u32, u32> cases[] = {
      {from_e4m3, 0x38, bits_of(1)},
      {from_e4m3, 0x7e, bits_of(448)},
      {from_e4m3, 0x7f, 0x7fff'ffff},
      {from_e4m3, 0x80, bits_of(-0.0F)},
      {to_e4m3, bits_of(466), 0x7e},
      {to_e5m2, bits_of(61440), 0x7b},
      {to_e4m3, bits_of(464), 0x7e},
      {to_e4m3, 0x3f88'0001, 0x39},       // Rounding by way of f16 gives 0x38.
      {to_e4m3, bits_of(126.24F), 0x70},  // The carry reaches the exponent.
      {"cvt.rn.satfinite.e5m2x2.f16x2 %h1, %r0;" + result, 0x3c80, 0x3c},
      {halves + "add.sat.f16 %h1, %h0, %h0;" + result, 0x3a00, 0x3c00},
      {halves + "mov.b16 %h2, 1; fma.rn.f16 %h1, %h0, %h1, %h2;" + result, 0x3a00'3d56, 0x3c01},
      {halves + "cvt.f32.f16 %r1, %h0;", 0x3c00, bits_of(1)},
  };
  for (const auto& [body, input, expected] : cases)
    EXPECT_EQ(PtxKernel{body}.run({input})[0], expected) << body << " of " << std::hex << input;
}

TEST(Arithmetic, ApproximationsAreWithinTheManualsBounds) {
  struct Bound {
    const char* name;
    double (*function)(double);
    double relative, absolute, largest_input = HUGE_VAL;
  };
  const Bound bounds[] = {
      {"ex2", std::exp2, 0x1p-22, 0x1p-149, 127},
      {"lg2", std::log2, 0x1p-22, 0x1p-22},
      {"tanh", std::tanh, 0x1p-11, 0},
      {"sin", std::sin, 0, std::exp2(-20.5), 2 * M_PI},
      {"cos", std::cos, 0, std::exp2(-20.5), 2 * M_PI},
      {"sqrt", std::sqrt, 0x1p-23, 0},
      {"rcp", [](double x) { return 1 / x; }, 0x1p-23, 0x1p-149},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }, std::exp2(-22.9), 0}};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<u32> inputs = sequence(1 << 16, [&](u32 i) -> u32 {
    return i % 2 == 0 ? random() : (random() & 0x87ff'ffff) + bits_of(1.0F / 256);
  });
  for (const auto& [name, function, relative, absolute, largest_input] : bounds) {
    const std::vector<u32> results =
        PtxKernel{fmt::format("{}.approx.f32 %r1, %r0;", name)}.run(inputs, 256);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const double x = std::bit_cast<float>(inputs[i]), exact = function(x);
      if (std::isnan(exact)) {
        ASSERT_EQ(results[i], 0x7fff'ffffU) << name << " of " << x;
      } else if (std::abs(x) <= largest_input && std::abs(exact) < 0x1p127) {
        ASSERT_NEAR(std::bit_cast<float>(results[i]), exact, relative * std::abs(exact) + absolute)
            << name << " of " << x;
      }
    }
  }
}

TEST(Arithmetic, AnApproximationIsFoldedOnlyIfEveryPathGivesAConstant) {
  const u32 folded = bits_of(-1), from_unit = folded - 2;
  const auto log_of_half = [](const std::string& before) {
    return PtxKernel{before + "lg2.approx.f32 %r1, %r2;"}.run({bits_of(0.5F)})[0];
  };
  const std::string either = "mov.b32 %r2, %r0; setp.eq.u32 %p0, %r0, 0;";
  EXPECT_EQ(log_of_half("mov.b32 %r2, %r0;"), from_unit);
  EXPECT_EQ(log_of_half("mov.f32 %r2, 0.5; setp.eq.u32 %p0, %r0, 0; @%p0 bra on; on:"), folded);
  EXPECT_EQ(log_of_half(either + "@%p0 mov.f32 %r2, 0.25;"), from_unit);
  EXPECT_EQ(log_of_half(either + "@!%p0 bra on; mov.f32 %r2, 0.25; on:"), from_unit);
}

TEST(Arithmetic, APowerThatALaterBlockReadsOutlivesItsReciprocal) {
  const std::string body =
      "ex2.approx.ftz.f32 %r2, %r0; rcp.approx.ftz.f32 %r1, %r2;"
      "setp.eq.u32 %p0, %r0, 0; @%p0 bra end; bra on; on: sub.rn.f32 %r1, %r2, %r1; end:";
  EXPECT_EQ(PtxKernel{body}.run({bits_of(1)})[0], bits_of(1.5F));
}

TEST(Arithmetic, ApproximateDivisionKeepsItsStatedRange) {
  const std::vector<u32> divisors{bits_of(4), bits_of(0x1p127F), bits_of(0x1p-130F)};
  EXPECT_EQ(PtxKernel{"div.full.f32 %r1, 0.125, %r0;"}.run(divisors),
            (std::vector{bits_of(0x1p-5F), bits_of(0x1p-130F), bits_of(0x1p127F)}));
  EXPECT_EQ(PtxKernel{"div.approx.f32 %r1, 0.125, %r0;"}.run(divisors),
            (std::vector{bits_of(0x1p-5F), 0U, bits_of(0x1p127F)}));
}

TEST(Arithmetic, AProductThatALaterBlockReadsIsNotFused) {
  // The square of this input is 1 + 2^-11 + 2^-24, and rounding loses the last term.
  const std::string square_less_one = "mul.f32 %r2, %r0, %r0; sub.f32 %r1, %r2, 1.0;";
  const std::string later = "setp.ne.u32 %p0, %r0, 0; @%p0 bra end; mov.b32 %r1, %r2; end:";
  const std::vector<u32> input{bits_of(1 + 0x1p-12F)};
  EXPECT_EQ(PtxKernel{square_less_one}.run(input)[0], bits_of(0x1p-11F + 0x1p-24F));
  EXPECT_EQ(PtxKernel{square_less_one + later}.run(input)[0], bits_of(0x1p-11F));
}

struct Verdict {
  const char *instruction, *target, *version;
  std::optional<ErrorKind> error;
  const char* message = "";
};

/// Whether each line is valid is the verdict of ptxas 13.0.
TEST(Arithmetic, TakesAndRefusesWhatPtxasDoes) {
  constexpr ErrorKind invalid = ErrorKind::invalid_ptx, unsupported = ErrorKind::unsupported;
  const Verdict verdicts[] = {
      {"shfl.up.b32 %r1, %r0, 1, 0", "sm_70", "6.3"},
      {"shfl.up.b32 %r1, %r0, 1, 0", "sm_61", "9.0"},
      {"shfl.up.b32 %r1, %r0, 1, 0", "sm_70", "6.4", invalid, "from .version 6.4 on"},
      {"vote.all.pred %p0, %p1", "sm_90", "9.0", invalid, "not legal for sm_90"},
      {"mad.f32 %r1, %r0, %r0, %r0", "sm_35", "3.1"},
      {"mad.f32 %r1, %r0, %r0, %r0", "sm_35", "3.2", invalid},
      {"cvt.rn.f16x2.e4m3x2 %r1, %h0", "sm_90", "7.8"},
      {"cvt.rn.f16x2.e4m3x2 %r1, %h0", "sm_89", "8.0", invalid, ".version 8.1"},
      {"cvt.rn.f16x2.e4m3x2 %r1, %h0", "sm_86", "9.0", invalid, "sm_89"},
      {"cvt.sat.s32.u16 %r1, %h0", "sm_90", "9.0", invalid},
      {"cvt.rn.bf16.s32 %h1, %d0", "sm_90", "9.0", invalid, "'%d0'"},
      {"fma.rn.oob.f16 %h1, %h0, %h0, %h0", "sm_89", "9.0", invalid, "sm_90"},
      {"add.u32 _, %r0, %r0", "sm_90", "9.0", invalid, "expected a register"},
      {"add.u32 %r1, (%r0), (1 + 2)", "sm_90", "9.0", invalid, "expected a register"},
      {"add.s16x2 %r1, %r0, 1", "sm_90", "9.0", invalid},
      {"mov.v4.b64 {%d0, %d1, %d2, %d3}, {0, 1, 2, 3}", "sm_90", "9.0", invalid, "128 bits"},
      {"bfe.u32 %r1, %r0, 256, 1", "sm_90", "9.0", invalid, "0 to 255"},
      {"vadd.u32.u32.u32 %r1, %r0.b4, %r0", "sm_90", "9.0", invalid, "'.b4'"},
      {"vadd.u32.u32.u32.add %r1, %r0, %r0", "sm_90", "9.0", invalid, "fourth operand"},
      {"vadd4.u32.u32.u32 %r1, %r0.b32, %r0, %r0", "sm_90", "9.0", invalid, "4 digits"},
      {"vmad.s32.s32.s32 %r1, -%r0, %r0, -%r0", "sm_90", "9.0", invalid},
      {"fma.rz.bf16 %h1, %h0, %h0, %h0", "sm_90", "9.0", unsupported, "'fma.rz.bf16'"},
      {"add.f32x2 %d1, %d0, %d0", "sm_90", "9.0", invalid, "sm_100"},
      {"add.f32x2 %d1, %d0, %d0", "sm_100", "9.0"},
      {"add.f32.f16 %r1, %h0, %r0", "sm_100", "9.0"},
      {"max.f32 %r1, %r0, %r0, %r0", "sm_100", "9.0"},
      {"cvt.rn.f16x2.e2m3x2 %r1, %h0", "sm_100", "9.0", invalid, "sm_100a"},
      {"cvt.rn.f16x2.e2m3x2 %r1, %h0", "sm_100a", "9.0"},
      {"cvt.rs.f16x2.f32 %r1, %r0, %r0, %r0", "sm_100a", "9.0"},
  };
  const Device device = make_device("sm_100");
  for (const auto& [instruction, target, version, error, message] : verdicts) {
    std::string text = PtxKernel{.body = std::string(instruction) + ';', .target = target}.text();
    text.replace(text.find("9.0"), 3, version);
    SCOPED_TRACE(fmt::format("{} for {} in PTX {}", instruction, target, version));
    const auto load = [&] { (void)device.load(Image(text)).kernel("k"); };
    if (error) {
      EXPECT_THAT(load, Fails(*error, {message}));
    } else {
      EXPECT_NO_THROW(load());
    }
  }
}

}  // namespace
}  // namespace lanewise::testing
