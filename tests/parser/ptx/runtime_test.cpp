// Atomics, the stack, the heap, printf and special registers.
#include <cstring>
#include <map>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

using Words = std::vector<u32>;

constexpr const char* system_calls = R"(
.extern .func (.param .b32 r) vprintf(.param .b64 format, .param .b64 values);
.extern .func (.param .b64 r) malloc(.param .b64 size);
.extern .func free(.param .b64 pointer);
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.extern .func cudaLaunchDevice();
.global .b8 abc[4] = {97, 98, 99}, endless[1] = {97};
)";

std::function<void()> running(const std::string& body, const std::string& before = system_calls) {
  return [=] { (void)PtxKernel{body, before}.run({0}); };
}

/// A float atomic, with the digest of what an H200 left in memory for every pair of `edges`.
struct RecordedAtomic {
  std::string operation, type;
  unsigned count;
  bool shared;
  u64 digest;
};

u64 digest_of(const RecordedAtomic& form, bool generic) {
  // clang-format off
  static const std::map<std::string, std::vector<u64>> edges{
      {"f32", {0, 0x80000000, 1, 0x80000001, 0x7fffff, 0x800000, 0x80800001, 0x3f800000, 0x33800000,
               0x7f7fffff, 0x7f800000, 0xff800000, 0x7fc00001, 0xff800002, 0xffc12345, 0x3f800001}},
      {"f64", {0, 0x8000000000000000, 1, 0x8000000000000001, 0xfffffffffffff, 0x10000000000000,
               0x8010000000000001, 0x3ff0000000000000, 0x3ca0000000000000, 0x7fefffffffffffff,
               0x7ff0000000000000, 0xfff0000000000000, 0x7ff8000000000001, 0xfff0000000000002,
               0xfff8000000012345, 0x7ff0000000000007}},
      {"f16", {0, 0x8000, 1, 0x8001, 0x3ff, 0x400, 0x8401, 0x3c00, 0x1000, 0x7bff, 0x7c00, 0xfc00,
               0x7e01, 0xfc02, 0xfe45, 0x3c01}},
      {"bf16", {0, 0x8000, 1, 0x8001, 0x7f, 0x80, 0x8081, 0x3f80, 0x3b80, 0x7f7f, 0x7f80, 0xff80,
                0x7fc1, 0xff82, 0xffc5, 0x3f81}}};
  // clang-format on
  const unsigned bits = std::stoi(form.type.substr(form.type.size() - 2));
  std::string vector = "b", space = form.shared ? ".shared" : ".global";
  for (unsigned i = 1; i < form.count; ++i) vector += ", b";
  if (form.count > 1) vector = '{' + vector + '}';
  const PtxKernel kernel{fmt::format(
      R"(.reg .b{0} a, b; .shared .align 16 .b8 cells[4096];
      mad.wide.u32 %d0, %i, 32, %in; ld.b{0} a, [%d0+16]; ld.b{0} b, [%d0+24];
      mov.u64 %d1, cells; mad.wide.u32 %d1, %i, 16, %d1; mov.u64 %d1, {1}; cvta{2}.u64 %d2, %d1;
      st{2}.b{0} [%d1+{3}], a; red{4}.{5}{6}{7}.{8} [{9}], {10};
      ld{2}.b{0} a, [%d1+{3}]; st.b{0} [%d0+16], a;)",
      bits, form.shared ? "%d1" : "%d0", space, (form.count - 1) * bits / 8, generic ? "" : space,
      form.operation, bits == 16 ? ".noftz" : "",
      form.count > 1 ? fmt::format(".v{}", form.count) : "", form.type, generic ? "%d2" : "%d1",
      vector)};
  std::vector<u64> cells;
  for (const u64 old : edges.at(form.type)) {
    for (const u64 value : edges.at(form.type)) cells.insert(cells.end(), {0, 0, old, value});
  }
  const Device device = make_device();
  const Buffer data = upload(device, cells);
  device.load(Image(kernel.text())).kernel("k").launch({{}, {256}}, {device.allocate(1024), data});
  u64 digest = 0;
  for (std::size_t i = 2; i < cells.size(); i += 4) {
    digest = (digest ^ data.as<u64>()[i]) * 0x100000001b3;
    digest ^= digest >> 32;
  }
  return digest;
}

