// Compares the tables, the decoder and the disassembler with llvm-mc.
#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

#include "parser/amdgpu/listing.h"
#include "parser/amdgpu/spelling.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::parser::amdgpu {
namespace {

using Code = std::string;

Code code_of(std::span<const u32> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}
Code code_of(const Decoded& instruction) {
  const auto words = encode(instruction);
  return code_of({words.data(), words.size()});
}

std::string line_of(const Code& code) {
  std::string line = "[";
  for (const u8 byte : code) line += fmt::format("{:#x},", byte);
  line.back() = ']';
  return line + '\n';
}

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
    Code code;
    for (line.remove_prefix(12); !line.empty();)
      code += static_cast<char>(std::stoul(std::string(take_word(line, ',')), nullptr, 16));
    accepted[code] = text.substr(1, text.find_last_not_of(' '));
  }
  return accepted;
}

class Generator {
 public:
  /// The first has no modifier, and is plain enough that every instruction allows it.
  Decoded make(const Opcode& row, Form form, bool plain) {
    Decoded instruction(row, form);
    if (row.encoding == Encoding::smem)
      instruction[Field::has_offset] = row.sources.empty() ? 0 : 1;
    if (form == Form::dpp) instruction[Field::dpp_ctrl] = 0x151;
    if (!plain) vary_modifiers(instruction);
    instruction.literal = 0x1234;
    if (row.encoding >= Encoding::scratch) instruction[Field::base] = plain || chance(2) ? 0x7f : 0;
    const bool accumulators = !plain && chance(3);
    for (const Slot& slot : slots(instruction)) {
      if (slot.role == Slot::Role::base && instruction[Field::base] == 0x7f) continue;
      slot.set(instruction,
               slot.type.is_number() ? number(slot, plain) : operand(slot, plain, accumulators));
      if (!plain && slot.modifier_bit >= 0) vary_source(instruction, slot);
    }
    return instruction;
  }

 private:
  bool chance(u32 one_in) { return random_() % one_in == 0; }

  void vary_modifiers(Decoded& instruction) {
    for (const Modifier& modifier : modifiers(instruction)) {
      if (!chance(3) || modifier.field == Field::gds) continue;
      u32 bits = random_();
      if (modifier.style == Modifier::Style::select) bits %= 7;
      if (modifier.style == Modifier::Style::unused) bits %= 3;
      if (modifier.style == Modifier::Style::dpp_ctrl) {
        const DppControl& control = dpp_controls[bits % std::size(dpp_controls)];
        bits = chance(4) ? bits % 256
                         : control.first_code + random_() % (control.most - control.least + 1);
      }
      if (modifier.field == Field::cbsz || modifier.field == Field::blgp) bits %= 5;
      u32& field = instruction[modifier.field];
      field =
          (field & ~modifier.mask()) | (bits & modifier.mask() & instruction.room(modifier.field));
    }
  }

  void vary_source(Decoded& instruction, const Slot& slot) {
    if (instruction.encoding() == Encoding::vop3p && !instruction.opcode->has(quirk::mix)) return;
    for (const Field field : {Field::neg, Field::abs, Field::neg_hi, Field::sext}) {
      if (is_float(slot.type.element) == (field == Field::sext) || !chance(4)) continue;
      instruction[field] |= 1 << slot.modifier_bit & instruction.room(field);
    }
  }

  u32 number(const Slot& slot, bool plain) {
    if (plain || slot.type.kind == OperandType::Kind::message) return 1;
    if (slot.type.kind == OperandType::Kind::gpr_idx) return random_() % 16;
    return random_() & (slot.type.kind == OperandType::Kind::waitcnt ? 0xcf7f : 0xffff);
  }

  u32 operand(const Slot& slot, bool plain, bool accumulators) {
    if (plain || chance(2)) {
      const u32 vector = accumulators && slot.acc_bit >= 0 ? code::agpr : code::vgpr;
      const u32 place = slot.role == Slot::Role::result ? 0 : 32 * (slot.index + 1);
      for (const u32 usual : {vector + place, code::agpr + place, 16U, code::vcc}) {
        if (slot.problem(usual) == nullptr) return usual;
      }
    }
    for (;;) {
      const u32 any =
          chance(8) && slot.role != Slot::Role::base ? code::off : random_() % code::off;
      const bool same_file =
          slot.acc_bit != 0 || any < code::vgpr || (any >= code::agpr) == accumulators;
      if (slot.problem(any) == nullptr && same_file) return any;
    }
  }

  std::mt19937 random_{1};
};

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
