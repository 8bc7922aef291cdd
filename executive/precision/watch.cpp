#include "executive/precision/watch.h"

#include <algorithm>
#include <cmath>

#include "executive/precision/values.h"
#include "ir/ops/convert.inc"
#include "ir/ops/math.inc"
#include "ir/ops/memory.inc"
#include "ir/variants.h"

namespace lanewise::executive {
namespace {

namespace op = ir::op;
using ir::Instruction;
using Role = Watch::Role;
using In = const Watch::Operands&;

/// An exponent beyond every format's range, but inside that of long double.
long double bounded(long double exponent) {
  return std::isinf(exponent) ? exponent : std::clamp(exponent, -8000.0L, 8000.0L);
}

long double same(In x) { return x[0]; }
long double sum(In x) { return x[0] + x[1]; }
long double reciprocal(In x) { return 1 / x[0]; }
/// For a function that stays in range, and is zero where it should be.
long double bounded_function(In /*x*/) { return 0; }

struct Function {
  std::string_view op, name;
  u8 count;
  Watch::Exact exact;
  u8 first = 0;
};

/// A row also serves the ops that have a prefix before its name, as `sfu_exp2` has.
constexpr Function functions[] = {
    {"fadd", "add", 2, sum},
    {"fsub", "sub", 2, [](In x) { return x[0] - x[1]; }},
    {"fmul", "mul", 2, [](In x) { return x[0] * x[1]; }},
    {"fma", "fma", 3, [](In x) { return x[0] * x[1] + x[2]; }},
    {"fdiv", "div", 2, [](In x) { return x[0] / x[1]; }},
    // Its operands come after the quotient, the denominator first.
    {"division_fixup", "div", 2, [](In x) { return x[1] / x[0]; }, 1},
    {"rcp", "rcp", 1, reciprocal},
    {"divisor", "rcp", 1, reciprocal},
    {"full_divisor", "rcp", 1, reciprocal},
    {"ldexp", "ldexp", 2, [](In x) { return x[0] * std::exp2(bounded(x[1])); }},
    {"sqrt", "sqrt", 1, [](In x) { return std::sqrt(x[0]); }},
    {"rsqrt", "rsqrt", 1, [](In x) { return 1 / std::sqrt(x[0]); }},
    {"exp2", "exp2", 1, [](In x) { return std::exp2(bounded(x[0])); }},
    {"log2", "log2", 1, [](In x) { return std::log2(x[0]); }},
    {"fract", "fract", 1, bounded_function},
    {"sin", "sin", 1, bounded_function},
    {"cos", "cos", 1, bounded_function},
    {"sin_turns", "sin", 1, bounded_function},
    {"cos_turns", "cos", 1, bounded_function},
};

const Function* find_function(std::string_view name) {
  if (name.starts_with("sfu_") || name.starts_with("folded_")) take_word(name, '_');
  const Function* found = std::ranges::find(functions, name, &Function::op);
  return found == std::end(functions) ? nullptr : found;
}

Watch conversion(const numerics::Format* from, const numerics::Format* to) {
  if (from == nullptr) return {};
  if (to == nullptr) return {Role::to_integer, {}, same, from, to, 0, 1};
  const bool narrows = to->fraction_bits < from->fraction_bits;
  return {narrows ? Role::narrowing : Role::widening, {}, same, from, to, 0, 1};
}

Watch watch_of(const Instruction& instruction) {
  const numerics::Format* format = format_of(instruction.type);
  // Rounding to odd is the first half of a conversion, and loses nothing that the second keeps.
  if (instruction.mode.rounding == ir::Rounding::odd && format == format_of(ir::Type::f64))
    return {};
  if (instruction.is(op::from_f32) || instruction.is(op::from_f32_stochastic))
    return conversion(&numerics::f32, format);
  if (instruction.is(op::from_f64)) return conversion(&numerics::f64, format);
  if (instruction.is(op::to_f32)) return conversion(format, &numerics::f32);
  if (instruction.is(op::to_f64)) return conversion(format, &numerics::f64);
  if (format == nullptr) return {};
  if (instruction.is(op::atomic) && instruction.variant == static_cast<u8>(ir::Combine::add))
    return {Role::atomic_sum, "add", sum, format, format, 0, 2};
  const Function* found = find_function(instruction.op->name);
  if (found == nullptr) return {};
  return {Role::arithmetic, found->name,  found->exact, format,
          format,           found->first, found->count, instruction.is(op::ldexp)};
}

/// A conversion between narrow formats goes by way of f32, and may lose nothing.
bool completes_widening(const Instruction& second, const Instruction& first) {
  return first.is(op::to_f32) && first.origin == second.origin &&
         first.results[0] == second.inputs[0] && bits(first.type) < bits(second.type);
}

/// What a register holds, as far as reading the code from the top tells.
struct Content {
  std::optional<u32> made_by;  ///< A watched instruction.
  /// AMD refines a quotient in steps, which make NaNs that the last step puts right.
  bool in_division = false;
};

}  // namespace

std::vector<Watch> plan_watches(const ir::Kernel& kernel) {
  const std::vector<Instruction>& code = kernel.code;
  std::vector<Watch> watches(code.size());
  std::vector<Content> contents(kernel.registers.size());
  for (u32 index = 0; index < code.size(); ++index) {
    const Instruction& instruction = code[index];
    Watch watch = watch_of(instruction);
    if (watch.role == Role::narrowing && index > 0 &&
        completes_widening(instruction, code[index - 1]))
      watch.role = Role::widening;

    Content result{.in_division = instruction.is(op::division_scale)};
    for (const ir::Operand input : instruction.inputs) {
      if (input.kind != ir::Operand::Kind::lane) continue;
      const Content& content = contents[input.value];
      result.in_division |= content.in_division && !instruction.is(op::division_fixup);
      if (!content.made_by || code[*content.made_by].origin != instruction.origin) continue;
      result.made_by = content.made_by;
      watches[*content.made_by].is_partial |= watch.role != Role::none;
    }
    if (watch.role != Role::none && !result.in_division) {
      watches[index] = watch;
      result.made_by = index;
    }
    for (const ir::Operand written : instruction.results) contents[written.value] = result;
  }
  return watches;
}

}  // namespace lanewise::executive
