// Arithmetic as LLVM's assembler does it: 64 bits that wrap.
#include <functional>
#include <numeric>

#include "parser/amdgpu/text/symbols.h"

namespace lanewise::parser::amdgpu::text {
namespace {

struct Operator {
  std::string_view name;
  u64 (*function)(u64, u64);
};

/// A comparison that holds gives -1.
template <class Relation>
u64 compare(u64 a, u64 b) {
  return Relation{}(static_cast<s64>(a), static_cast<s64>(b)) ? ~u64{0} : 0;
}

u64 quotient(u64 a, u64 b) { return b == ~u64{0} ? -a : static_cast<s64>(a) / static_cast<s64>(b); }

constexpr Operator operators[] = {
    {"+", [](u64 a, u64 b) { return a + b; }},
    {"-", [](u64 a, u64 b) { return a - b; }},
    {"*", [](u64 a, u64 b) { return a * b; }},
    {"/", quotient},
    {"%", [](u64 a, u64 b) { return a - quotient(a, b) * b; }},
    {"<<", [](u64 a, u64 b) { return a << b; }},
    {">>", [](u64 a, u64 b) { return a >> b; }},
    {"&", [](u64 a, u64 b) { return a & b; }},
    {"|", [](u64 a, u64 b) { return a | b; }},
    {"^", [](u64 a, u64 b) { return a ^ b; }},
    {"&&", [](u64 a, u64 b) -> u64 { return a != 0 && b != 0 ? 1 : 0; }},
    {"||", [](u64 a, u64 b) -> u64 { return a != 0 || b != 0 ? 1 : 0; }},
    {"==", compare<std::equal_to<>>},
    {"!=", compare<std::not_equal_to<>>},
    {"<>", compare<std::not_equal_to<>>},
    {"<", compare<std::less<>>},
    {"<=", compare<std::less_equal<>>},
    {">", compare<std::greater<>>},
    {">=", compare<std::greater_equal<>>},
};

/// Waves on a SIMD, from the most that fit, the VGPRs' granule and total, the generation, a limit
/// from elsewhere, and the SGPRs and VGPRs in use.
u64 occupancy(const Node& node, const std::vector<s64>& operands) {
  require_parts(node, 7, 7);
  const u64 granule = operands[1], total = operands[2], sgprs = operands[5], vgprs = operands[6];
  u64 waves = operands[4];
  if (sgprs != 0) {
    waves =
        std::min<u64>(waves, 7 + std::ranges::count_if(std::array{80U, 88U, 100U},
                                                       [&](u32 most) { return sgprs <= most; }));
  }
  if (vgprs == 0 || granule == 0) return waves;
  const u64 fitting = total / std::max<u64>(align_up(vgprs, granule), 1);
  return std::min<u64>({waves, std::max<u64>(fitting, 1), static_cast<u64>(operands[0])});
}

u64 call(const Node& node, const std::vector<s64>& operands) {
  const std::string_view name = node.word;
  if (name == "max" || name == "min" || name == "or") {
    require_parts(node, 1, SIZE_MAX);
    if (name == "or") return std::reduce(operands.begin(), operands.end(), s64{0}, std::bit_or{});
    return name == "max" ? std::ranges::max(operands) : std::ranges::min(operands);
  }
  if (name == "alignto") {
    require_parts(node, 2, 2);
    if (operands[1] == 0) refuse(node.text, "this divides by zero");
    return align_up(operands[0], operands[1]);
  }
  if (name == "totalnumvgprs") {
    require_parts(node, 2, 2);
    return operands[0] == 0 ? operands[1] : align_up(operands[1], 4) + operands[0];
  }
  if (name == "extrasgprs") {
    require_parts(node, 3, 3);
    return 6;  // These chips always set aside VCC, the XNACK mask and flat scratch.
  }
  if (name == "occupancy") return occupancy(node, operands);
  refuse(node.text, "unknown function '{}'", name);
}

}  // namespace

s64 calculate(const Node& node, const std::vector<s64>& operands) {
  if (node.kind == Node::Kind::call) return static_cast<s64>(call(node, operands));
  const u64 a = operands.front(), b = operands.back();
  if (operands.size() == 1) {
    if (node.word == "!") return a == 0 ? 1 : 0;
    return static_cast<s64>(node.word == "-" ? -a : ~a);
  }
  if ((node.word == "/" || node.word == "%") && b == 0) refuse(node.text, "this divides by zero");
  if ((node.word == "<<" || node.word == ">>") && b > 63)
    refuse(node.text, "a shift is from 0 to 63");
  return static_cast<s64>(std::ranges::find(operators, node.word, &Operator::name)->function(a, b));
}

}  // namespace lanewise::parser::amdgpu::text
