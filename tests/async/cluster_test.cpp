// mbarriers, clusters and cooperative launches.
#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

/// Thread 0 sets up `bar` for this many arrivals, and the cluster meets. %p0 marks that thread, %r2
/// is the thread's number, %r3 the block's rank, and %r4 the address of its word of `tile`.
PtxKernel with_barrier(u32 arrivals, const std::string& body) {
  return {fmt::format(R"(
  .shared .align 128 .b8 tile[1024];
  .shared .b64 bar;
  mov.u32 %r2, %tid.x;
  mov.u32 %r3, %cluster_ctarank;
  mov.u32 %r4, tile;
  mad.lo.u32 %r4, %r2, 4, %r4;
  st.shared.u32 [%r4], %r0;
  setp.eq.u32 %p0, %r2, 0;
  @%p0 mbarrier.init.shared.b64 [bar], {};
  fence.mbarrier_init.release.cluster;
  barrier.cluster.arrive;
  barrier.cluster.wait;
  {})",
                      arrivals, body)};
}

const char* const wait = R"(
  wait: mbarrier.try_wait.parity.shared.b64 %p1, [bar], 0;
  @!%p1 bra wait;)";

/// Runs a thread for each of 0, 1, 2 and so on.
std::vector<u32> run(const PtxKernel& kernel, const LaunchShape& shape) {
  Settings settings = Settings::from_environment();
  settings.step_limit = 1 << 24;
  const Device gpu(settings);
  const Buffer in = upload(gpu, sequence(shape.grid.volume() * shape.block.volume()));
  const Buffer out = gpu.allocate(in.size());
  gpu.load(Image(kernel.text(), "k.ptx")).kernel("k").launch(shape, {out, in});
  return download(out);
}

TEST(Mbarrier, PassesThroughTheStatesOfAnH100) {
  // Each step, and the high word of the state that the last arrival has returned after it.
  const std::pair<const char*, u32> steps[] = {
      {"arrive.shared.b64 %d0, [bar]", 0x7fffd800},
      {"arrive.noComplete.shared.b64 %d0, [bar], 2", 0x7fffe000},
      {"pending_count.b64 %r5, %d0; mov.b64 %d0, {%r5, %r5}", 4},
      {"expect_tx.shared.b64 [bar], 48", 4},
      {"complete_tx.relaxed.cta.shared.b64 [bar], 64", 4},
      {"arrive.shared.b64 %d0, [bar], 2", 0x7ffff000},
      {"expect_tx.shared.b64 [bar], 16", 0x7ffff000},
      {"arrive_drop.shared.b64 %d0, [bar]", 0xffffd800},
      {"arrive.expect_tx.shared.b64 %d0, [bar], 32", 0xffffe000},
      {"complete_tx.relaxed.cta.shared.b64 [bar], 32", 0xffffe000},
      {"arrive_drop.noComplete.shared.b64 %d0, [bar], 2", 0xffffe800},
      {"arrive.shared.b64 %d0, [bar]", 0xfffff800},
      {"inval.shared.b64 [bar]; ld.shared.b64 %d0, [bar]", 0x7ffff000},
  };
  std::string body;
  for (const auto& [step, state] : steps) {
    body += fmt::format("mbarrier.{};\n", step);
    EXPECT_EQ(with_barrier(5, body + "mov.b64 {_, %r1}, %d0;").run({0})[0], state) << step;
  }
}

TEST(Mbarrier, LetsWavesAndLanesWaitForOneAnother) {
  // Thread t waits at a barrier of its own, which thread t + 1 completes.
  const PtxKernel chain{R"(
  .shared .b64 bars[97];
  .shared .u32 total;
  mov.u32 %r2, bars;
  mad.lo.u32 %r2, %i, 8, %r2;
  mbarrier.init.shared.b64 [%r2 + 8], 1;
  bar.sync 0;
  setp.eq.u32 %p0, %i, 95;
  @%p0 bra go;
  wait: mbarrier.test_wait.parity.shared.b64 %p1, [%r2 + 8], 0;
  @!%p1 bra wait;
  go: atom.shared.add.u32 %r1, [total], 1;
  setp.ne.u32 %p0, %i, 0;
  @%p0 mbarrier.arrive.shared.b64 _, [%r2];)"};
  EXPECT_EQ(chain.run(sequence(96)), sequence(96, [](u32 i) { return 95 - i; }));
}

