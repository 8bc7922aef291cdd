#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

/// Each thread copies into 16 bytes of ones, with %r2 = %i and %p0 = (%i is odd), and gives word 1.
PtxKernel copying(const std::string& copy) {
  return {R"(
  .shared .align 16 .b8 tile[512];
  mov.u32 %r3, tile;
  mad.lo.u32 %r3, %i, 16, %r3;
  st.shared.v4.u32 [%r3], {-1, -1, -1, -1};
  and.b32 %r2, %i, 1;
  setp.ne.u32 %p0, %r2, 0;
  and.b32 %r2, %i, 28;
  mad.wide.u32 %d0, %r2, 4, %in;
  )" + copy +
          R"(
  cp.async.commit_group;
  cp.async.wait_group 0;
  ld.shared.u32 %r1, [%r3 + 4];)"};
}

u32 word(u32 i) { return 0x10203040 + i; }

TEST(AsyncCopy, CopiesAndFillsWithZeros) {
  const std::pair<const char*, std::function<u32(u32)>> cases[] = {
      {"cp.async.cg.shared.global.L2::128B [%r3], [%d0], 16;",
       [](u32 i) { return word(i / 4 * 4 + 1); }},
      {"cp.async.ca.shared.global [%r3], [%d0 + 8], 8;", [](u32 i) { return word(i / 4 * 4 + 3); }},
      {"@%p0 cp.async.ca.shared::cta.global.L2::cache_hint [%r3 + 4], [%at], 4, %d1;",
       [](u32 i) { return i % 2 != 0 ? word(i) : ~0U; }},
      {"selp.u64 %d0, 1, %d0, %p0; cp.async.cg.shared.global [%r3], [%d0], 16, %p0;",
       [](u32 i) { return i % 2 != 0 ? 0 : word(i / 4 * 4 + 1); }},
      {"rem.u32 %r2, %i, 9; cp.async.cg.shared.global [%r3], [%d0], 16, %r2;",
       [](u32 i) { return word(i / 4 * 4 + 1) & low_bits(8 * (std::max(i % 9, 4U) - 4)); }},
  };
  for (const auto& [copy, expected] : cases)
    EXPECT_EQ(copying(copy).run(sequence(32, word)), sequence(32, expected)) << copy;
}

TEST(AsyncCopy, ChecksBothEnds) {
  const std::tuple<const char*, ErrorKind, const char*> cases[] = {
      {"[%r3], [%d0 + 16], 16", ErrorKind::illegal_address, "global read of 16"},
      {"[%r3 + 16], [%d0], 16", ErrorKind::illegal_address, "shared write of 16"},
      {"[%r3], [%at], 8", ErrorKind::misaligned_address, "global read"},
      {"[%r3 + 4], [%d0], 8", ErrorKind::misaligned_address, "shared write"},
      {"[%r3], [%d0], 8, %i", ErrorKind::illegal_instruction, "cannot read 9"},
      {"[%r3], [%d0], 12", ErrorKind::invalid_ptx, "4, 8 or 16"},
  };
  for (const auto& [operands, kind, text] : cases) {
    const PtxKernel kernel = copying(fmt::format("cp.async.ca.shared.global {};", operands));
    EXPECT_THAT([&] { (void)kernel.run(sequence(32)); }, Fails(kind, {text}));
  }
}

}  // namespace
}  // namespace lanewise::testing
