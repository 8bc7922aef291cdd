// Each test gives lane i the word 0x80 + i in v2, which is also word i of `in`, and checks v1.
#include <bit>

#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

using Expected = std::function<u32(u32)>;

constexpr u32 input(u32 lane) { return 0x80 + lane; }

/// v3 is 4 times the lane's index, and s[8:11] a raw resource for `in`.
AmdKernel kernel_of(const std::string& body, const std::string& chip = "gfx942") {
  return {.body =
              "v_lshlrev_b32 v3, 2, v0\ns_mov_b64 s[8:9], s[6:7]\ns_movk_i32 s10, 256\ns_mov_b32 "
              "s11, 0x20000\n" +
              body,
          .chip = chip,
          .by_llvm = false};
}

void check(const std::string& body, const Expected& expected, const std::string& chip = "gfx942") {
  EXPECT_EQ(kernel_of(body, chip).run(sequence(64, input)), sequence(64, expected)) << body;
}

void check_fails(const std::string& body, ErrorKind kind, const std::vector<std::string>& parts,
                 const std::string& chip = "gfx942") {
  EXPECT_THAT([&] { std::ignore = kernel_of(body, chip).run(sequence(64, input)); },
              Fails(kind, parts))
      << body;
}

Expected all(u32 value) {
  return [=](u32) { return value; };
}

TEST(AmdMemory, NarrowAndUnalignedAccesses) {
  check("global_load_sbyte v1, v3, s[6:7]", [](u32 i) { return input(i) - 256; });
  check("v_mov_b32 v1, -1\nglobal_load_sbyte_d16_hi v1, v3, s[6:7]",
        [](u32 i) { return 0xff000000 | input(i) << 16; });
  check("global_load_dword v1, v1, s[6:7] offset:1", all(input(1) << 24));
  check("v_lshlrev_b32 v4, 16, v2\nds_write_b8_d16_hi v3, v4 offset:1\nds_read_i16 v1, v3",
        [](u32 i) { return (input(i) - 256) << 8; });
  check(
      "s_mov_b32 s0, 3\nscratch_store_dword off, v2, s0 offset:4\nv_mov_b32 v4, "
      "8\nscratch_load_dword v1, v4, s0 offset:-4",
      input);
}

TEST(AmdMemory, FlatAddressesReachEachAperture) {
  const std::string high = "v_mov_b32 v5, s1\nflat_store_dword v[4:5], v2 offset:8\n";
  check("s_mov_b64 s[0:1], src_shared_base\nv_mov_b32 v4, v3\n" + high +
            "ds_read_b32 v1, v3 offset:8",
        input);
  check("s_mov_b64 s[0:1], src_private_base\nv_mov_b32 v4, 4\n" + high +
            "scratch_load_dword v1, off, off offset:12",
        input);
}

TEST(AmdMemory, AccessesOutOfBounds) {
  check_fails("global_load_dword v1, v3, s[6:7] offset:1", ErrorKind::illegal_address,
              {"lane 63", "global_load_dword v1, v3, s[6:7] offset:1"});
  check_fails("ds_read_b32 v1, v3 offset:3844", ErrorKind::illegal_address, {"lane 63", "shared"});
  check_fails("scratch_load_dword v1, off, off offset:61", ErrorKind::illegal_address, {"local"});
  check_fails("global_atomic_add v1, v2, s[6:7] offset:2", ErrorKind::misaligned_address, {});
  check_fails("s_mov_b32 s10, -1\nbuffer_load_dwordx2 v[4:5], v3, s[8:11], 0 offen",
              ErrorKind::illegal_address, {"lane 63"});
  check_fails("v_mov_b32 v1, -4\nds_write_b32 v1, v2", ErrorKind::illegal_address,
              {"4 bytes before the start"});
  check("v_mov_b32 v1, -4\nds_read_b32 v1, v1", all(0));
}

