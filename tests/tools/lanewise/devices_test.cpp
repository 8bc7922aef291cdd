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

}  // namespace
}  // namespace lanewise::testing
