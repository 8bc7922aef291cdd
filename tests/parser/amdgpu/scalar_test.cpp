// Scalar arithmetic against the manual's pseudocode, written again in plain C++.
#include <bit>
#include <map>
#include <random>

#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

/// The sources a and b, the result d and EXEC, of which the 32-bit forms use the low words.
struct State {
  u64 a, b, d, exec;
  bool scc;

  [[nodiscard]] u32 x() const { return a; }
  [[nodiscard]] u32 y() const { return b; }
  [[nodiscard]] s64 sx() const { return static_cast<s32>(a); }
  [[nodiscard]] s64 sy() const { return static_cast<s32>(b); }
  void set(u32 word) { d = d >> 32 << 32 | word; }
  void test(u32 word) { set(word), scc = word != 0; }
  void test64(u64 value) { d = value, scc = value != 0; }
  void carry(u64 sum) { set(sum), scc = sum >> 32 != 0; }
  void overflow(s64 sum) { set(sum), scc = sum != static_cast<s32>(sum); }
  void pick(bool first) { set(first ? a : b), scc = first; }
  void save(u64 mask) { d = exec, exec = mask, scc = mask != 0; }
};

/// Bit i of the result is `bit(i)`.
u64 each_bit(unsigned width, const std::function<bool(unsigned)>& bit) {
  u64 result = 0;
  for (unsigned i = 0; i < width; ++i) result |= u64{bit(i)} << i;
  return result;
}

u64 field(u64 value, unsigned width, u32 control, bool with_sign) {
  const unsigned start = control % width, length = control >> 16 & 127;
  return each_bit(width, [&](unsigned i) {
    if (length == 0 || (!with_sign && (i >= length || start + i >= width))) return false;
    return (value >> std::min(start + std::min(i, length - 1), width - 1) & 1) != 0;
  });
}

u32 lowest(u64 value) { return value == 0 ? -1 : std::countr_zero(value); }
u32 highest(u64 value, unsigned width) { return value == 0 ? -1 : width - std::bit_width(value); }
u64 quads(u64 value, unsigned width, unsigned repeat) {
  return each_bit(width, [&](unsigned i) { return (value >> i / repeat * 4 & 15) != 0; });
}

struct Case {
  std::string instruction;  ///< With D, A, B for pairs, and d, a, b for their low words.
  void (*reference)(State&);
};

#define CASE(text, meaning) {text, [](State& s) { meaning; }}

