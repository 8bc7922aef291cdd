// Compares the assembler with llvm-mc, one instruction at a time.
#include <fmt/format.h>

#include "parser/amdgpu/text/assemble.h"
#include "tests/parser/amdgpu/instructions.h"

namespace lanewise::parser::amdgpu {
namespace {

using Lines = std::vector<std::string>;

/// The code of each line, or nothing for one that llvm-mc refuses.
std::vector<Code> llvm_codes(const Lines& lines, Chip chip) {
  const std::string output =
      testing::llvm_mc(std::string(name(chip)), "-show-encoding",
                       fmt::format("{}\n.data\n", fmt::join(lines, "\n.byte 0\n")));
  std::vector<Code> codes(1);
  for (std::string_view rest = output; !rest.starts_with("\t.data");) {
    std::string_view line = take_word(rest, '\n');
    if (line.starts_with("\t.byte")) codes.emplace_back();
    take_word(line, ';');
    if (line.starts_with(" encoding: [")) codes.back() = code_in(line);
  }
  return codes;
}

struct Outcome {
  Code code;
  std::string complaint;
};

Outcome assemble_line(const std::string& line, Chip chip) {
  const std::string file = fmt::format(
      ".amdgcn_target \"amdgcn-amd-amdhsa--{}\"\n{}\n.amdgpu_metadata\n{{}}\n.end_amdgpu_metadata",
      name(chip), line);
  try {
    return {Code(assemble(SourceText("a.s", file)).code_at(0))};
  } catch (const Error& error) {
    return {.complaint = error.what()};
  }
}

/// The same bytes, but for the bits of a scaled matrix instruction's prefix that mean nothing.
bool same(const Code& ours, const Code& theirs, Chip chip) {
  return ours == (theirs.size() == 16 ? code_of(decode(theirs, chip)) : theirs);
}

/// Returns how many of the lines LLVM accepts. With `strict`, the others must be refused too.
std::size_t compare(const Lines& lines, Chip chip, bool strict) {
  const std::vector<Code> codes = llvm_codes(lines, chip);
  EXPECT_EQ(codes.size(), lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (codes.at(i).empty() && !strict) continue;
    const Outcome ours = assemble_line(lines[i], chip);
    EXPECT_TRUE(same(ours.code, codes[i], chip))
        << lines[i] << "\nLLVM: " << line_of(codes[i]) << "ours: " << line_of(ours.code)
        << ours.complaint;
  }
  return codes.size() - std::ranges::count(codes, "");
}

/// LLVM 22 takes |20| for s20 in the first of these, and drops a modifier of each of the others.
constexpr std::string_view misassembled[] = {
    "v_cvt_scalef32_sr_pk_fp4_f32", "v_pk_fmac_f16",        "buffer_inv", "buffer_wbl2",
    "global_atomic_min_f64",        "global_atomic_max_f64"};

Lines every_form(Chip chip, unsigned count) {
  Generator generator;
  Lines lines;
  for (const Opcode& row : all_opcodes()) {
    for (const Form form : {Form::plain, Form::e64, Form::sdwa, Form::dpp}) {
      if (!includes(row.chips, chip) || !row.has_form(form)) continue;
      const bool only_plain = std::ranges::count(misassembled, row.name) != 0;
      for (unsigned i = 0; i < (only_plain ? 1 : count); ++i)
        lines.push_back(disassemble(generator.make(row, form, i == 0)));
    }
  }
  return lines;
}

class Assembling : public ::testing::TestWithParam<Chip> {};

TEST_P(Assembling, EveryFormOfEveryRowGivesLlvmsBytes) {
  const Lines lines = every_form(GetParam(), 6);
  EXPECT_GT(compare(lines, GetParam(), false), lines.size() / 2);
}

TEST_P(Assembling, WithoutASuffixItChoosesLlvmsForm) {
  Lines lines;
  for (std::string line : every_form(GetParam(), 3)) {
    // The tables do not say which integer instructions have a clamp only in their SDWA form.
    if (line.ends_with(" clamp") && line.find("_e64") != std::string::npos) continue;
    for (const std::string_view suffix : form_suffixes) {
      const std::size_t at = line.find(std::string(suffix) + ' ');
      if (at != std::string::npos) lines.push_back(line.erase(at, suffix.size()));
    }
  }
  EXPECT_GT(compare(lines, GetParam(), false), lines.size() / 3);
}

TEST(Spellings, ConstantsOfEachTypeGiveLlvmsBytes) {
  Lines lines;
  for (const char* pattern : {"s_mov_b32 s0, {}",
                              "s_mov_b64 s[0:1], {}",
                              "s_ashr_i64 s[0:1], {}, s2",
                              "v_mov_b32 v0, {}",
                              "v_add_f32 v0, {}, v1",
                              "v_add_f32 v0, v1, {}",
                              "v_add_f16 v0, {}, v1",
                              "v_add_f16 v0, v1, {}",
                              "v_add_u16 v0, {}, v1",
                              "v_add_u16 v0, v1, {}",
                              "v_max_i16 v0, {}, v1",
                              "v_rcp_f64 v[0:1], {}",
                              "v_add_f64 v[0:1], {}, v[2:3]",
                              "v_mov_b64 v[0:1], {}",
                              "v_pk_add_f16 v0, {}, v1",
                              "v_pk_add_u16 v0, {}, v1",
                              "v_pk_add_f32 v[0:1], {}, v[2:3]",
                              "v_pk_mov_b32 v[0:1], {}, v[2:3]",
                              "v_dot2c_f32_f16 v0, {}, v1",
                              "v_pk_fmac_f16 v0, {}, v1",
                              "v_dot2c_i32_i16 v0, {}, v1",
                              "v_dot2_f32_bf16 v0, {}, v1, v2",
                              "v_fmamk_f32 v0, v1, {}, v2",
                              "v_madak_f16 v0, v1, v2, {}",
                              "v_fma_mix_f32 v0, {}, v1, v2",
                              "v_cndmask_b32 v0, v1, {}, vcc",
                              "v_mfma_f32_4x4x1_16b_f32 v[0:3], v0, v1, {}",
                              "v_add_f32_sdwa v0, {}, v1"}) {
    for (std::string_view rest =
             "0 64 65 -16 -17 0xffff 0xfff0 0x8000 -32768 -32769 0x10000 0xffffffff 0xfffffff0 "
             "0x3c00 0x3f80 0x3c003c00 0x3f800000 0x3118 0x3e22f983 0x3ff00000 0x100000001 "
             "-2147483648 0.0 -0.0 0.5 -4.0 1.5 0.1 1e6 1e40 0.15915494 neg(1.0) |-2.0| -|3.0| "
             "neg(1) |-4| 1+2*3 4|1+1 1<<3+1 7/-2 -1>>60 3>2 017 0b101";
         !rest.empty();) {
      lines.push_back(fmt::format(fmt::runtime(pattern), take_word(rest)));
    }
  }
  EXPECT_GT(compare(lines, Chip::gfx950, true), lines.size() / 3);
}

TEST(Spellings, OtherSpellingsAreTakenOrRefusedAsLlvmDoes) {
  const Lines accepted{
      "V_ADD_F32 v0 v1 v2",
      "v_add_f64 [v0,v1], v[1+1:3], -abs([s4,s5]) mul:1",
      "v_add_f32 v[0], neg(v1), abs(v2) clamp div:2",
      "v_add_f32 v0, v1, v2 noclamp",
      "v_mov_b32 v0, shared_base",
      "s_mov_b32 vcc_hi, scc",
      "s_mov_b64 [exec_lo,exec_hi], ttmp[2:3]",
      "v_accvgpr_read v0, acc1",
      "v_accvgpr_write a1, 7",
      "v_mul_lo_i32 v0, v1, v2",
      "v_fma_f32_e64 v0, v1, v2, v3",
      "v_pk_add_f16_e64 v0, v1, v2 op_sel:[1] op_sel_hi:[0]",
      "s_mov_b32_e32 s0, s1",
      "v_cndmask_b32 v0, v1, v2",
      "v_cmp_eq_u32 v1, v2",
      "v_add_co_u32 v0, s[0:1], v1, v2",
      "v_mov_b32 v0, sext(v1)",
      "v_mov_b32 v0, v1 src0_sel:BYTE_1",
      "v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0",
      "v_mov_b32_dpp v0, v1 row_mirror",
      "v_permlane16_swap_b32 v0, v1 bound_ctrl:0",
      "v_writelane_b32 v0, s1, m0",
      "v_fmaak_f32 v0, 0x1234, v1, 0x1234",
      "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0",
      "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
      "v_mfma_f32_4x4x4bf16_1k a[0:3], v[0:1], v[2:3], a[0:3]",
      "v_mfma_f32_16x16x16bf16 a[0:3], v[0:1], v[2:3], a[0:3]",
      "v_mfma_f64_4x4x4f64 v[0:1], v[2:3], v[4:5], 0",
      "v_smfmac_f32_16x16x32f16 a[0:3], v[0:1], v[4:7], v8",
      "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], a[0:3], v20, v21",
      "v_rcp_f64 v[0:1], 0x3ff0000000000000",
      "v_rcp_f64 v[0:1], 0.15915494309189532",
      "v_mov_b32 v0, lit(1.0)",
      "s_mov_b32 s0, lit(-1)",
      "s_movk_i32 s0, -2",
      "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 1",
      "s_waitcnt 0",
      "s_waitcnt vmcnt(17) & lgkmcnt(1), expcnt(2)",
      "s_waitcnt vmcnt_sat(99)",
      "s_sendmsg sendmsg(2, 1, 3)",
      "s_getreg_b32 s0, 0x1801",
      "s_endpgm 3",
      "s_branch -2",
      "s_load_dword s0, s[0:1]",
      "s_load_dword s0, s[0:1], s2 offset:-4 glc",
      "ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM,\"01pi0\")",
      "global_load_dword v0, v1, s[0:1] offset:-4096 nosc0",
      "tbuffer_load_format_x v0, off, s[0:3], dfmt:4, nfmt:7, 0",
      "tbuffer_load_format_x v0, off, s[0:3], 0 format:22"};
  EXPECT_EQ(compare(accepted, Chip::gfx950, true), accepted.size());
  const Lines refused{"v_add_f32 v0, s1, s2",
                      "v_add_f32 v0, v1",
                      "v_add_f32 v0, v1, v2, v3",
                      "v_add_f32 v0, v1, v256",
                      "v_add_f32 v0, v1, v[2:3]",
                      "v_add_f32 v0, v1, v2 clamp clamp",
                      "v_add_f32_e32 v0, -v1, v2",
                      "v_add_f64 v[1:2], v[2:3], v[4:5]",
                      "v_add_f64 [v0,v2], v[2:3], v[4:5]",
                      "v_add_u32 v0, -v1, v2",
                      "v_fma_f32_e32 v0, v1, v2, v3",
                      "v_fma_f32 v0, 0x1234, v2, v3",
                      "v_fmaak_f32 v0, 0x1235, v1, 0x1234",
                      "v_cndmask_b32 v0, s1, v2, vcc",
                      "v_mov_b32_dpp v0, v1",
                      "v_mov_b32 v0, v1 row_shr:16",
                      "v_pk_add_f16 v0, -v1, v2",
                      "v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, v[0:3]",
                      "v_mfma_f32_16x16x1_4b_f32 v[8:23], v0, v1, v[10:25]",
                      "v_add_f16 v0, 1e-9, v1",
                      "v_add_f32 v0, v1, v2 op_sel:[1,0,0]",
                      "v_and_b32 v0, v1, v2 mul:2",
                      "v_cndmask_b32 v0, v1, v2, 1",
                      "v_div_fmas_f32 v0, s0, v1, v2",
                      "s_load_dword m0, s[0:1], 0",
                      "s_add_u32 s0, 100, 101",
                      "s_mov_b32 s102, 0",
                      "s_mov_b64 s[1:2], 0",
                      "s_mov_b32 s0, v0",
                      "s_waitcnt vmcnt(64)",
                      "s_buffer_load_dword s0, s[0:3], -4",
                      "flat_load_dword v0, v[0:1] offset:-1",
                      "global_load_dword v0, v1, off",
                      "global_load_dword v0, v[0:1], off glc",
                      "global_load_dword v0, v[0:1], off offset:4096",
                      "ds_write2_b32 v0, v1, a2"};
  EXPECT_EQ(compare(refused, Chip::gfx950, true), 0);
}

INSTANTIATE_TEST_SUITE_P(, Assembling, ::testing::Values(Chip::gfx942, Chip::gfx950),
                         [](const auto& test) { return std::string(name(test.param)); });

}  // namespace
}  // namespace lanewise::parser::amdgpu
