#include <algorithm>
#include <bit>

#include "parser/amdgpu/spelling.h"

namespace lanewise::parser::amdgpu {
namespace {

using Kind = OperandType::Kind;
using Style = Modifier::Style;

std::string registers(std::string_view file, u32 first, unsigned words) {
  if (words == 1) return fmt::format("{}{}", file, first);
  return fmt::format("{}[{}:{}]", file, first, first + words - 1);
}

std::string inline_constant(u32 operand, ir::Type type) {
  static constexpr std::string_view floats[] = {"0.5",  "-0.5", "1.0",  "-1.0",      "2.0",
                                                "-2.0", "4.0",  "-4.0", "0.15915494"};
  if (operand < code::half) {
    return std::to_string(static_cast<s32>(constant_bits(operand, 0, ir::Type::s32)));
  }
  if (operand == code::inverse_two_pi && bits(type) == 64) return "0.15915494309189532";
  return std::string(floats[operand - code::half]);
}

std::string value(u32 operand, const OperandType& type, u32 literal) {
  if (is_inline_constant(operand)) return inline_constant(operand, type.element);
  if (operand == code::literal) return fmt::format("{:#x}", literal);
  for (const Named& named : named_operands) {
    const bool is_pair = named.value < code::scalar_registers && named.value != code::m0;
    if (is_pair && type.words == 1 && operand / 2 == named.value / 2) {
      return fmt::format("{}_{}", named.name, operand % 2 == 0 ? "lo" : "hi");
    }
    if (operand == named.value) return std::string(named.name);
  }
  if (operand >= code::vgpr) {
    return registers(operand >= code::agpr ? "a" : "v", operand % 256, type.words);
  }
  if (operand >= code::ttmp) return registers("ttmp", operand - code::ttmp, type.words);
  return registers("s", operand, type.words);
}

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty() && !item.empty()) list += separator;
  list += item;
}

std::string wait_counts(u32 bits) {
  const u32 counts[] = {(bits & 0xf) | bits >> 14 << 4, bits >> 4 & 7, bits >> 8 & 0xf};
  constexpr u32 most[] = {63, 7, 15};
  constexpr std::string_view names[] = {"vmcnt", "expcnt", "lgkmcnt"};
  std::string text;
  for (unsigned i = 0; i < 3; ++i) {
    if (counts[i] == most[i] && !std::ranges::equal(counts, most)) continue;
    append(text, " ", fmt::format("{}({})", names[i], counts[i]));
  }
  return text;
}

std::string hardware_register(u32 bits) {
  const auto* named = std::ranges::find(hardware_registers, bits & 63, &Named::value);
  const std::string id = named == std::end(hardware_registers)
                             ? std::to_string(bits & 63)
                             : fmt::format("HW_REG_{}", named->name);
  if (bits >> 6 == 31 << 5) return fmt::format("hwreg({})", id);
  return fmt::format("hwreg({}, {}, {})", id, bits >> 6 & 31, (bits >> 11) + 1);
}

std::string number(u32 bits, Kind kind) {
  if (kind == Kind::waitcnt) return wait_counts(bits);
  if (kind == Kind::hwreg) return hardware_register(bits);
  if (kind == Kind::message && bits == 1) return "sendmsg(MSG_INTERRUPT)";
  if (kind == Kind::gpr_idx && bits < 16) {
    std::string names;
    for (unsigned i = 0; i < 4; ++i)
      append(names, ",", (bits >> i & 1) != 0 ? gpr_idx_names[i] : "");
    return fmt::format("gpr_idx({})", names);
  }
  const bool hex = kind == Kind::hex || kind == Kind::gpr_idx || (kind == Kind::imm && bits > 64);
  return hex ? fmt::format("{:#x}", bits) : std::to_string(bits);
}

std::string operand(const Decoded& instruction, const Slot& slot) {
  const u32 held = slot.get(instruction);
  if (slot.type.is_number()) return number(held, slot.type.kind);
  if (slot.role == Slot::Role::soffset && held == code::off) {
    return fmt::format("{:#x}", instruction.offset());
  }
  std::string text = value(held, slot.type, instruction.literal);
  const bool mix = instruction.opcode->has(quirk::mix);
  if (slot.modifier_bit < 0 || (instruction.encoding() == Encoding::vop3p && !mix)) return text;
  const auto has = [&](Field field) { return (instruction[field] >> slot.modifier_bit & 1) != 0; };
  const bool abs = has(mix ? Field::neg_hi : Field::abs);
  if (abs) text = '|' + text + '|';
  if (has(Field::neg)) text = is_inline_constant(held) && !abs ? "neg(" + text + ')' : '-' + text;
  return has(Field::sext) ? "sext(" + text + ')' : text;
}

std::string quad(u32 bits) {
  return fmt::format("{},{},{},{}", bits & 3, bits >> 2 & 3, bits >> 4 & 3, bits >> 6 & 3);
}