std::vector<Case> cases() {
  return {
      CASE("s_add_u32 d a b", s.carry(u64{s.x()} + s.y())),
      CASE("s_sub_u32 d a b", s.carry(u64{s.x()} - s.y())),
      CASE("s_addc_u32 d a b", s.carry(u64{s.x()} + s.y() + s.scc)),
      CASE("s_subb_u32 d a b", s.carry(u64{s.x()} - s.y() - s.scc)),
      CASE("s_add_i32 d a b", s.overflow(s.sx() + s.sy())),
      CASE("s_sub_i32 d d b", s.overflow(static_cast<s32>(s.d) - s.sy())),
      CASE("s_addk_i32 d 0x8000", s.overflow(s64{static_cast<s32>(s.d)} - 0x8000)),
      CASE("s_mulk_i32 d 0xfffd", s.set(s.d * -3)),
      CASE("s_movk_i32 d 0x8001", s.set(0xffff8001)),
      CASE("s_cmovk_i32 d 0xfffe", s.set(s.scc ? -2 : s.d)),
      CASE("s_min_i32 d a b", s.pick(s.sx() < s.sy())),
      CASE("s_min_u32 d a b", s.pick(s.x() < s.y())),
      CASE("s_max_i32 d a b", s.pick(s.sx() >= s.sy())),
      CASE("s_max_u32 d a b", s.pick(s.x() >= s.y())),
      CASE("s_cselect_b32 d a b", s.set(s.scc ? s.a : s.b)),
      CASE("s_cselect_b64 D A -2", s.d = s.scc ? s.a : -2),
      CASE("s_cmov_b64 D A", s.d = s.scc ? s.a : s.d),
      CASE("s_mov_b64 D 0x80000000", s.d = 0x80000000),
      CASE("s_mov_b64 D -4.0", s.d = std::bit_cast<u64>(-4.0)),
      CASE("s_mov_b32 d 0.15915494", s.set(0x3e22f983)),
      CASE("s_mov_b32 d src_execz", s.set(s.exec == 0)),
      CASE("s_add_u32 d src_scc a", s.carry(u64{s.x()} + s.scc)),
      CASE("s_and_b32 d a b", s.test(s.a & s.b)),
      CASE("s_or_b64 D A B", s.test64(s.a | s.b)),
      CASE("s_xor_b64 D D B", s.test64(s.d ^ s.b)),
      CASE("s_andn2_b64 D A B", s.test64(s.a & ~s.b)),
      CASE("s_orn2_b32 d a b", s.test(s.a | ~s.b)),
      CASE("s_nand_b64 D A B", s.test64(~(s.a & s.b))),
      CASE("s_nor_b32 d a b", s.test(~(s.a | s.b))),
      CASE("s_xnor_b64 D A B", s.test64(~(s.a ^ s.b))),
      CASE("s_not_b64 D A", s.test64(~s.a)),
      CASE("s_lshl_b32 d a b", s.test(s.x() << s.b % 32)),
      CASE("s_lshl_b64 D A b", s.test64(s.a << s.b % 64)),
      CASE("s_lshr_b32 d a 33", s.test(s.x() >> 1)),
      CASE("s_lshr_b64 D A b", s.test64(s.a >> s.b % 64)),
      CASE("s_ashr_i32 d a b", s.test(s.sx() >> s.b % 32)),
      CASE("s_ashr_i64 D A b", s.test64(static_cast<s64>(s.a) >> s.b % 64)),
      CASE("s_bfm_b32 d a b", s.set(low_bits(s.a % 32) << s.b % 32)),
      CASE("s_bfm_b64 D a b", s.d = low_bits(s.a % 64) << s.b % 64),
      CASE("s_bfe_u32 d a b", s.test(field(s.a, 32, s.b, false))),
      CASE("s_bfe_i32 d a b", s.test(field(s.a, 32, s.b, true))),
      CASE("s_bfe_u64 D A b", s.test64(field(s.a, 64, s.b, false))),
      CASE("s_bfe_i64 D A b", s.test64(field(s.a, 64, s.b, true))),
      CASE("s_mul_i32 d a b", s.set(s.a * s.b)),
      CASE("s_mul_hi_u32 d a b", s.set(u64{s.x()} * s.y() >> 32)),
      CASE("s_mul_hi_i32 d a b", s.set(s.sx() * s.sy() >> 32)),
      CASE("s_absdiff_i32 d a b", s.test(std::abs(s64{static_cast<s32>(s.a - s.b)}))),
      CASE("s_abs_i32 d a", s.test(std::abs(s.sx()))),
      CASE("s_lshl1_add_u32 d a b", s.carry(u64{s.x()} * 2 + s.y())),
      CASE("s_lshl4_add_u32 d a b", s.carry(u64{s.x()} * 16 + s.y())),
      CASE("s_pack_ll_b32_b16 d a b", s.set(s.y() << 16 | (s.x() & 0xffff))),
      CASE("s_pack_lh_b32_b16 d a b", s.set((s.y() & 0xffff0000) | (s.x() & 0xffff))),
      CASE("s_pack_hh_b32_b16 d a b", s.set((s.y() & 0xffff0000) | s.x() >> 16)),
      CASE("s_wqm_b32 d a", s.test(quads(s.a, 32, 4))),
      CASE("s_wqm_b64 D A", s.test64(quads(s.a, 64, 4))),
      CASE("s_quadmask_b32 d a", s.test(quads(s.a, 8, 1))),
      CASE("s_quadmask_b64 D A", s.test64(quads(s.a, 16, 1))),
      CASE("s_brev_b32 d a", s.set(__builtin_bitreverse32(s.a))),
      CASE("s_brev_b64 D A", s.d = __builtin_bitreverse64(s.a)),
      CASE("s_bcnt0_i32_b32 d a", s.test(32 - std::popcount(s.x()))),
      CASE("s_bcnt1_i32_b64 d A", s.test(std::popcount(s.a))),
      CASE("s_ff0_i32_b32 d a", s.set(lowest(~s.x()))),
      CASE("s_ff1_i32_b64 d A", s.set(lowest(s.a))),
      CASE("s_flbit_i32_b32 d a", s.set(highest(s.x(), 32))),
      CASE("s_flbit_i32_b64 d A", s.set(highest(s.a, 64))),
      CASE("s_flbit_i32 d a", s.set(highest(s.sx() < 0 ? ~s.x() : s.x(), 32))),
      CASE("s_flbit_i32_i64 d A", s.set(highest(s.a >> 63 != 0 ? ~s.a : s.a, 64))),
      CASE("s_sext_i32_i8 d a", s.set((s.a & 0x7f) - (s.a & 0x80))),
      CASE("s_sext_i32_i16 d a", s.set(static_cast<s16>(s.a))),
      CASE("s_bitset0_b32 d a", s.set(s.d & ~(1U << s.a % 32))),
      CASE("s_bitset1_b64 D a", s.d |= u64{1} << s.a % 64),
      CASE("s_bitreplicate_b64_b32 D a",
           s.d = each_bit(64, [&](unsigned i) { return s.a >> i / 2 & 1; })),
      CASE("s_and_saveexec_b64 D A", s.save(s.a & s.exec)),
      CASE("s_or_saveexec_b64 D D", s.save(s.d | s.exec)),
      CASE("s_xor_saveexec_b64 D -1", s.save(~s.exec)),
      CASE("s_andn2_saveexec_b64 D A", s.save(s.a & ~s.exec)),
      CASE("s_orn2_saveexec_b64 D A", s.save(s.a | ~s.exec)),
      CASE("s_nand_saveexec_b64 D A", s.save(~(s.a & s.exec))),
      CASE("s_nor_saveexec_b64 D A", s.save(~(s.a | s.exec))),
      CASE("s_xnor_saveexec_b64 D A", s.save(~(s.a ^ s.exec))),
      CASE("s_andn1_saveexec_b64 D A", s.save(~s.a & s.exec)),
      CASE("s_orn1_saveexec_b64 D A", s.save(~s.a | s.exec)),
      CASE("s_andn1_wrexec_b64 D A", s.test64(s.exec &= ~s.a)),
      CASE("s_andn2_wrexec_b64 D A", s.test64(s.exec = s.a & ~s.exec)),
      CASE("s_cmp_eq_i32 a b", s.scc = s.x() == s.y()),
      CASE("s_cmp_gt_i32 a b", s.scc = s.sx() > s.sy()),
      CASE("s_cmp_le_i32 a b", s.scc = s.sx() <= s.sy()),
      CASE("s_cmp_ge_u32 a b", s.scc = s.x() >= s.y()),
      CASE("s_cmp_lt_u32 a b", s.scc = s.x() < s.y()),
      CASE("s_cmp_lg_u64 A B", s.scc = s.a != s.b),
      CASE("s_cmpk_lt_i32 a 0xffff", s.scc = s.sx() < -1),
      CASE("s_cmpk_le_u32 a 0xffff", s.scc = s.x() <= 0xffff),
      CASE("s_bitcmp0_b32 a b", s.scc = (s.x() >> s.b % 32 & 1) == 0),
      CASE("s_bitcmp1_b64 A b", s.scc = (s.a >> s.b % 64 & 1) != 0),
  };
}

