// Each planted fault must be found and named, and its correct sibling must pass.
#include "tests/support/amd_kernels.h"
#include "tests/tools/lanewise/command.h"

namespace lanewise::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

/// A thread loads `in` bytes into %x and stores `out` bytes of %y. A fourth parameter is in %s.
std::string ptx_cast(unsigned in, unsigned out, std::string_view body, bool scaled = false) {
  return fmt::format(R"(.version 8.8
.target sm_100a
.address_size 64
.entry cast(.param .u64 out, .param .u64 in, .param .u32 n{0}) {{
  .reg .pred %p; .reg .b8 %b; .reg .b16 %h, %g; .reg .b32 %i, %r, %s; .reg .b64 %a;
  .reg .b{1} %x; .reg .b32 %y;
  mov.u32 %i, %ctaid.x; mov.u32 %r, %ntid.x; mov.u32 %s, %tid.x; mad.lo.u32 %i, %i, %r, %s;
  ld.param.u64 %a, [in]; mad.wide.u32 %a, %i, {2}, %a; ld.global.b{3} %x, [%a];
  {4} {5}
  ld.param.u64 %a, [out]; mad.wide.u32 %a, %i, {6}, %a; st.global.b{7} [%a], %y;
}})",
                     scaled ? ", .param .u64 scales" : "", in == 8 ? 64 : 32, in, 8 * in,
                     scaled ? "ld.param.u64 %a, [scales]; ld.global.u8 %s, [%a];" : "", body, out,
                     8 * out);
}

constexpr std::string_view e4m3 = "cvt.rn.satfinite.e4m3x2.f32 %h, %x, %x; cvt.u32.u16 %y, %h;";

constexpr std::string_view amd_casts = R"(
using u8 = unsigned char;
using u32 = unsigned;
#define CAST(name, Out, In, ...) \
  extern "C" __attribute__((global)) void name(Out* out, const In* in __VA_OPT__(,) __VA_ARGS__, u32 n) { \
    const u32 i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x(); \
    const In x = in[i]; out[i] =
CAST(widen, float, u8) __builtin_amdgcn_cvt_f32_fp8(x, 0); }
CAST(to_fp8, u8, float) __builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false); }
CAST(to_bf8, u8, float) __builtin_amdgcn_cvt_pk_bf8_f32(x, x, 0, false); }
CAST(clamped, u8, float) __builtin_amdgcn_cvt_pk_fp8_f32(__builtin_fminf(__builtin_fmaxf(x, -448), 448), 0, 0, false); }
CAST(early, u8, float) __builtin_fabsf(x) > 448 ? 0x7f : __builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false); }
CAST(lost_nan, _Float16, u8) x == 0x80 ? -0.0F : __builtin_amdgcn_cvt_f32_fp8(x, 0); }
CAST(to_half, _Float16, u8) __builtin_amdgcn_cvt_f32_fp8(x, 0); }
#ifdef __gfx950__
using f32x2 [[clang::ext_vector_type(2)]] = float;
using f16x32 [[clang::ext_vector_type(32)]] = _Float16;
using u32x6 [[clang::ext_vector_type(6)]] = u32;
struct Six { u32 words[6]; };
__attribute__((device)) Six six(u32x6 v) { return {v[0], v[1], v[2], v[3], v[4], v[5]}; }
CAST(to_fp4, u8, f32x2, float s) __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, x.x, x.y, s, 0); }
CAST(swapped, u8, f32x2, float s) __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, x.y, x.x, s, 0); }
CAST(from_fp4, f32x2, u8, float s) __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(x, s, 0); }
CAST(to_fp6, Six, f16x32, float s) six(__builtin_amdgcn_cvt_scalef32_pk32_fp6_f16(x, s)); }
#endif
)";