TEST(Mbarrier, ATestThatFailsReturns) {
  const PtxKernel kernel = with_barrier(65, R"(
  cvta.shared.u64 %d1, bar;
  cp.async.mbarrier.arrive.b64 [%d1];
  mbarrier.arrive.b64 %d0, [%d1];
  again: mbarrier.try_wait.b64 %p1, [%d1], %d0, 100;
  @!%p1 add.u32 %r1, %r1, 1;
  setp.lt.and.u32 %p2, %r1, 50, !%p1;
  @%p2 bra again;
  bar.sync 0;
  mov.u32 %r2, bar;
  @%p0 cp.async.mbarrier.arrive.noinc.b64 [%r2];
  bar.sync 0;
  mbarrier.test_wait.b64 %p1, [%d1], %d0;
  @%p1 add.u32 %r1, %r1, 1000;)");
  EXPECT_THAT(kernel.run(sequence(64)), ::testing::Each(1050));
}

TEST(Cluster, NumbersItsBlocks) {
  const PtxKernel kernel{R"(
  mov.u32 %r2, %ctaid.y;
  mad.lo.u32 %i, %r2, 6, %i;
  mov.u32 %r1, %cluster_ctarank;
  mov.u32 %r2, %cluster_ctaid.x;  mad.lo.u32 %r1, %r1, 10, %r2;
  mov.u32 %r2, %cluster_ctaid.y;  mad.lo.u32 %r1, %r1, 10, %r2;
  mov.u32 %r2, %clusterid.x;      mad.lo.u32 %r1, %r1, 10, %r2;
  mov.u32 %r2, %clusterid.y;      mad.lo.u32 %r1, %r1, 10, %r2;
  mov.u32 %r2, %cluster_nctaid.x; mad.lo.u32 %r1, %r1, 10, %r2;)"};
  EXPECT_EQ(run(kernel, {{6, 4}, {1}, 0, Dim3{3, 2}}), sequence(24, [](u32 i) {
              const u32 x = i % 6, y = i / 6;
              return (y % 2 * 3 + x % 3) * 100000 + x % 3 * 10000 + y % 2 * 1000 + x / 3 * 100 +
                     y / 2 * 10 + 3;
            }));
}

