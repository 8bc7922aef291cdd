#include "ir/verifier.h"

#include <algorithm>

#include "ir/ops/control.inc"
#include "ir/printer.h"

namespace lanewise::ir {
namespace {

using Kind = Operand::Kind;

constexpr const char* misfit = "an operand does not fit the signature";

bool fits(char letter, Kind kind, bool scalar_op) {
  if (letter == 'l') return kind == Kind::label;
  if (letter == 'v') return kind == Kind::lane;
  if (kind == Kind::constant) return true;
  if (letter == 'k') return false;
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
    if (!holds) refuse(instruction, problem);
  }

  [[noreturn, gnu::noinline]] void refuse(const Instruction& instruction,
                                          const char* problem) const {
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

  void check(const Instruction& instruction, std::span<const Operand> operands,
             std::string_view signature) const {
    const bool is_scalar = instruction.is_scalar();
    for (std::size_t at = 0; at < signature.size(); ++at) {
      const bool repeats = at + 1 < signature.size() && signature[at + 1] == '*';
      const char letter = signature[at];
      const std::size_t count = repeats ? operands.size() : operand_count(letter, instruction.type);
      require(count <= operands.size(), instruction, "too few operands");
      for (const Operand operand : operands.first(count)) {
        require(fits(letter, operand.kind, is_scalar), instruction, misfit);
        require(exists(operand), instruction, "an unknown register or label");
      }
      if (repeats) return;
      operands = operands.subspan(count);
    }
    require(operands.empty(), instruction, misfit);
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
