// Runs AMD's matrix instructions, as llvm-mc assembles them, against the slow model.
#include <set>

#include "operands.h"
#include "parser/amdgpu/row.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::testing::mfma {
namespace {

namespace amdgpu = parser::amdgpu;
using ::testing::Each;
using Instructions = std::vector<Instruction>;

// Where the kernels here keep their operands. Their inputs start at v2.
constexpr int a_first = 2, b_first = 10, extra_first = 18, c_first = 20, words_in = 50;
constexpr int words_out = 32;
constexpr const char* chips[] = {"gfx942", "gfx950"};

Instructions all_instructions(const std::string& chip) {
  Instructions all;
  for (const amdgpu::Opcode& row : amdgpu::all_opcodes()) {
    if (row.name.find("mfma") != std::string::npos && includes(row.chips, *amdgpu::find_chip(chip)))
      all.emplace_back(row.name, chip);
  }
  return all;
}

std::string text_of(const Instruction& form) {
  const auto range = [](int first, int count) {
    return fmt::format("v[{}:{}]", first, first + count - 1);
  };
  const std::string c = range(c_first, form.c_words());
  std::string text = fmt::format("{} {}, {}, {}, {}", form.name, c, range(a_first, form.a_words()),
                                 range(b_first, form.b_words()), form.sparse ? "v18" : c);
  if (form.scaled) {
    text += fmt::format(", v18, v19 op_sel:[{},{},0] op_sel_hi:[{},{},0]", form.a_byte % 2,
                        form.b_byte % 2, form.a_byte / 2, form.b_byte / 2);
  }
  if (form.cbsz != 0) text += fmt::format(" cbsz:{}", form.cbsz);
  if (form.abid != 0) text += fmt::format(" abid:{}", form.abid);
  if (form.is("f64"))
    return text + fmt::format(" neg:[{},{},{}]", form.blgp & 1, form.blgp >> 1 & 1, form.blgp >> 2);
  return form.blgp != 0 ? text + fmt::format(" blgp:{}", form.blgp) : text;
}

AmdKernel kernel_of(const std::string& body, const std::string& chip) {
  return {.body = body,
          .chip = chip,
          .words_in = words_in,
          .words_out = words_out,
          .first_out = c_first};
}

/// Runs one wave on each set of operands, and returns what each left in place of C.
std::vector<Registers> run(const AmdKernel& kernel, const std::vector<Operands>& cases) {
  std::vector<u32> inputs(cases.size() * 64 * words_in);
  for (std::size_t thread = 0; thread < cases.size() * 64; ++thread) {
    const Operands& operands = cases[thread / 64];
    const auto put = [&](int first, const Registers& registers) {
      for (const auto& lanes : registers)
        inputs[thread * words_in + first++ - 2] = lanes[thread % 64];
    };
    put(a_first, operands.a);
    put(b_first, operands.b);
    put(extra_first, operands.extra);
    put(c_first, operands.c);
  }
  const std::vector<u32> outputs = kernel.run(inputs, 64);
  std::vector<Registers> results;
  for (const Operands& operands : cases) {
    const u32* wave = &outputs[results.size() * 64 * words_out];
    Registers& d = results.emplace_back(operands.c.size());
    for (std::size_t i = 0; i < d.size() * 64; ++i)
      d[i / 64][i % 64] = wave[i % 64 * words_out + i / 64];
  }
  return results;
}

::testing::AssertionResult same(const Registers& got, const Registers& wanted) {
  for (std::size_t i = 0; i < wanted.size() * 64; ++i) {
    const std::size_t word = i / 64, lane = i % 64;
    if (got[word][lane] == wanted[word][lane]) continue;
    return ::testing::AssertionFailure()
           << fmt::format("word {} of lane {} is {:#010x}, not {:#010x}", word, lane,
                          got[word][lane], wanted[word][lane]);
  }
  return ::testing::AssertionSuccess();
}

/// Checks instructions of one chip and one MODE in one kernel, whose blocks each run one of them.
void check(const Instructions& forms, const std::vector<Mix>& mixes) {
  OperandSource source(forms.size());
  std::string body;
  std::vector<Operands> cases;
  for (const Instruction& form : forms) {
    body += fmt::format("s_cmp_ge_u32 s2, {0}\ns_cbranch_scc1 .L{0}\n{1}\ns_branch .Lend\n.L{0}:\n",
                        cases.size() + mixes.size(), text_of(form));
    for (const Mix mix : mixes) cases.push_back(source.make(form, mix));
  }
  AmdKernel kernel = kernel_of(body + ".Lend:\ns_nop 15\ns_nop 15", forms[0].chip);
  kernel.directives = fmt::format(
      ".amdhsa_fp16_overflow {:d}\n.amdhsa_float_denorm_mode_32 {}\n.amdhsa_float_round_mode_32 3",
      forms[0].fp16_overflow, forms[0].flush_f32 ? 0 : 3);
  const std::vector<Registers> results = run(kernel, cases);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Instruction& form = forms[i / mixes.size()];
    EXPECT_TRUE(same(results[i], form.evaluate(cases[i])))
        << text_of(form) << " on " << form.chip << ", mix "
        << static_cast<int>(mixes[i % mixes.size()]);
  }
}

