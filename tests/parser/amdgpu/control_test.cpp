// Control flow, MODE, register indexing, and what a wave starts with.
#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

using ::testing::Each;

std::vector<u32> run(const std::string& body, const std::string& after = "") {
  return AmdKernel{.body = body, .after = after}.run(sequence(64));
}

auto running(const std::string& body) {
  return [=] { std::ignore = run(body); };
}

/// 1 + 2^-30, which tells the rounding.
constexpr const char* inexact_sum = "\nv_mov_b32 v1, 0x30800000\nv_add_f32 v1, 1.0, v1";

TEST(AmdMode, FollowsEachWriteThatIsKnown) {
  const std::string up = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1\n";
  EXPECT_THAT(run(up + inexact_sum), Each(0x3f800001));
  EXPECT_THAT(run("s_getreg_b32 s20, hwreg(HW_REG_MODE)\n" + up +
                  "s_setreg_b32 hwreg(HW_REG_MODE), s20" + inexact_sum),
              Each(0x3f800000));
  EXPECT_THAT(run(up + "s_getreg_b32 s20, hwreg(HW_REG_MODE, 0, 10)\nv_mov_b32 v1, s20"),
              Each(0x3f1));
  const AmdKernel from_descriptor{.body = inexact_sum,
                                  .directives = ".amdhsa_float_round_mode_32 1"};
  EXPECT_THAT(from_descriptor.run({0}), Each(0x3f800001));
}

TEST(AmdMode, RefusesOnlyWhatDependsOnBitsThatMayDiffer) {
  const std::string maybe =
      "s_cbranch_vccz over\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1\nover:";
  EXPECT_THAT(running(maybe + inexact_sum),
              Fails(ErrorKind::unsupported, {"k.hsaco+0x", "v_add_f32", "MODE"}));
  EXPECT_THAT(run(maybe + "\nv_add_f16 v1, 1.0, v1"), Each(0x3c00));
  // The second round of the loop has the other mode.
  EXPECT_THAT(running(std::string("again:") + inexact_sum +
                      "\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1\ns_cbranch_vccnz again"),
              Fails(ErrorKind::unsupported, {"MODE"}));
}

TEST(AmdControl, AConstantIsForgottenWhereALoopChangesIt) {
  EXPECT_THAT(run("s_mov_b32 s20, 1\nagain:\nv_add_u32 v1, s20, v1\ns_add_u32 s20, s20, "
                  "1\ns_cmp_lt_u32 s20, 5\ns_cbranch_scc1 again"),
              Each(10));
  EXPECT_EQ(run("v_mov_b32 v1, 7\ns_mov_b32 exec_hi, 0\nv_mov_b32 v1, 9\ns_mov_b64 exec, "
                "-1\nv_add_u32 v1, 1, v1"),
            sequence(64, [](u32 i) { return i < 32 ? 10 : 8; }));
}

TEST(AmdControl, CallsReturnToEachCaller) {
  EXPECT_THAT(run("s_call_b64 s[20:21], twice\nv_add_u32 v1, 3, v1\ns_call_b64 s[20:21], "
                  "twice\ns_call_b64 s[20:21], twice",
                  "twice:\nv_add_u32 v1, v1, v1\ns_setpc_b64 s[20:21]"),
              Each(12));
  EXPECT_THAT(running("s_setpc_b64 s[6:7]"),
              Fails(ErrorKind::illegal_instruction, {"no such target"}));
}

TEST(AmdControl, ForkAndJoinRunBothPaths) {
  for (const u32 split : {0, 10, 50, 64}) {
    EXPECT_EQ(run(fmt::format("v_cmp_gt_u32 vcc, {}, v0\ns_getreg_b32 s20, hwreg(HW_REG_MODE, 29, "
                              "3)\ns_cbranch_i_fork vcc, low\n"
                              "v_add_u32 v1, 1, v1\ns_branch meet\nlow:\nv_add_u32 v1, 2, "
                              "v1\nmeet:\ns_cbranch_join s20",
                              split)),
              sequence(64, [=](u32 i) { return i < split ? 2 : 1; }));
  }
}

TEST(AmdControl, TrapsAndRefusals) {
  EXPECT_THAT(running("s_trap 2"), Fails(ErrorKind::trap, {"s_trap 2"}));
  EXPECT_THAT(run("s_trap 3\ns_cbranch_cdbgsys over\nv_mov_b32 v1, 1\nover:"), Each(1));
  EXPECT_THAT(running("s_sethalt 1"), Fails(ErrorKind::unsupported, {"s_sethalt"}));
  EXPECT_THAT(running("s_getreg_b32 s0, hwreg(HW_REG_TRAPSTS)"),
              Fails(ErrorKind::unsupported, {"TRAPSTS"}));
  EXPECT_THAT(running("s_branch -2000"),
              Fails(ErrorKind::invalid_image, {"k.hsaco+0x", "outside the code"}));
  EXPECT_THAT(running("s_cbranch_scc0 1\ns_mov_b32 s0, 0xbf800001"),
              Fails(ErrorKind::invalid_image, {"middle"}));
  const AmdKernel endless{.body = "s_branch last", .after = "last:\ns_nop 0"};
  EXPECT_THAT([&] { std::ignore = endless.run({0}); },
              Fails(ErrorKind::trap, {"no instruction follows"}));
}

