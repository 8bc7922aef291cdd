// Barriers, fairness, threads, and kernels that would never end.
#include <cfenv>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

std::vector<u32> run_with(const Settings& settings, const PtxKernel& source, u32 blocks,
                          u32 threads) {
  const Device device(settings);
  const Buffer out = device.allocate(u64{blocks} * threads * sizeof(u32));
  device.load(Image(source.text()))
      .kernel("k")
      .launch({{blocks}, {threads}}, {out, upload(device, sequence(blocks * threads))});
  return download(out);
}

Settings with_threads(unsigned threads) {
  Settings settings = Settings::from_environment();
  settings.threads = threads;
  return settings;
}

TEST(Scheduling, ABarrierOrdersWarpsAndIgnoresThreadsThatHaveEnded) {
  const PtxKernel kernel{R"(
    .shared .u32 slots[100];
    setp.ge.u32 %p0, %i, 100;
    @%p0 exit;
    mov.u32 %r2, slots;
    mad.lo.u32 %r3, %i, 4, %r2;
    st.shared.u32 [%r3], %r0;
    bar.sync 0;
    mad.lo.s32 %r3, %i, -4, %r2;
    ld.shared.u32 %r1, [%r3+396];)"};
  EXPECT_EQ(kernel.run(sequence(200)), sequence(200, [](u32 i) { return i < 100 ? 99 - i : 0; }));
}

TEST(Scheduling, EachBlockMayWaitForTheOneBeforeIt) {
  const PtxKernel kernel{R"(
    setp.eq.u32 %p0, %i, 0;
    @%p0 bra first;
    mad.wide.u32 %d0, %i, 4, %out;
  wait:
    ld.volatile.global.u32 %r1, [%d0+-4];
    setp.eq.u32 %p0, %r1, 0;
    @%p0 bra wait;
  first:
    add.u32 %r1, %r1, 1;)"};
  for (const unsigned threads : {1, 4}) {
    EXPECT_EQ(run_with(with_threads(threads), kernel, 12, 40),
              sequence(480, [](u32 i) { return i + 1; }));
  }
}

TEST(Scheduling, AtomicsFromAllThreadsAreCounted) {
  const PtxKernel kernel{"atom.global.add.u32 %r1, [counter], 1;", ".global .u32 counter;"};
  std::vector<u32> tickets = run_with(with_threads(4), kernel, 2000, 64);
  std::ranges::sort(tickets);
  EXPECT_EQ(tickets, sequence(2000 * 64));
}

TEST(Scheduling, TheFirstFaultingBlockIsReportedOnAnyNumberOfThreads) {
  const PtxKernel kernel{"setp.ge.u32 %p0, %i, 64000; @%p0 trap;"};
  for (const unsigned threads : {1, 4}) {
    EXPECT_THAT([&] { run_with(with_threads(threads), kernel, 4000, 64); },
                Fails(ErrorKind::trap, {"block (1000, 0, 0)"}));
  }
}

TEST(Scheduling, ADeadlockSaysWhatEachWaveWaitsFor) {
  const PtxKernel kernel{"shr.u32 %r2, %i, 5; bar.sync %r2;"};
  EXPECT_THAT(
      [&] { (void)kernel.run(sequence(64)); },
      Fails(ErrorKind::deadlock, {"wave 0", "barrier 0", "wave 1", "barrier 1", "bar.sync %r2"}));
}

TEST(Scheduling, AnEndlessLoopStopsAtTheStepLimit) {
  Settings settings = Settings::from_environment();
  settings.step_limit = 1'000'000;
  for (const char* body : {"again: bra again;", "again: bar.sync 0; bra again;"}) {
    EXPECT_THAT([&] { run_with(settings, {body}, 3, 64); },
                Fails(ErrorKind::step_limit, {"LANEWISE_STEP_LIMIT"}));
  }
}

TEST(Scheduling, TheCallersRoundingNeitherLeaksInNorChanges) {
  const PtxKernel kernel{
      "add.rn.f32 %r1, %r0, 0f00000001; add.rz.f32 %r2, %r0, %r0; st.global.u32 [%in], %r2;"};
  std::fesetround(FE_UPWARD);
  const std::vector<u32> results = kernel.run({0x3f80'0000});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(results[0], 0x3f80'0000);
}

}  // namespace
}  // namespace lanewise::testing