TEST(AmdMemory, GlobalWaveSyncHoldsTheFirstWaveUntilTheSecondHasWritten) {
  // The first wave's instructions, and the second's.
  const std::vector<std::pair<std::string, std::string>> pairs{
      {"ds_gws_sema_p", "ds_gws_sema_v"},
      {"ds_gws_sema_p", "ds_gws_sema_release_all"},
      {"ds_gws_sema_p offset:3 gds\nds_gws_sema_p", "v_mov_b32 v4, 2\nds_gws_sema_br v4"},
      {"v_mov_b32 v4, 1\nds_gws_init v4 offset:3 gds\nds_gws_barrier v4", "ds_gws_barrier v4"}};
  for (const auto& [first, second] : pairs) {
    const AmdKernel kernel{fmt::format(R"(
      v_mov_b32 v3, 0
      s_mov_b32 m0, 0
      v_cmp_gt_u32 vcc, 64, v0
      s_cbranch_vccz second
      {} offset:3 gds
      s_branch both
    second:
      s_mov_b32 m0, 0x10000
      ds_write_b32 v3, v2
      {} offset:2 gds
    both:
      ds_read_b32 v1, v3)",
                                       first, second)};
    EXPECT_EQ(kernel.run(std::vector<u32>(128, 7)), std::vector<u32>(128, 7)) << second;
  }
}

TEST(AmdBuffer, RangeChecks) {
  check("s_mov_b32 s10, 40\nbuffer_load_dword v1, v3, s[8:11], 0 offen offset:8",
        [](u32 i) { return i < 8 ? input(i + 2) : 0; });
  // The scalar offset counts and does not wrap. The sum of the other two wraps.
  check("s_mov_b32 s10, 40\nbuffer_load_dword v1, v3, s[8:11], 8 offen",
        [](u32 i) { return i < 8 ? input(i + 2) : 0; });
  check("v_mov_b32 v1, 8\nbuffer_load_dword v1, v1, s[8:11], -4 offen", all(0));
  check("v_mov_b32 v1, -4\nbuffer_load_dword v1, v1, s[8:11], 0 offen offset:8", all(input(1)));
  // A word that starts in range but ends beyond it.
  check("s_mov_b32 s10, 39\nbuffer_load_dword v1, v3, s[8:11], 0 offen",
        [](u32 i) { return i < 9 ? input(i) : 0; });
  check("s_mov_b32 s10, 47\nbuffer_load_dwordx2 v[4:5], v3, s[8:11], 8 offen\nv_mov_b32 v1, v5",
        [](u32 i) { return i < 8 ? input(i + 3) : 0; });
  check("s_mov_b32 s11, 0\nbuffer_load_dword v2, v3, s[8:11], 0 offen\nv_mov_b32 v1, v2", all(0));
  // Each word of a wide access has its own check.
  check(
      "v_mov_b32 v4, v3\nbuffer_load_dwordx4 v[4:7], v4, s[8:11], 0 offen\nv_lshl_or_b32 v1, v7, "
      "8, v5",
      [](u32 i) { return (i < 61 ? input(i + 3) << 8 : 0) | (i < 63 ? input(i + 1) : 0); });
  check(
      "s_mov_b32 s10, 4\nv_mov_b64 v[4:5], 7\nbuffer_store_dwordx2 v[4:5], v3, s[8:11], 0 "
      "offen\nglobal_load_dword v1, v3, s[6:7]",
      [](u32 i) { return i == 0 ? 7 : input(i); });
  check(
      "s_mov_b32 s10, 8\nv_mov_b32 v1, 5\nbuffer_atomic_add v1, v3, s[8:11], 0 offen "
      "sc0\nglobal_load_dword v4, v3, s[6:7]\nv_lshl_or_b32 v1, v1, 8, v4",
      [](u32 i) { return i < 2 ? input(i) << 8 | (input(i) + 5) : input(i); });
}

TEST(AmdBuffer, RecordsAndSwizzling) {
  check(
      "s_or_b32 s9, s9, 12 << 16\ns_mov_b32 s10, 20\nbuffer_load_dword v1, v0, s[8:11], 0 idxen "
      "offset:4",
      [](u32 i) { return i < 20 ? input(3 * i + 1) : 0; });
  check("s_or_b32 s9, s9, 4 << 16\ns_mov_b32 s11, 1 << 23\nbuffer_load_dword v1, off, s[8:11], 0",
        input);
  // Records of two words, in groups of 8: the group's first words come before its second ones.
  check(
      "s_or_b32 s9, s9, 0x80080000\ns_mov_b32 s10, 32\nbuffer_load_dwordx2 v[4:5], v0, s[8:11], 0 "
      "idxen\nv_lshl_or_b32 v1, v5, 8, v4",
      [](u32 i) { return i < 32 ? input(i / 8 * 16 + i % 8) * 0x101 + 0x800 : 0; });
}

