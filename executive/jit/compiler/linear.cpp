#include "executive/jit/compiler/linear.h"

#include "executive/interpreter/wave.h"

namespace lanewise::executive::jit {
namespace {

/// Larger offsets could pass a multiple of 2^31 unseen.
constexpr s64 farthest = 1 << 29;

void drop_if_zero(Offsets& offsets) {
  if (std::ranges::count(offsets, 0) == std::ssize(offsets)) offsets.clear();
}

bool takes_sign(const ir::Instruction& instruction) {
  return instruction.op->name == "shr" && instruction.type == ir::Type::s32 &&
         instruction.inputs[1] == ir::constant(31);
}

/// What a step of one in an input's low word adds to the result, if that is constant.
std::optional<s64> slope(const ir::Instruction& instruction, unsigned input) {
  const std::string_view name = instruction.op->name;
  const unsigned width = words(instruction.type);
  if (bits(instruction.type) < 32 || is_packed(instruction.type)) return {};
  const auto constant = [&](unsigned index) -> std::optional<s64> {
    const ir::Operand operand = instruction.inputs[index];
    if (!operand.is_constant()) return {};
    return is_signed(instruction.type) ? s64{static_cast<s32>(operand.value)} : operand.value;
  };
  const auto factor = [&](unsigned index) {
    return width == 1 || constant(index + 1) == 0 ? constant(index) : std::nullopt;
  };
  const auto only_if = [](bool holds, s64 value) {
    return holds ? std::optional(value) : std::nullopt;
  };

  if (takes_sign(instruction)) return 0;
  if (name == "mov" || name == "add3") return 1;
  if (name == "add" || name == "add_carry") return only_if(input == 0 || input == width, 1);
  if (name == "sub" || name == "sub_borrow")
    return only_if(input == 0 || input == width, input == 0 ? 1 : -1);
  if (name == "mul" || name == "mad" || name == "mad_wide" || name == "mad_wide_carry") {
    if (input == 0 || input == width) return factor(width - input);
    return only_if(input == 2 * width, 1);
  }
  if (name == "shl" || name == "shl_add" || name == "add_index") {
    if (input != 0) return only_if(input == width + 1, 1);
    const auto count = static_cast<u64>(constant(width).value_or(32));
    return only_if(count < 32, s64{1} << count % 32);
  }
  return {};
}

}  // namespace

Offsets offsets_of(const Pattern& pattern, unsigned lanes) {
  const unsigned first = *SetBits{pattern.known};
  const u64 rest = pattern.known & (pattern.known - 1);
  const auto seen = [&](unsigned lane) {
    return static_cast<s32>(pattern.offsets[lane] - pattern.offsets[first]);
  };
  const u32 stride =
      rest == 0 ? 0 : seen(*SetBits{rest}) / static_cast<s32>(*SetBits{rest} - first);
  Offsets offsets(lanes);
  for (unsigned lane = 0; lane < lanes; ++lane)
    offsets[lane] = (pattern.known >> lane & 1) != 0 ? seen(lane) : (lane - first) * stride;
  drop_if_zero(offsets);
  return offsets;
}

std::pair<s64, s64> extent(const Offsets& offsets) {
  std::pair<s64, s64> ends;
  for (const s64 offset : offsets)
    ends = {std::min(ends.first, offset), std::max(ends.second, offset)};
  return ends;
}

bool spills_over(const ir::Instruction& instruction) {
  return instruction.results.size() > 1 || takes_sign(instruction);
}

std::optional<Offsets> linear_result(const ir::Instruction& instruction,
                                     const std::vector<Offsets>& inputs) {
  Offsets result;
  for (unsigned input = 0; input < inputs.size(); ++input) {
    if (inputs[input].empty()) continue;
    const std::optional<s64> scale = slope(instruction, input);
    if (!scale) return {};
    const auto [least, most] = extent(inputs[input]);
    const s64 limit = farthest / 4 / std::max<s64>(std::abs(*scale), 1);
    if (spills_over(instruction) && most - least > limit) return {};
    result.resize(inputs[input].size());
    for (unsigned lane = 0; lane < result.size(); ++lane)
      result[lane] += static_cast<u32>(*scale) * inputs[input][lane];
  }
  drop_if_zero(result);
  return result;
}

}  // namespace lanewise::executive::jit