/// Runs an instruction on the state in s[20:28], and leaves d, EXEC and SCC in v[first:first+4].
std::string around(std::string_view instruction, unsigned first) {
  static const std::map<std::string_view, std::string_view> names{{"a", "s20"}, {"A", "s[20:21]"},
                                                                  {"b", "s22"}, {"B", "s[22:23]"},
                                                                  {"d", "s30"}, {"D", "s[30:31]"}};
  std::string text =
      fmt::format("s_mov_b64 s[30:31], s[24:25]\ns_mov_b64 exec, s[26:27]\ns_cmp_lg_u32 s28, 0\n{}",
                  take_word(instruction));
  while (!instruction.empty()) {
    const std::string_view word = take_word(instruction);
    text += fmt::format(" {}{}", names.contains(word) ? names.at(word) : word,
                        instruction.empty() ? "\n" : ",");
  }
  text += "s_mov_b64 s[32:33], exec\ns_cselect_b32 s34, 1, 0\ns_mov_b64 exec, 1\n";
  for (unsigned i = 0; i < 5; ++i) text += fmt::format("v_mov_b32 v{}, s{}\n", first + i, 30 + i);
  return text;
}

TEST(AmdScalar, EveryKindOfInstructionMatchesTheManual) {
  std::mt19937 random(1);
  const auto word = [&]() -> u32 {
    constexpr u32 edges[] = {0, 0, 1, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff, 0xffffffff};
    return std::array<u32, 4>{edges[random() % 8], edges[random() % 8],
                              static_cast<u32>(random() & 0x3f003f),
                              static_cast<u32>(random())}[random() % 4];
  };
  const std::vector<u32> inputs = sequence(9 * 400, [&](u32) { return word(); });
  const std::vector<Case> all = cases();
  for (std::size_t start = 0; start < all.size(); start += 48) {
    const auto batch = std::span(all).subspan(start, std::min<std::size_t>(48, all.size() - start));
    AmdKernel kernel{
        .words_in = 9, .words_out = static_cast<u32>(5 * batch.size()), .first_out = 11};
    for (unsigned i = 0; i < 9; ++i)
      kernel.body += fmt::format("v_readfirstlane_b32 s{}, v{}\n", 20 + i, 2 + i);
    for (unsigned i = 0; i < batch.size(); ++i)
      kernel.body += around(batch[i].instruction, 11 + 5 * i);
    const std::vector<u32> outputs = kernel.run(inputs, 1);
    const u32* got = outputs.data();
    for (const u32* in = inputs.data(); in != inputs.data() + inputs.size(); in += 9) {
      const auto pair = [](const u32* at) { return at[0] | u64{at[1]} << 32; };
      for (const Case& each : batch) {
        State state{pair(in), pair(in + 2), pair(in + 4), pair(in + 6), in[8] != 0};
        each.reference(state);
        ASSERT_EQ(std::tuple(pair(got), pair(got + 2), got[4] != 0),
                  std::tie(state.d, state.exec, state.scc))
            << each.instruction << std::hex << " of " << state.a << ' ' << state.b;
        got += 5;
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::testing
