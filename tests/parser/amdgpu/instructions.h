// Random instructions, and machine code as llvm-mc writes it.
#pragma once

#include <random>

#include "parser/amdgpu/spelling.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::parser::amdgpu {

using Code = std::string;

inline Code code_of(std::span<const u32> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}
inline Code code_of(const Decoded& instruction) {
  const auto words = encode(instruction);
  return code_of({words.data(), words.size()});
}

inline std::string line_of(const Code& code) {
  std::string line = "[";
  for (const u8 byte : code) line += fmt::format("{:#x},", byte);
  line.back() = ']';
  return line + '\n';
}

/// The bytes in a comment such as " encoding: [0x00,0x00,0x81,0xbf]".
inline Code code_in(std::string_view comment) {
  Code code;
  for (take_word(comment, '['); !comment.empty();)
    code += static_cast<char>(std::stoul(std::string(take_word(comment, ',')), nullptr, 16));
  return code;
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

}  // namespace lanewise::parser::amdgpu
