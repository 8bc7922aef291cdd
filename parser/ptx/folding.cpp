#include "parser/ptx/folding.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "ir/ops/approximate.inc"
#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "ir/ops/convert.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/integer.inc"

namespace lanewise::parser::ptx {
namespace {

using ir::Instruction;
using ir::Operand;
using ir::Type;
namespace op = ir::op;

/// What ptxas computes in the place of an op whose input it knows, or null.
const ir::Op* folded(const Instruction& instruction) {
  static constexpr std::pair<const ir::Op*, const ir::Op*> twins[] = {
      {&op::sfu_rcp, &op::folded_rcp},
      {&op::sfu_sqrt, &op::sqrt},
      {&op::sfu_rsqrt, &op::rsqrt},
      {&op::sfu_exp2, &op::folded_exp2},
      {&op::sfu_log2, &op::folded_log2},
      {&op::sfu_sin, &op::folded_sin},
      {&op::sfu_cos, &op::folded_cos},
      {&op::sfu_divisor, &op::folded_divisor},
      {&op::sfu_full_divisor, &op::folded_full_divisor}};
  for (const auto& [unit, twin] : twins) {
    if (instruction.op == unit && instruction.type == Type::f32) return twin;
  }
  return nullptr;
}

/// Whether ptxas computes any other instruction if it knows the inputs.
bool is_foldable(const Instruction& instruction) {
  static constexpr std::array left_alone{&op::fma,      &op::fdiv,    &op::sqrt,
                                         &op::div,      &op::rem,     &op::permute_bytes,
                                         &op::fminimum, &op::fmaximum};
  const ir::Op& op = *instruction.op;
  const bool reads_only_inputs = (op.traits & ~(ir::trait::hot | ir::trait::rounds)) == 0 &&
                                 !op.inputs.empty() && op.inputs != "k";
  const bool converts = instruction.is(op::to_f32);
  const bool directed = instruction.mode.rounding != ir::Rounding::nearest_even &&
                        (converts || op.has(ir::trait::rounds));
  const bool from_long = converts && !is_float(instruction.type) && bits(instruction.type) == 64;
  return reads_only_inputs && !directed && !from_long && !is_packed(instruction.type) &&
         !op.name.starts_with("sfu_") && std::ranges::count(left_alone, &op) == 0;
}

/// Something for each register that a function names. Its own are numbered from `first` on; the few
/// others belong to the whole kernel.
template <class T>
class ByRegister {
 public:
  ByRegister(const ir::Kernel& kernel, u32 first)
      : first_(first), own_(kernel.registers.size() - first) {}

  T& operator[](u32 number) { return number >= first_ ? own_[number - first_] : others_[number]; }

 private:
  u32 first_;
  std::vector<T> own_;
  std::unordered_map<u32, T> others_;
};

/// For each instruction, at least as many as the places that read its results.
std::vector<u32> count_uses(const ir::Kernel& kernel, u32 first_register) {
  const std::vector<Instruction>& code = kernel.code;
  std::vector<u32> uses(code.size());
  struct Register {
    std::size_t written = 0;  ///< The place after its last write.
    u32 reads_from_afar = 0;  ///< Those with a label between them and any write.
  };
  ByRegister<Register> registers(kernel, first_register);
  for (std::size_t at = 0, label = 0; at < code.size(); ++at) {
    if (code[at].is(op::label)) label = at;
    for_each_read(code[at], [&](Operand operand) {
      Register& read = registers[operand.value];
      ++(read.written > label ? uses[read.written - 1] : read.reads_from_afar);
    });
    if (code[at].guard) continue;
    for (const Operand result : code[at].results) registers[result.value].written = at + 1;
  }
  for (std::size_t at = 0; at < code.size(); ++at) {
    for (const Operand result : code[at].results)
      uses[at] += registers[result.value].reads_from_afar;
  }
  return uses;
}

/// Where the value in a register comes from, through any copies.
struct Source {
  Instruction* instruction = nullptr;
  bool known = false;
  bool exclusive = false;  ///< The value has one use.
};

class Folder {
 public:
  Folder(const ir::Kernel& kernel, u32 first_register)
      : registers_(kernel, first_register), label_(kernel.code.data()) {
    for (const Instruction& instruction : kernel.code) {
      for (const Operand result : instruction.results) ++registers_[result.value].writes;
    }
  }

