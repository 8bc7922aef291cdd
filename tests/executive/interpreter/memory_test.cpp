// Loads and stores of every shape and pattern against plain indexing, and the faults they raise.
#include <cstring>
#include <random>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

constexpr u32 threads = 64, area_bytes = 4096, skip = ~0U;

struct Shape {
  std::string type, registers;
  u32 bytes;
};

const std::vector<Shape>& shapes() {
  static const std::vector<Shape> all{{"u8", "%r2", 1},
                                      {"u16", "%r2", 2},
                                      {"u32", "%r2", 4},
                                      {"v4.u8", "{%r2,%r3,%r4,%r5}", 4},
                                      {"u64", "%d2", 8},
                                      {"v4.u16", "{%r2,%r3,%r4,%r5}", 8},
                                      {"v4.u32", "{%r2,%r3,%r4,%r5}", 16}};
  return all;
}

/// Which element each thread uses, or `skip`.
std::vector<std::vector<u32>> patterns(u32 elements) {
  std::mt19937 random(elements);
  return {sequence(threads),
          sequence(threads, [&](u32 i) { return elements - threads + i; }),
          sequence(threads, [&](u32) { return elements - 1; }),
          sequence(threads, [](u32 i) { return i / 4 * 2 + i % 2; }),
          sequence(threads, [](u32 i) { return i * 3; }),
          sequence(threads, [](u32 i) { return threads - i; }),
          sequence(threads, [](u32 i) { return i % 3 == 0 ? skip : i; }),
          sequence(threads, [](u32 i) { return i < 17 ? skip : i % 5; }),
          sequence(threads, [&](u32) { return random() % 4 == 0 ? skip : random() % elements; })};
}

/// Copies a source into an area of `space`, then each thread's element from there to its result.
/// A shared or local area is filled by stores of the same shape.
std::string gather_kernel(const std::string& space, bool generic, const Shape& shape) {
  return fmt::format(R"(.version 9.0
.target sm_90
.address_size 64
.entry k(.param .u64 out, .param .u64 source, .param .u64 offsets) {{
  .reg .pred %p; .reg .b32 %r<8>; .reg .b64 %d<8>;
  .{0} .align 16 .b8 area[{4}];
  ld.param.u64 %d0, [source];
  mov.u64 %d1, area;
  mov.u64 %d3, 0;
fill:
  add.u64 %d4, %d0, %d3; ld.global.{2} {3}, [%d4];
  add.u64 %d4, %d1, %d3; st.{0}.{2} [%d4], {3};
  add.u64 %d3, %d3, {5}; setp.lt.u64 %p, %d3, {4}; @%p bra fill;
  bar.sync 0;
  {6}
  mov.u32 %r0, %tid.x;
  ld.param.u64 %d4, [offsets]; mad.wide.u32 %d4, %r0, 4, %d4; ld.global.u32 %r1, [%d4];
  setp.ne.u32 %p, %r1, -1;
  mad.wide.u32 %d4, %r1, {5}, %d1;
  @%p ld{1}.{2} {3}, [%d4];
  ld.param.u64 %d4, [out]; mad.wide.u32 %d4, %r0, {5}, %d4;
  @%p st.global.{2} [%d4], {3};
}})",
                     space, generic ? "" : "." + space, shape.type, shape.registers, area_bytes,
                     shape.bytes, generic ? fmt::format("cvta.{}.u64 %d1, %d1;", space) : "");
}

void check_gathers(const std::string& space, bool generic, const Shape& shape) {
  const Device device = make_device();
  const Buffer source =
      upload(device, sequence(area_bytes / 4, [](u32 i) { return i * 2654435761U; }));
  const Kernel kernel = device.load(Image(gather_kernel(space, generic, shape))).kernel("k");
  for (const std::vector<u32>& pattern : patterns(area_bytes / shape.bytes)) {
    const Buffer out = device.allocate(threads * shape.bytes);
    kernel.launch({{}, {threads}}, {out, source, upload(device, pattern)});
    std::vector<u8> expected(out.size());
    for (u32 i = 0; i < threads; ++i) {
      if (pattern[i] != skip)
        std::memcpy(&expected[i * shape.bytes], &source.bytes()[pattern[i] * shape.bytes],
                    shape.bytes);
    }
    ASSERT_EQ(download<u8>(out), expected)
        << space << " " << generic << " " << shape.type << " " << pattern[1];
  }
}

TEST(Memory, EveryShapeAndPatternInEverySpace) {
  for (const Shape& shape : shapes()) {
    for (const char* space : {"global", "shared", "local"}) {
      for (const bool generic : {false, true}) check_gathers(space, generic, shape);
    }
  }
}

