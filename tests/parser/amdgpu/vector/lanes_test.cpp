// Moves, DPP and the other instructions that reach across lanes.
#include "tests/parser/amdgpu/vector/wave.h"

namespace lanewise::testing {
namespace {

using ::testing::ElementsAre;

/// v40 holds 100 + the lane, and v41 holds 200 + the lane.
std::vector<Lanes> run(const std::string& code, unsigned results = 1) {
  return run_wave(
      "gfx950", code,
      {lanes_of([](u32 n) { return 100 + n; }), lanes_of([](u32 n) { return 200 + n; })}, results);
}

constexpr Prefix even_lanes{"s_mov_b32 exec_lo, 0x55555555; s_mov_b32 exec_hi, exec_lo;"};

TEST(VectorLanes, Moves) {
  // clang-format off
  expect_cases({"gfx942"}, {
      {"v_mov_b64 v[0:1], AA; v_swap_b32 v0, v1; v_nop", {1, 2}, {2, 1}},
      {"v_mov_b64 v[0:1], AA; v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0]", {1, 2}, {2, 1}},
      {"v_accvgpr_write_b32 a1, A; v_accvgpr_mov_b32 a2, a1; v_accvgpr_read_b32 v0, a2", {7}, {7}},
      {"s_mov_b64 vcc, -1; v_cndmask_b32 v0, A, -B, vcc; s_mov_b64 vcc, 0; v_cndmask_b32 v1, |A|, B, vcc", {f(-1), f(2)}, {f(-2), f(1)}},
  });
  // clang-format on
}

TEST(VectorLanes, EveryDppControlFollowsTheManual) {
  constexpr int none = -1;
  const std::pair<std::string_view, int (*)(int)> controls[] = {
      {"quad_perm:[2,0,3,3]", [](int n) { return n / 4 * 4 + std::array{2, 0, 3, 3}.at(n % 4); }},
      {"row_shl:3", [](int n) { return n % 16 < 13 ? n + 3 : none; }},
      {"row_shr:5", [](int n) { return n % 16 >= 5 ? n - 5 : none; }},
      {"row_ror:2", [](int n) { return n % 16 >= 2 ? n - 2 : n + 14; }},
      {"wave_shl:1", [](int n) { return n < 63 ? n + 1 : none; }},
      {"wave_rol:1", [](int n) { return n < 63 ? n + 1 : 0; }},
      {"wave_shr:1", [](int n) { return n - 1; }},
      {"wave_ror:1", [](int n) { return n > 0 ? n - 1 : 63; }},
      {"row_mirror", [](int n) { return n / 16 * 16 + 15 - n % 16; }},
      {"row_half_mirror", [](int n) { return n / 8 * 8 + 7 - n % 8; }},
      {"row_bcast:15", [](int n) { return n > 15 ? n / 16 * 16 - 1 : n; }},
      {"row_bcast:31", [](int n) { return n > 31 ? 31 : n; }},
      {"row_newbcast:9", [](int n) { return n / 16 * 16 + 9; }}};
  for (const auto& [control, source] : controls) {
    const auto moved = [&](u32 fill) {
      return lanes_of([&](int n) { return source(n) == none ? fill : 100 + source(n); });
    };
    EXPECT_THAT(
        run(fmt::format("v_mov_b32 v0, v40 {0}; v_mov_b32 v1, v40 {0} bound_ctrl:1", control), 2),
        ElementsAre(moved(old), moved(0)))
        << control;
  }
}

TEST(VectorLanes, DppMasksLimitOnlyTheWrite) {
  EXPECT_THAT(run("v_subrev_u32 v0, v40, v41 row_shr:1 row_mask:0x6 bank_mask:0x9 bound_ctrl:1"),
              ElementsAre(lanes_of([](u32 n) -> u32 {
                if (n < 16 || n >= 48 || (n % 16 >= 4 && n % 16 < 12)) return old;
                return n % 16 == 0 ? 200 + n : 101;
              })));
}

TEST(VectorLanes, DppTreatsAnInactiveSourceAsMissing) {
  EXPECT_THAT(
      run(even_lanes + "v_mov_b32 v0, v40 quad_perm:[1,0,0,0];"
                       "v_mov_b32 v1, v40 quad_perm:[1,0,0,0] bound_ctrl:1",
          2),
      ElementsAre(lanes_of([](u32 n) { return n % 4 == 2 ? 98 + n : old; }),
                  lanes_of([](u32 n) { return std::array{0U, old, 98 + n, old}.at(n % 4); })));
}

TEST(VectorLanes, DppBroadcastsAPair) {
  EXPECT_THAT(run("v_mov_b64 v[0:1], v[40:41] row_newbcast:1", 2),
              ElementsAre(lanes_of([](u32 n) { return 101 + n / 16 * 16; }),
                          lanes_of([](u32 n) { return 201 + n / 16 * 16; })));
}

TEST(VectorLanes, SingleLanesIgnoreExec) {
  EXPECT_THAT(
      run("s_mov_b64 exec, 48; v_readfirstlane_b32 s4, v40; s_mov_b64 exec, 0;"
          "v_readfirstlane_b32 s5, v40; s_movk_i32 s7, 127; v_readlane_b32 s6, v41, s7;"
          "v_writelane_b32 v0, s4, 0; v_writelane_b32 v0, s5, 1; v_writelane_b32 v0, s6, 40"),
      ElementsAre(lanes_of([](u32 n) {
        if (n < 2) return n == 0 ? 104U : 100U;
        return n == 40 ? 263 : old;
      })));
}

TEST(VectorLanes, CountsLowerLanes) {
  EXPECT_THAT(run("v_mbcnt_lo_u32_b32 v0, -1, 0; v_mbcnt_hi_u32_b32 v0, -1, v0;" +
                      (even_lanes +
                       "v_mbcnt_lo_u32_b32 v1, exec_lo, 1; v_mbcnt_hi_u32_b32 v1, exec_hi, v1"),
                  2),
              ElementsAre(lanes_of(std::identity{}),
                          lanes_of([](u32 n) { return n % 2 == 0 ? 1 + n / 2 : old; })));
}

TEST(VectorLanes, AComparisonClearsTheBitsOfInactiveLanes) {
  expect_cases(
      {"gfx942"},
      {{"s_mov_b64 vcc, -1;" +
            (even_lanes + "v_cmp_t_u32 vcc, A, A; s_mov_b64 exec, -1; v_mov_b32 v0, vcc_hi"),
        {0},
        {0x55555555}}});
}

TEST(VectorLanes, SwapsGroups) {
  for (const u32 size : {16, 32}) {
    EXPECT_THAT(
        run(fmt::format("v_mov_b64 v[0:1], v[40:41]; v_permlane{}_swap_b32 v0, v1", size), 2),
        ElementsAre(lanes_of([=](u32 n) { return n / size % 2 == 1 ? 200 + n - size : 100 + n; }),
                    lanes_of([=](u32 n) { return n / size % 2 == 0 ? 100 + n + size : 200 + n; })));
  }
}

}  // namespace
}  // namespace lanewise::testing
