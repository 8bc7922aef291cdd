// The precision report, through the C++ API.
#include <cmath>
#include <random>

#include "lanewise/precision.h"
#include "tests/support/amd_kernels.h"

namespace lanewise {

void PrintTo(const PrecisionCounts& counts, std::ostream* out) {
  *out << fmt::format("{} values, {} overflow, {} saturate, {} underflow, {} NaN, {} poles",
                      counts.values, counts.overflows, counts.saturations, counts.underflows,
                      counts.nans, counts.poles);
}

namespace testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Counts = PrecisionCounts;
using Kind = PrecisionEntry::Kind;

constexpr float infinity = std::numeric_limits<float>::infinity();

std::vector<u32> floats(const std::vector<float>& values) {
  return sequence(values.size(), [&](u32 i) { return std::bit_cast<u32>(values[i]); });
}

struct Observed {
  std::shared_ptr<PrecisionReport> report = std::make_shared<PrecisionReport>();
  PrecisionData data;

  /// Runs a thread for each input, and checks that the report changes no result.
  Observed(const Image& image, const std::string& device, const std::vector<u32>& inputs, u32 block,
           unsigned threads) {
    Settings settings = Settings::from_environment();
    settings.device = device;
    settings.threads = threads;
    const auto run = [&] {
      const Device gpu(settings);
      const Buffer out = gpu.allocate(inputs.size() * sizeof(u32));
      const u32 size = block == 0 ? inputs.size() : block, blocks = inputs.size() / size;
      gpu.load(image).kernel("k").launch({{blocks}, {size}}, {out, upload(gpu, inputs)});
      return download(out);
    };
    const std::vector<u32> plain = run();
    settings.precision = report;
    EXPECT_EQ(run(), plain);
    data = report->data();
  }