class Fuzz : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    static const std::string gfx942 =
        compile_hip(std::string(amd_casts), "gfx942", "-O2 -std=c++20");
    static const std::string gfx950 =
        compile_hip(std::string(amd_casts), "gfx950", "-O2 -std=c++20");
    write("942", gfx942);
    write("950", gfx950);
    write("casts.ptx", read_file(LANEWISE_SOURCE_DIR "/examples/casts.ptx", 1 << 20));
  }

  void passes(const std::string& words) const {
    EXPECT_THAT(output("fuzz " + words), ContainsRegex("all [1-9][0-9,]* cases agree"));
  }

  /// The report must match each pattern, and its command must show a failure again.
  void fails(const std::string& words, std::initializer_list<const char*> patterns) const {
    const Result result = lanewise("fuzz " + words);
    ASSERT_EQ(result.status, 1) << words << "\n" << result.out << result.error;
    for (const char* pattern : patterns) EXPECT_THAT(result.out, ContainsRegex(pattern)) << words;
    const std::size_t start = result.out.find("lanewise fuzz");
    ASSERT_NE(start, std::string::npos) << result.out;
    expect_failure(result.out.substr(start + 9, result.out.size() - start - 10), 1, "given input");
  }
};

TEST_F(Fuzz, TellsFnuzFromOcp) {
  passes("cast 942 -k widen --from e4m3fnuz --to f32");
  passes("cast 950 -k widen --from e4m3 --to f32");
  passes("cast 942 -k to_fp8 --from f32 --to e4m3fnuz --quick");
  fails("cast 942 -k widen --from e4m3 --to f32", {"255 of 256", "this is FNUZ", "NaN +3 +0x7f"});
  fails("cast 950 -k widen --from e4m3fnuz --to f32", {"this is OCP"});
  fails("cast 942 -k to_fp8 --from f32 --to e4m3 --quick", {"this is FNUZ: it writes e4m3fnuz"});
  passes("cast 942 -k to_half --from e4m3fnuz --to f16");
  fails("cast 942 -k lost_nan --from e4m3fnuz --to f16",
        {"1 of 256", "NaN +1 +0x80 = nan .* 0x8000 = -0", "reads the FNUZ NaN as -0"});
}

TEST_F(Fuzz, FindsFaultsOfOverflow) {
  passes("cast 950 -k to_fp8 --from f32 --to e4m3 --quick");
  passes("cast 950 -k to_bf8 --from f32 --to e5m2 --quick");
  passes("cast casts.ptx -k to_e4m3 --from f32 --to e4m3 --saturate --quick");
  fails("cast 950 -k to_fp8 --from f32 --to e4m3 --saturate --quick",
        {"overflow .* 0x43e80001 = 464.00003", "this does not saturate"});
  fails("cast 950 -k to_bf8 --from f32 --to e5m2 --saturate --quick",
        {"overflow .* = 61440 +0x7b = 57344 +0x7c = inf"});
  fails("cast casts.ptx -k to_e4m3 --from f32 --to e4m3 --quick", {"this saturates"});
  fails("cast 950 -k early --from f32 --to e4m3 --quick", {"overflow .* 0x43e00001"});
  fails("cast 950 -k clamped --from f32 --to e4m3 --saturate --quick",
        {"NaN .* 0xfe = -448", "for a NaN"});
}

TEST_F(Fuzz, FindsFaultsOfRounding) {
  fails("cast casts.ptx -k to_e4m3_by_f16 --from f32 --to e4m3 --saturate --quick",
        {"this rounds twice, through f16"});
  fails("cast casts.ptx -k to_e4m3_by_f16 --from f32 --to e4m3 --only-input 0x3f880001",
        {"rounding +1 +0x3f880001 = 1.0625001 +0x39 = 1.125 +0x38 = 1"});

  constexpr std::string_view keep_nan =
      "and.b32 %r, %x, 0x7fff; setp.gt.u32 %p, %r, 0x7c00; selp.b32 %y, 0x7f, %y, %p;";
  const auto e5m2 = [&](std::string_view rounding) {
    write("k", ptx_cast(2, 1, fmt::format("{} shr.u32 %y, %y, 8; {}", rounding, keep_nan)));
  };
  e5m2("bfe.u32 %y, %x, 8, 1; add.u32 %y, %y, 0x7f; add.u32 %y, %y, %x;");
  passes("cast k --from f16 --to e5m2");
  e5m2("add.u32 %y, %x, 0x80;");
  fails("cast k --from f16 --to e5m2",
        {"124 of 65,536", "tie +124 +0x0080", "ties away from zero"});
  passes("cast k --from f16 --to e5m2 --round rna");
  // The fraction wraps around, where it should carry into the exponent.
  e5m2(
      "bfe.u32 %y, %x, 8, 1; add.u32 %y, %y, 0x7f; add.u32 %y, %y, %x; bfi.b32 %y, %y, %x, 0, 10;");
  fails("cast k --from f16 --to e5m2", {"rounding|other", "tie +60 +0x0380|other .* 0x0780"});

  write("k", ptx_cast(8, 2, "cvt.rn.f16.f64 %h, %x; cvt.u32.u16 %y, %h;"));
  passes("cast k --from f64 --to f16 --samples 1000");
  write("k", ptx_cast(8, 2, "cvt.rn.f32.f64 %r, %x; cvt.rn.f16.f32 %h, %r; cvt.u32.u16 %y, %h;"));
  fails("cast k --from f64 --to f16 --samples 1000", {"every tie", "rounds twice, through f32"});
}