TEST(Atomics, FloatsGiveTheBitsOfAnH200) {
  const RecordedAtomic recorded[] = {
      {"add", "f32", 1, false, 0x60b93fdd424c62b7},  {"add", "f32", 1, true, 0x7f706beaf838ea26},
      {"add", "f64", 1, false, 0xc1898fceac7b3d15},  {"add", "f64", 1, true, 0x90b971a8c4c6972c},
      {"add", "f16", 1, false, 0x4ffca35f414e4d59},  {"add", "f16", 1, true, 0x4ffca35f414e4d59},
      {"add", "bf16", 1, false, 0x11a276c3341dcbeb}, {"add", "bf16", 1, true, 0x11a276c3341dcbeb},
      {"add", "f32", 4, false, 0x60b93fdd424c62b7},  {"add", "f16", 2, false, 0x4ffca35f414e4d59},
      {"min", "f16", 4, false, 0x072f149de1a3291e},  {"max", "f16", 4, false, 0x4562d50e8b3d390a},
      {"min", "bf16", 4, false, 0x5366484852690eaf}, {"max", "bf16", 4, false, 0xc2193ada079814d8},
  };
  for (const RecordedAtomic& form : recorded) {
    for (const bool generic : {false, true})
      EXPECT_EQ(digest_of(form, generic), form.digest) << form.operation << form.type << generic;
  }
}

TEST(Atomics, WideOnesReturnAllTheOldWords) {
  const PtxKernel kernel{R"(.reg .b128 a, b; mov.b128 a, {%d0, %d0}; mov.u64 %d1, 0x700000000;
      mov.b128 b, {%d0, %d1}; atom.cas.b128 a, [cell], a, b;
      atom.add.noftz.v8.f16 {%h0, %h1, %h2, %h3, %h4, %h5, %h6, %h7}, [cell],
                            {%h0, %h0, %h0, %h0, %h0, %h0, %h0, %h0};
      mov.b32 %r1, {%h7, %h6};)",
                         ".global .align 16 .b8 cell[16];"};
  EXPECT_EQ(kernel.run({0}), Words{0x70000});
  EXPECT_THAT(running(".local .u32 x; cvta.local.u64 %d0, x; red.add.u32 [%d0], 1;"),
              Fails(ErrorKind::illegal_address, {"local memory"}));
}

TEST(Atomics, ALockInAWarpFinishesEvenThroughCalls) {
  const PtxKernel kernel{R"(spin: call (%r2), try_lock; setp.ne.u32 %p0, %r2, 0; @!%p0 bra locked;
      bra spin;
      locked: ld.volatile.u32 %r2, [total]; add.u32 %r2, %r2, %r0; st.volatile.u32 [total], %r2;
      atom.exch.b32 %r2, [lock], 0; bar.sync 0; ld.u32 %r1, [total];)",
                         R"(.shared .u32 lock, total;
      .func (.reg .b32 old) try_lock() { atom.cas.b32 old, [lock], 0, 1; })"};
  EXPECT_EQ(kernel.run(sequence(64)), Words(64, 2016));
}

TEST(Control, IndirectCallsBranchTablesAndParametersThroughRegisters) {
  const PtxKernel kernel{R"(shape: .callprototype (.reg .b32 _) _ (.param .b32 _[2]);
      arms: .branchtargets first, second;
      and.b32 %r2, %i, 1; brx.idx %r2, arms;
      first: ld.global.u64 %d0, [table]; bra both;
      second: selp.u64 %d0, 0, high, %p0;
      both: { .param .b32 pair[2]; st.param.b32 [pair], %r0; st.param.b32 [pair+4], 9;
              call (%r1), %d0, (pair), shape; })",
                         R"(.func (.reg .b32 r) low(.param .b32 p[2]) { ld.param.b32 r, [p]; }
      .func (.reg .b32 r) high(.param .b32 p[2]) { .reg .u64 a; mov.u64 a, p; ld.param.b32 r, [a+4]; }
      .global .u64 table[1] = {low};)"};
  EXPECT_EQ(kernel.run({5, 6, 7, 8}), (Words{5, 9, 7, 9}));
}