  [[nodiscard]] const PrecisionEntry& entry(std::string_view start = "") const {
    for (const PrecisionEntry& each : data.entries) {
      if (each.place.text.starts_with(start)) return each;
    }
    throw std::runtime_error(fmt::format("no entry for '{}' in\n{}", start, report->table()));
  }
};

Observed observe(const PtxKernel& kernel, const std::vector<u32>& inputs, u32 block = 0,
                 unsigned threads = 1) {
  return {Image(kernel.text(), "k.ptx"), kernel.device, inputs, block, threads};
}

Observed observe(const std::string& body, const std::string& chip, const std::vector<u32>& inputs) {
  return {AmdKernel{.body = body, .chip = chip, .by_llvm = false}.image(), chip, inputs, 0, 1};
}

TEST(Precision, CountsEachEventInPtx) {
  struct Case {
    std::string body;
    std::vector<float> inputs;
    Counts counts;
  };
  const std::string half = " mov.b32 %r1, {%h0, %h0};", wide = " cvt.u32.u64 %r1, %d1;";
  for (const auto& [body, inputs, counts] : std::vector<Case>{
           {"mul.rn.f32 %r1, %r0, %r0;", {1, 0, 1e30, 1e-30, infinity, NAN}, {6, 1, 0, 1}},
           {"mul.rz.f32 %r1, %r0, 2.0;", {3e38, 0x1.fffffep126}, {2, 0, 1}},
           {"mul.ftz.f32 %r1, %r0, 0.5;", {0x1p-126, 0x1p-125}, {2, 0, 0, 1}},
           {"sub.f32 %r1, %r0, %r0;", {1, infinity, NAN}, {3, 0, 0, 0, 1}},
           {"add.sat.f32 %r1, %r0, %r0;", {-1, 5, NAN}, {3}},
           {"rcp.rn.f32 %r1, %r0;", {0, 1e-39, infinity}, {3, 1, 0, 0, 0, 1}},
           {"div.full.f32 %r1, %r0, 0.0;", {0}, {1, 0, 0, 0, 1, 1}},
           {"sqrt.rn.f32 %r1, %r0;", {-1, 0, 4}, {3, 0, 0, 0, 1}},
           {"lg2.approx.f32 %r1, %r0;", {-1, 0, 1}, {3, 0, 0, 0, 1, 1}},
           {"ex2.approx.f32 %r1, %r0;", {-1e30, -infinity, 1e30, 1}, {4, 1, 0, 1}},
           {"sin.approx.f32 %r1, %r0;", {0, infinity}, {2, 0, 0, 0, 1}},
           {"mul.f16x2 %r1, %r0, %r0;", {std::bit_cast<float>(0x7000'0001)}, {2, 1, 0, 1}},
           {"mul.f64 %d1, 1e200, 1e200;" + wide, {0}, {1, 1}},
           {"fma.rn.f64 %d1, 1e-200, 1e-200, 0.0;" + wide, {0}, {1, 0, 0, 1}},
           {"cvt.rn.f16.f32 %h0, %r0;" + half, {65519, 65520, 2e-8, 3e-8}, {4, 1, 0, 1}},
           {"cvt.rn.f16.f64 %h0, 1e300;" + half, {0}, {1, 1}},
           {"cvt.rn.relu.f16.f32 %h0, %r0;" + half, {-1, -1e9}, {2}},
           {"cvt.rn.satfinite.e4m3x2.f32 %h0, %r0, 1.0;" + half,
            {448, 464, 466, -infinity, 0x1p-10},
            {10, 0, 2, 1}},
           {"cvt.rni.sat.s8.f32 %r1, %r0;", {127.4, 127.6, -128.5, -129, 0.1}, {5, 0, 2}},
           {"red.global.add.f32 [%out], %r0;", {2e38, 2e38, 1}, {3, 1}},
           {"setp.eq.u32 %p0, %i, 0; @%p0 mul.f32 %r1, %r0, %r0;", {1, 1e30}, {1}},
       }) {
    Counts found;
    for (const PrecisionEntry& entry : observe({body}, floats(inputs)).data.entries)
      found = entry.counts;
    EXPECT_EQ(found, counts) << body;
  }
}

TEST(Precision, TellsTheVendorsFp8Apart) {
  const std::string e4m3 = "v_cvt_pk_fp8_f32 v1, v2, 1.0", e5m2 = "v_cvt_pk_bf8_f32 v1, v2, 1.0";
  const Observed ocp = observe(e4m3, "gfx950", floats({464, 466}));
  EXPECT_EQ(ocp.entry().counts, (Counts{4, 1, 0, 0, 1}));
  EXPECT_EQ(ocp.data.first_nan->cause, "f32 466 to e4m3 gave nan");
  EXPECT_EQ(ocp.data.first_nan->thread.x, 1);
  EXPECT_EQ(observe(e5m2, "gfx950", floats({61440})).data.first_infinity->cause,
            "f32 61440 to e5m2 gave inf");

  const Observed fnuz = observe(e4m3, "gfx942", floats({247, 248}));
  EXPECT_EQ(fnuz.entry().format, "e4m3fnuz");
  EXPECT_EQ(fnuz.entry().counts, (Counts{4, 1, 0, 0, 1}));
  const std::string saturating = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1\n";
  EXPECT_EQ(observe(saturating + e4m3, "gfx942", floats({247, 248})).entry().counts,
            (Counts{4, 0, 1}));

  const Observed read = observe("v_cvt_f32_fp8 v1, v2", "gfx942", {0x38, 0x80});
  EXPECT_FALSE(read.data.first_nan);
  EXPECT_EQ(read.data.first_nan_read->cause, "e4m3fnuz nan to f32 gave nan");
  EXPECT_FALSE(observe("v_cvt_f32_fp8 v1, v2", "gfx950", {0x80}).data.first_nan_read);
}

TEST(Precision, JudgesAScaledConversionAfterItsScale) {
  const Observed run =
      observe("v_cvt_scalef32_pk_fp4_f32 v1, v2, v2, 4.0", "gfx950", floats({24, 28, 0.5, 4}));
  EXPECT_EQ(run.entry().kind, Kind::narrowing);
  EXPECT_EQ(run.entry().counts, (Counts{8, 0, 2, 2}));
  EXPECT_EQ(run.entry().magnitudes.by_exponent, (std::map<int, u64>{{-3, 2}, {0, 2}, {2, 4}}));
}

TEST(Precision, JudgesAnAmdDivisionByItsResult) {
  const std::string one_over = R"(
    v_div_scale_f32 v3, s[10:11], v2, v2, 1.0
    v_rcp_f32 v4, v3
    v_div_scale_f32 v5, vcc, 1.0, v2, 1.0
    v_fma_f32 v6, -v3, v4, 1.0
    v_fmac_f32 v4, v6, v4
    v_mul_f32 v6, v5, v4
    v_fma_f32 v7, -v3, v6, v5
    v_div_fmas_f32 v3, v7, v4, v6
    v_div_fixup_f32 v1, v3, v2, 1.0)";
  const Observed run = observe(one_over, "gfx942", floats({3, infinity, 0}));
  ASSERT_EQ(run.data.entries.size(), 1);
  EXPECT_EQ(run.entry().counts, (Counts{3, 0, 0, 0, 0, 1}));
  EXPECT_FALSE(run.data.first_nan);
  EXPECT_EQ(run.data.first_infinity->cause, "div(1, 0) in f32 gave inf");
}

TEST(Precision, MeasuresANarrowingAsTheHostDoes) {
  std::mt19937 random(1);
  std::vector<float> inputs(1024);
  Magnitudes magnitudes;
  double errors = 0, sizes = 0, largest = 0;
  for (float& x : inputs) {
    x = std::ldexp(std::uniform_real_distribution<float>(-2, 2)(random), random() % 44 - 30.0);
    const double error = double{static_cast<_Float16>(x)} - x;
    ++magnitudes.by_exponent[std::ilogb(x)];
    errors += error * error;
    sizes += double{x} * x;
    largest = std::max(largest, std::fabs(error));
  }
  const PtxKernel kernel{"cvt.rn.f16.f32 %h0, %r0; cvt.f32.f16 %r1, %h0;"};
  const Observed run = observe(kernel, floats(inputs), 32, 2);
  const PrecisionEntry& entry = run.entry("cvt.rn");
  EXPECT_EQ(entry.magnitudes.by_exponent, magnitudes.by_exponent);
  EXPECT_EQ(entry.error.largest, largest);
  EXPECT_NEAR(entry.error.relative(), std::sqrt(errors / sizes), 1e-12);
  EXPECT_EQ(run.entry("cvt.f32").kind, Kind::arithmetic);
  EXPECT_EQ(observe({"mov.b16 %h0, 1; cvt.rn.f16x2.e4m3x2 %r1, %h0;"}, {0}).entry().kind,
            Kind::arithmetic);
}

TEST(Precision, NamesTheFirstBirthWhateverTheThreads) {
  std::vector<float> inputs(64 * 200, 1);
  for (std::size_t i = 64 * 50 + 37; i < inputs.size(); i += 64) inputs[i] = 1e30;
  const PtxKernel kernel{
      "mov.u32 %r3, 0; again: add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 50; @%p0 bra again;\n"
      "mul.rn.f32 %r2, %r0, %r0;\nsub.rn.f32 %r1, %r2, %r2;"};
  for (const unsigned threads : {1, 4}) {
    const PrecisionData data = observe(kernel, floats(inputs), 64, threads).data;
    EXPECT_EQ(data.first_infinity->cause, "mul(1e+30, 1e+30) in f32 gave inf");
    EXPECT_EQ(data.first_nan->place.text, "sub.rn.f32 %r1, %r2, %r2");
    EXPECT_EQ(data.first_nan->block, (Dim3{50, 0, 0}));
    EXPECT_EQ(data.first_nan->thread, (Dim3{37, 0, 0}));
    EXPECT_EQ(data.entries.at(1).counts.nans, 150);
  }
}

TEST(Precision, ShowsTheShortFp8Accumulator) {
  // Each row of A is 16 and then 2^-6s, and each column of B is 16 and then ones.
  const PtxKernel kernel{R"(
    .shared .align 128 .b8 b[256];
    mov.u32 %r2, b;
    and.b32 %r3, %i, 3;
    setp.eq.u32 %p0, %r3, 0;
    setp.lt.u32 %p1, %i, 64;
    setp.lt.and.u32 %p2, %i, 32, %p0;
    selp.b32 %r4, 0x38383858, 0x38383838, %p2;
    mad.lo.u32 %r5, %i, 4, %r2;
    @%p1 st.shared.b32 [%r5], %r4;
    fence.proxy.async;
    bar.sync 0;
    shr.u32 %r2, %r2, 4;
    or.b32 %r2, %r2, 0x80000;
    mov.b64 %d0, {%r2, 16};
    selp.b32 %r6, 0x08080858, 0x08080808, %p0;
    mov.b32 %r7, 0x08080808;
    wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e4m3 {%r8, %r9, %r10, %r11},
        {%r6, %r6, %r7, %r7}, %d0, 0, 1, 1;
    wgmma.commit_group.sync.aligned;
    wgmma.wait_group.sync.aligned 0;
    mov.b32 %r1, %r8;)"};
  const Observed run = observe(kernel, sequence(128));
  const PrecisionEntry& entry = run.entry("wgmma");
  EXPECT_EQ(entry.counts, Counts{64 * 8});
  EXPECT_EQ(entry.error.result, 256);
  EXPECT_EQ(entry.error.exact, 256.484375);
  EXPECT_THAT(run.report->table(), HasSubstr("0.484375: got 256, exactly 256.484375"));
}

TEST(Precision, NamesAnF16AccumulatorThatOverflows) {
  const Observed run = observe({R"(
    mov.b32 %r2, 0x3c003c00; mov.b32 %r3, 0x6c006c00; mov.b32 %r4, 0;
    mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r5}, {%r2, %r2, %r2, %r2},
        {%r3, %r3}, {%r4, %r4};)"},
                               sequence(32));
  EXPECT_EQ(run.entry().counts, (Counts{128, 128}));
  EXPECT_THAT(run.data.first_infinity->place.text, HasSubstr("mma.sync"));
  EXPECT_EQ(run.data.first_infinity->cause, "a sum of exactly 65536 in f16 gave inf");
}

/// Words whose every byte is one of two codes, mixed differently in each lane.
std::vector<u32> mixed(u32 lanes, u32 first, u32 second) {
  std::mt19937 random(2);
  return sequence(lanes, [&](u32) {
    const u32 choice = (random() & 0x01010101) * 0xff;
    return (first & choice) | (second & ~choice);
  });
}

/// Sums of such short values round nowhere, so any error is a product paired wrongly.
TEST(Precision, FindsNoErrorInSumsThatAreExact) {
  const auto expect_exact = [](const Observed& run, const char* start, u64 values) {
    const PrecisionEntry& entry = run.entry(start);
    EXPECT_EQ(entry.counts, Counts{values}) << entry.place.text;
    EXPECT_EQ(entry.error.largest, 0) << entry.place.text;
    EXPECT_GT(entry.error.squared_exacts, 0) << entry.place.text;
  };
  const std::string d = " {%r1, %r9, %r10, %r11}, ", c = ", {%r2, %r0, %r0, %r2}";
  const std::string two = "{%r0, %r2}", four = "{%r0, %r2, %r2, %r0}", other = "{%r2, %r0}";
  const std::string sync = "mma.sync.aligned.", sparse = "mma.sp.sync.aligned.";
  const std::string eight = "{%r1, %r9, %r10, %r11, %r12, %r13, %r14, %r15}";
  const std::vector<std::pair<std::string, u64>> forms{
      {sync + "m16n8k16.row.col.f32.f16.f16.f32" + d + four + ", " + other + c, 128},
      {sync + "m16n8k8.row.col.f32.tf32.tf32.f32" + d + four + ", " + other + c, 128},
      {sync + "m16n8k32.row.col.f32.e4m3.e5m2.f32" + d + four + ", " + other + c, 128},
      {sparse + "m16n8k16.row.col.f32.bf16.bf16.f32" + d + two + ", " + other + c + ", %r3, 0",
       128},
      {sync + "m8n8k4.row.col.f64.f64.f64.f64 {%d2, %d3}, {%d0}, {%d1}, {%d1, %d0};" +
           "cvt.u32.u64 %r1, %d2",
       64},
      {sync + "m8n8k4.row.col.f32.f16.f16.f32 " + eight + ", " + two + ", " + other +
           ", {%r0, %r0, %r2, %r2, %r0, %r2, %r0, %r2}",
       256}};
  for (const auto& [form, values] : forms) {
    const PtxKernel kernel{
        "shfl.sync.bfly.b32 %r2, %r0, 5, 31, -1; mov.b32 %r3, 0xd894e4c9;"
        "mov.b64 %d0, {0, %r0}; mov.b64 %d1, {0, %r2};" +
        form + ";"};
    const bool bytes = form.find("e4m3") != std::string::npos;
    std::vector<u32> inputs = mixed(32, 0x40404040, 0xc0c0c0c0);
    for (u32& word : inputs) word &= bytes ? ~0U : 0xff000000;
    expect_exact(observe(kernel, inputs), "mma", values);
  }
  for (const auto& [form, values] : std::vector<std::pair<std::string, u64>>{
           {"v_mfma_f32_32x32x8_f16 v[32:47], v[4:5], v[6:7], 1.0", 1024},
           {"v_mfma_f32_4x4x4_16b_f16 v[32:35], v[4:5], v[6:7], 1.0", 256},
           {"v_mfma_f32_16x16x4_f32 v[32:35], v4, v5, 1.0", 256},
           {"v_mfma_f32_16x16x32_fp8_bf8 v[32:35], v[4:5], v[6:7], 1.0", 256},
           {"v_mfma_f64_16x16x4_f64 v[32:39], v[8:9], v[10:11], 1.0", 256},
           {"v_smfmac_f32_16x16x32_f16 v[32:35], v[4:5], v[4:7], v12", 256},
           {"v_mfma_scale_f32_16x16x128_f8f6f4 v[32:35], v[4:7], v[4:7], 1.0, v13, v13 cbsz:4 "
            "blgp:4",
            256}}) {
    const std::string setup = R"(
      v_lshlrev_b32 v5, 8, v2
      v_and_b32 v4, 0xff000000, v2
      v_and_b32 v5, 0xff000000, v5
      v_xor_b32 v6, 0x80000000, v5
      v_mov_b32 v7, v4
      v_mov_b32 v9, v4
      v_mov_b32 v11, v5
      v_mov_b32 v12, 0xd894e4c9
      v_and_b32 v13, 3, v0
      v_add_u32 v13, 126, v13
    )";
    expect_exact(observe(setup + form, "gfx950", mixed(64, 0x40404040, 0xc0c0c0c0)),
                 form.substr(0, 6).c_str(), values);
  }
}

TEST(Precision, ShowsWhatAnMfmaRoundsAway) {
  // 2^24 and four products of 0.25 * 0.25.
  const Observed run = observe(R"(
    v_mov_b32 v4, 0x4b800000
    v_mov_b32 v5, v4
    v_mov_b32 v6, v4
    v_mov_b32 v7, v4
    v_mfma_f32_16x16x4_f32 v[4:7], v2, v2, v[4:7])",
                               "gfx942", floats(std::vector<float>(64, 0.25)));
  EXPECT_EQ(run.entry().error.result, 0x1p24);
  EXPECT_EQ(run.entry().error.exact, 0x1p24 + 0.25);
}

