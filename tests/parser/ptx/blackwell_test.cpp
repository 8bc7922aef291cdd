// The conversions and arithmetic that sm_100 adds.
#include <bit>
#include <cmath>

#include "tests/support/kernels.h"
#include "tests/support/matrix_terms.h"

namespace lanewise::testing {
namespace {

using ::testing::Each;

std::vector<u32> run(const std::string& body, const std::vector<u32>& inputs,
                     const std::string& sm = "sm_100") {
  std::string text = PtxKernel{".reg .b8 %b;" + body, "", sm + "a"}.text();
  text.replace(text.find("9.0"), 3, "9.2");
  const Device device = make_device(sm);
  const Buffer out = device.allocate(inputs.size() * sizeof(u32));
  const u32 threads = inputs.size(), block = std::min(threads, 256U);
  device.load(Image(text))
      .kernel("k")
      .launch({{threads / block}, {block}}, {out, upload(device, inputs)});
  return download(out);
}

u32 bits_of(float value) { return std::bit_cast<u32>(value); }
u32 result(const std::string& body) { return run(body, {0})[0]; }

TEST(NarrowConversions, RoundEveryBf16AndWidenEveryCode) {
  using enum Encoding::Specials;
  for (const auto& [name, format] : {std::pair{"e2m1", Encoding{2, 1, 1, none}},
                                     {"e2m3", {2, 3, 1, none}},
                                     {"e3m2", {3, 2, 3, none}}}) {
    const u32 sign = 1U << (format.bits() - 1), width = format.bits() == 4 ? 4 : 8;
    const auto value = [&](u32 code) {
      const Term term = decode(code, format);
      return std::ldexp(static_cast<float>(term.significand), term.last);
    };
    const auto nearest = [&](u32 half) {
      const auto x = std::bit_cast<float>(half << 16);
      u32 code = 0;
      while (code + 1 < sign) {
        const float middle = (value(code) + value(code + 1)) / 2;
        if (std::abs(x) < middle || (std::abs(x) == middle && code % 2 == 0)) break;
        ++code;
      }
      return std::signbit(x) && !std::isnan(x) ? code | sign : code;
    };
    const std::vector<u32> expected =
        sequence(1 << 16, [&](u32 half) { return nearest(half) << width | nearest(0x3f80); });
    const std::string narrow = width == 4 ? "%b" : "%h0",
                      give = fmt::format("cvt.u32.u{} %r1, {};", 2 * width, narrow);
    EXPECT_EQ(run(fmt::format("shl.b32 %r0, %i, 16; cvt.rn.satfinite.{}x2.f32 {}, %r0, 1.0; {}",
                              name, narrow, give),
                  sequence(1 << 16)),
              expected);
    EXPECT_EQ(run(fmt::format(
                      "mad.lo.u32 %r0, %i, 65536, 0x3f80; cvt.rn.satfinite.{}x2.bf16x2 {}, %r0; {}",
                      name, narrow, give),
                  sequence(1 << 16)),
              expected);
    EXPECT_EQ(run(fmt::format("cvt.u{0}.u32 {1}, %r0; cvt.rn.relu.f16x2.{2}x2 %r1, {1};", 2 * width,
                              narrow, name),
                  sequence(2 * sign, [&](u32 code) { return code << width | 1; })),
              sequence(2 * sign, [&](u32 code) {
                const auto half = [&](u32 of) {
                  return of < sign ? std::bit_cast<u16>(static_cast<_Float16>(value(of))) : 0U;
                };
                return half(code) << 16 | half(1);
              }));
  }
}

TEST(NarrowConversions, ScalesRoundUpOrDown) {
  const std::vector<u32> inputs{bits_of(1),  bits_of(1.5), bits_of(-3), 0,
                                0x0040'0001, 0x7f00'0001,  0x7f80'0000, 0x7fc0'0000};
  const auto convert = [&](std::string_view how) {
    return run(fmt::format("cvt.{}.ue8m0x2.f32 %h0, 0.0, %r0; cvt.u32.u16 %r1, %h0;", how), inputs);
  };
  EXPECT_EQ(convert("rz"), (std::vector<u32>{127, 127, 128, 0, 0, 254, 255, 255}));
  EXPECT_EQ(convert("rp"), (std::vector<u32>{127, 128, 129, 0, 1, 255, 255, 255}));
  EXPECT_EQ(convert("rp.satfinite"), (std::vector<u32>{127, 128, 129, 0, 1, 254, 254, 255}));
  EXPECT_EQ(run("cvt.u16.u32 %h0, %r0; cvt.rn.bf16x2.ue8m0x2 %r1, %h0;", {0x7f00, 0xfffe}),
            (std::vector<u32>{0x3f80'0040, 0x7fff'7f00}));
}

TEST(NarrowConversions, WidenToBf16WithAScaleEach) {
  const auto widen = [](std::string_view how, std::string_view rest, u32 codes, u32 scales = 0) {
    return result(
        fmt::format("mov.b16 %h0, {0}; cvt.u8.u16 %b, %h0; mov.b16 %h1, {1}; cvt.rn{2}.bf16x2.{3};",
                    codes, scales, how, rest));
  };
  EXPECT_EQ(widen("", "e2m1x2 %r1, %b", 0xf1), 0xc0c0'3f00);
  EXPECT_EQ(widen("", "e4m3x2 %r1, %h0", 0xff01), 0x7fff'3b00);
  EXPECT_EQ(widen(".relu", "e3m2x2 %r1, %h0", 0x3f1f), 0x41e0);
  EXPECT_EQ(widen(".satfinite", "e5m2x2 %r1, %h0", 0xfc7b), 0xff7f'4760);
  const std::string scaled = ".scaled::n2::ue8m0";
  EXPECT_EQ(widen(scaled, "e2m1x2 %r1, %b, %h1", 0xf1, 0x7e82), 0xc040'4080);
  EXPECT_EQ(widen(scaled, "e2m1x2 %r1, %b, %h1", 0x07, 0xfffe), 0x7fff'7f80);
  // 448 overflows, and 1.5 times the least subnormal is a tie.
  EXPECT_EQ(widen(".satfinite" + scaled, "e4m3x2 %r1, %h0, %h1", 0x7e0c, 0xfe00), 0x7f7f'0002);
}

TEST(PackedIntegers, WrapOrSaturateEachPart) {
  for (const auto& [how, expected] : {std::pair<std::string, u32>{"add.u8x4", 0x807f'0001},
                                      {"add.sat.u8x4", 0x80ff'ffff},
                                      {"add.sat.s8x4", 0x7f80'0001},
                                      {"sub.sat.u8x4", 0x7e00'fe00},
                                      {"sub.s8x4", 0x7e81'fe03},
                                      {"min.u8x4", 0x0180'0102},
                                      {"max.relu.s8x4", 0x7f00'0102},
                                      {"add.sat.s16x2", 0x7fff'0101},
                                      {"add.sat.u16x2", 0x817f'ffff}}) {
    EXPECT_EQ(run("mov.b32 %r2, 0x01ff01ff;" + how + " %r1, %r0, %r2;", {0x7f80'ff02}, "sm_120")[0],
              expected)
        << how;
  }
  EXPECT_EQ(run("neg.s8x4 %r1, %r0;", {0x7f80'ff00}, "sm_120")[0], 0x8180'0100);
  EXPECT_EQ(run("add.sat.u32 %r1, %r0, 5;", {~u32{2}}, "sm_120")[0], ~u32{0});
}

TEST(StochasticConversions, EachResultHasItsOwnBits) {
  // Each value is half way between two results, so only the top random bit moves it.
  const std::vector<u32> one_bit = sequence(32, [](u32 bit) { return 1U << bit; });
  const auto moved = [&](const std::string& body, u32 low,
                         const std::vector<std::pair<u32, u32>>& changes) {
    std::vector<u32> expected(32, low);
    for (const auto& [bit, change] : changes) expected[bit] += change;
    EXPECT_EQ(run(body, one_bit), expected) << body;
  };
  moved("cvt.rs.f16x2.f32 %r1, 0f3f801000, 0fbf801000, %r0;", 0x3c00'bc00,
        {{12, 1}, {28, 1 << 16}});
  moved("cvt.rs.bf16x2.f32 %r1, 0f3f808000, 0fbf808000, %r0;", 0x3f80'bf80,
        {{15, 1}, {31, 1 << 16}});
  moved("cvt.rs.satfinite.e4m3x4.f32 %r1, {1.0625, 2.125, 4.25, -1.0625}, %r0;", 0x3840'48b8,
        {{15, 1}, {0, 1 << 8}, {31, 1 << 16}, {16, 1 << 24}});
  moved("cvt.rs.satfinite.e2m1x4.f32 %h0, {0.25, 1.25, 2.5, 5.0}, %r0; cvt.u32.u16 %r1, %h0;",
        0x0246, {{23, 1}, {0, 1 << 4}, {31, 1 << 8}, {8, 1 << 12}});
  EXPECT_EQ(result("not.b32 %r0, %r0; cvt.rs.relu.satfinite.e2m3x4.f32 %r1, {100.0, -1.0, "
                   "0f7fc00000, 1.0}, %r0;"),
            0x1f00'1f08);
}

TEST(StochasticConversions, AreUnbiased) {
  const std::vector<u32> results =
      run("cvt.rs.satfinite.e2m1x4.f32 %h0, {0.0, 0.0, 4.75, 0.125}, %r0; cvt.u32.u16 %r1, %h0;",
          sequence(1 << 16, [](u32 i) { return i % 256 | i / 256 << 16; }));
  EXPECT_EQ(std::ranges::count_if(results, [](u32 codes) { return codes % 16 == 1; }), 1 << 14);
  EXPECT_EQ(std::ranges::count_if(results, [](u32 codes) { return codes / 16 == 7; }), 3 << 13);
}

TEST(PairedArithmetic, FusesOnlyWithItsOwnKind) {
  // (1 + 2^-12)^2 - 1 keeps its last bit only if it is fused.
  const std::string start =
      "add.u32 %r2, %r0, 0x3f800800; mov.b32 %r3, 0fbf800000; mov.b64 %d0, {%r0, %r2}; mov.b64 "
      "%d1, "
      "{%r0, %r3};";
  const std::string upper = "mov.b64 {_, %r1}, %d0;";
  const u32 fused = bits_of(0x1.0008p-11), rounded = bits_of(0x1p-11);
  EXPECT_EQ(result(start + "fma.rn.f32x2 %d0, %d0, %d0, %d1;" + upper), fused);
  EXPECT_EQ(result(start + "mul.f32x2 %d0, %d0, %d0; add.f32x2 %d0, %d0, %d1;" + upper), fused);
  EXPECT_EQ(result(start + "mul.rn.f32x2 %d0, %d0, %d0; add.f32x2 %d0, %d0, %d1;" + upper),
            rounded);
  EXPECT_EQ(result(start + "mul.f32x2 %d0, %d0, %d0;" + upper + "add.f32 %r1, %r1, %r3;"), rounded);
  EXPECT_EQ(result(start + "mul.rp.f32x2 %d0, %d0, %d0;" + upper), 0x3f80'1001);
}

TEST(MixedArithmetic, WidensAndThenRoundsOnce) {
  EXPECT_EQ(result("mov.b16 %h0, 1; add.rp.f32.f16 %r1, %h0, 1.0;"), 0x3f80'0001);
  EXPECT_EQ(result("mov.b16 %h0, 0x4000; sub.f32.bf16 %r1, %h0, 0.5;"), bits_of(1.5));
  EXPECT_EQ(result("mov.b16 %h0, 0x3c01; fma.rn.f32.f16 %r1, %h0, %h0, -1.0;"),
            bits_of(0x1.002p-9));
  EXPECT_EQ(result("mov.b16 %h0, 0x4000; fma.rn.sat.f32.bf16 %r1, %h0, %h0, 0.0;"), bits_of(1));
}

TEST(Extremes, OfThreeAndOfAWarp) {
  EXPECT_EQ(result("min.f32 %r1, 0f7fc00000, 2.0, -3.0;"), bits_of(-3));
  EXPECT_EQ(result("max.abs.f32 %r1, 1.0, 2.0, -3.0;"), bits_of(3));
  EXPECT_EQ(result("max.NaN.f32 %r1, 1.0, 2.0, 0fffc00000;"), 0x7fff'ffff);
  const std::vector<u32> values{bits_of(-0.0), 0xffc0'0000, 0, bits_of(-5), bits_of(-2)};
  for (const auto& [how, expected] : {std::pair{"min", bits_of(-5)},
                                      {"max", 0},
                                      {"max.abs", bits_of(5)},
                                      {"min.abs", 0},
                                      {"min.NaN", 0x7fff'ffff},
                                      {"max.NaN", 0x7fff'ffff}})
    EXPECT_THAT(run(fmt::format("redux.sync.{}.f32 %r1, %r0, 31;", how), values), Each(expected))
        << how;
  EXPECT_THAT(run("redux.sync.max.f32 %r1, %r0, 3;", {0xffc0'0000, 0x7f80'0001}),
              Each(0x7fff'ffff));
}

/// Each verdict is that of ptxas 13.0.
TEST(BlackwellTargets, HaveOnlyTheirOwnInstructions) {
  const std::string mma = "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f16.";
  const std::string operands = ".f16 {%r0, %r1}, {%r0, %r0, %r0, %r0}, {%r0, %r0}, {%r0, %r1};";
  const std::pair<std::string, std::string> cases[] = {
      {"cvt.rn.bf16x2.ue8m0x2 %r1, %h0;", "--yyyyyy"},
      {"cvt.rs.f16x2.f32 %r1, %r0, %r0, %r0;", "---yy---"},
      {"redux.sync.min.f32 %r1, %r0, 1;", "--yyy---"},
      {"add.f32x2 %d0, %d0, %d0;", "-yyyyyyy"},
      {"tcgen05.fence::after_thread_sync;", "--yyyy--"},
      {"tcgen05.shift.cta_group::1.down [%r0];", "---yyy--"},
      {"tcgen05.mma.cta_group::1.kind::i8 [%r0], %d0, %d0, %r0, 0;", "---y-y--"},
      {mma + "e4m3.e5m2" + operands, "--yyyyyy"},
      {mma + "e4m3.e2m1" + operands, "------yy"}};
  for (const auto& [line, expected] : cases) {
    std::string verdicts;
    for (const char* target :
         {"sm_90a", "sm_100", "sm_100f", "sm_100a", "sm_103a", "sm_110a", "sm_120f", "sm_120a"}) {
      const auto parse = [&] { Image(PtxKernel{line, "", target}.text()); };
      verdicts += ::testing::Value(parse, Fails(ErrorKind::invalid_ptx, {"sm_1"})) ? '-' : 'y';
    }
    EXPECT_EQ(verdicts, expected) << line;
  }
}

}  // namespace
}  // namespace lanewise::testing