TEST_F(Fuzz, FindsLostSignsSubnormalsAndBits) {
  write("k", ptx_cast(2, 4, "cvt.u16.u32 %h, %x; cvt.f32.f16 %y, %h;"));
  passes("cast k --from f16 --to f32");
  fails("cast k --from f16 --to f32 --nan propagate", {"NaN +2,04[56]", "the canonical NaN"});
  passes("cast k --from f16 --to f32 --nan canonical");
  fails("cast k --from f16 --to f32 --flush-inputs", {"subnormal +2,046 +0x0001"});
  write("k", ptx_cast(2, 4, "cvt.u16.u32 %h, %x; cvt.f32.f16 %y, %h; add.rn.f32 %y, %y, 0.0;"));
  fails("cast k --from f16 --to f32", {"1 of 65,536", "signed zero +1 +0x8000"});
  write("k", ptx_cast(2, 4, "cvt.rn.f32.u32 %y, %x;"));
  fails("cast k --from f16 --to f32", {"converts the bits as an unsigned integer"});
  passes("cast k --from u16 --to f32");
  write("k", ptx_cast(4, 1, "cvt.rzi.sat.s8.f32 %y, %x;"));
  passes("cast k --from f32 --to s8 --round rz --quick");
  fails("cast k --from f32 --to s8 --quick", {"tie .* = 1.5 +0x02 = 2", "rounds toward zero"});
  write("k", ptx_cast(1, 4, "setp.eq.u32 %p, %x, 7; @%p ret; cvt.rn.f32.u32 %y, %x;"));
  fails("cast k --from u8 --to f32", {"other +1 +0x07 = 7 .* 0xa5a5a5a5"});
}

TEST_F(Fuzz, ChecksScales) {
  constexpr std::string_view ends =
      "max.u32 {0}, {0}, 0x400000; setp.eq.u32 %p, {0}, 0x7f800000; selp.b32 {0}, -1, {0}, %p;";
  write("k", ptx_cast(1, 4, "shl.b32 %y, %x, 23;" + fmt::format(ends, "%y")));
  passes("cast k --from e8m0 --to f32");
  write("k",
        ptx_cast(1, 4, "shl.b32 %y, %x, 23; setp.eq.u32 %p, %x, 255; selp.b32 %y, -1, %y, %p;"));
  fails("cast k --from e8m0 --to f32", {"1 of 256", "0x00 as zero"});

  const std::string product =
      "cvt.u16.u32 %h, %x; cvt.rn.f16x2.e4m3x2 %r, %h; cvt.u16.u32 %h, %r; cvt.f32.f16 %y, %h; "
      "mul.rn.f32 %y, %y, %s;";
  write("k", ptx_cast(1, 4, "shl.b32 %s, %s, 23;" + fmt::format(ends, "%s") + product, true));
  passes("cast k --from e4m3 --to f32 --scale e8m0");
  fails("cast k --from e4m3 --to f32 --scale e8m0 --scale-op divide", {"multiplies by the scale"});
  write("k", ptx_cast(1, 4, "shl.b32 %s, %s, 23;" + product, true));
  fails("cast k --from e4m3 --to f32 --scale e8m0", {"scale 0x00 as zero and 0xff as infinity"});
}