TEST(Precision, AddsUpSourceLinesAndKeepsTextAsText) {
  const PtxKernel kernel{.body = fmt::format(".loc 1 {} 0\n", __LINE__) +  // <b>marked</b>
                                 "cvt.rn.f16.f32 %h0, %r0;\ncvt.rn.f16.f32 %h1, %r0;\n"
                                 ".loc 2 7 0\nmul.rn.f32 %r2, %r0, %r0;\n"
                                 "mov.b32 %r1, {%h0, %h1}; xor.b32 %r1, %r1, %r2;",
                         .before = fmt::format(".file 1 \"{}/tests/executive/precision/"
                                               "report_test.cpp\"\n.file 2 \"<script>.cu\"",
                                               LANEWISE_SOURCE_DIR)};
  const Observed run = observe(kernel, floats({1e5, 1e30}));
  EXPECT_THAT(run.report->table(),
              ::testing::ContainsRegex("report_test.cpp:[0-9]+ +cvt.rn.f16.f32 .x2. +4 +4 "));
  EXPECT_THAT(run.report->html(),
              AllOf(HasSubstr("// &#60;b&#62;marked"), HasSubstr("&#60;script&#62;.cu:7"),
                    HasSubstr("<svg"), Not(HasSubstr("<script")), Not(HasSubstr("http:"))));
}

}  // namespace
}  // namespace testing
}  // namespace lanewise
