// Floating-point instructions, their modifiers and MODE, with values from the manual.
#include <cmath>

#include "tests/parser/amdgpu/vector/wave.h"

namespace lanewise::testing {
namespace {

constexpr u32 inf = 0x7f800000, minus = 0x80000000, invalid = 0xffc00000;
constexpr u32 quiet = 0x7fc00001, signalling = 0x7f800002, quieted = 0x7fc00002;

// clang-format off
TEST(VectorFloat, Arithmetic) {
  expect_cases({"gfx942", "gfx950"}, {
      {"v_add_f32 v0, A, B; v_sub_f32 v1, A, B; v_subrev_f32 v2, A, B; v_mul_f32 v3, A, B", {f(3), f(2)}, {f(5), f(1), f(-1), f(6)}},
      {"v_add_f16 v0, A, B; v_sub_f16 v1, A, B; v_subrev_f16 v2, A, B; v_mul_f16 v3, A, B", {0x11114200, 0x4000}, {0x4500, 0x3c00, 0xbc00, 0x4600}},
      {"v_add_f64 v[0:1], -AA, 1.0; v_mul_f64 v[2:3], |AA|, AA", {0, 0xc0080000}, {0, 0x40100000, 0, 0xc0220000}},
      {"v_add_f32 v0, A, B; v_sub_f32 v1, C, C", {signalling, quiet, inf}, {quieted, invalid}},
      {"v_mul_legacy_f32 v0, A, B; v_mul_legacy_f32 v1, C, C", {minus, inf, f(3)}, {0, f(9)}},
      {"v_fmamk_f32 v0, A, 0x41200000, B; v_fmaak_f32 v1, A, B, 0x41200000", {f(2), f(3)}, {f(23), f(16)}},
      {"v_mov_b32 v0, 1.0; v_fmac_f32 v0, A, B; v_fma_f32 v1, -A, |B|, -|A|", {f(2), f(-3)}, {f(-5), f(-8)}},
      {"v_mov_b64 v[0:1], 1.0; v_fmac_f64 v[0:1], AA, AA", {0, 0x40000000}, {0, 0x40140000}},
      {"v_fma_f16 v0, A, B, C; v_fma_legacy_f16 v1, A, B, C; v_mad_f16 v2, A, B, C op_sel:[0,0,0,1]", {0x3d56, 0x3a00, 1}, {0xabcd3c01, 0x3c01, 0x3c00ef12}},
      {"v_madmk_f16 v0, A, 0x4900, B; v_madak_f16 v1, A, B, 0x4900; v_mad_legacy_f16 v2, A, B, A", {0x4000, 0x4200}, {0x4dc0, 0x4c00, 0x4800}},
      {"v_mov_b32 v0, B; v_mac_f16 v0, A, A; v_mov_b32 v1, B; v_pk_fmac_f16 v1, A, A", {0x42004000, 0x40003c00}, {0x4500, 0x49804500}},
      {"v_pk_add_f16 v0, A, B op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]", {0x42004000, 0x40003c00}, {0x4400}},
      {"v_pk_mul_f16 v0, A, 2.0 op_sel_hi:[1,0]; v_pk_fma_f16 v1, A, A, A neg_lo:[0,0,1] clamp", {0x42003800}, {0x46003c00, 0x3c000000}},
      {"v_pk_add_f32 v[0:1], AA, BB op_sel:[1,0] op_sel_hi:[0,1] neg_lo:[0,1]", {f(1), f(2), f(4), f(8)}, {f(-2), f(9)}},
      {"v_mov_b64 v[0:1], AA; v_pk_mul_f32 v[0:1], v[0:1], 2.0 op_sel_hi:[0,0]", {f(3), f(5)}, {f(6), f(6)}},
      {"v_pk_fma_f32 v[0:1], AA, BB, AA", {f(1), f(2), f(4), f(8)}, {f(5), f(18)}},
      {"v_fma_mix_f32 v0, A, -B, |A| op_sel:[1,0,0] op_sel_hi:[1,0,1]", {0x4200c000, f(5)}, {f(-13)}},
      {"v_fma_mixlo_f16 v0, A, 2.0, 1.0 op_sel_hi:[0,1,0]; v_fma_mixhi_f16 v1, A, A, 0 clamp", {f(3)}, {0xabcd4700, 0x3c00ef12}},
      {"v_dot2_f32_f16 v0, A, B, C; v_mov_b32 v1, 0; v_dot2c_f32_f16 v1, A, B", {0x42004000, 0x40003c00, f(1)}, {f(9), f(8)}},
      {"v_dot2_f32_f16 v0, A, B, 0", {0x8001, 0x0400}, {0xac800000}},
      {"v_cubeid_f32 v0, A, B, C; v_cubesc_f32 v1, A, B, C; v_cubetc_f32 v2, A, B, C; v_cubema_f32 v3, A, B, C", {f(1), f(2), f(-3)}, {f(5), f(-1), f(-2), f(-6)}},
      {"v_cubeid_f32 v0, A, B, C; v_cubesc_f32 v1, A, B, C; v_cubetc_f32 v2, A, B, C; v_cubema_f32 v3, A, B, C", {f(1), f(-4), f(3)}, {f(3), f(1), f(-3), f(-8)}},
      {"v_cubeid_f32 v0, A, B, C; v_cubesc_f32 v1, A, B, C; v_cubetc_f32 v2, A, B, C; v_cubema_f32 v3, A, B, C", {f(5), f(2), f(3)}, {f(0), f(-3), f(-2), f(10)}},
  });
  expect_cases({"gfx950"}, {
      {"v_dot2_f32_bf16 v0, A, B, C; v_mov_b32 v1, 0; v_dot2c_f32_bf16 v1, A, B", {0x40404000, 0x40003f80, f(1)}, {f(9), f(8)}},
  });
}

TEST(VectorFloat, MinimumAndMaximum) {
  expect_cases({"gfx942"}, {
      {"v_min_f32 v0, A, B; v_max_f32 v1, A, B", {0, minus}, {minus, 0}},
      {"v_min_f32 v0, A, C; v_max_f32 v1, C, A; v_min_f32 v2, C, B; v_max_f32 v3, A, B", {quiet, signalling, f(1)}, {f(1), f(1), quieted, quieted}},
      {no_ieee + "v_min_f32 v0, A, B; v_max_f32 v1, B, A", {signalling, f(1)}, {f(1), f(1)}},
      {"v_min_f16 v0, A, B; v_max_f16 v1, A, B; v_pk_min_f16 v2, A, B; v_pk_max_f16 v3, A, B", {0x7e00bc00, 0x40003c00}, {0xbc00, 0x3c00, 0x4000bc00, 0x40003c00}},
      {"v_min_f64 v[0:1], AA, 1.0; v_max_f64 v[2:3], AA, 1.0", {1, 0x3ff00000}, {0, 0x3ff00000, 1, 0x3ff00000}},
      {"v_min3_f32 v0, A, B, C; v_med3_f32 v1, A, B, C; v_max3_f32 v2, A, B, C; v_med3_f32 v3, C, A, B", {f(5), f(-1), f(2)}, {f(-1), f(2), f(5), f(2)}},
      {"v_med3_f32 v0, A, B, C", {quiet, f(-448), f(448)}, {f(-448)}},
      {"v_min3_f16 v0, A, B, C; v_med3_f16 v1, B, A, C; v_max3_f16 v2, A, B, C", {0x4500, 0xbc00, 0x4000}, {0xabcdbc00, 0xabcd4000, 0xabcd4500}},
  });
  expect_cases({"gfx950"}, {
      {"v_minimum3_f32 v0, A, B, B; v_maximum3_f32 v1, B, C, B", {quiet, f(1), f(2)}, {quiet, f(2)}},
      {"v_pk_minimum3_f16 v0, A, B, B; v_pk_maximum3_f16 v1, A, B, B", {0x7e00bc00, 0x40003c00}, {0x7e00bc00, 0x7e003c00}},
  });
}

TEST(VectorFloat, ModeAndOutputModifiers) {
  expect_cases({"gfx942"}, {
      {round_up + "v_add_f32 v0, A, 1.0; v_add_f16 v1, 1, B; v_cvt_f32_u32 v2, C", {1, 0x3c00, 0x1000001}, {0x3f800001, 0x3c01, 0x4b800001}},
      {round_to_zero + "v_cvt_f16_f32 v0, A; v_mul_f32 v1, B, B", {f(1e6), f(1e30)}, {0x7bff, 0x7f7fffff}},
      {"v_add_f32 v0, A, A;" + (flush + "v_add_f32 v1, A, A; v_cvt_f32_f16 v2, B"), {0x80400000, 1}, {0x80800000, minus, 0}},
      {flush_outputs + "v_add_f32 v0, A, A; v_add_f32 v1, 0, A", {0x00400000}, {0x00800000, 0}},
      {"v_cmp_eq_f32 vcc, 0, A; v_mov_b32 v0, vcc_lo;" + (flush + "v_cmp_eq_f32 vcc, 0, A; v_mov_b32 v1, vcc_lo"), {1}, {0, ~0U}},
      {fp16_ovfl + "v_add_f16 v0, A, A; v_cvt_f16_f32 v1, B; v_cvt_f16_f32 v2, C", {0xfbff, f(1e6), inf}, {0xfbff, 0x7bff, 0x7c00}},
      {"v_mul_f32 v0, A, A clamp; v_mul_f32 v1, -A, A clamp; v_add_f32 v2, B, A clamp", {f(2), quiet}, {f(1), 0, 0}},
      {no_dx10_clamp + "v_add_f32 v0, B, A clamp; v_mul_f32 v1, A, A clamp; v_add_f64 v[2:3], -1.0, 0 clamp", {f(2), quiet}, {quiet, f(1), 0, 0}},
      {"v_add_f32 v0, A, A mul:4;" + (no_ieee + "v_add_f32 v1, A, A mul:4"), {f(1)}, {f(2), f(2)}},
      {no_ieee + (flush + "v_add_f32 v0, A, A mul:4; v_add_f32 v1, A, A div:2; v_add_f32 v2, B, B mul:2; v_add_f16 v3, 1.0, 1.0 mul:2"), {f(1), minus}, {f(8), f(1), 0, 0x4400}},
  });
}

TEST(VectorFloat, WholeNumbersAndExponents) {
  expect_cases({"gfx942"}, {
      {"v_trunc_f32 v0, A; v_ceil_f32 v1, A; v_floor_f32 v2, A; v_rndne_f32 v3, A; v_fract_f32 v4, A", {f(-2.5)}, {f(-2), f(-2), f(-3), f(-2), f(0.5)}},
      {"v_trunc_f16 v0, A; v_ceil_f16 v1, A; v_floor_f16 v2, A; v_rndne_f16 v3, A; v_fract_f16 v4, A", {0x3e00}, {0x3c00, 0x4000, 0x3c00, 0x4000, 0x3800}},
      {"v_trunc_f64 v[0:1], AA; v_ceil_f64 v[2:3], AA; v_floor_f64 v[4:5], AA; v_rndne_f64 v[6:7], AA", {0, 0xbff80000}, {0, 0xbff00000, 0, 0xbff00000, 0, 0xc0000000, 0, 0xc0000000}},
      {"v_fract_f32 v0, A; v_fract_f32 v1, B; v_fract_f64 v[2:3], BB", {f(-1e-20), inf, 0, 0x80100000}, {0x3f7fffff, invalid, ~0U, 0x3fefffff}},
      {"v_ldexp_f32 v0, A, B; v_ldexp_f32 v1, 1, C; v_ldexp_f32 v2, A, C", {f(3), static_cast<u32>(-150), 0x7fffffff}, {2, inf, inf}},
      {"v_ldexp_f16 v0, A, B; v_ldexp_f64 v[2:3], 1, C", {0x3c00, 0x1ffff, 1074}, {0x3800, old, 0, 0x3ff00000}},
      {"v_frexp_mant_f32 v0, A; v_frexp_exp_i32_f32 v1, A; v_frexp_mant_f32 v2, B; v_frexp_exp_i32_f32 v3, B", {minus | 3, inf}, {f(-0.75), static_cast<u32>(-147), inf, 0}},
      {"v_frexp_mant_f16 v0, A; v_frexp_exp_i16_f16 v1, A; v_frexp_exp_i32_f32 v2, 0", {0x3200}, {0x3a00, 0xfffe, 0}},
      {"v_frexp_mant_f64 v[0:1], AA; v_frexp_exp_i32_f64 v2, AA", {0, 0x40280000}, {0, 0x3fe80000, 4}},
      // The first two runs of 53 bits of 2/pi.
      {"v_trig_preop_f64 v[0:1], 1.0, 0; v_trig_preop_f64 v[2:3], 1.0, 1", {}, {0x6dc9c882, 0x3fe45f30, 0x9d5f47d4, 0x3c94a7f0}},
  });
}

TEST(VectorFloat, TranscendentalFunctions) {
  expect_cases({"gfx942"}, {
      {"v_exp_f32 v0, -A; v_exp_f32 v1, B; v_exp_f32 v2, C; v_exp_f16 v3, 2.0", {inf, minus, f(-130)}, {0, f(1), 0, 0x4400}},
      {"v_log_f32 v0, -1.0; v_log_f32 v1, 1; v_log_f32 v2, 4.0; v_log_f16 v3, 1", {}, {invalid, minus | inf, f(2), 0xce00}},
      {"v_rcp_f32 v0, -A; v_rcp_iflag_f32 v1, -2.0; v_rcp_f32 v2, 1; v_rcp_f16 v3, -2.0; v_rcp_f64 v[4:5], 4.0", {inf}, {minus, f(-0.5), inf, 0xb800, 0, 0x3fd00000}},
      {"v_rsq_f32 v0, A; v_rsq_f32 v1, 4.0; v_rsq_f16 v2, -1.0; v_rsq_f64 v[4:5], 4.0", {minus}, {minus | inf, f(0.5), 0xfe00, old, 0, 0x3fe00000}},
      {"v_sqrt_f32 v0, A; v_sqrt_f32 v1, 1; v_sqrt_f16 v2, 1; v_sqrt_f64 v[4:5], 4.0", {minus}, {minus, 0, 0x0c00, old, 0, 0x40000000}},
      {"v_sin_f32 v0, A; v_sin_f32 v1, B; v_sin_f32 v2, C; v_sin_f32 v3, -A", {f(0.25), 0xff7fffff, minus}, {f(1), 0, minus, f(-1)}},
      {"v_cos_f32 v0, A; v_cos_f32 v1, B; v_cos_f32 v2, C; v_cos_f32 v3, 0.5", {f(0.25), 0xff7fffff, inf}, {0, f(1), invalid, f(-1)}},
      {"v_sin_f16 v0, A; v_cos_f16 v1, A; v_sin_f32 v2, B", {0x3400, f(7.125)}, {0x3c00, 0, f(0.70710678)}},
  });
}

TEST(VectorFloat, DivisionSteps) {
  expect_cases({"gfx942"}, {
      {"v_div_scale_f32 v0, vcc, A, A, B; v_div_scale_f32 v1, vcc, B, A, B; v_mov_b32 v2, vcc_lo", {f(0x1p-100), f(1)}, {f(0x1p-36), f(1), ~0U}},
      {"v_div_scale_f32 v0, vcc, A, A, 0", {f(3)}, {invalid}},
      {"s_mov_b64 vcc, -1; v_div_fmas_f32 v0, 1.0, 1.0, 4.0; v_div_fmas_f32 v1, 1.0, 1.0, 1.0", {}, {f(0x5p64), f(0x1p-63)}},
      // A product far below the last place still breaks the tie of a subnormal result.
      {"s_mov_b64 vcc, -1; v_div_fmas_f64 v[0:1], 1, 1, AA; v_div_fmas_f64 v[2:3], 0, 0, AA", {0, 0x04c00000}, {1, 0, 0, 0}},
      {"v_div_fixup_f32 v0, 1.0, 0, 0; v_div_fixup_f32 v1, 1.0, 0, -2.0; v_div_fixup_f32 v2, 0.5, -4.0, 2.0; v_div_fixup_f32 v3, 1.0, A, 1.0", {inf}, {invalid, minus | inf, f(-0.5), 0}},
      {"v_div_fixup_f16 v0, 0.5, -4.0, 2.0; v_div_fixup_legacy_f16 v1, 1.0, 0, 0", {}, {0xabcdb800, 0xfe00}},
  });
}

TEST(VectorFloat, Conversions) {
  expect_cases({"gfx942"}, {
      {"v_cvt_i32_f32 v0, A; v_cvt_u32_f32 v1, A; v_cvt_i32_f32 v2, B; v_cvt_i32_f32 v3, C", {f(-2.75), f(3e9), quiet}, {~1U, 0, 0x7fffffff, 0}},
      {"v_cvt_rpi_i32_f32 v0, A; v_cvt_flr_i32_f32 v1, A; v_cvt_i16_f16 v2, B; v_cvt_u16_f16 v3, C", {f(-2.5), 0xfbff, 0x4180}, {~1U, ~2U, 0x8000, 2}},
      {"v_cvt_i32_f64 v0, AA; v_cvt_u32_f64 v1, -AA; v_cvt_f32_f64 v2, AA", {0, 0xc0040000}, {~1U, 2, f(-2.5)}},
      {"v_cvt_f64_i32 v[0:1], -1; v_cvt_f64_u32 v[2:3], -1; v_cvt_f64_f32 v[4:5], 1", {}, {0, 0xbff00000, 0xffe00000, 0x41efffff, 0, 0x36a00000}},
      {"v_cvt_f32_i32 v0, A; v_cvt_f32_u32 v1, A; v_cvt_f16_i16 v2, A; v_cvt_f16_u16 v3, A", {~0U}, {f(-1), f(0x1p32), 0xbc00, 0x7c00}},
      {"v_cvt_f32_ubyte0 v0, A; v_cvt_f32_ubyte1 v1, A; v_cvt_f32_ubyte2 v2, A; v_cvt_f32_ubyte3 v3, A; v_cvt_off_f32_i4 v4, A", {0xff030209}, {f(9), f(2), f(3), f(255), f(-0.4375)}},
      {"v_cvt_f32_f16 v0, A; v_cvt_f16_f32 v1, B; v_cvt_f16_f32 v2, C", {0x1fc01, 0x7f802000, f(0x1p-24)}, {0xffc02000, 0x7e01, 1}},
      {"v_cvt_pkrtz_f16_f32 v0, A, -B; v_pack_b32_f16 v1, C, -C op_sel:[1,0,0]", {0x3f801fff, f(1e6), 0x3c004000}, {0xfbff3c00, 0xc0003c00}},
      {"v_cvt_pk_u8_f32 v0, A, 6, B; v_cvt_pkaccum_u8_f32 v1, C, 1", {f(300), 0x11223344, f(7)}, {0x11ff3344, 0xabcd0712}},
      {"v_cvt_pknorm_i16_f32 v0, -2.0, 0.5; v_cvt_pknorm_u16_f32 v1, -2.0, 1.0; v_cvt_pknorm_u16_f16 v2, A, A op_sel:[0,1,0]", {0x3c003400}, {0x40008001, 0xffff0000, 0xffff4000}},
      {"v_cvt_norm_i16_f16 v0, -1.0; v_cvt_norm_u16_f16 v1, 0.5; v_cvt_pknorm_i16_f16 v2, 1.0, -1.0", {}, {0x8001, 0x8000, 0x80017fff}},
  });
  expect_cases({"gfx950"}, {
      {"v_cvt_pk_bf16_f32 v0, A, B; v_cvt_pk_f16_f32 v1, A, -2.0; v_cvt_f32_bf16 v2, C", {0x3f818000, signalling, 0x1234c040}, {0x7fc03f82, 0xc0003c0c, f(-3)}},
      {"v_cvt_sr_f16_f32 v0, A, B; v_cvt_sr_f16_f32 v1, A, C op_sel:[0,0,1]", {0x3f801000, 0x7fffffff, 0x80000000}, {0xabcd3c00, 0x3c01ef12}},
      {"v_cvt_sr_bf16_f32 v0, A, B; v_cvt_sr_bf16_f32 v1, A, C", {0x3f804000, 0xbfffffff, 0xc0000000}, {0xabcd3f80, 0xabcd3f81}},
  });
}
// clang-format on

TEST(VectorFloat, EveryComparisonAgreesWithTheHost) {
  static constexpr float values[] = {-INFINITY, -1, -0.F, 0, 1, 2, INFINITY, NAN};
  const std::vector<Lanes> inputs{lanes_of([](u32 lane) { return f(values[lane / 8]); }),
                                  lanes_of([](u32 lane) { return f(values[lane % 8]); })};
  const std::pair<std::string_view, bool (*)(float, float)> tests[] = {
      {"f tru", [](float, float) { return false; }},
      {"lt nlt", [](float a, float b) { return a < b; }},
      {"eq neq", [](float a, float b) { return a == b; }},
      {"le nle", [](float a, float b) { return a <= b; }},
      {"gt ngt", [](float a, float b) { return a > b; }},
      {"lg nlg", [](float a, float b) { return a < b || a > b; }},
      {"ge nge", [](float a, float b) { return a >= b; }},
      {"u o", [](float a, float b) { return std::isunordered(a, b); }}};
  for (auto [names, holds] : tests) {
    for (const bool negated : {false, true}) {
      const std::string code = fmt::format(
          "v_cvt_f16_f32 v50, v40; v_cvt_f16_f32 v51, v41; v_cvt_f64_f32 v[52:53], v40;"
          "v_cvt_f64_f32 v[54:55], v41; v_cmp_{0}_f16 vcc, v50, v51; v_cndmask_b32 v0, 0, 1, vcc;"
          "v_cmp_{0}_f64 s[4:5], v[52:53], v[54:55]; v_cndmask_b32 v1, 0, 1, s[4:5];"
          "v_mov_b32 v2, 0; v_cmpx_{0}_f32 vcc, v40, v41; v_mov_b32 v2, 1",
          take_word(names));
      const Lanes expected =
          lanes_of([&](u32 lane) { return holds(values[lane / 8], values[lane % 8]) != negated; });
      EXPECT_THAT(run_wave("gfx942", code, inputs, 3), ::testing::Each(expected)) << code;
    }
  }
}

TEST(VectorFloat, ClassifiesEachKindOfValue) {
  static constexpr u32 kinds[] = {signalling, quiet, minus | inf, f(-1), minus | 1,
                                  minus,      0,     1,           f(1),  inf};
  std::vector<Case> cases;
  for (u32 bit = 1; const u32 kind : kinds) {
    cases.push_back(
        {"v_cmp_class_f32 vcc, A, B; v_mov_b32 v0, vcc_lo;"
         "v_cmp_class_f32 vcc, A, C; v_mov_b32 v1, vcc_lo",
         {kind, bit, ~bit},
         {~0U, 0}});
    bit *= 2;
  }
  expect_cases({"gfx942"}, cases);
}

TEST(VectorFloat, TranscendentalsAreWithinOneLastPlace) {
  std::vector<Lanes> inputs;
  std::string code;
  for (u32 i = 0; i < 8; ++i) {  // From 2^-9 to 2^7.
    inputs.push_back(lanes_of([&](u32 lane) { return f(0x1p-9F) + (64 * i + lane) * 262'139; }));
    code += fmt::format("v_exp_f32 v{}, -v{}; v_log_f32 v{}, v{}; v_rsq_f32 v{}, v{};", 3 * i,
                        40 + i, 3 * i + 1, 40 + i, 3 * i + 2, 40 + i);
  }
  const std::vector<Lanes> results = run_wave("gfx942", code, inputs, 24);
  for (u32 i = 0; i < 8 * 64; ++i) {
    const double x = std::bit_cast<float>(inputs[i / 64][i % 64]);
    const double exact[] = {x > 126 ? 0 : std::exp2(-x), std::log2(x), 1 / std::sqrt(x)};
    for (u32 which = 0; which < 3; ++which)
      EXPECT_NEAR(results[i / 64 * 3 + which][i % 64], f(static_cast<float>(exact[which])), 1) << x;
  }
}

TEST(VectorFloat, RefusesAModifierWithNoKnownMeaning) {
  for (const std::string code :
       {"v_dot2_f32_bf16 v0, v1, v2, v3 neg_lo:[0,0,1]",
        "v_pk_mov_b32 v[0:1], v[2:3], v[4:5] clamp", "v_pk_add_u16 v0, v1, v2 neg_hi:[1,0]"}) {
    EXPECT_THAT([&] { run_wave("gfx950", code, {Lanes{}}, 1); },
                Fails(ErrorKind::unsupported, {code}));
  }
}

}  // namespace
}  // namespace lanewise::testing
