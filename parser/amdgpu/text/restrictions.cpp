#include "parser/amdgpu/text/restrictions.h"

#include <algorithm>

namespace lanewise::parser::amdgpu::text {
namespace {

std::optional<Violation> in_scalar_sources(const Decoded& instruction) {
  const std::string_view name = instruction.opcode->name;
  std::optional<u32> used;
  if (name.starts_with("v_div_fmas")) used = code::vcc;
  const Slots list = slots(instruction);
  for (std::size_t i = 0; i < list.size(); ++i) {
    const Slot& slot = list[i];
    if (slot.role != Slot::Role::source || slot.type.is_number()) continue;
    const u32 operand = slot.get(instruction);
    if (is_inline_constant(operand) && slot.type.kind == OperandType::Kind::mask) {
      return {{"a mask must be in registers", i}};
    }
    if (operand >= code::vgpr || is_inline_constant(operand)) continue;
    if (operand == code::m0 && name == "v_writelane_b32") continue;
    if (used && *used != operand) {
      return {{"a vector instruction can read only one scalar register or literal", i}};
    }
    used = operand;
  }
  return std::nullopt;
}

std::optional<Violation> in_vector(const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  const auto has_float = [](const std::vector<OperandType>& types) {
    return std::ranges::any_of(types, ir::is_float, &OperandType::element);
  };
  const bool scales =
      row.encoding != Encoding::vopc &&
      (has_float(row.results) || (instruction.form != Form::sdwa && has_float(row.sources)));
  if (instruction[Field::omod] != 0 && !scales) return {{"this instruction takes no mul or div"}};
  if (instruction.form == Form::e64 && instruction[Field::op_sel] != 0 &&
      !row.has(quirk::op_sel_as_flags)) {
    return {{"this instruction takes no op_sel"}};
  }
  return in_scalar_sources(instruction);
}

std::optional<Violation> in_matrix(const Decoded& instruction) {
  constexpr std::size_t addend = 3;
  const Slots list = slots(instruction);
  const u32 d = list[0].get(instruction), c = list[addend].get(instruction);
  const u32 words = list[0].type.words;
  if (instruction.opcode->has(quirk::sparse | quirk::sized_by_format) || words <= 4 ||
      c < code::vgpr || c == d || c + words <= d || d + words <= c) {
    return std::nullopt;
  }
  return {{"this must be the result's registers, or else none of them", addend}};
}

std::optional<Violation> in_scalar_memory(const Decoded& instruction) {
  if (instruction[Field::data0] >= code::m0 && !slots(instruction)[0].type.is_number()) {
    return {{"this cannot be m0 or exec", 0}};
  }
  if (instruction.offset() < 0 && instruction.opcode->sources.back().words == 4) {
    return {{"an offset into a buffer cannot be negative"}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Violation> find_violation(const Decoded& instruction) {
  const Encoding encoding = instruction.encoding();
  if (encoding == Encoding::smem) {
    return instruction.opcode->sources.empty() ? std::nullopt : in_scalar_memory(instruction);
  }
  if (encoding < Encoding::vop1 || encoding > Encoding::mai_scaled) return std::nullopt;
  return encoding < Encoding::mai ? in_vector(instruction) : in_matrix(instruction);
}

}  // namespace lanewise::parser::amdgpu::text