TEST(Cluster, ReachesTheSharedMemoryOfOtherBlocks) {
  // Two clusters of four blocks of 64 threads. %r5 and %r6 are the partner's word and barrier.
  const std::string partner = R"(
  xor.b32 %r7, %r3, 1;
  mapa.shared::cluster.u32 %r5, %r4, %r7;
  mapa.shared::cluster.u32 %r6, bar, %r7;
  cvt.u64.u32 %d0, %r4;
  cvta.shared.u64 %d0, %d0;
  mapa.u64 %d1, %d0, %r7;
  )";
  const std::string meet = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;";
  const std::string received = "@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [bar], 256;" +
                               std::string(wait) + "ld.shared.u32 %r1, [%r4 + 256];";
  const std::string signals = ".mbarrier::complete_tx::bytes";
  const auto swapped = [](u32 i) { return i ^ 64; };
  const std::pair<std::string, std::function<u32(u32)>> cases[] = {
      {"ld.shared::cluster.u32 %r1, [%r5];", swapped},
      {"ld.u32 %r1, [%d1];", swapped},
      {"ld.shared::cluster.u32 %r1, [%r4];", std::identity{}},
      {"st.shared::cluster.u32 [%r5], %r0;" + meet + "ld.u32 %r1, [%d0];", swapped},
      {"red.shared::cluster.add.u32 [%r5], 7;" + meet + "ld.u32 %r1, [%d0];",
       [](u32 i) { return i + 7; }},
      {"getctarank.u64 %r1, %d1;", [](u32 i) { return (i / 64 % 4) ^ 1; }},
      {"getctarank.shared::cluster.u32 %r1, tile;", [](u32 i) { return i / 64 % 4; }},
      {"isspacep.shared %p1, %d0; isspacep.shared %p2, %d1; isspacep.shared::cluster %p3, %d1;"
       "@%p1 add.u32 %r1, %r1, 1; @%p2 add.u32 %r1, %r1, 2; @%p3 add.u32 %r1, %r1, 4;",
       [](u32) { return 5; }},
      {"st.async" + signals + ".shared::cluster.u32 [%r5 + 256], %r0, [%r6];" + received, swapped},
      {"red.async.relaxed.cluster.shared::cluster" + signals + ".max.u32 [%r5 + 256], %r0, [%r6];" +
           received,
       swapped},
      {"@%p0 cp.async.bulk.shared::cluster.shared::cta" + signals +
           " [%r5 + 256], [tile], 256, [%r6];" + received,
       swapped},
      {"@%p0 cp.reduce.async.bulk.shared::cluster.shared::cta" + signals +
           ".xor.b32 [%r5 + 256], [tile], 256, [%r6];" + received,
       swapped},
      {"setp.ge.and.u32 %p2, %r3, 2, %p0; mov.b16 %h0, 5; and.b32 %r8, %r3, 1; shl.b16 %h0, %h0, "
       "%r8;"
       "@%p2 cp.async.bulk.shared::cluster.global.multicast::cluster" +
           signals + " [tile + 256], [%at], 256, [bar], %h0;" + received,
       [](u32 i) { return i | 128; }},
      {"@%p0 mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r6];" + std::string(wait) +
           "ld.u32 %r1, [%d1];",
       swapped},
      {"setp.ge.u32 %p1, %r2, 16; @%p1 exit;" + meet + "ld.u32 %r1, [%d1];",
       [](u32 i) { return i % 64 < 16 ? i ^ 64 : 0; }},
  };
  for (const auto& [body, expected] : cases) {
    EXPECT_EQ(
        run(with_barrier(1, fmt::format("{}{}{}", partner, body, meet)), {{8}, {64}, 0, Dim3{4}}),
        sequence(512, expected))
        << body;
  }
}

TEST(Cluster, ElectsTheLowestMember) {
  const PtxKernel kernel{R"(
  setp.lt.u32 %p0, %i, 9;
  selp.b32 %r2, 0x1ff, 0xfffffe00, %p0;
  elect.sync %r1|%p1, %r2;
  @%p1 add.u32 %r1, %r1, 100;)"};
  EXPECT_EQ(kernel.run(sequence(32)),
            sequence(32, [](u32 i) { return (i < 9 ? 0 : 9) + (i == 0 || i == 9 ? 100 : 0); }));
}