TEST(AmdControl, SkipsVectorInstructionsUnderVskip) {
  EXPECT_THAT(run("v_readlane_b32 s20, v2, 2\ns_setvskip s20, 1\nv_add_u32 v1, 1, v1\ns_setvskip "
                  "s20, 0\nv_add_u32 v1, 2, v1\ns_setvskip 0, 0"),
              Each(2));
}

TEST(AmdControl, IndexesRegisters) {
  const std::string two = "v_readlane_b32 s20, v2, 2\n";
  EXPECT_EQ(run(two + "s_set_gpr_idx_on s20, gpr_idx(SRC1,DST)\nv_add_u32 v10, 5, "
                      "v0\ns_set_gpr_idx_off\nv_add_u32 v1, v12, v10"),
            sequence(64, [](u32 i) { return i + 5; }));
  EXPECT_THAT(run(two + "s_mov_b32 m0, s20\ns_mov_b32 s32, 1\ns_movreld_b32 s30, 9\ns_movrels_b64 "
                        "s[22:23], s[30:31]\ns_add_u32 s22, s22, s32\nv_mov_b32 v1, s22"),
              Each(18));
  EXPECT_THAT(
      running(two + "s_set_gpr_idx_on s20, gpr_idx(SRC0)\nv_mov_b32 v1, v254\ns_set_gpr_idx_off"),
      Fails(ErrorKind::illegal_instruction, {"index 2"}));
}

TEST(AmdControl, AWaveMayWaitForALaterOne) {
  const AmdKernel kernel{.body =
                             "v_readfirstlane_b32 s20, v0\ns_cmp_eq_u32 s20, 0\ns_cbranch_scc1 "
                             "wait\nv_mov_b32 v4, 7\nds_write_b32 v1, v4\n"
                             "wait:\ns_sleep 1\nds_read_b32 v5, v1\nv_cmp_eq_u32 vcc, 0, "
                             "v5\ns_cbranch_vccnz wait\nv_mov_b32 v1, v5"};
  EXPECT_THAT(kernel.run(sequence(100)), Each(7));
}

constexpr const char* program = R"(
#define DEVICE __attribute__((device))
DEVICE unsigned calls = 100;
__attribute__((noinline)) DEVICE unsigned fibonacci(unsigned n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__attribute__((noinline)) DEVICE unsigned square(unsigned n) { return n * n; }
DEVICE unsigned (*table[])(unsigned) = {fibonacci, square};

extern "C" __attribute__((global)) void k(unsigned* out, char scale, unsigned extra) {
  const unsigned x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
  const unsigned z = __builtin_amdgcn_workitem_id_z(), block = __builtin_amdgcn_workgroup_id_y();
  const unsigned i = ((block * __builtin_amdgcn_workgroup_size_z() + z) * 3 + y) * __builtin_amdgcn_workgroup_size_x() + x;
  __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
  out[i] = table[i % 2](i % 11) * scale + extra + __builtin_amdgcn_grid_size_y();
})";

TEST(AmdStart, CompiledCodeFindsItsArgumentsShapeAndVariables) {
  const auto expected = sequence(2 * 105, [](u32 i) {
    constexpr u32 fibonacci[] = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55};
    return (i % 2 == 0 ? fibonacci[i % 11] : i % 11 * (i % 11)) * 3 + 1000 + 6;
  });
  for (const auto& [chip, options] : {std::pair{"gfx942", "-O2 -mcode-object-version=4"},
                                      {"gfx942", "-O0 -mcode-object-version=5"},
                                      {"gfx950", "-O2 -mllvm -amdgpu-kernarg-preload-count=3"}}) {
    const Device gpu = make_device(chip);
    const Module module = gpu.load(Image(compile_hip(program, chip, options), "k.hsaco"));
    const Buffer out = gpu.allocate(expected.size() * sizeof(u32));
    module.kernel("k").launch({{1, 2}, {7, 3, 5}}, {out, u8{3}, 1000U});
    EXPECT_EQ(download(out), expected) << options;
    EXPECT_THAT(download(module.variable("calls")), Each(100 + expected.size()));
  }
}

}  // namespace
}  // namespace lanewise::testing
