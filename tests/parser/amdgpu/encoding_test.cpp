// Compares the tables, the decoder and the disassembler with llvm-mc.
#include <fmt/format.h>

#include <map>
#include <set>

#include "parser/amdgpu/listing.h"
#include "tests/parser/amdgpu/instructions.h"

namespace lanewise::parser::amdgpu {
namespace {

/// The instructions that llvm-mc accepted, by their code.
std::map<Code, std::string> ask_llvm(Chip chip, const std::string& options,
                                     const std::string& input) {
  const std::string output =
      testing::llvm_mc(std::string(name(chip)), "-show-encoding " + options, input);
  std::map<Code, std::string> accepted;
  for (std::string_view rest = output; !rest.empty();) {
    std::string_view line = take_word(rest, '\n');
    std::string_view text = take_word(line, ';');
    if (!line.starts_with(" encoding: [") || text.find("/*") != std::string::npos) continue;
    accepted[code_in(line)] = text.substr(1, text.find_last_not_of(' '));
  }
  return accepted;
}

/// Whether LLVM's instruction is the same as ours, which it may encode with other unused bits.
bool agree(const Code& code, const std::string& text, Chip chip) {
  try {
    const std::string ours = disassemble(decode(code, chip));
    EXPECT_EQ(ours, text) << line_of(code);
    return ours == text;
  } catch (const Error& error) {
    ADD_FAILURE() << text << ": " << error.what();
    return false;
  }
}

class Encodings : public ::testing::TestWithParam<Chip> {};

TEST_P(Encodings, EveryFormOfEveryRowRoundTripsThroughLlvm) {
  Generator generator;
  std::string texts;
  std::map<Code, std::string> required;
  for (const Opcode& row : all_opcodes()) {
    for (const Form form : {Form::plain, Form::e64, Form::sdwa, Form::dpp}) {
      if (!includes(row.chips, GetParam()) || !row.has_form(form)) continue;
      for (unsigned i = 0; i < 8; ++i) {
        // LLVM does not print the modifiers of v_pk_fmac_f16 as it reads them.
        const Decoded instruction =
            generator.make(row, form, i == 0 || row.name == "v_pk_fmac_f16");
        const std::string text = disassemble(instruction);
        ASSERT_EQ(disassemble(decode(code_of(instruction), GetParam())), text);
        texts += text + '\n';
        if (i == 0 && (form == Form::plain || !row.operands.empty()))
          required[code_of(instruction)] = text;
      }
    }
  }
  // LLVM refuses some of the varied ones, for rules such as one scalar source at most.
  const auto accepted = ask_llvm(GetParam(), "", texts);
  EXPECT_GT(accepted.size(), 3 * required.size());
  for (const auto& [code, text] : accepted) agree(code, text, GetParam());
  for (const auto& [code, text] : required)
    EXPECT_TRUE(accepted.contains(code)) << text << ' ' << line_of(code);
}

TEST_P(Encodings, AnyOperandsRunOrAreRefusedCleanly) {
  const std::string chip(name(GetParam()));
  const std::string blank = testing::assemble(
      testing::AmdKernel{.body = ".fill 4, 4, 0xbf800007", .chip = chip}.text(), chip);
  const std::size_t place = blank.find(code_of(std::array{0xbf800007}));
  Settings settings = Settings::from_environment();
  settings.device = chip;
  settings.step_limit = 1 << 20;  // A lone wave may wait on a semaphore for ever.
  const Device gpu(settings);
  const Buffer buffer = gpu.allocate(256);
  Generator generator;
  unsigned ran = 0;
  for (const Opcode& row : all_opcodes()) {
    const bool may_loop =
        row.operands.ends_with("label") || row.name.find("pc_b64") != std::string::npos;
    if (!includes(row.chips, GetParam()) || may_loop) continue;
    for (u8 i = 0; i < 4; ++i) {
      const Form form = row.has_form(Form{i}) ? Form{i} : Form::plain;
      const Decoded instruction = generator.make(row, form, false);
      const Code code = code_of(instruction);
      try {
        gpu.load(Image(std::string(blank).replace(place, code.size(), code)))
            .kernel("k")
            .launch({{1}, {64}}, {buffer, buffer});
        ++ran;
      } catch (const Error& error) {
        EXPECT_NE(error.kind(), ErrorKind::internal)
            << disassemble(instruction) << ": " << error.what();
      }
    }
  }
  EXPECT_GT(ran, 2000);
}

/// Each opcode of an encoding, with several fillings of the other fields, since LLVM wants the
/// ones that an instruction does not use to be zero.
void add_candidates(std::string& input, Encoding encoding, Form form) {
  const Layout& layout = layout_of(encoding, form);
  const Piece number = *std::ranges::find(layout.pieces, Field::opcode, &Piece::field);
  std::vector<u64> fillings{0};
  const u64 v0 = u64{0x100} << 32;
  if (encoding >= Encoding::vop1 && encoding <= Encoding::vopc && form == Form::plain)
    fillings = {0, 0x100};
  if (form == Form::dpp) fillings = {u64{0x151} << 40};
  if (encoding == Encoding::vop3 || encoding == Encoding::vop3p) {
    fillings = {0, v0, v0 | v0 << 9, v0 | v0 << 9 | v0 << 18, 0x1800'0000'0000'4000 | v0};
  }
  if (encoding == Encoding::ds || encoding == Encoding::mubuf) fillings = {0, 1 << 16};
  for (u32 opcode = 0; opcode < 1U << number.width; ++opcode) {
    for (const u64 filling : fillings) {
      const u32 words[] = {layout.match | opcode << number.low | static_cast<u32>(filling),
                           static_cast<u32>(filling >> 32)};
      input += line_of(code_of({words, layout.words}));
      if (layout.words == 1) input += line_of(code_of(std::array{words[0], 0x1234U}));
    }
  }
}

TEST_P(Encodings, TheTablesHaveEveryOpcodeThatLlvmHas) {
  std::string input;
  for (u8 i = 0; i <= static_cast<u8>(Encoding::global); ++i) {
    const auto encoding = static_cast<Encoding>(i);
    if (encoding == Encoding::mai || encoding == Encoding::mai_scaled) continue;
    add_candidates(input, encoding, Form::plain);
    if (encoding < Encoding::vop1 || encoding > Encoding::vopc) continue;
    add_candidates(input, encoding, Form::sdwa);
    add_candidates(input, encoding, Form::dpp);
  }
  // The disassembler also knows forms of older chips, so the assembler has the last word.
  std::string texts;
  for (const auto& [code, text] : ask_llvm(GetParam(), "-disassemble", input)) texts += text + '\n';
  std::set<std::string> missing;
  std::set<std::string_view> found;
  for (const auto& [code, text] : ask_llvm(GetParam(), "", texts)) {
    try {
      found.insert(decode(code, GetParam()).opcode->name);
    } catch (const Error&) {
      missing.insert(text.substr(0, text.find(' ')));
    }
  }
  // This prefix is decoded only together with the instruction that it scales.
  missing.erase("v_mfma_ld_scale_b32");
  EXPECT_THAT(missing, ::testing::IsEmpty());
  for (const ListedInstruction& listed : list_instructions()) {
    if (!(GetParam() == Chip::gfx942 ? listed.gfx942 : listed.gfx950)) continue;
    EXPECT_TRUE(found.contains(listed.name) || listed.name.starts_with("v_mfma_scale"))
        << listed.name;
    EXPECT_EQ(listed.implemented, listed.basis != "privileged") << listed.name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Encodings, ::testing::Values(Chip::gfx942, Chip::gfx950),
                         [](const auto& test) { return std::string(name(test.param)); });

}  // namespace
}  // namespace lanewise::parser::amdgpu
