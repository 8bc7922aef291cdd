// What NVIDIA's matrix instructions move, wait for and refuse.
#include <bit>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

using ::testing::Each;

constexpr const char* shared = ".shared .align 1024 .b8 tile[4096];";
constexpr const char* one_mma =
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r1, %r2}, {%r0, %r0}, {%r0}, {%r1, %r1};";

/// Makes %d1 a descriptor of `tile` whose two offsets are 128 and 0 bytes.
constexpr const char* describe_tile =
    "mov.u64 %d1, tile; shr.u64 %d1, %d1, 4; or.b64 %d1, %d1, 0x80000;";

std::string whole_wgmma(const std::string& rest) {
  return "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." + rest +
         "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
}

std::vector<u32> run(const std::string& body, const std::vector<u32>& inputs) {
  return PtxKernel{body, shared}.run(inputs);
}

TEST(Wgmma, AnFp8SumKeepsOnlyThirteenBits) {
  // Each row of A is 16 and then 2^-6s, and each column of B is 16 and then 1s.
  const std::string body =
      std::string(describe_tile) + R"(
      and.b32 %r2, %i, 35; setp.eq.u32 %p0, %r2, 0; selp.b32 %r2, 0x38383858, 0x38383838, %p0;
      mov.u32 %r3, tile; mad.lo.u32 %r3, %i, 4, %r3; st.shared.u32 [%r3], %r2; bar.sync 0;
      and.b32 %r2, %i, 3; setp.eq.u32 %p0, %r2, 0; selp.b32 %r2, 0x08080858, %r0, %p0;)" +
      whole_wgmma(
          "m64n8k32.f32.e4m3.e4m3 {%r1, %r4, %r5, %r6}, {%r2, %r2, %r0, %r0}, %d1, 0, 1, 1");
  EXPECT_THAT(run(body, std::vector<u32>(128, 0x08080808)), Each(std::bit_cast<u32>(256.0F)));
}

TEST(Mma, AnF16SumOverflows) {
  const std::string body = R"(mov.b32 %r2, 0x3c003c00;
      mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r3}, {%r2, %r2, %r2, %r2}, {%r0, %r0}, {%r1, %r1};)";
  EXPECT_THAT(run(body, std::vector<u32>(32, 0x6c006c00)), Each(0x7c007c00));
}

TEST(Wgmma, OneWarpsWaitCoversItsWholeWarpgroup) {
  // The first warp overwrites B as soon as its own wait is over.
  const std::string body =
      std::string(describe_tile) + R"(
      mov.u32 %r3, tile; mad.lo.u32 %r3, %i, 4, %r3; st.shared.u32 [%r3], %r0; bar.sync 0;
      setp.ge.u32 %p0, %i, 96; mov.u32 %r2, 0;
    delay: add.u32 %r2, %r2, 1; setp.lt.and.u32 %p1, %r2, 100000, %p0; @%p1 bra delay;)" +
      whole_wgmma("m64n8k32.s32.u8.u8 {%r1, %r4, %r5, %r6}, {%r0, %r0, %r0, %r0}, %d1, 0") +
      "st.shared.u32 [%r3], 0;";
  EXPECT_THAT(run(body, std::vector<u32>(128, 0x01010101)), Each(32));
}

TEST(Mma, DivergedLanesMeetFirstAndKeepTheirRounding) {
  const std::string body = R"(
      setp.lt.u32 %p0, %i, 16; @%p0 bra late;
    again: mov.f64 %d0, 0d3FF0000000000000; mov.f64 %d1, 0d3C00000000000000;
      mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64.rp {%d2, %d3}, {%d0}, {%d1}, {%d0, %d0};
      cvt.u32.u64 %r1, %d2; bra done;
    late: add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 9; @%p1 bra late; bra again;
    done:)";
  EXPECT_THAT(run(body, std::vector<u32>(32)), Each(4));
}

