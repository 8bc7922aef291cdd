#include "ir/printer.h"

#include "ir/ops/control.inc"

namespace lanewise::ir {
namespace {

/// A dot and the word at `index` in a list, or nothing if that word is empty.
template <class Index>
std::string suffix(std::string_view list, Index index) {
  for (unsigned i = 0; i < static_cast<unsigned>(index); ++i) take_word(list);
  const std::string_view word = take_word(list);
  return word.empty() ? "" : fmt::format(".{}", word);
}

std::string print(Operand operand) {
  if (operand.is_constant()) {
    return operand.value < 256 ? std::to_string(operand.value)
                               : fmt::format("{:#x}", operand.value);
  }
  return fmt::format("{}{}", " vsmL"[static_cast<u8>(operand.kind)], operand.value);
}

std::string print(std::span<const Operand> operands) {
  std::string text;
  for (const Operand operand : operands) text += (text.empty() ? "" : ", ") + print(operand);
  return text;
}

std::string print(Mode mode) {
  return suffix(" rz rm rp rna odd stochastic", mode.rounding) + suffix(" payload", mode.nan) +
         suffix(" saturate saturate_finite", mode.overflow) + suffix(" unit relu", mode.clamp) +
         suffix(" flush_inputs", mode.flush_inputs) + suffix(" flush_outputs", mode.flush_outputs);
}

}  // namespace

std::string print(const Instruction& instruction) {
  if (instruction.is(op::label)) return print(instruction.inputs) + ":";
  std::string text = "  ";
  if (const auto& guard = instruction.guard) {
    text += fmt::format("@{}{} ", guard->negated ? "!" : "", print(guard->mask));
  }
  if (!instruction.results.empty()) text += print(instruction.results) + " = ";
  text += instruction.op->name;
  text += suffix(instruction.op->variants, instruction.variant);
  if (instruction.op->variants.empty() && instruction.variant != 0) {
    text += fmt::format(".{:#b}", instruction.variant);
  }
  text += suffix(" global shared local generic", instruction.space) + print(instruction.mode);
  if (instruction.type != Type::none) text += fmt::format(".{}", name(instruction.type));
  if (instruction.detail) text += fmt::format("<{}>", instruction.detail->describe());
  return instruction.inputs.empty() ? text : text + " " + print(instruction.inputs);
}

std::string print(const Kernel& kernel) {
  std::string text = fmt::format("kernel {}, {} lanes\n", kernel.name, wave_lanes(kernel.control));
  std::optional<u32> origin;
  for (const Instruction& instruction : kernel.code) {
    if (!instruction.is(op::label) && origin != instruction.origin) {
      origin = instruction.origin;
      text += fmt::format("  // {}\n", kernel.origins.at(*origin).text);
    }
    text += print(instruction) + "\n";
  }
  return text;
}

}  // namespace lanewise::ir