using enum Mix;
std::vector<Mix> every_mix() { return {ordinary, spread, ties, heavy, tiny, huge, any_bits}; }

TEST(Mfma, HasEveryOpcodeThatLlvmKnows) {
  for (const std::string chip : chips) {
    std::string code;
    for (u32 opcode = 45; opcode < 128; ++opcode)
      code += fmt::format("[0,0,{:#x},0xd3,0x20,0x61,0x02,0x05]\n", 0x80 + opcode);
    std::set<std::string> theirs, ours;
    std::istringstream listing(llvm_mc(chip, "--disassemble", code));
    for (std::string word; listing >> word;) {
      if (word.find("mfma") != std::string::npos) theirs.insert(word);
    }
    for (const Instruction& form : all_instructions(chip)) {
      if (!form.scaled) ours.insert(form.name);
    }
    EXPECT_EQ(ours, theirs);
  }
}

TEST(Mfma, EveryOpcodeMatchesTheModel) {
  for (const char* chip : chips) check(all_instructions(chip), every_mix());
}

TEST(Mfma, Fp16OverflowSaturatesEachPass) {
  for (const char* chip : chips) {
    Instructions forms = all_instructions(chip);
    std::erase_if(forms, [](const Instruction& form) { return form.size == 32 && !form.is("i8"); });
    for (Instruction& form : forms) form.fp16_overflow = true;
    check(forms, {huge, any_bits});
  }
}

TEST(Mfma, ModeFlushesOnlyF32Factors) {
  Instructions forms;
  for (const char* shape : {"4_f32", "8_xf32", "16_bf16"})
    forms.emplace_back(fmt::format("v_mfma_f32_16x16x{}", shape), "gfx942").flush_f32 = true;
  check(forms, {tiny});
}

TEST(Mfma, EveryFormatPairingAndScaleByte) {
  for (const char* name : {"v_mfma_scale_f32_16x16x128_f8f6f4", "v_mfma_scale_f32_32x32x64_f8f6f4",
                           "v_mfma_f32_16x16x128_f8f6f4"}) {
    Instructions forms(25, {name, "gfx950"});
    for (int i = 0; Instruction& form : forms) {
      form.cbsz = i / 5;
      form.blgp = i % 5;
      form.a_byte = i % 4;
      form.b_byte = i++ / 4 % 4;
    }
    check(forms, forms[0].scaled && forms[0].size == 16 ? every_mix() : std::vector{spread});
  }
}

TEST(Mfma, BroadcastsNegationsAndIndexSets) {
  OperandSource source(1);
  Instructions forms;
  for (const Instruction& plain : all_instructions("gfx950")) {
    const bool permutes = plain.blocks > 1 || plain.is("f32") || plain.is("f64");
    for (int i = 1; i < 8 && (permutes || (plain.sparse && i < 5)); ++i) {
      Instruction& form = forms.emplace_back(plain);
      if (plain.sparse) {
        form.cbsz = i / 4;
        form.abid = std::min(i, 3);
        continue;
      }
      form.blgp = i;
      if (plain.is("f64")) continue;
      form.cbsz = i % std::bit_width<unsigned>(plain.blocks);
      form.abid = source.between(0, (1 << form.cbsz) - 1);
    }
  }
  check(forms, {ordinary});
}