TEST(Control, NamedBarriersPassValuesBetweenWarps) {
  const PtxKernel kernel{R"(.shared .u32 box; setp.lt.u32 %p0, %i, 32;
      @%p0 bar.sync 1, 64; @%p0 ld.shared.u32 %r1, [box];
      @!%p0 st.shared.u32 [box], 7; @!%p0 bar.arrive 1, 64;)"};
  EXPECT_EQ(kernel.run(sequence(64)), sequence(64, [](u32 i) { return i < 32 ? 7 : 0; }));
}

TEST(Stack, AllocaIsAlignedRestoredAndBounded) {
  const PtxKernel kernel{R"(alloca.u32 %r2, %r0; st.local.u32 [%r2], %r0;
      again: stacksave.u32 %r3; alloca.u32 %r4, 4000, 256; st.local.u32 [%r4], 0; stackrestore.u32 %r3;
      add.u32 %r5, %r5, 1; setp.lt.u32 %p0, %r5, 100; @%p0 bra again;
      @%p0 alloca.u32 %r6, 1000000;
      ld.local.u32 %r1, [%r2]; and.b32 %r4, %r4, 255; add.u32 %r1, %r1, %r4;)"};
  EXPECT_EQ(kernel.run({4, 300, 5}), (Words{4, 300, 5}));
  EXPECT_THAT(running("alloca.u64 %d0, 0x100000000;"), Fails(ErrorKind::stack_overflow));
  EXPECT_THAT(running("call f, (1);", ".func f(.reg .b32 x) { call f, (x); }"),
              Fails(ErrorKind::stack_overflow));
}

TEST(Heap, IsBoundedAndReused) {
  const PtxKernel kernel{R"(again: call (%d0), malloc, (5000000); call (%d1), malloc, (5000000);
      st.u8 [%d0+4999999], 1; call free, (%d0); call free, (%d1);
      setp.eq.u64 %p0, %d1, 0; @%p0 add.u32 %r1, %r1, 1;
      add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 5; @%p0 bra again;)",
                         system_calls};
  EXPECT_EQ(kernel.run({0}), Words{5});
}

TEST(Heap, ChecksEveryByte) {
  const std::pair<std::string, std::string> cases[] = {
      {"st.u8 [%d0+5], 1;", "0 bytes past the end of a block of the heap (5 bytes"},
      {"again: st.u8 [%d0], 1; call free, (%d0); bra again;", "write of 1 byte"},
      {"call free, (%d0); call free, (%d0);", "a freed block"},
      {"call free, (%in);", "not a live block"}};
  for (const auto& [code, message] : cases) {
    EXPECT_THAT(running("call (%d0), malloc, (5);" + code),
                Fails(ErrorKind::illegal_address, {message}));
  }
}

/// What vprintf prints and then returns. Each value is a type and an operand; %d3 is "abc".
std::string printed(const std::string& format, const std::vector<std::string>& values) {
  std::string bytes,
      body = ".local .align 8 .b8 values[64]; mov.u64 %d3, abc; mov.u64 %d4, endless;";
  for (const char c : format) bytes += fmt::format("{}, ", static_cast<int>(c));
  u64 offset = 0;
  for (std::string_view value : values) {
    const std::string_view type = take_word(value);
    const unsigned size = type.ends_with("64") ? 8 : 4;
    offset = align_up(offset, size) + size;
    body += fmt::format("st.local.{} [values+{}], {};", type, offset - size, value);
  }
  body += "mov.u64 %d0, format; cvta.local.u64 %d1, values; call (%r1), vprintf, (%d0, %d1);";
  const PtxKernel kernel{body,
                         fmt::format("{} .global .b8 format[] = {{{}0}};", system_calls, bytes)};
  ::testing::internal::CaptureStdout();
  std::string result;
  try {
    result = std::to_string(kernel.run({0})[0]);
  } catch (const Error& error) {
    result = error.what();
  }
  return ::testing::internal::GetCapturedStdout() + " -> " + result;
}

