// Compiled code must do what the interpreter does, above all when the data that it was compiled for
// changes. Each kernel first runs on tame inputs, so that it is sampled and bets are made.
#include <bit>
#include <random>
#include <regex>

#include "executive/interpreter/registry.h"
#include "executive/jit/tiering.h"
#include "parser/load.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

using Words = std::vector<u32>;
constexpr u32 threads = 256, words_each = 8;

/// The output, or the diagnostic without its addresses.
struct Outcome {
  Words words;
  std::string fault;
  bool operator==(const Outcome&) const = default;
};

class Runner {
 public:
  Runner(const Image& image, const std::string& jit)
      : device_(settings(image, jit)), kernel_(device_.load(image).kernel("k")) {}

  [[nodiscard]] Outcome run(Words inputs, u32 block = 128) const {
    inputs.resize(threads * words_each, 0x3f80'0000);
    const Buffer out = device_.allocate(inputs.size() * 4, "out");
    const Buffer in = device_.allocate(inputs.size() * 4, "in");
    std::ranges::copy(inputs, in.as<u32>().begin());
    std::string fault;
    try {
      kernel_.launch({.grid = {threads / block}, .block = {block}}, {out, in});
    } catch (const Error& error) {
      fault = std::regex_replace(error.what(), std::regex("0x[0-9a-f]{9,}"), "ADDRESS");
    }
    return {download(out), fault};
  }

 private:
  static Settings settings(const Image& image, const std::string& jit) {
    Settings settings = Settings::from_environment();
    settings.device = image.default_device();
    settings.jit = jit;
    settings.threads = 1;
    settings.step_limit = 1 << 22;
    return settings;
  }

  Device device_;
  Kernel kernel_;
};

/// Returns the last outcome.
Outcome compare(const Image& image, const Words& tame, const std::vector<Words>& others = {}) {
  const Runner interpreted(image, "off"), compiled(image, "always");
  Outcome expected = interpreted.run(tame);
  EXPECT_EQ(expected.fault, "");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(compiled.run(tame), expected) << "launch " << i;
  EXPECT_EQ(compiled.run(tame, 40), interpreted.run(tame, 40)) << "with partial waves";
  for (const Words& inputs : others) {
    expected = interpreted.run(inputs);
    const Outcome got = compiled.run(inputs);
    EXPECT_EQ(got.fault, expected.fault);
    EXPECT_EQ(got.words, expected.words);
  }
  return expected;
}

Image ptx(const std::string& body) {
  return Image(PtxKernel{body, ".shared .align 16 .b8 tile[4096];"}.text());
}

Words random_below(u64 limit) {
  std::mt19937 random(limit);
  return sequence(threads, [&](u32) { return random() % limit; });
}

/// `tame`, but for one lane in the middle of a wave.
Words but_one(Words tame, u32 value) {
  tame[77] = value;
  return tame;
}

TEST(Jit, ReplacesHandlers) {
  const ir::Kernel kernel = parser::load(PtxKernel{"add.u32 %r1, %r0, 1;"}.text(), "").kernels[0];
  const numerics::VectorLevel level = executive::Registry::best_level();
  if (level == numerics::VectorLevel::portable) GTEST_SKIP() << "the JIT needs AVX2";
  executive::Program program(kernel, level);
  const auto interpreted = program.steps;
  executive::jit::attach(program, level, executive::jit::Mode::always);
  EXPECT_NE(program.steps, interpreted);
}

TEST(Jit, RefusesAnUnknownMode) {
  EXPECT_THAT([] { Device({.jit = "on"}); }, Fails(ErrorKind::invalid_value, {"auto, off or"}));
}

TEST(Jit, LoadsInEveryPattern) {
  const Image image = ptx(R"(
    mad.wide.u32 %d0, %r0, 16, %in;
    ld.global.v4.u32 {%r2, %r3, %r4, %r5}, [%d0];
    mad.wide.u32 %d1, %r0, 4, %in;
    ld.global.u32 %r6, [%d1+4]; ld.global.s8 %r7, [%d1+3]; ld.global.u16 %r8, [%d1+6];
    mad.lo.u32 %r1, %r2, 3, %r3; mad.lo.u32 %r1, %r1, 3, %r4; mad.lo.u32 %r1, %r1, 3, %r5;
    mad.lo.u32 %r1, %r1, 3, %r6; mad.lo.u32 %r1, %r1, 3, %r7; mad.lo.u32 %r1, %r1, 3, %r8;)");
  const std::function<u32(u32)> patterns[]{
      std::identity{}, [](u32 i) { return i / 32; }, [](u32 i) { return i / 3; },
      [](u32 i) { return 511 - 2 * i; }, [](u32 i) { return i % 32 * 16 + i / 32; }};
  for (const auto& pattern : patterns) {
    const Words tame = sequence(threads, pattern);
    const Outcome last = compare(image, tame, {random_below(512), but_one(tame, 512)});
    EXPECT_THAT(last.fault, ::testing::HasSubstr("thread (77, 0, 0)"));
  }
}

TEST(Jit, TestsTheLastByteOfAccessesThatShareATest) {
  const Image image = ptx(R"(
    cvt.u64.u32 %d0, %r0; add.u64 %d0, %d0, %in;
    ld.global.u32 %r1, [%d0]; ld.global.u32 %r2, [%d0+-8]; ld.global.u32 %r3, [%d0+64];
    add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, %r3;)");
  const auto from = [](u32 start) {
    return sequence(threads, [=](u32 i) { return start + 4 * i; });
  };
  constexpr u32 last = threads * (words_each - 1) * 4 - 64;
  EXPECT_EQ(compare(image, from(8), {from(last)}).fault, "");
  for (const u32 start : {4U, 10U, last + 4})
    EXPECT_NE(compare(image, from(8), {from(start)}).fault, "");
}

TEST(Jit, StoresOnlyActiveLanes) {
  const Image image = ptx(R"(
    and.b32 %r2, %r0, 1; setp.ne.u32 %p0, %r2, 0;
    mad.wide.u32 %d0, %i, 16, %out;
    @%p0 st.global.v2.u32 [%d0+1024], {%r0, %i};
    @!%p0 st.global.u32 [%d0+1036], %r0;
    mov.u32 %r3, tile; mov.u32 %r4, %tid.x; mad.lo.u32 %r3, %r4, 4, %r3;
    @%p0 st.shared.u8 [%r3+1], %r0;
    @!%p0 bra SKIP;
    st.shared.u16 [%r3+2], %i;
    SKIP: bar.sync 0;
    ld.shared.u32 %r1, [%r3+4];)");
  for (const Words& tame : {Words(threads, 1), Words(threads, 2), random_below(256)})
    compare(image, tame, {random_below(100), but_one(tame, 7), but_one(tame, 8)});
}

TEST(Jit, CarriesWhenLanesWrap) {
  const Image image = ptx(R"(
    mul.wide.u32 %d0, %r0, 12; mul.wide.s32 %d1, %r0, 4; cvt.s64.s32 %d2, %r0;
    add.u64 %d0, %d0, %d1; sub.u64 %d0, %d0, %d2; shl.b64 %d3, %d0, 3;
    mov.b64 {%r2, %r3}, %d3; xor.b32 %r1, %r2, %r3;
    sub.u64 %d4, %d3, %d3; add.u64 %d4, %d4, %in;
    ld.global.u32 %r4, [%d4]; add.u32 %r1, %r1, %r4;)");
  std::vector<Words> others;
  for (const u32 edge : {0U, 1U << 31, 1U << 28, 0x1555'5555U, 0x0222'2222U})
    others.push_back(sequence(threads, [=](u32 i) { return edge - 100 + i; }));
  compare(image, sequence(threads), others);
}

TEST(Jit, AppliesNanRulesThatNoSampleNeeded) {
  const Words tame = sequence(threads, [](u32 i) { return std::bit_cast<u32>(1.0F + i); });
  const std::vector others{but_one(tame, 0xff81'2345), but_one(tame, 0x7f80'0000),
                           random_below(u64{1} << 32)};
  for (const std::string end :
       {"mov.b32 %r1, %r3;", "selp.b32 %r1, %r2, %r4, 1;", "fma.rn.f16x2 %r1, %r0, %r0, %r0;"}) {
    compare(
        ptx("sub.rn.f32 %r2, %r0, %r0; fma.rn.f32 %r3, %r2, %r0, %r0; sqrt.rn.f32 %r4, %r0;" + end),
        tame, others);
  }
  compare(
      AmdKernel{.body = "v_sub_f32 v3, v2, v2\nv_fma_f32 v1, v3, v2, v2", .by_llvm = false}.image(),
      tame, others);
}

TEST(Jit, LetsLanesLeaveALoopOneByOne) {
  const Image nvidia = ptx(R"(
    mov.u64 %d0, %in; mov.u32 %r1, 0; mov.u32 %r2, 0;
    LOOP: ld.global.u32 %r3, [%d0]; add.u64 %d0, %d0, 4;
    mad.lo.u32 %r1, %r1, 3, %r3; add.u32 %r2, %r2, 1; xor.b32 %r5, %r1, %i;
    setp.lt.u32 %p0, %r2, %r0; @%p0 bra LOOP;
    add.u32 %r1, %r1, %r5;)");
  const Image amd = AmdKernel{.body = R"(
    s_mov_b32 s10, 0
    again: s_add_u32 s10, s10, 1
    v_mad_u32_u24 v1, v1, 3, v0
    v_xor_b32 v3, s10, v1
    v_cmp_gt_u32 vcc, v2, s10
    s_and_b64 exec, exec, vcc
    s_cbranch_execnz again
    s_mov_b64 exec, -1
    v_add_u32 v1, v1, v3)",
                              .by_llvm = false}
                        .image();
  for (const Image& image : {nvidia, amd}) {
    for (const Words& tame : {Words(threads, 20), random_below(40)}) {
      const Outcome last = compare(image, tame, {random_below(50), but_one(tame, ~0U)});
      EXPECT_THAT(last.fault, ::testing::ContainsRegex("still looping|past the end"));
    }
  }
}

TEST(Jit, KeepsLocalArraysInBounds) {
  const Image image = ptx(R"({ .local .align 8 .b32 a[4];
    mov.u64 %d0, a; cvt.u64.u32 %d1, %r0; add.u64 %d1, %d0, %d1;
    st.local.v2.u32 [%d0], {%i, %r0}; st.local.u32 [%d1], %i; ld.local.u32 %r1, [%d0+4]; })");
  const Words tame(threads, 4);
  EXPECT_NE(
      compare(image, tame, {Words(threads, 12), but_one(tame, 0), Words(threads, 1 << 20)}).fault,
      "");
}

}  // namespace
}  // namespace lanewise::testing