  /// Returns whether its results are known.
  bool visit(Instruction& instruction, u32 uses) {
    if (instruction.is(op::label)) label_ = &instruction;
    const bool known_inputs =
        std::ranges::all_of(instruction.inputs, [&](Operand input) { return find(input).known; });
    const ir::Op* twin = known_inputs ? folded(instruction) : nullptr;
    Source source{&instruction, twin != nullptr || (known_inputs && is_foldable(instruction)),
                  true};
    if (twin != nullptr) instruction.op = twin;
    if (is_unit(instruction, op::sfu_rcp)) merge_reciprocal(instruction);
    if (instruction.is(op::fmul)) show_literals(instruction);
    if (instruction.is(op::mov) && instruction.inputs[0].is_register())
      source = find(instruction.inputs[0]);
    source.exclusive &= uses == 1;
    for (const Operand result : instruction.results) {
      Register& written = registers_[result.value];
      written.writer = &instruction;
      written.source = instruction.guard ? Source{} : source;
    }
    return source.known;
  }

 private:
  struct Register {
    u32 writes = 0;
    const Instruction* writer = nullptr;  ///< The last so far.
    Source source;
  };

  static bool is_unit(const Instruction& instruction, const ir::Op& op) {
    return instruction.is(op) && instruction.type == Type::f32 && instruction.mode.flush_inputs;
  }

  Source find(Operand operand) {
    if (!operand.is_register()) return {.known = operand.is_constant()};
    const Register& read = registers_[operand.value];
    return read.writes == 1 || read.writer >= label_ ? read.source : Source{};
  }

  /// 1 / 2^x becomes 2^-x, and 1 / (1 / x) becomes x.
  void merge_reciprocal(Instruction& outer) {
    const Source source = find(outer.inputs[0]);
    if (source.instruction == nullptr) return;
    Instruction& inner = *source.instruction;
    if (is_unit(inner, op::sfu_exp2) && source.exclusive) {
      become(inner, op::bit_xor);
      inner.inputs.push_back(ir::constant(1U << 31));
      outer.op = &op::sfu_exp2;
    } else if (is_unit(inner, op::sfu_rcp) && source.exclusive) {
      become(inner, op::mov);
      become(outer, op::mov);
    } else if (is_unit(inner, op::sfu_rcp) && &inner > label_ &&
               registers_[inner.inputs[0].value].writer < &inner) {
      become(outer, op::mov);
      outer.inputs = inner.inputs;
    }
  }

  static void become(Instruction& instruction, const ir::Op& op) {
    instruction.op = &op;
    instruction.type = Type::u32;
    instruction.mode = {};
  }

  /// Fusion must see a factor of 1 that comes through a register.
  void show_literals(Instruction& product) {
    for (Operand& input : product.inputs) {
      const Instruction* from = find(input).instruction;
      if (from != nullptr && from->is(op::mov) && from->inputs[0].is_constant())
        input = from->inputs[0];
    }
  }

  ByRegister<Register> registers_;
  const Instruction* label_;  ///< The last so far.
};

}  // namespace

std::vector<bool> fold(ir::Kernel& kernel, u32 first_register) {
  Folder folder(kernel, first_register);
  // Only a reciprocal asks how often a value is used.
  const bool counts = std::ranges::any_of(
      kernel.code, [](const Instruction& each) { return each.is(op::sfu_rcp); });
  const std::vector<u32> uses =
      counts ? count_uses(kernel, first_register) : std::vector<u32>(kernel.code.size());
  std::vector<bool> known(uses.size());
  for (std::size_t at = 0; at < uses.size(); ++at)
    known[at] = folder.visit(kernel.code[at], uses[at]);
  return known;
}

}  // namespace lanewise::parser::ptx