TEST(Memory, SignedLoadsExtendAndOneInstructionMayReachSeveralSpaces) {
  const PtxKernel kernel{R"(
    .shared .b8 near[32];
    .local .b8 own[1];
    cvta.shared.u64 %d0, near;
    mad.wide.u32 %d0, %i, 1, %d0;
    cvta.local.u64 %d1, own;
    mad.wide.u32 %d2, %i, 4, %in;
    rem.u32 %r2, %i, 3;
    setp.eq.u32 %p0, %r2, 1; selp.b64 %d0, %d1, %d0, %p0;
    setp.eq.u32 %p0, %r2, 2; selp.b64 %d0, %d2, %d0, %p0;
    st.u8 [%d0], %r0;
    ld.s8 %r1, [%d0];)"};
  EXPECT_EQ(kernel.run(sequence(32, [](u32 i) { return i + 112; })),
            sequence(32, [](u32 i) { return static_cast<u32>(static_cast<s8>(i + 112)); }));
}

std::function<void()> running(const std::string& body, const std::string& before = "") {
  return [=] { (void)PtxKernel{body, before}.run(sequence(64), 32); };
}

TEST(MemoryFaults, NameTheKernelInstructionBlockLaneAndAllocation) {
  EXPECT_THAT(
      running("mad.wide.u32 %d0, %i, 4, %out; st.global.u8 [%d0+4], %r0;"),
      Fails(ErrorKind::illegal_address,
            {"out-of-bounds global write of 1 byte", "0 bytes past the end of out (256 bytes",
             "kernel 'k'", "block (1, 0, 0)", "lane 31", "k.ptx:19: st.global.u8 [%d0+4], %r0"}));
}

TEST(MemoryFaults, BoundsAndAlignmentAreExactInEverySpace) {
  const auto illegal = [](const std::string& part) {
    return Fails(ErrorKind::illegal_address, {part});
  };
  EXPECT_THAT(running("ld.global.u8 %r1, [%out+-1];"), illegal("1 bytes before the start of out"));
  EXPECT_THAT(running("mov.u64 %d0, 0; ld.global.u32 %r1, [%d0];"), illegal("at 0x0"));
  EXPECT_THAT(running("ld.global.u32 %r1, [v+4];", ".global .align 4 .b8 v[7];"),
              illegal("running 1 bytes over the end of variable 'v'"));
  EXPECT_THAT(running(".shared .align 4 .b8 s[7]; ld.shared.u32 %r1, [s+4];"),
              illegal("the block's shared memory"));
  EXPECT_THAT(running(".local .align 4 .b8 l[7]; st.local.u32 [l+4], 1;"),
              illegal("the thread's local memory"));
  EXPECT_THAT(running("ld.param.u32 %r1, [in+8];"), illegal("out-of-bounds"));
  EXPECT_THAT(running("cvta.const.u64 %d0, c; st.u32 [%d0], 1;", ".const .u32 c = 1;"),
              illegal("read-only"));
  EXPECT_THAT(running("ld.global.v2.u32 {%r1, %r2}, [%out+4];"),
              Fails(ErrorKind::misaligned_address, {"at offset 4 of out", "multiple of 8"}));
  EXPECT_THAT(running(".shared .align 4 .b8 s[8]; st.shared.u16 [s+1], 1;"),
              Fails(ErrorKind::misaligned_address));
}

TEST(MemoryFaults, OnlyAReadJustBeforeSharedMemoryGivesZero) {
  const std::string declared = ".shared .align 4 .b8 s[8]; st.shared.u32 [s], 7; ";
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(PtxKernel{declared + "mov.u32 %r1, 1; ld.shared.u32 %r1, [s+-4];"}.run({0})[0], 0);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::HasSubstr("warning: out-of-bounds shared read"));
  EXPECT_THAT(running(declared + "ld.shared.u32 %r1, [s+-68];"), Fails(ErrorKind::illegal_address));
  EXPECT_THAT(running(declared + "st.shared.u32 [s+-4], 1;"), Fails(ErrorKind::illegal_address));
}

TEST(MemoryFaults, NoLaneOfAFaultingStoreWritesAndTheDeviceGoesOn) {
  const Device device = make_device();
  const Kernel kernel = device.load(Image(PtxKernel{"mov.u32 %r1, 7;"}.text())).kernel("k");
  const Buffer in = device.allocate(128), out = device.allocate(127);
  EXPECT_THAT([&] { kernel.launch({{}, {32}}, {out, in}); }, Fails(ErrorKind::illegal_address));
  EXPECT_EQ(download<u8>(out), std::vector<u8>(127));
  kernel.launch({{}, {31}}, {out, in});
  EXPECT_EQ(download(out), std::vector<u32>(31, 7));
}

}  // namespace
}  // namespace lanewise::testing