TEST_F(Fuzz, ChecksPackedKernelsInEachPosition) {
  const std::string scaled = " --scale e8m0 --params out,in,scale:f32,n --quick";
  passes("cast 950 -k to_fp4 --from f32 --to e2m1 --packed" + scaled);
  passes("cast 950 -k from_fp4 --from e2m1x2 --to f32" + scaled);
  passes("cast 950 -k to_fp6 --from f16 --to e2m3 --packed --per-thread 32 --only-scale 4" +
         scaled);
  fails("cast 950 -k swapped --from f32 --to e2m1x2 --only-scale 1,2" + scaled,
        {"swaps the two elements"});

  // Only the upper half is wrong, and only for one input.
  write("k", ptx_cast(4, 2,
                      "cvt.rn.satfinite.e5m2x2.f16x2 %h, %x; cvt.u32.u16 %y, %h; shr.u32 %r, %x, "
                      "16; setp.eq.u32 %p, %r, 0x3c80; @%p add.u32 %y, %y, 256;"));
  fails("cast k --from f16 --to e5m2 --saturate --per-thread 2 --samples 0",
        {"1 of 131,072", "tie +1 +0x3c80 = 1.125 +0x3c = 1 +0x3d = 1.25 +in element 1"});
}

TEST_F(Fuzz, FindsOneInputOfAllInTheShardThatHasIt) {
  write("k",
        ptx_cast(4, 1,
                 fmt::format("{} setp.eq.u32 %p, %x, 0x40490fdb; @%p add.u32 %y, %y, 1;", e4m3)));
  const std::string words = "cast k --from f32 --to e4m3 --saturate --shard ";
  fails(words + "19/4096", {"1 of 1,048,576", "rounding +1 +0x40490fdb = 3.1415927"});
  passes(words + "20/4096");
  // Whole runs of inputs are wrong here, and are counted without a look at each.
  fails("cast k --from f32 --to e4m3 --shard 251/4096", {"overflow +524,286 +0x43e80001"});
}

TEST_F(Fuzz, ComparesTwoKernels) {
  passes(
      "diff 950 casts.ptx -k clamped -k to_e4m3 --from f32 --to e4m3 --only-input 1.0625,-500,inf");
  fails("diff casts.ptx 950 -k to_e4m3 -k to_fp8 --from f32 --to e4m3 --quick",
        {"overflow .* 0x7e = 448 +0x7f = nan", "A: this saturates",
         "B: this is the exact conversion"});
  // Any function of up to 64 bits will do: here an fma, and one that rounds twice.
  const std::string halves = "{ .reg .b16 a, b, c; .reg .b32 d, e, f; mov.b64 {a, b, c, %g}, %x;";
  write("a", ptx_cast(8, 2, halves + "fma.rn.f16 %h, a, b, c; cvt.u32.u16 %y, %h; }"));
  write("b", ptx_cast(8, 2,
                      halves + "cvt.f32.f16 d, a; cvt.f32.f16 e, b; cvt.f32.f16 f, c; fma.rn.f32 "
                               "d, d, e, f; cvt.rn.f16.f32 %h, d; cvt.u32.u16 %y, %h; }"));
  passes("diff a a --from u64 --to f16 --quick");
  fails("diff a b --from u64 --to f16 --quick --samples 1000000", {"cases differ"});
}