TEST(MatrixMoves, TransposeThroughSharedAndGenericAddresses) {
  const auto numbered = sequence(32, [](u32 lane) { return 2 * lane | (2 * lane + 1) << 16; });
  const auto transposed =
      sequence(32, [](u32 lane) { return (lane % 4 * 16 + lane / 4) * 0x10001 + (8 << 16); });
  // Only the first eight lanes have rows, and those are in reverse order.
  const std::string rows =
      "mov.u64 %d0, tile; mad.wide.s32 %d0, %i, -16, %d0; cvta.shared.u64 %d1, %d0;";
  const auto round_trip = [&](const std::string& store, const std::string& load) {
    const auto address = [](const std::string& form) {
      return form.ends_with("shared") ? "%d0" : "%d1";
    };
    return run(rows + fmt::format("stmatrix.sync.aligned.m8n8.x1{}.b16 [{}+112], {{%r0}};"
                                  "ldmatrix.sync.aligned.m8n8.x1{}.b16 {{%r1}}, [{}+112];",
                                  store, address(store), load, address(load)),
               numbered);
  };
  EXPECT_EQ(round_trip(".shared", ""), numbered);
  EXPECT_EQ(round_trip(".trans", ".shared"), transposed);
  EXPECT_EQ(round_trip("", ".trans.shared"), transposed);
  EXPECT_EQ(round_trip(".trans.shared", ".trans"), numbered);
  EXPECT_EQ(run("movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r0;", numbered), transposed);
}

TEST(Mma, ZeroMetadataPassesForZeroElements) {
  const std::string body =
      "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r2}, {%r1, %r1}, {%r0, %r0}, "
      "{%r0, %r0}, %r1, 0;";
  EXPECT_THAT(run(body, std::vector<u32>(32, 0x3c003c00)), Each(0x3c003c00));
}

struct Refusal {
  std::string body;
  ErrorKind kind;
  std::string message;
  u32 threads = 32;
};

TEST(MatrixInstructions, RefuseWhatIsIllegalOrUndefined) {
  using enum ErrorKind;
  const std::string load = "ldmatrix.sync.aligned.m8n8.x1";
  const std::string sparse =
      "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r2}, {%r0, %r0}, {%r0, %r0}, "
      "{%r1, %r1}, %r1, ";
  const std::string half = "m64n8k16.f16.f16.f16 {%r1, %r2}, %d1, %d1, 1, 1, ";
  const Refusal refusals[] = {
      {load + ".shared.b16 {%r1}, [tile+4096];", illegal_address,
       "out-of-bounds shared read of 16"},
      {load + ".shared.b16 {%r1}, [tile+8];", misaligned_address, "a multiple of 16"},
      {load + ".b16 {%r1}, [%in];", illegal_address, "not in shared memory"},
      {"stmatrix.sync.aligned.m8n8.x1.shared.b16 [tile+4096], {%r0};", illegal_address,
       "shared write"},
      {std::string(describe_tile) + "add.u64 %d1, %d1, 241;" + whole_wgmma(half + "1, 0, 0"),
       illegal_address, "out-of-bounds shared read", 128},
      {std::string(describe_tile) + "add.u64 %d1, %d1, 241;" + whole_wgmma(half + "1, 1, 1"),
       illegal_address, "out-of-bounds shared read", 128},
      {"wmma.load.c.sync.aligned.row.m8n8k32.s32 {%r1, %r2}, [%in];", illegal_address,
       "global read"},
      {one_mma, illegal_instruction, "all 32 threads", 16},
      {sparse + "0;", illegal_instruction, "metadata of row 0"},
      {sparse + "4;", invalid_ptx, "selector must be below 4"},
      {whole_wgmma(half + "2, 0, 0"), invalid_ptx, "expected 1 or -1"},
      {whole_wgmma(half + "1, 0"), invalid_ptx, "takes 8 operands"},
      {whole_wgmma("m64n40k32.s32.s8.s8 {%r1}, %d1, %d1, 1"), invalid_ptx, "'.s32' is not legal"},
      {"mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f32 {%r1}, {%r0}, {%r0}, {%r1};", invalid_ptx,
       "same type"},
      {"mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r1}, {%r0}, {%r0}, {%r1, %r1};",
       invalid_ptx, "a vector of 2"},
      {".reg .f32 %f; mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%f, %f, %f, %f}, {%f, "
       "%f}, {%f}, {%f, %f, %f, %f};",
       invalid_ptx, ".tf32"},
      {load + ".shared.b16 %r1, [tile];", invalid_ptx, "in braces"},
      {"wmma.load.sync.c.aligned.row.m8n8k32.s32 {%r1, %r2}, [%in];", invalid_ptx, "'wmma.load.c'"},
  };
  for (const Refusal& refusal : refusals) {
    EXPECT_THAT([&] { run(refusal.body, std::vector<u32>(refusal.threads, 1)); },
                Fails(refusal.kind, {refusal.message}))
        << refusal.body;
  }
}

}  // namespace
}  // namespace lanewise::testing