TEST(AmdBuffer, Formats) {
  const auto load = [](const char* data, const char* number, const char* kind = "") {
    return fmt::format(
        "tbuffer_load_format_{}x v1, v3, s[8:11], 0 format:[BUF_DATA_FORMAT_{},BUF_NUM_FORMAT_{}] "
        "offen",
        kind, data, number);
  };
  const auto bits = [](double value) { return std::bit_cast<u32>(static_cast<float>(value)); };
  check(load("8", "UNORM"), [&](u32 i) { return bits(input(i) / 255.0); });
  check(load("8", "SNORM"), [&](u32 i) { return bits(std::max(-1.0, (i - 128.0) / 127)); });
  check(load("8", "SSCALED"), [&](u32 i) { return bits(i - 128.0); });
  check(load("8", "SINT", "d16_"), [](u32 i) { return 0xff80 + i; });
  check(load("16", "FLOAT"), [&](u32 i) { return bits(input(i) * 0x1p-24); });
  check(load("10_11_11", "FLOAT"), [&](u32 i) { return bits((64 + i) * 0x1p-19); });
  check(load("10_10_10_2", "UINT"), [](u32 i) { return i % 4; });
  // 8_8_8_8 UINT, with x taken from the constant 1 and y from the first component.
  check(
      "s_mov_b32 s11, 0x54021\nbuffer_load_format_xy v[4:5], v3, s[8:11], 0 offen\nv_lshl_or_b32 "
      "v1, v5, 8, v4",
      [](u32 i) { return input(i) << 8 | 1; });
  check(
      "v_mov_b32 v4, 0.5\nv_mov_b32 v5, -4.0\ntbuffer_store_format_xy v[4:5], v3, s[8:11], 0 "
      "format:[BUF_DATA_FORMAT_16_16,BUF_NUM_FORMAT_SNORM] offen\nglobal_load_dword v1, v3, s[6:7]",
      all(0x8001'4000));
  check_fails(load("8", "FLOAT"), ErrorKind::illegal_instruction, {"format"});
}

TEST(AmdMemory, LoadsIntoLds) {
  check(
      "s_mov_b32 m0, 64\ns_mov_b32 s10, 40\nds_write_b32 v3, v2 offset:68\nbuffer_load_dword v3, "
      "s[8:11], 0 offen offset:4 lds\nds_read_b32 v1, v3 offset:68",
      [](u32 i) { return i < 9 ? input(i + 1) : 0; });
  check("s_mov_b32 m0, 0\nglobal_load_lds_sbyte v3, s[6:7]\nds_read_b32 v1, v3",
        [](u32 i) { return input(i) - 256; });
  const std::string wide =
      "s_mov_b32 m0, 16\nv_and_b32 v4, 0xf0, v3\nglobal_load_lds_dwordx{} v4, s[6:7]\nds_read_b32 "
      "v1, v3 offset:16";
  check(
      fmt::format(fmt::runtime(wide), 4), [](u32 i) { return input(i / 16 * 4 + i % 4); },
      "gfx950");
  check(
      fmt::format(fmt::runtime(wide), 3),
      [](u32 i) { return i % 4 == 3 ? 0 : input(i / 16 * 4 + i % 4); }, "gfx950");
}

TEST(AmdMemory, OtherWavesReadBeforeALoadIntoLdsLands) {
  const AmdKernel kernel = kernel_of(R"(
      ds_write_b32 v3, v0
      v_xor_b32 v4, 256, v3
      v_readfirstlane_b32 m0, v3
      s_barrier
      ds_read_b32 v1, v4
      global_load_lds_dword v3, s[6:7])");
  EXPECT_EQ(kernel.run(sequence(128, input)), sequence(128, [](u32 i) { return i ^ 64; }));
}

TEST(AmdLds, TwoAddressesAndImpliedOnes) {
  check(
      "ds_write2st64_b32 v3, v2, v0 offset0:1 offset1:3\nv_mov_b32 v4, v3\nds_read2_b32 v[4:5], v4 "
      "offset0:64 offset1:192\nv_sub_u32 v1, v4, v5",
      all(0x80));
  check("ds_write2_b32 v3, v2, v0 offset0:1 offset1:1\nds_read_b32 v1, v3 offset:4", input);
  check(
      "ds_write_b32 v3, v2 offset:256\nds_wrxchg2st64_rtn_b32 v[4:5], v3, v0, v0 "
      "offset1:1\nds_read_b32 v4, v3\nv_sub_u32 v1, v5, v4",
      all(0x80));
  check("s_mov_b32 m0, 8\nds_write_addtid_b32 v2 offset:4\ns_mov_b32 m0, 12\nds_read_addtid_b32 v1",
        input);
  check(
      "ds_append v4 offset:8\ns_mov_b64 exec, 6\nds_consume v4 offset:8\ns_mov_b64 exec, "
      "-1\nds_append v1 offset:8",
      all(62));
}

TEST(AmdMemory, Atomics) {
  struct Case {
    const char* instruction;
    u32 old, a, b, stored;
  };
  constexpr u32 one = 0x3f800000, signalling = 0x7f800001, quiet = 0x7fc00000;
  for (const auto [instruction, old, a, b, stored] : std::initializer_list<Case>{
           {"ds_rsub_rtn_u32 v7, v3, v4", 3, 10, 0, 7},
           {"ds_inc_rtn_u32 v7, v3, v4", 3, 3, 0, 0},
           {"ds_dec_rtn_u32 v7, v3, v4", 0, 9, 0, 9},
           {"ds_min_rtn_i32 v7, v3, v4", 1, ~0U, 0, ~0U},
           {"ds_mskor_rtn_b32 v7, v3, v4, v5", 0xff, 0x0f, 0x101, 0x1f1},
           {"ds_wrap_rtn_b32 v7, v3, v4, v5", 3, 4, 10, 13},
           {"ds_cmpst_rtn_b32 v7, v3, v4, v5", 3, 3, 8, 8},
           {"ds_cmpst_rtn_f32 v7, v3, v4, v5", 0, 0x80000000, one, one},
           {"ds_cmpst_rtn_f32 v7, v3, v4, v5", quiet, quiet, one, quiet},
           {"ds_max_rtn_f32 v7, v3, v4", quiet, one, 0, one},
           {"ds_min_rtn_f32 v7, v3, v4", one, signalling, 0, quiet | 1},
           {"ds_min_rtn_f32 v7, v3, v4", 0, 0x80000000, 0, 0x80000000},
           {"ds_add_rtn_f32 v7, v3, v4", 1, 2, 0, 3},
           {"ds_pk_add_rtn_bf16 v7, v3, v4", 0x3f80'0001, 0x3f80'0001, 0, 0x4000'0002},
           {"global_atomic_add_f32 v7, v3, v4, s[6:7] sc0", 1, 2, 0, 0},
           {"global_atomic_pk_add_f16 v7, v3, v4, s[6:7] sc0", 1, 2, 0, 3},
           {"global_atomic_cmpswap v7, v3, v[4:5], s[6:7] sc0", 3, 8, 3, 8},
           {"global_atomic_smax v7, v3, v4, s[6:7] sc0", ~0U, 2, 0, 2},
       }) {
    const bool lds = instruction[0] == 'd';
    check(fmt::format("v_mov_b32 v6, {}\nv_mov_b32 v4, {}\nv_mov_b32 v5, "
                      "{}\n{}\n{}\n{}\nv_cmp_eq_u32 vcc, v6, v7\nv_cndmask_b32 v1, v2, v1, vcc",
                      old, a, b, lds ? "ds_write_b32 v3, v6" : "global_store_dword v3, v6, s[6:7]",
                      instruction, lds ? "ds_read_b32 v1, v3" : "global_load_dword v1, v3, s[6:7]"),
          all(stored));
  }
  check("v_mov_b32 v4, -1\nv_mov_b32 v5, 0\nds_add_u64 v1, v[4:5]\nds_read_b32 v1, v1 offset:4",
        all(63));
  check(
      "v_lshlrev_b32 v3, 3, v0\nv_or_b32 v4, 0x80000000, v0\nv_mov_b32 v5, "
      "9\nds_condxchg32_rtn_b64 v[6:7], v3, v[4:5]\nds_read_b64 v[4:5], v3\nv_add_u32 v1, v4, v5",
      std::identity{});
}

TEST(AmdLds, MovesBetweenLanes) {
  const auto swizzle = [](const char* pattern, const Expected& source) {
    check(fmt::format("ds_swizzle_b32 v1, v2 offset:swizzle({})", pattern),
          [&](u32 i) { return input(source(i)); });
  };
  swizzle("QUAD_PERM,3,3,0,1", [](u32 i) { return i / 4 * 4 + std::array{3, 3, 0, 1}[i % 4]; });
  swizzle("REVERSE,8", [](u32 i) { return i ^ 7; });
  swizzle("BROADCAST,16,5", [](u32 i) { return i / 16 * 16 + 5; });
  swizzle("ROTATE,1,3", [](u32 i) { return i / 32 * 32 + (i + 29) % 32; });
  swizzle("FFT,16", [](u32 i) { return i / 16 * 16 + (__builtin_bitreverse32(i) >> 28); });
  const std::string low_half = "s_mov_b32 exec_hi, 0\n";
  check(low_half + "ds_bpermute_b32 v1, v3, v2 offset:8",
        [](u32 i) { return i < 30 ? input(i + 2) : 0; });
  check(low_half + "v_lshlrev_b32 v3, 1, v0\nds_permute_b32 v1, v3, v2",
        [](u32 i) { return i < 16 ? input(2 * i + 1) : 0; });
}

TEST(AmdLds, TransposedReadsGiveEachLaneAColumn) {
  for (const u32 bits : {4, 6, 8, 16}) {
    const u32 words = bits == 6 ? 3 : 2, count = 32 * words / bits;
    const std::string read =
        fmt::format("ds_read_b{}_tr_b{} v[10:{}], v9", 32 * words, bits, 9 + words);
    const AmdKernel kernel{.body = "v_lshlrev_b32 v9, 4, v0\nds_write_b128 v9, v[2:5]\n" + read,
                           .chip = "gfx950",
                           .words_in = words,
                           .words_out = words,
                           .first_out = 10};
    const std::vector<u32> in = sequence(64 * words,
                                         [](u32 i) { return (i + 1) * (i + 7) * 0x9e3779b9; }),
                           out = kernel.run(in);
    const auto bit = [](const std::vector<u32>& from, u32 at) {
      return from[at / 32] >> at % 32 & 1;
    };
    for (u32 at = 0; at < 64 * 32 * words; ++at) {
      const u32 lane = at / bits / count, row = at / bits % count;
      ASSERT_EQ(bit(out, at),
                bit(in, (lane / 16 * 16 * count + row * 16 + lane % 16) * bits + at % bits))
          << read;
    }
  }
  check_fails("s_mov_b32 exec_hi, 0\nds_read_b64_tr_b8 v[4:5], v1", ErrorKind::illegal_instruction,
              {"every lane"}, "gfx950");
}

TEST(AmdScalarMemory, LoadsStoresAndAtomics) {
  const std::string result = "\nv_mov_b32 v1, s20";
  check("s_mov_b32 s0, 9\ns_load_dwordx16 s[12:27], s[6:7], s0 offset:6" + result, all(input(11)));
  check("s_mov_b32 s0, 1\ns_scratch_load_dword s20, s[6:7], s0" + result, all(input(16)));
  check("s_buffer_load_dwordx8 s[16:23], s[8:11], 236\ns_add_u32 s20, s20, s21" + result,
        all(input(63)));
  // They run whatever EXEC is.
  const std::string
      idle = "s_mov_b64 exec, 0\ns_mov_b64 s[20:21], 5\n",
      back = "\ns_mov_b64 exec, -1\nglobal_load_dword v1, v3, s[6:7]\nv_add_u32 v1, s20, v1";
  check(idle + "s_store_dword s20, s[6:7], 8" + back,
        [](u32 i) { return i == 2 ? 10 : input(i) + 5; });
  check(idle + "s_buffer_store_dwordx2 s[20:21], s[8:11], 252" + back,
        [](u32 i) { return i == 63 ? 10 : input(i) + 5; });
  check(idle + "s_atomic_add s20, s[6:7], 4 glc" + back,
        [](u32 i) { return input(1) + input(i) + (i == 1 ? 5 : 0); });
  check(idle + "s_buffer_atomic_swap s20, s[8:11], 256 glc" + back, input);
  check("s_memtime s[0:1]\ns_memrealtime s[2:3]\ns_cmp_lt_u32 s0, s2\ns_cselect_b32 s20, 1, 0" +
            result,
        all(1));
}

}  // namespace
}  // namespace lanewise::testing