TEST(Cluster, ExplainsFaults) {
  using enum ErrorKind;
  const std::string load =
      "@%p0 cp.async.bulk.tensor.1d.shared::cluster.global"
      ".mbarrier::complete_tx::bytes [tile], [%d0, {0}], [bar];";
  const std::string map =
      "mov.u64 %d0, %out;"
      "tensormap.replace.tile.box_dim.b1024.b32 [%d0], 0, 64;"
      "tensormap.replace.tile.global_dim.b1024.b32 [%d0], 0, 64;";
  const std::tuple<std::string, ErrorKind, std::vector<std::string>> cases[] = {
      {std::string("@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [bar], 48;") + wait,
       deadlock,
       {"block (1, 0, 0)", "wave 1: waits for the mbarrier at 0x800",
        "lacks 1 of 2 arrivals and 48 bytes", "mbarrier.try_wait"}},
      {"setp.lt.u32 %p1, %r2, 32; @%p1 bar.sync 0; barrier.cluster.arrive; barrier.cluster.wait;",
       deadlock,
       {"wait at barrier 0", "wait at the cluster barrier"}},
      {"barrier.cluster.wait;", illegal_instruction, {"no arrival"}},
      {"barrier.cluster.arrive; barrier.cluster.arrive;", illegal_instruction, {"second arrival"}},
      {"mbarrier.arrive.shared.b64 _, [bar], 3;", illegal_instruction, {"too many arrivals"}},
      {"mbarrier.arrive.shared.b64 _, [tile + 512];", illegal_instruction, {"not initialised"}},
      {"mbarrier.arrive.noComplete.shared.b64 _, [bar], 2;", illegal_instruction, {".noComplete"}},
      {"mbarrier.arrive.b64 _, [%in];", illegal_address, {"must be in shared memory"}},
      {"mbarrier.arrive.shared.b64 _, [tile + 4];", misaligned_address, {"multiple of 8"}},
      {"mapa.shared::cluster.u32 %r5, %r4, 2; ld.shared::cluster.u32 %r1, [%r5];",
       illegal_address,
       {"rank 2, in a cluster of 2"}},
      {"mapa.shared::cluster.u32 %r5, %r4, 1; ld.shared::cluster.u32 %r1, [%r5 + 1024];",
       illegal_address,
       {"shared read"}},
      {"cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 528;",
       illegal_address,
       {"global write of 528"}},
      {"cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], %r2;",
       illegal_instruction,
       {"multiple of 16"}},
      {"mov.u64 %d0, %out;" + load, illegal_instruction, {"bad tensor map", "zero"}},
      {"add.u64 %d0, %in, 64;" + load, illegal_instruction, {"not a tensor map"}},
      {map + load, illegal_address, {"global read of 64 bytes at 0x0"}},
      {map + "tensormap.replace.tile.rank.b1024.b32 [%d0], 1;" + load,
       illegal_instruction,
       {"for 2-D tiled copies"}},
  };
  for (const auto& [body, kind, parts] : cases) {
    const PtxKernel kernel = with_barrier(2, body);
    EXPECT_THAT([&] { run(kernel, {{2}, {64}, 0, Dim3{2}}); }, Fails(kind, parts)) << body;
  }
}

TEST(Legality, FollowsPtxas) {
  // Each instruction, a target on which it is legal, and one on which it is not.
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"mbarrier.arrive.shared.b64 _, [%r0], 2", "sm_90", "sm_80"},
      {"mbarrier.test_wait.parity.b64 %p0, [%d0], 1", "sm_80", "sm_75"},
      {"mbarrier.try_wait.parity.b64 %p0, [%d0], 2", nullptr, "sm_90"},
      {"mbarrier.arrive.release.b64 _, [%d0]", nullptr, "sm_90"},
      {"mbarrier.arrive.shared::cluster.b64 %d0, [%r0]", nullptr, "sm_90"},
      {"setmaxnreg.dec.sync.aligned.u32 24", "sm_90a", "sm_90"},
      {"setmaxnreg.inc.sync.aligned.u32 100", nullptr, "sm_90a"},
      {"griddepcontrol.wait", "sm_90", "sm_89"},
      {"fence.proxy.async.global", "sm_90", "sm_89"},
      {"membar.proxy.async", nullptr, "sm_90"},
      {"prefetch.tensormap [%d0]", "sm_90", "sm_89"},
      {"cp.async.bulk.prefetch.L2.global [%d0], 16", "sm_90", "sm_89"},
      {"cp.async.bulk.prefetch.L2.global [%d0], 8", nullptr, "sm_90"},
      {"cp.async.bulk.global.shared.bulk_group [%d0], [%r0], 16", nullptr, "sm_90"},
      {"cp.async.bulk.prefetch.tensor.3d.L2.global.im2col [%d0, {0, 0, 0}], {%h0}", "sm_90",
       "sm_89"},
      {"cp.async.bulk.prefetch.tensor.2d.L2.global [%d0, {0, 0, 0}]", nullptr, "sm_90"},
      {"tensormap.replace.tile.swizzle_mode.b1024.b32 [%d0], 3", "sm_90a", "sm_90"},
      {"st.async.release.gpu.global.u32 [%d0], %r0", "sm_100", "sm_90"},
  };
  for (const auto& [instruction, legal, illegal] : cases) {
    const auto image = [&](const char* target) {
      return Image(PtxKernel{std::string(instruction) + ";", "", target}.text());
    };
    if (legal != nullptr) {
      EXPECT_THAT(image(legal).kernels()[0].unsupported, ::testing::IsEmpty()) << instruction;
    }
    EXPECT_THAT([&] { image(illegal); }, Fails(ErrorKind::invalid_ptx)) << instruction;
  }
}