TEST(Printf, PrintsWhatAnH200Does) {
  EXPECT_EQ(printed("%5d|%-5d|%05d|%+d|%#x", {"s32 1", "s32 2", "s32 3", "s32 4", "s32 7"}),
            "    1|2    |00003|+4|0x7 -> 5");
  EXPECT_EQ(printed("%hd %llx %c", {"s32 70000", "s64 -1", "s32 97"}),
            "4464 ffffffffffffffff a -> 3");
  EXPECT_EQ(printed("%10.3f|%a", {"f64 3.14159", "f64 1.5"}), "     3.142|0x1.8p+0 -> 2");
  EXPECT_EQ(printed("%.2s|%s|%p", {"u64 %d3", "u64 0", "u64 0"}), "ab|(null)|(nil) -> 3");
  EXPECT_EQ(printed("%*d|100%% %y end%", {"s32 -5", "s32 1"}), "1    |100% %y end% -> 2");
}

TEST(Printf, TrustsNothing) {
  EXPECT_EQ(printed("%n %1$s %zu %.*f %Lf", {"u64 %d3"}), "%n %1$s %zu %.*f %Lf -> 0");
  EXPECT_THAT(printed("%s", {"u64 %d4"}), ::testing::HasSubstr("end of variable 'endless'"));
  EXPECT_THAT(printed("%2000000000d", {"s32 1"}), ::testing::HasSubstr("at most 65536"));
}

TEST(SystemCalls, AnAssertionOrABreakpointEndsTheLaunch) {
  EXPECT_THAT(running("mov.u64 %d0, abc; call __assertfail, (%d0, %d0, 12, %d0, 1);"),
              Fails(ErrorKind::assertion, {"abc:12: abc: Assertion `abc` failed."}));
  EXPECT_THAT(running("brkpt;"), Fails(ErrorKind::trap));
}

TEST(SpecialRegisters, ReadAsOnAnH200) {
  const std::pair<const char*, u32> cases[] = {
      {"nsmid", 132}, {"nwarpid", 64}, {"total_smem_size", 128},          {"aggr_smem_size", 1124},
      {"ntid.w", 0},  {"pm3", 0},      {"reserved_smem_offset_cap", 1024}};
  for (const auto& [name, value] : cases) {
    const PtxKernel kernel{
        fmt::format(".shared .b8 s[100]; st.u8 [s], 1; mov.u32 %r1, %{};", name)};
    EXPECT_EQ(kernel.run({0}), Words{value}) << name;
  }
  const PtxKernel grid_id{"mov.u32 %r1, %gridid;"};
  EXPECT_NE(grid_id.run({0}), grid_id.run({0}));
}

TEST(SpecialRegisters, ReservedSharedMemoryOpensToAKernelThatAsksForIt) {
  const std::string use = R"(
      .shared .b32 s;
      cvt.u64.u32 %d0, %r2; cvta.shared.u64 %d0, %d0;
      st.u32 [%d0], %r0; st.shared.u32 [s], 1;
      ld.u32 %r1, [%d0]; ld.shared.u32 %r3, [s]; add.u32 %r1, %r1, %r3;)";
  EXPECT_EQ(PtxKernel{"mov.u32 %r2, %reserved_smem_offset_1;" + use}.run({7}), Words{8});
  EXPECT_THAT(running("mov.u32 %r2, 0;" + use), Fails(ErrorKind::illegal_address));
}

