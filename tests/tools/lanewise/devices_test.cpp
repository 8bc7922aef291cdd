// `lanewise run` on several devices, and with a trace or a report.
#include "tests/support/amd_kernels.h"
#include "tests/tools/lanewise/command.h"

namespace lanewise::testing {
namespace {

using ::testing::HasSubstr;

/// Each module rounds f32 values to its device's e4m3, and widens them again.
class RoundTrip : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("k.ptx", PtxKernel{.body = "cvt.rn.satfinite.e4m3x2.f32 %h0, %r0, %r0;\n"
                                     "cvt.rn.f16x2.e4m3x2 %r2, %h0;\n"
                                     "mov.b32 {%h1, %h2}, %r2;\n"
                                     "cvt.f32.f16 %r1, %h1;",
                             .target = "sm_89"}
                       .text());
    for (const std::string chip : {"gfx942", "gfx950"}) {
      const AmdKernel kernel{"v_cvt_pk_fp8_f32 v3, v2, v2\ns_nop 1\nv_cvt_f32_fp8 v1, v3", chip};
      write(chip + ".s",
            fmt::format(".amdgcn_target \"amdgcn-amd-amdhsa--{}\"\n{}", chip, kernel.text()));
    }
  }

  static std::string run(std::string_view options, std::string_view values = "1,2.1,-3,100") {
    return fmt::format("run k.ptx -b 4 out=f32[4] in=f32:{} {}", values, options);
  }
};

TEST_F(RoundTrip, DevicesThatAgree) {
  EXPECT_EQ(output(run("-d sm_89 -d sm_90 -d gfx942=gfx942.s")),
            "ran k on sm_89: 1 block of 4 threads\n"
            "ran k on sm_90: 1 block of 4 threads\n"
            "ran k on gfx942: 1 block of 4 threads\n"
            "out, sm_90 against sm_89: 4 values alike\n"
            "out, gfx942 against sm_89: 4 values alike\n");
  EXPECT_THAT(output(run("-d sm_90 -d sm_89", "0,0,0,0")), HasSubstr("neither changed a buffer"));
  EXPECT_THAT(output("run k.ptx -b 64 out=f32[64] in=f32[64]:random -d sm_90 -d gfx950=gfx950.s"),
              HasSubstr("64 values alike"));
}

TEST_F(RoundTrip, DevicesThatDiffer) {
  const std::string both = "-d sm_90 -d gfx942=gfx942.s";
  expect_failure(run(both, "1,2,3,0.0012"), 1,
                 "out, gfx942 against sm_90: 1 of 4 values differ\n"
                 "  [3]: gfx942 0.0009765625 (0x3a800000), sm_90 0.001953125 (0x3b000000)");
  EXPECT_THAT(output(run(both + " --atol 0.001", "1,2,3,0.0012")), HasSubstr("4 values alike"));
  expect_failure(run(both + " -s sm_90@out=a.bin", "1,2,3,300"), 1, "gfx942 nan");
  EXPECT_FALSE(std::filesystem::exists(folder() / "a.bin"));
}

TEST_F(RoundTrip, GivesADeviceItsOwnOptions) {
  const std::string both = "-d sm_90 -d gfx942=gfx942.s";
  EXPECT_THAT(output(run(both + " -b gfx942@2 -g gfx942@2 -s sm_90@out=a -s gfx942@out=b")),
              HasSubstr("ran k on gfx942: 2 blocks of 2 threads"));
  EXPECT_EQ(read("a"), read("b"));
  EXPECT_EQ(read("a").size(), 16);
  expect_failure("run k.ptx -b 2 out=f32[2] sm_90@f32:1,2 gfx942@f32:1,3 " + both, 1,
                 "[1]: gfx942 3 (0x40400000), sm_90 2 (0x40000000)");
  expect_failure(run(both + " -e gfx942@out=0"), 1, "out: 4 of 4 values differ");
}

TEST_F(RoundTrip, RefusesWhatCannotBeCompared) {
  const std::string both = "-d sm_90 -d gfx942=gfx942.s ";
  expect_failure(run("-d sm_90 -d gfx942"), 3, "on gfx942: k.ptx is built for sm_89");
  expect_failure(run("-d sm_90 -d gfx942="), 2, "NAME=FILE");
  expect_failure(run(both + "-s out=a"), 2, "give each device its own");
  expect_failure(run(both + "-g sm_80@2"), 2, "there is no --device sm_80");
  expect_failure(run(both + "-b 2"), 2, "--block is given twice");
  expect_failure(run(both + "-g gfx942@2"), 4, "on gfx942: out-of-bounds");
  expect_failure("run k.ptx sm_90@a=f32[1] gfx942@b=f32[1] f32[1]:1 " + both, 2, "name them alike");
}