TEST(TensorMap, IsBuiltOnTheDeviceAsOnAnH100) {
  std::string body = "setp.ne.u32 %p1, %i, 0; @%p1 bra built;";
  for (const char* field :
       {"global_address.b64 [tile], 0x123456789ab0", "rank.b32 [tile], 3",
        "box_dim.b32 [tile], 4, 256", "box_dim.b32 [tile], 0, 7", "global_dim.b32 [tile], 3, 77",
        "global_stride.b64 [tile], 3, 0xfedcba9870", "element_stride.b32 [tile], 4, 8",
        "interleave_layout.b32 [tile], 2", "swizzle_mode.b32 [tile], 3", "fill_mode.b32 [tile], 1",
        "elemtype.b32 [tile], 11"}) {
    body += fmt::format("tensormap.replace.tile.shared::cta.b1024.{};\n", field);
  }
  body += R"(built:
  tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
    [%in], [tile], 128;
  fence.proxy.tensormap::generic.acquire.gpu [%in], 128;
  ld.global.u32 %r1, [%at];)";
  std::vector<u32> expected{0x56789ab0, 0x1234, 0x1f3b0, 0,    0, 0,         0xedcba987, 0xf000,
                            0,          0,      0,       0x4c, 0, 0x6007000, 0xff000000};
  expected.resize(32);
  EXPECT_EQ(with_barrier(1, body).run(std::vector<u32>(32)), expected);
}

TEST(TensorMap, AStoreStopsAtTheEndOfTheAllocation) {
  // A tensor of 33 words ends within a chunk, and so does its allocation.
  const PtxKernel kernel = with_barrier(1, R"(
  @!%p0 bra done;
  st.global.v4.u32 [%in], {0, 0, 0, 0};
  st.global.v4.u32 [%in + 16], {0, 0, 0, 0};
  st.global.v4.u32 [%in + 48], {0, 0, 0, 0};
  tensormap.replace.tile.global_address.b1024.b64 [%in], %out;
  tensormap.replace.tile.elemtype.b1024.b32 [%in], 2;
  tensormap.replace.tile.global_dim.b1024.b32 [%in], 0, 33;
  tensormap.replace.tile.box_dim.b1024.b32 [%in], 0, 64;
  cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%in, {0}], [tile];
  cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%in, {0}], [tile];
  done: exit;)");
  EXPECT_EQ(kernel.run(sequence(33)), sequence(33, [](u32 i) { return 2 * i; }));
}

TEST(Cooperative, KeepsAllBlocksResident) {
  // Each block counts itself in the driver's workspace and waits for all the others.
  const PtxKernel kernel{R"(
  mov.u32 %r2, %envreg1;
  mov.u32 %r3, %envreg2;
  mov.b64 %d0, {%r3, %r2};
  red.add.u32 [%d0 + 4], 1;
  again: ld.acquire.gpu.u32 %r1, [%d0 + 4];
  setp.lt.u32 %p0, %r1, 1600;
  @%p0 bra again;)"};
  EXPECT_THAT(run(kernel, {{25}, {64}, 0, {}, true}), ::testing::Each(1600));
  EXPECT_THAT([&] { run(kernel, {{24}, {64}, 0, {}, true}); }, Fails(ErrorKind::step_limit));
  EXPECT_THAT([&] { run(kernel, {{25}, {64}}); }, Fails(ErrorKind::illegal_address));
}

}  // namespace
}  // namespace lanewise::testing