std::string dpp_control(u32 bits) {
  if (bits < 0x100) return fmt::format("quad_perm:[{}]", quad(bits));
  for (const DppControl& control : dpp_controls) {
    const u32 amount = bits - control.first_code;
    if (amount > control.most - control.least) continue;
    if (control.most == 0) return std::string(control.name);
    return fmt::format("{}:{}", control.name, control.least + amount);
  }
  return fmt::format("dpp_ctrl:{:#x}", bits);
}

std::string swizzle(u32 bits) {
  if (bits >= 0xe000) return fmt::format("swizzle(FFT,{})", bits & 31);
  if (bits >= 0xc000) return fmt::format("swizzle(ROTATE,{},{})", bits >> 10 & 1, bits >> 5 & 31);
  if (bits >> 8 == 0x80) return fmt::format("swizzle(QUAD_PERM,{})", quad(bits));
  if (bits >= 0x8000) return std::to_string(bits);
  const u32 keep = bits & 31, set = bits >> 5 & 31, flip = bits >> 10, group = 32 - keep;
  if (keep == 31 && set == 0 && std::has_single_bit(flip))
    return fmt::format("swizzle(SWAP,{})", flip);
  if (keep == 31 && set == 0 && flip != 0 && std::has_single_bit(flip + 1)) {
    return fmt::format("swizzle(REVERSE,{})", flip + 1);
  }
  if (group > 1 && std::has_single_bit(group) && set < group && flip == 0) {
    return fmt::format("swizzle(BROADCAST,{},{})", group, set);
  }
  std::string pattern;
  for (unsigned i = 5; i-- > 0;) {
    pattern += "0ip1"[((set ^ flip) >> i & 1) + 2 * (((keep | set) ^ flip) >> i & 1)];
  }
  return fmt::format("swizzle(BITMASK_PERM,\"{}\")", pattern);
}

std::string buffer_format(u32 bits) {
  std::string names;
  if (bits % 16 != 1) names = fmt::format("BUF_DATA_FORMAT_{}", data_format_names[bits % 16]);
  if (bits >= 16)
    append(names, ",", fmt::format("BUF_NUM_FORMAT_{}", number_format_names[bits / 16]));
  return '[' + names + ']';
}

std::string setting(const Decoded& instruction, const Modifier& modifier, u32 bits) {
  const auto name_in = [&](std::span<const std::string_view> names) {
    return bits < names.size() ? std::string(names[bits]) : std::to_string(bits);
  };
  switch (modifier.style) {
    case Style::hex:
      if (modifier.field == Field::offset) return fmt::format("{:#x}", instruction.offset());
      if (modifier.field == Field::bitop3 && bits <= 10) return std::to_string(bits);
      return fmt::format("{:#x}", bits);
    case Style::list: {
      std::string items;
      for (unsigned i = 0; i < modifier.width; ++i) {
        const unsigned bit = modifier.has_result && i + 1 == modifier.width ? 3 : i;
        append(items, ",", (bits >> bit & 1) != 0 ? "1" : "0");
      }
      return '[' + items + ']';
    }
    case Style::select:
      return name_in(select_names);
    case Style::unused:
      return name_in(unused_names);
    case Style::swizzle:
      return swizzle(bits);
    case Style::format:
      return buffer_format(bits);
    default:
      return std::to_string(modifier.width == 13 ? instruction.offset() : static_cast<s32>(bits));
  }
}

std::string modifier_text(const Decoded& instruction, const Modifier& modifier, u32 usual) {
  const u32 bits = (instruction[modifier.field] & modifier.mask()) >> modifier.low;
  if (instruction.encoding() == Encoding::smem && modifier.field == Field::offset) {
    // A lone offset is an operand.
    if ((instruction[Field::has_offset] & instruction[Field::has_soffset]) == 0) return "";
  } else if (!modifier.always && bits == (usual & modifier.mask()) >> modifier.low) {
    return "";
  }
  if (modifier.style == Style::flag) return std::string(modifier.name);
  if (modifier.style == Style::omod) return bits == 3 ? "div:2" : fmt::format("mul:{}", 2 * bits);
  if (modifier.style == Style::dpp_ctrl) return dpp_control(bits);
  return fmt::format("{}:{}", modifier.name, setting(instruction, modifier, bits));
}

}  // namespace

std::string disassemble(const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  std::string text = row.name;
  const bool suffixed = instruction.form != Form::plain ||
                        (row.has_form(Form::e64) && !row.has(quirk::no_e32_suffix));
  if (suffixed && !row.operands.empty()) text += form_suffixes[static_cast<u8>(instruction.form)];

  std::string operands;
  for (const Slot& slot : slots(instruction)) append(operands, ", ", operand(instruction, slot));
  if (row.name == "s_endpgm")
    operands = operands == "0" ? "" : std::to_string(instruction[Field::simm16]);
  append(text, " ", operands);
  const Decoded usual(row, instruction.form);
  for (const Modifier& modifier : modifiers(instruction)) {
    append(text, " ", modifier_text(instruction, modifier, usual[modifier.field]));
  }
  return text;
}

}  // namespace lanewise::parser::amdgpu
