// How Blackwell moves data: tensor memory, narrow matrices and tensors, and cancelled clusters.
#include "tests/executive/mma/tensor_memory.h"

namespace lanewise::testing {
namespace {

using ::testing::Each;

u32 get_bits(const u8* bytes, u32 first, u32 width) {
  u32 value = 0;
  for (u32 i = 0; i < width; ++i) value |= (bytes[(first + i) / 8] >> (first + i) % 8 & 1U) << i;
  return value;
}

/// Runs the body on random memories, and expects the changes that `change` makes to them.
void expect_change(const std::string& body, const std::function<void(Memories&)>& change,
                   u32 blocks = 1) {
  std::mt19937 random(1);
  std::vector<Memories> results(blocks);
  for (Memories& block : results) block.randomise(random);
  std::vector<Memories> expected = results;
  run_on(results, body);
  for (u32 i = 0; i < blocks; ++i) {
    change(expected[i]);
    EXPECT_TRUE(results[i].tmem == expected[i].tmem && results[i].shared == expected[i].shared)
        << body;
  }
}

/// Moves %r8 and on from or to each thread's words of shared memory.
std::string exchange(bool loads, u32 count) {
  std::string text;
  for (u32 i = 0; i < count; ++i) {
    text += loads ? fmt::format("ld.shared.u32 %r{}, [%r4+{}];", 8 + i, 512 * i)
                  : fmt::format("st.shared.u32 [%r4+{}], %r{};", 512 * i, 8 + i);
  }
  return text;
}

std::string move_text(bool loads, bool packs, const std::string& shape,
                      const std::string& address) {
  const std::string registers = "{%r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15}";
  if (loads) {
    return fmt::format("tcgen05.ld.sync.aligned.{}{}.b32 {}, {}; tcgen05.wait::ld.sync.aligned; {}",
                       shape, packs ? ".pack::16b" : "", registers, address, exchange(false, 8));
  }
  return fmt::format("{} tcgen05.st.sync.aligned.{}{}.b32 {}, {};", exchange(true, 8), shape,
                     packs ? ".unpack::16b" : "", address, registers);
}

/// Between a register and a cell, or two cells if it packs.
void move_word(bool loads, bool packs, u32& word, u32& low, u32& high) {
  if (loads) word = packs ? (low & 0xffff) | high << 16 : low;
  if (!loads) low = packs ? word & 0xffff : word;
  if (!loads && packs) high = word >> 16;
}

TEST(TensorMemory, EachShapeHasTheManualsLayout) {
  using Place = std::pair<u32, u32>;
  const std::pair<std::string, Place (*)(u32, u32)> shapes[] = {
      {"32x32b.x8", [](u32 t, u32 i) { return Place(t, i); }},
      {"16x32bx2.x8", [](u32 t, u32 i) { return Place(16 + t % 16, i); }},
      {"16x64b.x8", [](u32 t, u32 i) { return Place(16 + t / 4 + t % 2 * 8, 2 * i + t / 2 % 2); }},
      {"16x128b.x4", [](u32 t, u32 i) { return Place(16 + t / 4 + i % 2 * 8, i / 2 * 4 + t % 4); }},
      {"16x256b.x2", [](u32 t, u32 i) {
         return Place(16 + t / 4 + i / 2 % 2 * 8, i / 4 * 8 + t % 4 * 2 + i % 2);
       }}};
  for (const auto& [shape, place] : shapes) {
    const bool twice = shape == "16x32bx2.x8";
    const std::string address =
        fmt::format("[%r2+{}]{}", shape[0] == '3' ? 3 : 0x100003, twice ? ", 50" : "");
    for (const u32 kind : {0, 1, 2, 3}) {
      const bool loads = kind < 2, packs = kind % 2 == 1;
      expect_change(move_text(loads, packs, shape, address), [&](Memories& m) {
        for (u32 at = 0; at < 8 * 128; ++at) {
          const auto [lane, word] = place(at % 32, at / 128);
          const u32 column = 3 + (packs ? 2 * word : word) + (twice && at % 32 >= 16 ? 50 : 0);
          u32 &low = m.tmem[column][at % 128 / 32 * 32 + lane],
              &high = m.tmem[column + 1][at % 128 / 32 * 32 + lane];
          move_word(loads, packs, m.shared[at], low, high);
        }
      });
    }
  }
}

TEST(TensorMemory, CopiesMulticastAndUnpack) {
  const std::pair<std::string, int (*)(int)> shapes[] = {
      {"128x256b", [](int lane) { return lane; }},
      {"128x128b", [](int lane) { return lane; }},
      {"4x256b", [](int lane) { return lane % 32 == 0 ? lane / 32 : -1; }},
      {"64x128b.warpx2::02_13", [](int lane) { return lane % 64; }},
      {"64x128b.warpx2::01_23", [](int lane) { return lane < 64 ? lane % 32 : 32 + lane % 32; }},
      {"32x128b.warpx4", [](int lane) { return lane % 32; }}};
  u32 width = 8;
  for (const auto& [shape, row_of] : shapes) {
    width = width == 4 ? 8 : width - 2;
    const std::string format =
        width == 8 ? "" : fmt::format(".b8x16.b{}x16_p{}", width, 128 - 16 * width);
    // Rows are 16 bytes apart, and their second halves 4096 bytes on.
    const std::string body = fmt::format(
        "add.u64 %d3, %d1, 0x400801000000; @%p0 tcgen05.cp.cta_group::2.{}{} [%r1+8], %d3;", shape,
        format);
    expect_change(
        body,
        [&](Memories& m) {
          for (int lane = 0; lane < 128; ++lane) {
            for (int i = 0; i < (shape.ends_with("256b") ? 32 : 16) && row_of(lane) >= 0; ++i) {
              const u32 code =
                  get_bits(m.shared_bytes(),
                           8 * (16 * row_of(lane) + i / 16 * 4096) + i % 16 * width, width);
              set_bits(&m.tmem[8 + i / 4][lane], i % 4 * 8, 8, width == 4 ? code << 2 : code);
            }
          }
        },
        2);
  }
}

TEST(TensorMemory, AShiftKeepsEachWarpsLastLane) {
  expect_change("@%p0 tcgen05.shift.cta_group::1.down [%r1+16];", [](Memories& m) {
    for (u32 column = 16; column < 24; ++column) {
      for (auto* first = m.tmem[column].begin(); first != m.tmem[column].end(); first += 32)
        std::shift_left(first, first + 32, 1);
    }
  });
}

PtxKernel on_sm_100(const std::string& body) {
  return {body, ".shared .align 1024 .b8 tile[4096]; .shared .align 16 .b64 bar[2];", "sm_100a",
          "sm_100"};
}

std::string allocating(u32 columns) {
  return fmt::format("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [tile], {};",
                     columns);
}

TEST(TensorMemory, AnAllocationWaitsForRoom) {
  const std::string release = "tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 512;";
  // Each warp stores its input, sleeps, and reads it back.
  const std::string body = allocating(512) +
                           "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r1], {%r0}; nanosleep.u32 1; "
                           "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [%r1];" +
                           release;
  EXPECT_EQ(on_sm_100(body).run(sequence(256)), sequence(256));
}

TEST(TensorMemory, RefusesWhatIsIllegal) {
  using enum ErrorKind;
  const std::string load = "tcgen05.ld.sync.aligned.32x32b.x2.b32 {%r2, %r3}, ";
  const auto product = [](u32 descriptor, std::string_view d = "%r1", u64 b = 64) {
    return fmt::format("tcgen05.mma.cta_group::1.kind::f16 [{}], 64, {}, {}, 0;", d, b, descriptor);
  };
  const std::tuple<std::string, ErrorKind, std::string> cases[] = {
      {load + "[%r1+31];", illegal_address,
       "read in columns 31 to 32 of tensor memory; the block has columns 0 to 31"},
      {load + "[%r1+0x200000];", illegal_address, "this warp has lanes 0 to 31"},
      {load + "[%i];", illegal_instruction, "the same address"},
      {"", illegal_instruction, "without freeing columns 0 to 31"},
      {allocating(512), deadlock, "no room for 512 columns"},
      {allocating(48), invalid_ptx, "a multiple of 32"},
      {"tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" + allocating(32),
       illegal_instruction, "permit"},
      {"tcgen05.dealloc.cta_group::1.sync.aligned.b32 32, 32;", illegal_address,
       "columns 32 to 63"},
      {"tcgen05.shift.cta_group::2.down [%r1];", invalid_ptx, "already used .cta_group::1"},
      {product(0x0810'0010), illegal_address, "D in columns 0 to 63"},
      {product(0x0802'0010, "%r1+0x100000"), illegal_address, "not 16"},
      {product(0x0202'0010), illegal_instruction, "32 rows and 8 columns"},
      {product(0x0802'0110), illegal_instruction, "types"},
      {product(0x0802'0014), illegal_instruction, "sparsity"},
      {product(0x0802'0010, "%r1", 0x3000), illegal_address, "out-of-bounds shared read"},
      {product(0x0802'0010, "%r1", u64{3} << 61), illegal_instruction, "swizzle"},
      {"tcgen05.mma.cta_group::1.kind::f16.ashift [%r1], [%r1], %d0, %r0, 0;", unsupported,
       "ashift"}};
  for (const auto& [body, kind, message] : cases) {
    EXPECT_THAT([&] { (void)on_sm_100(allocating(32) + body).run(sequence(32)); },
                Fails(kind, {message}))
        << body;
  }
}

TEST(NarrowMatrices, LoadAndStoreAsCutlassLaysThemOut) {
  const std::string rows = "mov.u32 %r5, shared; mad.lo.u32 %r5, %r3, 16, %r5;";
  for (const u32 width : {8, 6, 4}) {
    for (const bool transposes : {false, true}) {
      if (width == 8 && !transposes) continue;
      const std::string body = fmt::format(
          "{} ldmatrix.sync.aligned.{}.shared.{} {{%r8, %r9, %r10, %r11}}, [%r5+4096]; {}", rows,
          transposes ? "m16n16.x2.trans" : "m8n16.x4",
          width == 8 ? "b8" : fmt::format("b8x16.b{}x16_p{}", width, 128 - 16 * width),
          exchange(false, 4));
      expect_change(body, [&](Memories& m) {
        for (u32 at = 0; at < 4 * 512; ++at) {
          const u32 lane = at / 4 % 32, i = at / 512, run = lane % 4 * 4 + at % 4;
          const u32 row = at % 512 / 128 * 32 + (transposes ? i / 2 * 16 + run : 8 * i + lane / 4);
          const u32 column = transposes ? i % 2 * 8 + lane / 4 : run;
          m.shared_bytes()[at] =
              get_bits(m.shared_bytes(), 8 * (4096 + 16 * row) + column * width, width);
        }
      });
    }
  }
  expect_change(
      rows + exchange(true, 4) +
          "stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [%r5+4096], {%r8, %r9, %r10, %r11};",
      [](Memories& m) {
        for (u32 at = 0; at < 4 * 512; ++at) {
          const u32 lane = at / 4 % 32,
                    row = at % 512 / 128 * 32 + at / 512 * 8 + lane % 4 * 2 + at % 2;
          m.shared_bytes()[4096 + 16 * row + lane / 4 + at % 4 / 2 * 8] = m.shared_bytes()[at];
        }
      });
}

/// A 2-D tensor of 8 rows, each 256 bytes apart, and 1024 bytes of shared memory.
struct TensorCopy {
  u32 type, columns, box_columns, box_rows, swizzle = 0, atomicity = 0;
  std::vector<u8> global = std::vector<u8>(2048), shared = std::vector<u8>(1024);

  /// One thread runs the instruction, and then waits for `bytes`.
  void run(const std::string& instruction, u32 bytes = 0) {
    std::string body =
        "add.u64 %d0, %in, 2048; add.u64 %d1, %in, 3072; mov.u32 %r2, tile; "
        "tensormap.replace.tile.global_address.b1024.b64 [%d1], %in; "
        "tensormap.replace.tile.global_stride.b1024.b64 [%d1], 0, 256;";
    for (const auto& [field, value] : std::initializer_list<std::pair<const char*, std::string>>{
             {"rank", "1"},
             {"elemtype", std::to_string(type)},
             {"swizzle_mode", std::to_string(swizzle)},
             {"swizzle_atomicity", std::to_string(atomicity)},
             {"global_dim", fmt::format("0, {}", columns)},
             {"global_dim", "1, 8"},
             {"box_dim", fmt::format("0, {}", box_columns)},
             {"box_dim", fmt::format("1, {}", box_rows)}}) {
      body += fmt::format("tensormap.replace.tile.{}.b1024.b32 [%d1], {};", field, value);
    }
    body += fmt::format(
        R"(mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], {};
        cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile], [%d0], 1024, [bar]; {};
        wait: mbarrier.try_wait.parity.shared.b64 %p0, [bar], 0; @!%p0 bra wait;
        cp.async.bulk.global.shared::cta.bulk_group [%d0], [tile], 1024; ret;)",
        1024 + bytes, instruction);
    std::mt19937 random(1);
    std::vector<u8> all(3200);
    std::generate_n(all.begin(), 3072, std::ref(random));
    std::copy_n(all.begin(), 2048, global.begin());
    std::copy_n(all.begin() + 2048, 1024, shared.begin());
    const Device device = make_device("sm_100");
    const Buffer memory = upload(device, all);
    device.load(Image(on_sm_100(body).text())).kernel("k").launch({{1}, {1}}, {memory, memory});
    result = download<u8>(memory);
  }

  [[nodiscard]] bool matches() const {
    return std::equal(global.begin(), global.end(), result.begin()) &&
           std::equal(shared.begin(), shared.end(), result.begin() + 2048);
  }

  std::vector<u8> result;
};

std::string tensor_load(std::string_view mode, std::string_view coordinates) {
  return fmt::format(
      "cp.async.bulk.tensor.2d.shared::cta.global{}.mbarrier::complete_tx::bytes [tile], [%d1, "
      "{{{}}}], [bar]",
      mode, coordinates);
}

std::string tensor_store(std::string_view mode, std::string_view coordinates) {
  return fmt::format(
      "cp.async.bulk.tensor.2d.global.shared::cta{}.bulk_group [%d1, {{{}}}], [tile]", mode,
      coordinates);
}

TEST(TensorCopies, PadNarrowElementsAndCountTheirPackedBytes) {
  for (const u32 width : {4, 6}) {
    TensorCopy copy{width == 4 ? 14U : 15U, 256, 128, 8, 3, width / 6};
    copy.run(tensor_load("", "128, 1"), 8 * 16 * width);
    for (u32 row = 0; row < 8; ++row) {
      for (u32 at = 0; at < 16 * width; ++at) {
        const u32 chunk = at / (2 * width) ^ (width == 4 ? row : row % 4 * 2);
        copy.shared[128 * row + 16 * chunk + at % (2 * width)] =
            row < 7 ? copy.global[256 * (row + 1) + 16 * width + at] : 0;
      }
    }
    EXPECT_TRUE(copy.matches()) << width;
  }
  TensorCopy packed{13, 40, 64, 2};
  packed.run(tensor_load("", "32, 0"), 64);
  for (u32 at = 0; at < 64; ++at)
    packed.shared[at] = at % 32 < 4 ? packed.global[at / 32 * 256 + 16 + at % 32] : 0;
  EXPECT_TRUE(packed.matches());

  TensorCopy six{15, 128, 128, 2, 3, 3};
  six.run(tensor_store("", "0, 0"));
  for (u32 i = 0; i < 256; ++i)
    set_bits(six.global.data(), i / 128 * 2048 + i % 128 * 6, 6, six.shared[i ^ i / 128 * 64]);
  EXPECT_TRUE(six.matches());
  EXPECT_THAT([] { (TensorCopy{14, 128, 128, 1}.run(tensor_store("", "0, 0"))); },
              Fails(ErrorKind::illegal_instruction, {"not stored"}));
  EXPECT_THAT([] { (TensorCopy{14, 128, 64, 1}.run(tensor_load("", "0, 0"))); },
              Fails(ErrorKind::illegal_instruction, {"128 elements"}));
}

TEST(TensorCopies, GatherAndScatterFourRows) {
  static constexpr u32 rows[] = {5, 0, 9, 2};
  TensorCopy gather{1, 128, 16, 1}, scatter = gather;
  gather.run(tensor_load(".tile::gather4", "8, 5, 0, 9, 2"), 128);
  scatter.run(tensor_store(".tile::scatter4", "8, 5, 0, 9, 2"));
  for (u32 at = 0; at < 128; ++at) {
    const u32 place = rows[at / 32] * 256 + 16 + at % 32;
    gather.shared[at] = place < 2048 ? gather.global[place] : 0;
    if (place < 2048) scatter.global[place] = scatter.shared[at];
  }
  EXPECT_TRUE(gather.matches());
  EXPECT_TRUE(scatter.matches());
}

TEST(BulkStores, MaskAndZeroBytes) {
  TensorCopy copy{0, 16, 16, 1};
  copy.run(
      "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%in], [tile], 32, 0x8003; "
      "st.bulk.shared::cta [tile+8], 24, 0");
  for (const u32 at : {0, 1, 15, 16, 17, 31}) copy.global[at] = copy.shared[at];
  std::fill_n(copy.shared.begin() + 8, 24, 0);
  EXPECT_TRUE(copy.matches());
}

TEST(LaunchControl, EachClusterRunsOrIsCancelledOnce) {
  // Each block counts the places that it works for, and in `in` that it was started.
  const std::string body = R"(.reg .b128 %q;
      red.add.u32 [%in], 1; mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ctaid.y; mov.u32 %r4, %ctaid.z;
      mov.u32 %r5, %cluster_ctarank; setp.eq.u32 %p0, %r5, 0; mbarrier.init.shared.b64 [bar], 1;
    work: mad.lo.u32 %r3, %r4, 3, %r3; mad.lo.u32 %r2, %r3, 4, %r2;
      mad.wide.u32 %d0, %r2, 4, %out; red.add.u32 [%d0], 1;
      mbarrier.arrive.expect_tx.shared.b64 %d1, [bar], 16; barrier.cluster.arrive; barrier.cluster.wait;
      @%p0 clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128 [tile], [bar];
    wait: mbarrier.try_wait.shared.b64 %p1, [bar], %d1; @!%p1 bra wait;
      ld.shared.b128 %q, [tile]; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, %q;
      clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%r2, %r3, _, _}, %q;
      clusterlaunchcontrol.query_cancel.get_first_ctaid::z.b32.b128 %r4, %q;
      add.u32 %r2, %r2, %r5; @%p1 bra work; ret;)";
  for (const unsigned threads : {1, 3}) {
    Settings settings = Settings::from_environment();
    settings.device = "sm_100";
    settings.threads = threads;
    const Device device(settings);
    const Buffer counts = device.allocate(240), started = device.allocate(240);
    device.load(Image(on_sm_100(body).text()))
        .kernel("k")
        .launch({{4, 3, 5}, {1}, 0, Dim3{2}}, {counts, started});
    EXPECT_THAT(download(counts), Each(1));
    EXPECT_LE(download(started)[0], 2 * threads);
  }
}

}  // namespace
}  // namespace lanewise::testing