TEST_F(Fuzz, ShardsMergeToTheWholeReport) {
  const std::string words =
      "fuzz cast casts.ptx -k to_e4m3_by_f16 --from f32 --to e4m3 --saturate --quick --samples "
      "600000";
  const Result whole = lanewise(words + " --json whole", "LANEWISE_THREADS=3");
  for (int shard = 1; shard <= 5; ++shard)
    EXPECT_EQ(lanewise(fmt::format("{0} --shard {1}/5 --json {1}", words, shard)).status,
              shard < 5);
  expect_failure("fuzz merge 4 2 --json part", 1, "2 of 5 shards, lacking 1 3 5");
  EXPECT_EQ(lanewise("fuzz merge 5 part 3 1").out, whole.out);
  EXPECT_EQ(lanewise("fuzz merge whole --json -").out, read("whole"));

  expect_failure("fuzz merge 5", 2, "some shards are missing");
  expect_failure("fuzz merge part 2", 2, "shard 2/5 is given twice");
  expect_failure(words + " --seed 1 --shard 1/5 --json seed", 1, "only shard 1/5");
  expect_failure("fuzz merge part seed", 2, "their options differ");
  write("casts.ptx", read("casts.ptx") + "\n");
  expect_failure(words + " --shard 1/5 --json edited", 1, "only shard 1/5");
  expect_failure("fuzz merge part edited", 2, "modules, kernels or devices differ");
}

TEST_F(Fuzz, OpensStoredReportsAndRefusesDamagedOnes) {
  std::string stored =
      read_file(LANEWISE_SOURCE_DIR "/tests/tools/lanewise/fuzz_report_v1.json", 1 << 20);
  write("v1", stored);
  expect_failure("fuzz merge v1", 1, "this swaps the two elements of each pair");
  write("cut", stored.substr(0, 200));
  expect_failure("fuzz merge cut", 2, "cut: this is not a report");
  write("deep", std::string(100'000, '['));
  expect_failure("fuzz merge deep", 2, "nests too deeply");
  write("new", stored.replace(stored.find("\"version\": 1"), 12, "\"version\": 2"));
  expect_failure("fuzz merge new", 2, "has version 2");
}

TEST_F(Fuzz, RefusesBadUsage) {
  const std::string words = "fuzz cast casts.ptx -k to_e4m3 --from f32 --to e4m3 ";
  expect_failure("fuzz cast casts.ptx --from f32 --to e4m3", 2, "choose one of these kernels");
  expect_failure("fuzz cast casts.ptx --from f32", 2, "--to is required");
  expect_failure(words + "--round sideways", 2, "unknown rounding 'sideways'");
  expect_failure(words + "--shard 0/4", 2, "shards count from 1");
  expect_failure(words + "--shard 4", 2, "expected I/N");
  expect_failure(words + "--scale e8m0", 2, "not of the form (out,in,scales,n)");
  expect_failure(words + "--params out,n,in", 2, "'in' does not suit");
  expect_failure(words + "--per-thread 4000", 2, "from 1 to 1024 elements");
  expect_failure(words + "--json casts.ptx", 2, "would replace the module");
  expect_failure(words + "--json no/such.json", 5, "cannot write");
  expect_failure("fuzz cast casts.ptx -k to_bf16 --from f32 --to e4m3 --quick", 4,
                 "out-of-bounds global write");
}

TEST_F(Command, ConvertShowsAValueOrATable) {
  EXPECT_THAT(output("convert 126.24"),
              ContainsRegex("e4m3 +0x70 = 128 +rounded up +0x6f = 120 +0x70 = 128"));
  EXPECT_THAT(output("convert f16:1.125 --to e5m2"), ContainsRegex("0x3c = 1 +tie, rounded down"));
  EXPECT_THAT(output("convert e4m3:0x38"),
              ContainsRegex("e4m3fnuz +0x40 = 1 +exact +0x3f = 0.9375 +0x41 = 1.125"));
  EXPECT_THAT(output("convert -466 --to e4m3"),
              ContainsRegex("0xff = nan +overflow +0xfe = -448\n"));
  EXPECT_THAT(output("convert 466 --to e4m3 --saturate"), HasSubstr("0x7e = 448"));
  EXPECT_THAT(output("convert 0 --to f16"), ContainsRegex("exact +0x8001 = -5.96.* 0x0001 = 5.96"));
  EXPECT_THAT(output("convert 1.06250000000000000000000001 --to e4m3"), Not(HasSubstr("tie")));
  EXPECT_THAT(output("convert --table e2m1"), ContainsRegex("0x09 +1 00 1 +-0.5 +subnormal"));
  expect_failure("convert 0x38", 2, "as in f32:0x38");
  expect_failure("convert --table f32", 2, "too many to list");
}

}  // namespace
}  // namespace lanewise::testing
