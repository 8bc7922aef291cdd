#include "ir/verifier.h"

#include <algorithm>

#include "ir/ops/control.inc"
#include "ir/printer.h"

namespace lanewise::ir {
namespace {

using Kind = Operand::Kind;

bool fits(char letter, Kind kind, bool scalar_op) {
  if (letter == 'l') return kind == Kind::label;
  if (letter == 'v') return kind == Kind::lane;
  if (kind == Kind::constant) return letter != 0;
  if (letter == 'k' || letter == 0) return false;
  if (scalar_op || letter == 's') return kind == Kind::scalar;
  return letter == 'm' ? kind == Kind::mask : kind == Kind::lane || kind == Kind::scalar;
}

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), placed_(kernel.labels) {}

  void run() {
    if (kernel_.code.empty() || kernel_.code.back().falls_through()) {
      fail(ErrorKind::internal, "bad IR in kernel '{}': control runs off its end", kernel_.name);
    }
    for (const Instruction& instruction : kernel_.code) {
      if (!instruction.is(op::label)) continue;
      const u32 label = instruction.inputs.at(0).value;
      require(label < kernel_.labels && !placed_[label], instruction, "a label is placed twice");
      placed_[label] = true;
    }
    for (const Instruction& instruction : kernel_.code) check(instruction);
  }

 private:
  void require(bool holds, const Instruction& instruction, const char* problem) const {
    if (holds) return;
    fail(ErrorKind::internal, "bad IR in kernel '{}': {}\n{}\n  from {}", kernel_.name, problem,
         print(instruction), kernel_.describe_origin(instruction.origin));
  }

  [[nodiscard]] bool exists(Operand operand) const {
    if (operand.is_constant()) return true;
    if (operand.kind == Kind::label)
      return operand.value < kernel_.labels && placed_[operand.value];
    if (operand.value >= kernel_.registers.size()) return false;
    const Register& declared = kernel_.registers[operand.value];
    return declared.kind == operand.kind ||
           (operand.kind == Kind::mask && declared.kind == Kind::scalar &&
            declared.life == Register::Life::pinned);
  }

  void check(const Instruction& instruction, const std::vector<Operand>& operands,
             std::string_view signature) const {
    const std::string_view fixed = signature.substr(0, signature.find('*') - 1);
    require(operand_letter(fixed, instruction.type, operands.size()) == 0, instruction,
            "too few operands");
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const char letter = operand_letter(signature, instruction.type, i);
      require(fits(letter, operands[i].kind, instruction.is_scalar()), instruction,
              "an operand does not fit the signature");
      require(exists(operands[i]), instruction, "an unknown register or label");
    }
  }

  void check(const Instruction& instruction) const {
    require(instruction.op->types.contains(instruction.type), instruction,
            "the op lacks this type");
    check(instruction, instruction.results, instruction.op->results);
    check(instruction, instruction.inputs, instruction.op->inputs);
    const auto writable = [&](Operand result) {
      return result.is_register() && (result.kind == Kind::scalar) == instruction.is_scalar();
    };
    require(std::ranges::all_of(instruction.results, writable), instruction,
            "a result is a constant, or scalars and lanes are mixed");
    if (const auto& guard = instruction.guard) {
      require(fits('m', guard->mask.kind, false) && exists(guard->mask), instruction,
              "the guard is not a mask");
    }
  }

  const Kernel& kernel_;
  std::vector<bool> placed_;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace lanewise::ir