TEST_F(RoundTrip, ReportsPrecision) {
  const std::string both = "-d sm_90 -d gfx942=gfx942.s --report precision ";
  const Result result = lanewise(run(both + "--report gfx942@precision=p.html", "1,2,300,1e-9"));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out,
              ::testing::ContainsRegex("cvt.rn.satfinite.e4m3x2.f32 +8 +- +- +2 +- +-"));
  EXPECT_THAT(result.out, HasSubstr("f32 300 to e4m3fnuz gave nan, in kernel 'k', block (0, 0, 0), "
                                    "thread (2, 0, 0)"));
  EXPECT_THAT(read("p.html"), HasSubstr("To e4m3fnuz"));

  expect_failure(run("--report precision -g 2"), 4, "precision: 1 launch");
  expect_failure(run("--report speed"), 2, "unknown report 'speed'");
  expect_failure(run("--report precision=no/p.html"), 5, "cannot write");
  expect_failure(run("--report precision=p.html -s out=p.html"), 2, "p.html");
  EXPECT_THAT(lanewise(run(""), "LANEWISE_REPORT=precision=e.html").error,
              HasSubstr("precision: 1 launch"));
  EXPECT_THAT(read("e.html"), HasSubstr("To e4m3"));
}

TEST_F(RoundTrip, TracesChosenThreads) {
  const std::string trace = output(run("-d sm_90 -d gfx942=gfx942.s --trace 1"));
  EXPECT_THAT(trace, HasSubstr("cvt.rn.satfinite.e4m3x2.f32 %h0, %r0, %r0  = 0x4040  | "
                               "f32 2.1 -> e4m3 2; f32 2.1 -> e4m3 2\n0:1  k.ptx:"));
  EXPECT_THAT(trace, HasSubstr("= 0x40000000  | e4m3fnuz 2 -> f32 2\n"));
  EXPECT_THAT(trace, HasSubstr("s_endpgm"));
  EXPECT_THAT(trace, ::testing::Not(HasSubstr("\n0:0 ")));
  EXPECT_THAT(output(run("--trace 1:0")), HasSubstr("the launch has no such thread"));
  for (const char* bad : {"x", "3-1", "1024", "1,", ":1", "1,2,3,4:0", "0:"})
    expect_failure(run(fmt::format("--trace {}", bad)), 2, "cannot trace");
}

TEST_F(Command, ChecksUnlessToldNotTo) {
  const std::string run = "run " LANEWISE_SOURCE_DIR "/examples/reverse.ptx -b 64 s32[64]:iota";
  expect_failure(run, 4, "race: two waves read and write",
                 "LANEWISE_CHECK= LANEWISE_FINDINGS=found");
  EXPECT_THAT(read("found"), ::testing::StartsWith(R"({"check":"race","kernel":"reverse",)"));
  EXPECT_THAT(output(run, "LANEWISE_CHECK=wait"), HasSubstr("ran reverse"));
  expect_failure(run, 2, "LANEWISE_CHECK is 'races'", "LANEWISE_CHECK=races");
  expect_failure(run, 4, "cannot write the findings",
                 "LANEWISE_CHECK=all LANEWISE_FINDINGS=no/found");
}

TEST_F(Command, TracesBranchesAndTheLastInstructionBeforeAFault) {
  write("k.ptx", R"(.version 8.0
.target sm_80
.address_size 64
.entry k() { .reg .b32 %r; .reg .f32 %f; .reg .pred %p;
mov.u32 %r, %tid.x;
mov.f32 %f, 1.5;
again: fma.rn.f32 %f, %f, %f, 1.0;
setp.lt.f32 %p, %f, 4.0;
@%p bra again;
@%p bar.sync 0;
shfl.sync.bfly.b32 %r, %r, 1, 31, 3;
st.shared.u32 [%r+8], %r;
})");
  EXPECT_EQ(lanewise("run k.ptx -b 2 --trace 1").out, R"(trace of k on sm_90
0:1  k.ptx:5: mov.u32 %r, %tid.x  = 0x1
0:1  k.ptx:6: mov.f32 %f, 1.5  = 0x3fc00000 (1.5)
0:1  k.ptx:7: fma.rn.f32 %f, %f, %f, 1.0  = 0x40500000  | fma(1.5, 1.5, 1) -> 3.25
0:1  k.ptx:8: setp.lt.f32 %p, %f, 4.0  = 0x1  | less(3.25, 4) -> 1
0:1  k.ptx:9: @%p bra again  | taken
0:1  k.ptx:7: fma.rn.f32 %f, %f, %f, 1.0  = 0x41390000  | fma(3.25, 3.25, 1) -> 11.5625
0:1  k.ptx:8: setp.lt.f32 %p, %f, 4.0  = 0x0  | less(11.5625, 4) -> 0
0:1  k.ptx:9: @%p bra again  | not taken
0:1  k.ptx:11: shfl.sync.bfly.b32 %r, %r, 1, 31, 3  = 0x0
0:1  k.ptx:12: st.shared.u32 [%r+8], %r  | to 0x8: 0x0
)");
}

}  // namespace
}  // namespace lanewise::testing