TEST(Mfma, UsesEveryLaneAndMayOverwriteItsFactors) {
  const Instruction form("v_mfma_f32_16x16x32_f16", "gfx950");
  const Operands operands = OperandSource(2).make(form, ordinary);
  for (const char* exec : {"0", "5"}) {
    std::string body;
    for (int i = 0; i < 4; ++i)
      body += fmt::format("v_accvgpr_write_b32 a{}, v{}\n", i, a_first + i);
    for (int i = 0; i < 4; ++i)
      body += fmt::format("v_accvgpr_write_b32 a{}, v{}\n", 4 + i, c_first + i);
    body += fmt::format("s_mov_b64 exec, {}\ns_nop 7\n{} a[0:3], a[0:3], v[10:13], a[4:7]\n", exec,
                        form.name);
    body += "s_mov_b64 exec, -1\ns_nop 15\n";
    for (int i = 0; i < 4; ++i)
      body += fmt::format("v_accvgpr_read_b32 v{}, a{}\n", c_first + i, i);
    EXPECT_TRUE(same(run(kernel_of(body, form.chip), {operands})[0], form.evaluate(operands)));
  }
}

TEST(Mfma, AConstantFillsC) {
  const auto d = [](const std::string& instruction) {
    const Operands zeros{.c = Registers(2)};
    const Registers words = run(kernel_of(instruction + "\ns_nop 15", "gfx942"), {zeros})[0];
    return std::pair{words[0][9], words[1][63]};
  };
  EXPECT_EQ(d("v_mfma_f32_16x16x16_f16 v[20:23], v[2:3], v[4:5], -2.0"),
            std::pair(0xc0000000, 0xc0000000));
  EXPECT_EQ(d("v_mfma_i32_16x16x32_i8 v[20:23], v[2:3], v[4:5], -1"), std::pair(~0U, ~0U));
  EXPECT_EQ(d("v_mfma_f64_4x4x4_4b_f64 v[20:21], v[2:3], v[4:5], 1.0"), std::pair(0U, 0x3ff00000U));
}

TEST(Mfma, TheSameBytesMeanDifferentThingsOnTheTwoChips) {
  // In OCP, A starts with 256, 2^-6 and -256, and B with ones. FNUZ halves each of them.
  Operands operands{Registers(2), Registers(2), Registers(4)};
  for (int lane = 0; lane < 16; ++lane) {
    operands.a[0][lane] = 0xf80878;
    operands.b[0][lane] = 0x383838;
  }
  const auto d = [&](const char* chip) {
    const std::string text = text_of({"v_mfma_f32_16x16x32_fp8_fp8", chip});
    return run(kernel_of(text + "\ns_nop 15", chip), {operands})[0][0];
  };
  EXPECT_THAT(d("gfx942"), Each(std::bit_cast<u32>(0x1p-8F)));
  EXPECT_THAT(d("gfx950"), Each(0U));
}

TEST(Mfma, RefusesWhatIsUndefinedOrDisputed) {
  const std::pair<const char*, const char*> refusals[] = {
      {"v_mfma_f32_16x16x16_f16 v[20:23], v[2:3], v[4:5], 0 cbsz:1", "more blocks"},
      {"v_mfma_f32_4x4x4_16b_f16 v[20:23], v[2:3], v[4:5], 0 cbsz:1 abid:2", "abid"},
      {"v_mfma_f32_16x16x16_f16 v[20:23], v[2:3], v[4:5], 0 blgp:1", "blgp"},
      {"v_mfma_f64_4x4x4_4b_f64 v[20:21], v[2:3], v[4:5], 0 cbsz:1", "cbsz"},
      {".long 0xd3ad0514, 0x02021502", "formats"},
      {".long 0xd3ac0000, 0x00022603, 0xd3ad0814, 0x02021502", "a scale must be"},
  };
  for (const auto& [instruction, why] : refusals) {
    EXPECT_THAT([&] { run(kernel_of(instruction, "gfx950"), {{}}); },
                Fails(ErrorKind::unsupported, {"v_mfma_", "k.hsaco+0x", why}));
  }
}

TEST(Mfma, AConstantScaleIsItsExponent) {
  const Instruction form("v_mfma_scale_f32_16x16x128_f8f6f4", "gfx950");
  Operands operands = OperandSource(3).make(form, ordinary);
  operands.extra[0].fill(129);
  operands.extra[1].fill(126);
  // The scales are 4.0 and -0.5, which llvm-mc does not take.
  const char* code = ".long 0xd3ac0800, 0x0001e2f6, 0xd3ad0814, 0x04521502\ns_nop 15";
  EXPECT_TRUE(same(run(kernel_of(code, form.chip), {operands})[0], form.evaluate(operands)));
}

}  // namespace
}  // namespace lanewise::testing::mfma
