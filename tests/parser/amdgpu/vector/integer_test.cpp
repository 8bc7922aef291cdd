// Integer and bit instructions, with values worked out from the manual's pseudo-code.
#include "tests/parser/amdgpu/vector/wave.h"

namespace lanewise::testing {
namespace {

// clang-format off
TEST(VectorInteger, Sums) {
  expect_cases({"gfx942", "gfx950"}, {
      {"v_add_u32 v0, A, B", {~0U, 3}, {2}},
      {"v_add_u32 v0, A, B clamp", {~0U, 3}, {~0U}},
      {"v_sub_u32 v0, A, B clamp", {2, 3}, {0}},
      {"v_subrev_u32 v0, A, B", {2, 7}, {5}},
      {"v_add_i32 v0, A, B clamp", {0x7fffffff, 1}, {0x7fffffff}},
      {"v_sub_i32 v0, A, B clamp", {0x80000000, 1}, {0x80000000}},
      {"v_add_u16 v0, A, B", {0x1111ffff, 0x22220002}, {1}},
      {"v_sub_u16 v0, A, B", {1, 2}, {0xffff}},
      {"v_subrev_u16 v0, A, B clamp", {0x10002, 0x50001}, {0}},
      {"v_add_i16 v0, A, B op_sel:[1,0,1] clamp", {0x7fff0000, 1}, {0x7fffef12}},
      {"v_sub_i16 v0, A, B", {1, 2}, {0xabcdffff}},
      {"v_pk_add_u16 v0, A, B", {0x0001ffff, 0x00020001}, {0x00030000}},
      {"v_pk_add_i16 v0, A, B clamp", {0x80007fff, 0xffff0001}, {0x80007fff}},
      {"v_pk_sub_u16 v0, A, B op_sel:[1,0] op_sel_hi:[0,0] clamp", {0x00090001, 0x00070002}, {7}},
      {"v_pk_sub_i16 v0, A, 1", {0x00050000}, {0x0005ffff}},
      {"v_pk_sub_i16 v0, A, 1 op_sel_hi:[1,0]", {0x00050000}, {0x0004ffff}},
      {"v_add3_u32 v0, A, B, C", {1, 2, ~0U}, {2}},
      {"v_add_co_u32 v0, vcc, A, B; v_addc_co_u32 v1, vcc, 0, B, vcc; v_mov_b32 v2, vcc_hi", {~0U, 2}, {1, 3, 0}},
      {"v_add_co_u32 v0, s[4:5], A, B clamp; v_mov_b32 v1, s5", {~0U, 2}, {~0U, ~0U}},
      {"v_sub_co_u32 v0, vcc, A, B; v_subb_co_u32 v1, vcc, B, B, vcc; v_mov_b32 v2, vcc_lo", {1, 2}, {~0U, ~0U, ~0U}},
      {"v_subrev_co_u32 v0, vcc, B, A; v_subbrev_co_u32 v1, vcc, 0, B, vcc", {1, 2}, {~0U, 1}},
  });
}

TEST(VectorInteger, Products) {
  expect_cases({"gfx942"}, {
      {"v_mul_lo_u32 v0, A, B; v_mul_hi_u32 v1, A, B; v_mul_hi_i32 v2, A, B", {~0U, 3}, {~2U, 2, ~0U}},
      {"v_mul_u32_u24 v0, A, B; v_mul_i32_i24 v1, A, B", {0x55ffffff, 0x77000002}, {0x1fffffe, ~1U}},
      {"v_mul_hi_u32_u24 v0, A, B; v_mul_hi_i32_i24 v1, A, B", {0x55ffffff, 0x400000}, {0x3fff, ~0U}},
      {"v_mad_u32_u24 v0, A, A, 1 clamp; v_mad_i32_i24 v1, A, B, 1 clamp", {0x800000, 0x7fffff}, {~0U, 0x80000000}},
      {"v_mul_lo_u16 v0, A, B; v_mul_lo_u16 v1, A, B clamp", {0x10101, 0x101}, {0x201, 0xffff}},
      {"v_mad_u16 v0, A, B, C op_sel:[1,0,1,1]", {0x30001, 5, 0x20009}, {0x0011ef12}},
      {"v_mad_i16 v0, A, B, C clamp", {0x4000, 0xfffc, 1}, {0xabcd8000}},
      {"v_mad_legacy_u16 v0, A, B, C; v_mad_legacy_i16 v1, A, B, C", {0x30003, 0xffff, 1}, {0xfffe, 0xfffe}},
      {"v_mad_u32_u16 v0, A, B, C; v_mad_i32_i16 v1, A, B, C op_sel:[1,0,0,0]", {0xfffe0002, 0xffff, 1}, {0x1ffff, 3}},
      {"v_pk_mul_lo_u16 v0, A, B; v_pk_mad_u16 v1, A, B, B clamp", {0x01000003, 0x01010002}, {0x01000006, 0xffff0008}},
      {"v_pk_mad_i16 v0, A, B, B clamp", {0x4000ffff, 0x00020003}, {0x7fff0000}},
      {"v_mad_u64_u32 v[0:1], vcc, A, B, BB; v_mov_b32 v2, vcc_lo", {~0U, ~0U, ~0U, 1}, {0, 0, ~0U}},
      {"v_mad_u64_u32 v[0:1], vcc, A, B, BB clamp", {~0U, ~0U, ~0U, 1}, {~0U, ~0U}},
      {"v_mad_i64_i32 v[0:1], vcc, A, B, 1; v_mov_b32 v2, vcc_lo", {~0U, 3}, {~1U, ~0U, ~0U}},
      {"v_mad_i64_i32 v[0:1], vcc, A, B, 4; v_mov_b32 v2, vcc_lo", {~0U, 3}, {1, 0, 0}},
      {"v_mad_i64_i32 v[0:1], vcc, A, B, BB clamp", {~0U, 3, 1, 0x80000000}, {0, 0x80000000}},
      {"v_dot2_i32_i16 v0, A, B, C; v_dot2_u32_u16 v1, A, B, C", {0xffff0002, 0x00030004, 10}, {15, 0x3000f}},
      {"v_dot2_i32_i16 v0, A, A, 0 clamp; v_dot2_i32_i16 v1, A, A, -2 clamp", {0x80008000}, {0x7fffffff, 0x7ffffffe}},
      {"v_dot4_i32_i8 v0, A, B, C; v_dot4_u32_u8 v1, A, B, C", {0xff020304, 0x01020304, 1}, {29, 285}},
      {"v_dot8_i32_i4 v0, A, B, 0; v_dot8_u32_u4 v1, A, B, -1 clamp", {0xf0000027, 0x20000031}, {11, ~0U}},
      {"v_dot2c_i32_i16 v0, A, A; v_dot4c_i32_i8 v1, A, A; v_dot8c_i32_i4 v2, A, A", {0xffff0002}, {old + 5, old + 6, old + 8}},
  });
}

TEST(VectorInteger, OrderAndDistance) {
  expect_cases({"gfx942"}, {
      {"v_min_i32 v0, A, B; v_max_i32 v1, A, B; v_min_u32 v2, A, B; v_max_u32 v3, A, B", {~0U, 1}, {~0U, 1, 1, ~0U}},
      {"v_min_i16 v0, A, B; v_max_i16 v1, A, B; v_min_u16 v2, A, B; v_max_u16 v3, A, B", {0x1ffff, 0x70001}, {0xffff, 1, 1, 0xffff}},
      {"v_pk_min_i16 v0, A, B; v_pk_max_i16 v1, A, B; v_pk_min_u16 v2, A, B; v_pk_max_u16 v3, A, B", {0x2ffff, 0x70001}, {0x2ffff, 0x70001, 0x20001, 0x7ffff}},
      {"v_min3_i32 v0, A, B, C; v_med3_i32 v1, A, B, C; v_max3_i32 v2, A, B, C", {5, ~0U, 2}, {~0U, 2, 5}},
      {"v_min3_u32 v0, A, B, C; v_med3_u32 v1, A, B, C; v_max3_u32 v2, A, B, C", {5, ~0U, 2}, {2, 5, ~0U}},
      {"v_min3_i16 v0, A, B, C; v_med3_i16 v1, A, B, C; v_max3_i16 v2, A, B, C", {5, 0xffff, 2}, {0xabcdffff, 0xabcd0002, 0xabcd0005}},
      {"v_min3_u16 v0, A, B, C; v_med3_u16 v1, A, B, C; v_max3_u16 v2, A, B, C", {5, 0xffff, 2}, {0xabcd0002, 0xabcd0005, 0xabcdffff}},
      {"v_lerp_u8 v0, A, B, C", {0xff000102, 0xfe010203, 0x01000100}, {0xff000202}},
      {"v_sad_u8 v0, A, B, 1; v_sad_hi_u8 v1, A, B, 1; v_msad_u8 v2, A, B, 1", {0x10200305, 0x20000801}, {58, 0x390001, 26}},
      {"v_sad_u16 v0, A, B, 1; v_sad_u32 v1, A, B, 1; v_sad_u32 v2, A, B, -1 clamp", {0x10005, 0x30001}, {7, 0x1fffd, ~0U}},
      {"v_qsad_pk_u16_u8 v[0:1], AA, C, CC", {0x04030201, 0x08070605, 0x00010101, 0, 0x0001ffff, 0}, {0x000c0006, 0x0013000f}},
      {"v_mqsad_pk_u16_u8 v[0:1], AA, C, 0", {0x04030201, 0x08070605, 0x00010101}, {0x00060003, 0x000c0009}},
      {"v_mqsad_u32_u8 v[0:3], AA, C, v[44:47]", {0x04030201, 0x08070605, 0x00010101, 0, 1, 2, 3, 4}, {4, 8, 12, 16}},
      {"v_cvt_pk_u16_u32 v0, A, B; v_cvt_pk_i16_i32 v1, A, B", {0x8000, 0xffff0000}, {0xffff8000, 0x80007fff}},
      {"v_sat_pk_u8_i16 v0, A", {0x0123ff00}, {0xff00}},
  });
  expect_cases({"gfx950"}, {
      {"v_ashr_pk_i8_i32 v0, A, B, 34; v_ashr_pk_u8_i32 v1, A, B, 2 op_sel:[0,0,0,1]", {800, ~7U}, {0xabcdfe7f, 0x00c8ef12}},
  });
}

TEST(VectorInteger, Bits) {
  expect_cases({"gfx942"}, {
      {"v_and_b32 v0, A, B; v_or_b32 v1, A, B; v_xor_b32 v2, A, B; v_xnor_b32 v3, A, B; v_not_b32 v4, A", {12, 10}, {8, 14, 6, ~6U, ~12U}},
      {"v_and_or_b32 v0, A, B, C; v_or3_b32 v1, A, B, C; v_xad_u32 v2, A, B, C; v_bfi_b32 v3, A, B, C", {12, 10, 0x15}, {0x1d, 0x1f, 0x1b, 0x19}},
      {"v_lshlrev_b32 v0, A, B; v_lshrrev_b32 v1, A, B; v_ashrrev_i32 v2, A, B", {33, 0x80000002}, {4, 0x40000001, 0xc0000001}},
      {"v_lshlrev_b16 v0, A, B; v_lshrrev_b16 v1, A, B; v_ashrrev_i16 v2, A, B", {17, 0x18002}, {4, 0x4001, 0xc001}},
      {"v_lshlrev_b64 v[0:1], C, AA; v_lshrrev_b64 v[2:3], C, AA; v_ashrrev_i64 v[4:5], C, AA", {3, 0x80000000, 97}, {0, 6, 0x40000000, 0, 0xc0000000, ~0U}},
      {"v_pk_lshlrev_b16 v0, A, B; v_pk_lshrrev_b16 v1, A, B; v_pk_ashrrev_i16 v2, A, B", {0x20011, 0x80048002}, {0x100004, 0x20014001, 0xe001c001}},
      {"v_lshl_add_u32 v0, A, B, C; v_lshl_or_b32 v1, A, B, C; v_add_lshl_u32 v2, A, C, B", {3, 34, 4}, {16, 12, 28}},
      {"v_lshl_add_u64 v[0:1], AA, 2, BB; v_lshl_add_u64 v[2:3], AA, 0, BB", {0xe0000000, 0, 0x80000000, 1}, {0, 5, 0x60000000, 2}},
      {"v_lshl_add_u64 v[0:1], AA, C, 1; v_lshl_add_u64 v[2:3], AA, 5, 1", {3, 0, 5}, {4, 0, 4, 0}},
      {"v_bfe_u32 v0, A, 4, 8; v_bfe_i32 v1, A, 4, 8; v_bfe_u32 v2, A, 4, 32; v_bfe_i32 v3, A, B, 8", {0x80000f80, 60}, {0xf8, ~7U, 0, ~7U}},
      {"v_bfm_b32 v0, A, B", {36, 30}, {0xc0000000}},
      {"v_alignbit_b32 v0, A, B, 36; v_alignbyte_b32 v1, A, B, 5", {0x12345678, 0x9abcdef0}, {0x89abcdef, 0x789abcde}},
      {"v_perm_b32 v0, A, B, C", {0x77665544, 0x33221100, 0x07000405}, {0x77004455}},
      {"v_perm_b32 v0, A, B, C", {0x80007000, 0x70008000, 0x0b0a0908}, {0xff0000ff}},
      {"v_perm_b32 v0, A, B, C", {~0U, 0x80, 0x0c0dff00}, {0x00ffff80}},
      {"s_mov_b32 s4, 0x05040302; v_perm_b32 v0, A, B, s4; s_mov_b32 s4, 0x00070601; v_perm_b32 v1, A, B, s4", {0x77665544, 0x33221100}, {0x55443322, 0x00776611}},
      {"v_bfrev_b32 v0, A; v_bcnt_u32_b32 v1, A, 1", {0x13}, {0xc8000000, 4}},
      {"v_ffbh_u32 v0, A; v_ffbh_u32 v1, 0; v_ffbl_b32 v2, B; v_ffbl_b32 v3, 0", {0xffff, 0xff000008}, {16, ~0U, 3, ~0U}},
      {"v_ffbh_i32 v0, A; v_ffbh_i32 v1, B; v_ffbh_i32 v2, -1", {0x0fffffff, 0xfffffffe}, {4, 31, ~0U}},
  });
  expect_cases({"gfx950"}, {
      {"v_bitop3_b32 v0, A, B, C bitop3:0xea; v_bitop3_b16 v1, A, B, C bitop3:0x96", {0xf0, 0xcc, 0xaa}, {0xea, 0xabcd0096}},
      {"v_prng_b32 v0, A", {0x80000001}, {199}},
  });
}

TEST(VectorInteger, SubwordAddressing) {
  expect_cases({"gfx942"}, {
      {"v_add_u32_sdwa v0, A, B src0_sel:BYTE_1 src1_sel:WORD_1", {0x1234f078, 0x80001111}, {0x80f0}},
      {"v_add_u32_sdwa v0, sext(A), sext(B) src0_sel:BYTE_1 src1_sel:WORD_1", {0x1234f078, 0x80001111}, {0xffff7ff0}},
      {"v_mov_b32_sdwa v0, A dst_sel:BYTE_1 dst_unused:UNUSED_PAD", {0x1280}, {0x8000}},
      {"v_mov_b32_sdwa v0, A dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", {0x1280}, {0xffff8000}},
      {"v_mov_b32_sdwa v0, A dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3", {0x77000000}, {0x0077ef12}},
      {"v_ashrrev_i16_sdwa v0, 1, sext(A) src1_sel:BYTE_0", {0x1180}, {0xffc0}},
      {"s_mov_b32 s4, 0x3c000000; v_add_f16_sdwa v0, -s4, |A| dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1", {0xc200}, {0x40000000}},
      {"v_cmp_lt_i32_sdwa s[4:5], sext(A), B src0_sel:BYTE_2; v_mov_b32 v0, s4", {0xff0000, 0}, {~0U}},
  });
}
// clang-format on

}  // namespace
}  // namespace lanewise::testing
