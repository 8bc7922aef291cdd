#include "parser/amdgpu/operand.h"

#include <algorithm>

namespace lanewise::parser::amdgpu {
namespace {

using Kind = OperandType::Kind;
using Role = Slot::Role;

constexpr u8 vector_register = takes::vgpr | takes::agpr;
constexpr u8 scalar_value = takes::sgpr | takes::constant;
constexpr u32 no_base = 0x7f;
constexpr Field source_fields[] = {Field::src0, Field::src1, Field::src2, Field::scale0,
                                   Field::scale1};

OperandType bits_of(unsigned words) {
  return {.element = words == 2 ? ir::Type::u64 : ir::Type::u32, .words = static_cast<u8>(words)};
}

u8 restricted(u8 kinds, const OperandType& type) {
  if (type.only == 's' || type.kind == Kind::mask) return kinds & ~vector_register;
  if (type.only == 'v') return takes::vgpr;
  return type.only == 'a' ? takes::agpr : kinds;
}

void add_scalar_alu(Slots& list, const Opcode& row) {
  if (!row.results.empty())
    list.push_back({Role::result, 0, row.results[0], takes::sgpr, Field::dst});
  const bool has_simm16 = row.encoding == Encoding::sopk || row.encoding == Encoding::sopp;
  for (u8 i = 0; const OperandType& type : row.sources) {
    Slot slot{Role::source, i, type, scalar_value | takes::literal, source_fields[i]};
    if (has_simm16) slot = {Role::source, i, type, takes::sgpr, Field::dst};
    if (has_simm16 && type.is_number()) slot.field = Field::simm16;
    if (type.only == 'k') slot = {Role::source, i, type, takes::literal};
    if (type.only == 's') slot.takes = takes::sgpr;
    list.push_back(slot);
    ++i;
  }
}

void add_vector_alu(Slots& list, const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  const bool is_long = instruction.form == Form::e64 || row.encoding >= Encoding::vop3;
  const bool sdwa = instruction.form == Form::sdwa;
  for (u8 i = 0; const OperandType& type : row.results) {
    Slot slot{Role::result, i, type, restricted(takes::vgpr, type), Field::dst};
    if (slot.takes == 0) slot.takes = takes::sgpr;
    if (type.kind == Kind::mask && !is_long)
      slot.field = sdwa && i == 0 ? Field::sdst : Field::none;
    if (type.kind == Kind::mask && is_long && i == 1) slot.field = Field::sdst;
    list.push_back(slot);
    ++i;
  }
  s8 next = 0;
  for (u8 i = 0; const OperandType& type : row.sources) {
    if (type.only == 'k' || (type.kind == Kind::mask && !is_long)) {
      list.push_back({Role::source, i++, type, type.only == 'k' ? takes::literal : takes::sgpr});
      continue;
    }
    u8 kinds = takes::vgpr;
    if (is_long || sdwa) kinds |= scalar_value;
    if (!is_long && instruction.form == Form::plain && next == 0) {
      kinds |= scalar_value | takes::literal;
    }
    list.push_back(
        {Role::source, i++, type, restricted(kinds, type), source_fields[next], -1, next});
    ++next;
  }
}

void add_matrix(Slots& list, const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  list.push_back({Role::result, 0, row.results[0], vector_register, Field::dst, 0});
  for (u8 i = 0; const OperandType& type : row.sources) {
    Slot slot{Role::source, i, type, takes::vgpr | scalar_value, source_fields[i]};
    if (i < 2) {
      slot.takes = vector_register;
      slot.acc_bit = i + 1;
      const u32 format = instruction[i == 0 ? Field::cbsz : Field::blgp];
      if (row.has(quirk::sized_by_format)) slot.type.words = 8 - std::min(format / 2 * 2, 4U);
    } else if (i == 2) {
      slot.takes = row.has(quirk::sparse) ? takes::vgpr : vector_register | takes::constant;
      slot.acc_bit = row.has(quirk::sparse) ? -1 : 0;
    }
    list.push_back(slot);
    ++i;
  }
}

void add_scalar_memory(Slots& list, const Opcode& row) {
  // The last source is the base, so that the row gives its width.
  if (row.sources.size() == 2) {
    list.push_back({Role::source, 0, row.sources[0], takes::sgpr, Field::data0});
  } else if (!row.results.empty()) {
    list.push_back({Role::result, 0, row.results[0], takes::sgpr, Field::data0});
  }
  if (row.sources.empty()) return;
  list.push_back({Role::base, 0, row.sources.back(), takes::sgpr, Field::base});
  list.push_back({Role::soffset, 0, {}, takes::sgpr | takes::off, Field::soffset});
}

void add_buffer(Slots& list, const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  if (row.has(quirk::no_address)) return;
  if (!row.sources.empty()) {
    list.push_back({Role::source, 0, row.sources[0], vector_register, Field::data0, 0});
  } else if (!row.results.empty() && instruction[Field::lds] == 0) {
    list.push_back({Role::result, 0, row.results[0], vector_register, Field::data0, 0});
  }
  const unsigned words = instruction[Field::offen] + instruction[Field::idxen];
  list.push_back(words == 0 ? Slot{Role::address, 0, {}, takes::off}
                            : Slot{Role::address, 0, bits_of(words), takes::vgpr, Field::address});
  list.push_back({Role::base, 0, bits_of(4), takes::sgpr, Field::base});
  list.push_back({Role::soffset, 0, {}, scalar_value, Field::soffset});
}

/// DS, flat, scratch and global.
void add_addressed(Slots& list, const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  if (!row.results.empty() && (!row.has(quirk::atomic) || instruction[Field::sc0] != 0)) {
    list.push_back({Role::result, 0, row.results[0], vector_register, Field::dst, 0});
  }
  const bool global = row.encoding == Encoding::global, scratch = row.encoding == Encoding::scratch;
  const bool wide =
      row.encoding == Encoding::flat || (global && instruction[Field::base] == no_base);
  if (!row.has(quirk::no_address)) {
    const u8 kinds = takes::vgpr | (scratch ? takes::off : 0);
    list.push_back({Role::address, 0, bits_of(wide ? 2 : 1), kinds, Field::address});
  }
  for (u8 i = 0; const OperandType& type : row.sources) {
    Field field = i == 0 ? Field::data0 : Field::data1;
    if (row.has(quirk::gds)) field = Field::address;
    list.push_back({Role::source, i++, type, vector_register, field, 0});
  }
  if (global || scratch) {
    list.push_back({Role::base, 0, bits_of(global ? 2 : 1), takes::sgpr | takes::off, Field::base});
  }
}

u8 kind_of(u32 operand) {
  if (operand == code::off) return takes::off;
  if (operand >= code::vgpr) return operand >= code::agpr ? takes::agpr : takes::vgpr;
  if (operand < code::scalar_registers) return takes::sgpr;
  if (operand == code::literal) return takes::literal;
  const bool named = (operand >= code::shared_base && operand <= code::private_limit) ||
                     (operand >= code::vccz && operand <= code::scc);
  return named || is_inline_constant(operand) ? takes::constant : 0;
}

const char* scalar_register_problem(u32 first, unsigned words) {
  if (first == code::null) return "is a reserved register";
  if (first % std::min(words, 4U) != 0) return "is not an aligned run of registers";
  u32 end = first == code::m0 ? first + 1 : (first | 1) + 1;
  if (first >= code::ttmp && first < code::m0) end = code::m0;
  if (first < code::sgprs) end = code::sgprs;
  return first + words > end ? "runs past the last register" : nullptr;
}

}  // namespace

Slots slots(const Decoded& instruction) {
  Slots list;
  const Encoding encoding = instruction.encoding();
  if (encoding <= Encoding::sopp) {
    add_scalar_alu(list, *instruction.opcode);
  } else if (encoding == Encoding::smem) {
    add_scalar_memory(list, *instruction.opcode);
  } else if (encoding <= Encoding::vop3p) {
    add_vector_alu(list, instruction);
  } else if (encoding <= Encoding::mai_scaled) {
    add_matrix(list, instruction);
  } else if (encoding == Encoding::mubuf || encoding == Encoding::mtbuf) {
    add_buffer(list, instruction);
  } else {
    add_addressed(list, instruction);
  }
  return list;
}

u32 Slot::get(const Decoded& instruction) const {
  if (field == Field::none) {
    if (takes == takes::off) return code::off;
    return takes == takes::literal ? code::literal : code::vcc;
  }
  const u32 value = instruction[field];
  if (type.is_number()) return value;
  if ((takes & takes::off) != 0) {
    if (role == Role::base) return value == no_base ? code::off : value;
    if (instruction[Field::has_soffset] != 0)
      return role == Role::address ? code::vgpr + value : value;
    const bool in_offset = role == Role::soffset && instruction[Field::has_offset] == 0;
    return in_offset ? instruction[Field::offset] & 0x7f : code::off;
  }
  if (instruction.form == Form::sdwa) {
    const u32 scalars = instruction[Field::sdwa_scalar];
    if (field == Field::sdst) return (scalars & 4) != 0 ? value : code::vcc;
    if (modifier_bit >= 0 && (scalars >> modifier_bit & 1) != 0) return value;
  }
  const bool is_vector =
      instruction.room(field) > 0xff ? value >= code::vgpr : (takes & vector_register) != 0;
  if (!is_vector) return value;
  const bool acc =
      acc_bit < 0 ? takes == takes::agpr : (instruction[Field::acc] >> acc_bit & 1) != 0;
  return (acc ? code::agpr : code::vgpr) + value % 256;
}

void Slot::set(Decoded& instruction, u32 operand) const {
  if (field == Field::none) return;
  if (type.is_number()) {
    instruction[field] = operand & instruction.room(field);
    return;
  }
  if (role == Role::soffset && (takes & takes::off) != 0) {
    // With a number too, set `has_offset` first.
    if (operand == code::off) {
      instruction[Field::has_offset] = 1;
    } else {
      instruction[Field::has_soffset] = instruction[Field::has_offset];
      instruction[instruction[Field::has_offset] != 0 ? Field::soffset : Field::offset] = operand;
    }
    return;
  }
  if (role == Role::address && (takes & takes::off) != 0) {
    instruction[Field::has_soffset] = operand == code::off ? 0 : 1;
  }
  if (operand == code::off) operand = role == Role::base ? no_base : 0;
  if (instruction.form == Form::sdwa) {
    if (field == Field::sdst && operand == code::vcc) return;
    if (field == Field::sdst) instruction[Field::sdwa_scalar] |= 4;
    if (modifier_bit >= 0 && operand < code::vgpr)
      instruction[Field::sdwa_scalar] |= 1 << modifier_bit;
  }
  if (operand >= code::agpr) {
    if (acc_bit >= 0) instruction[Field::acc] |= 1 << acc_bit;
    operand -= code::agpr - code::vgpr;
  }
  instruction[field] = operand & instruction.room(field);
}

const char* Slot::problem(u32 operand) const {
  if (type.is_number()) return nullptr;
  const u8 kind = kind_of(operand);
  if (kind == 0) return "has a reserved code";
  if ((kind & takes) == 0) return "is of a kind that it cannot be";
  if (field == Field::none && kind == takes::sgpr && operand != code::vcc) return "must be vcc";
  if (kind == takes::sgpr) return scalar_register_problem(operand, type.words);
  if ((kind & vector_register) == 0) return nullptr;
  if (operand % 256 + type.words > 256) return "runs past the last register";
  // The transposing read of three words is the one exception to even alignment.
  return type.words > 1 && type.only != 'u' && operand % 2 != 0 ? "must start at an even register"
                                                                : nullptr;
}

u64 constant_bits(u32 operand, u32 literal, ir::Type element) {
  using ir::Type;
  if (operand == code::literal) {
    if (element == Type::f64) return u64{literal} << 32;
    return element == Type::s64 ? static_cast<u64>(static_cast<s32>(literal)) : literal;
  }
  if (operand < code::half) {
    const s64 value = operand < code::minus_one ? operand - code::zero : 192 - s64{operand};
    return bits(element) == 64 ? value : static_cast<u32>(value);
  }
  // The codes are 0.5, 1, 2 and 4, each followed by its negative, and then 1 / 2pi.
  const auto number = [&](unsigned width, unsigned fraction, u64 half, u64 inverse_two_pi) {
    if (operand == code::inverse_two_pi) return inverse_two_pi;
    return (half + (u64{(operand - code::half) / 2} << fraction)) | u64{operand % 2} << (width - 1);
  };
  if (bits(element) == 64) return number(64, 52, 0x3fe0000000000000, 0x3fc45f306dc9c882);
  if (ir::element(element) == Type::f16) return number(16, 10, 0x3800, 0x3118);
  if (ir::element(element) == Type::bf16) return number(16, 7, 0x3f00, 0x3e22);
  return number(32, 23, 0x3f000000, 0x3e22f983);
}

}  // namespace lanewise::parser::amdgpu