TEST(Addresses, EachSpaceKnowsItsOwn) {
  const std::pair<std::string, u32> cases[] = {{"cvta.global.u64 %d0, %in;", 1},
                                               {"cvta.const.u64 %d0, c;", 2},
                                               {"cvta.param.u64 %d0, in;", 5}};
  for (const auto& [address, spaces] : cases) {
    const PtxKernel kernel{address + R"(isspacep.global %p0, %d0; @%p0 add.u32 %r1, %r1, 1;
        isspacep.const %p0, %d0; @%p0 add.u32 %r1, %r1, 2;
        isspacep.param %p0, %d0; @%p0 add.u32 %r1, %r1, 4;)",
                           ".const .u32 c;"};
    EXPECT_EQ(kernel.run({0}), Words{spaces}) << address;
  }
}

TEST(Addresses, AnAccessOf32BytesMayHaveGaps) {
  const PtxKernel kernel{R"(createpolicy.fractional.L2::evict_last.b64 %d0, 0.5;
      st.L2::cache_hint.v8.u32 [line], {_, _, _, _, _, _, %r0, _}, %d0; discard.L2 [line+128], 128;
      ld.v4.u64 {%d0, %d1, %d2, %d3}, [line]; mov.b64 {%r1, %r2}, %d3; mad.lo.u32 %r1, %r1, 10, %r2;)",
                         ".global .align 128 .u32 line[64] = {1, 2, 3, 4, 5, 6, 7, 8};", "sm_100",
                         "sm_100"};
  EXPECT_EQ(kernel.run({4}), Words{48});
}

TEST(Refusals, WhatPtxasRefuses) {
  for (const char* code :
       {"red.acquire.add.u32 [%in], 1;", "atom.min.noftz.f16 %h0, [%in], %h0;",
        "red.shared.add.v2.f32 [%r0], {%r0, %r0};", "ld.shared.L1::evict_last.u32 %r0, [%r0];",
        "ld.v4.u64 {%d0, %d0, %d0, %d0}, [%in];", "ld.L2::cache_hint.u32 %r0, [%in];",
        "discard.L2 [%in], 64;", "createpolicy.fractional.L2::evict_last.b64 %d0, 1.5;",
        "alloca.u32 %r0, 8, 3;", "pmevent 16;", "ld.u32 %r0, [16];", "ld.u32 %r0, [in];",
        "bar.sync 16;", "bar.sync 0, 33;", "bar.arrive 0, 0;"})
    EXPECT_THAT(running(code), Fails(ErrorKind::invalid_ptx)) << code;
}

TEST(Refusals, NameWhatIsOutOfScope) {
  EXPECT_THAT(running("call cudaLaunchDevice;"),
              Fails(ErrorKind::unsupported, {"dynamic parallelism"}));
  EXPECT_THAT(running("suq.width.b32 %r0, [%d0];"), Fails(ErrorKind::unsupported, {"suq"}));
  EXPECT_THAT(running("multimem.st.u32 [%in], 1;"), Fails(ErrorKind::unsupported, {"multimem"}));
}

TEST(WidenedLoad, ReadsOnlyTheBytesThatItsPragmaNames) {
  const auto run = [](const std::string& before, int offset = 0) {
    return PtxKernel{fmt::format("{} ld.global.v4.u32 {{%r2, %r3, %r4, %r5}}, [%in+{}];"
                                 "or.b32 %r1, %r2, %r4;",
                                 before, offset)}
        .run({0x11, 0x2200, 0x5544'3300})[0];
  };
  EXPECT_EQ(run(R"(.pragma "used_bytes_mask 4095";)"), 0x5544'3311);
  EXPECT_EQ(run(R"(.pragma "nounroll", "used_bytes_mask 0xf0f";)"), 0x5544'3311);
  EXPECT_EQ(run(R"(.pragma "used_bytes_mask 0x601";)"), 0x44'3311);
  EXPECT_THROW(run(""), Error);
  EXPECT_THROW(run(R"(.pragma "used_bytes_mask 0x1fff";)"), Error);
  EXPECT_THROW(run(R"(.pragma "used_bytes_mask 0xfff"; mov.u32 %r1, 0;)"), Error);
  EXPECT_THROW(run(R"(.pragma "used_bytes_mask 0xf";)", 4), Error);
}

}  // namespace
}  // namespace lanewise::testing
