#include "parser/ptx/fusion.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <unordered_map>

#include "ir/huge_pages.h"
#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "ir/ops/floating.inc"
#include "parser/ptx/data_type.h"
#include "parser/ptx/folding.h"

namespace lanewise::parser::ptx {
namespace {

using ir::Instruction;
using ir::Operand;
using ir::Value;
namespace op = ir::op;

Value input(const Instruction& instruction, unsigned index) {
  const ir::Inputs& words = instruction.inputs;
  return bits(instruction.type) == 64 ? Value{words[2 * index], words[2 * index + 1]}
                                      : words[index];
}

bool equals(const Value& value, u64 constant) {
  return std::equal(value.begin(), value.end(), Value(constant).begin());
}

/// Numbers the stretches of code in which ptxas has no branch. To it, a guard on anything but
/// arithmetic is a branch too.
std::vector<u32> number_blocks(const ir::Kernel& kernel, const std::vector<std::size_t>& branches) {
  const std::vector<Instruction>& code = kernel.code;
  std::vector<bool> starts(code.size() + 1), is_target(kernel.labels);
  for (const std::size_t at : branches) starts[at] = true;
  for (std::size_t at = 0; at + 1 < code.size(); ++at) {
    const Instruction& here = code[at];
    const bool goes_to_next =
        here.is(op::jump) && code[at + 1].is(op::label) && code[at + 1].inputs == here.inputs;
    if (here.is(op::label) || here.is(op::mark) || goes_to_next) continue;
    const bool computes = (here.op->traits & ~(ir::trait::hot | ir::trait::rounds)) == 0;
    if (here.op->has(ir::trait::branches) || (here.guard && !computes)) starts[at + 1] = true;
    for (const Operand operand : here.inputs) {
      if (operand.kind == Operand::Kind::label) is_target[operand.value] = true;
    }
  }
  std::vector<u32> blocks;
  u32 block = 0;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (starts[at] || (code[at].is(op::label) && is_target[code[at].inputs[0].value])) ++block;
    blocks.push_back(block);
  }
  return blocks;
}

/// The registers that some block reads before it writes them.
std::vector<bool> crossing_registers(const ir::Kernel& kernel, const std::vector<u32>& blocks) {
  std::vector<bool> crossing(kernel.registers.size());
  std::vector<u32> written_in(kernel.registers.size(), ~u32{0});
  for (std::size_t at = 0; at < kernel.code.size(); ++at) {
    const Instruction& instruction = kernel.code[at];
    for_each_read(instruction, [&](Operand read) {
      if (written_in[read.value] != blocks[at]) crossing[read.value] = true;
    });
    if (instruction.guard) continue;
    for (const Operand result : instruction.results) written_in[result.value] = blocks[at];
  }
  return crossing;
}

struct Product {
  std::size_t at;
  unsigned sums = 0;
  bool needed = false;  ///< Something takes its rounded value, so nothing more is fused with it.
};

/// One word of a product, or of its negation.
struct Term {
  Product* product = nullptr;
  unsigned word = 0;
  bool negated = false;
};

struct Sum {
  std::size_t at;
  std::array<Term, 2> terms;
  std::optional<unsigned> fused;  ///< Which term.
};

/// Follows each product through copies and negations to its uses.
class Uses {
 public:
  Uses(const ir::Kernel& kernel, const std::vector<u32>& blocks,
       const std::vector<std::size_t>& unrounded, const std::vector<std::size_t>& halves)
      : code_(kernel.code), halves_(halves) {
    const std::vector<bool> crossing = crossing_registers(kernel, blocks);
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (at != 0 && blocks[at] != blocks[at - 1]) {
        for (const auto& [number, term] : std::exchange(held_, {}))
          term.product->needed |= crossing[number];
      }
      visit(at, std::ranges::binary_search(unrounded, at));
    }
  }

  std::vector<Sum> sums;

 private:
  [[nodiscard]] Term find(Operand word) const {
    const auto found = word.is_register() ? held_.find(word.value) : held_.end();
    return found != held_.end() ? found->second : Term{};
  }

  [[nodiscard]] bool is_half(const Instruction& instruction) const {
    return std::ranges::binary_search(halves_,
                                      static_cast<std::size_t>(&instruction - code_.data()));
  }

  void need(std::span<const Operand> words) {
    for (const Operand word : words) {
      if (const Term term = find(word); term.product != nullptr) term.product->needed = true;
    }
  }

  /// The product that an input is, if it has the instruction's type and flushing.
  Term take_term(const Instruction& instruction, unsigned index) {
    const Value value = input(instruction, index);
    const Term low = find(value[0]), high = find(value[value.size() - 1]);
    if (low.product != nullptr && low.product == high.product && low.word == 0 &&
        high.word == value.size() - 1 && low.negated == high.negated) {
      const Instruction& product = code_[low.product->at];
      if (product.type == instruction.type && is_half(product) == is_half(instruction) &&
          product.mode.flush_inputs == instruction.mode.flush_inputs) {
        return low;
      }
    }
    need(value);
    return {};
  }

  /// ptxas folds away a product with 1.
  static bool stays_a_product(const Instruction& instruction) {
    const u64 one = instruction.type == ir::Type::f64 ? std::bit_cast<u64>(1.0) : 0x3f80'0000;
    return !equals(input(instruction, 0), one) && !equals(input(instruction, 1), one);
  }

  void visit(std::size_t at, bool unrounded) {
    const Instruction& instruction = code_[at];
    const bool plain = !instruction.guard && instruction.mode.clamp == ir::Clamp::none;
    Term result;
    if (plain && instruction.is(op::mov)) {
      result = find(instruction.inputs[0]);
    } else if (plain && instruction.is(op::fsub) &&
               instruction.mode.rounding == ir::Rounding::nearest_even &&
               equals(input(instruction, 0), sign_bits(instruction.type))) {
      result = take_term(instruction, 1);
      result.negated = !result.negated;
    } else if (unrounded && !instruction.is(op::fmul)) {
      sums.push_back({at, {take_term(instruction, 0), take_term(instruction, 1)}});
    } else {
      need(instruction.inputs);
      if (unrounded && plain && stays_a_product(instruction))
        result = {&products_.emplace_back(Product{at})};
    }
    if (instruction.guard) need(instruction.results);  // The other lanes keep what they had.
    for (const Operand word : instruction.results) {
      held_.erase(word.value);
      if (result.product != nullptr) held_[word.value] = result;
      ++result.word;
    }
  }

  const std::vector<Instruction>& code_;
  const std::vector<std::size_t>& halves_;
  std::deque<Product> products_;
  std::unordered_map<u32, Term> held_;  ///< By register.
};

/// Products with one use go first. After that the order is that of the code and the operands.
void choose_terms(std::vector<Sum>& sums) {
  for (const Sum& sum : sums) {
    const auto [first, second] = sum.terms;
    if (first.product != nullptr) first.product->needed |= first.product == second.product;
    for (const Term& term : sum.terms) {
      if (term.product != nullptr) ++term.product->sums;
    }
  }
  for (const unsigned most_sums : {1U, ~0U}) {
    for (Sum& sum : sums) {
      for (unsigned side = 0; side < 2 && !sum.fused; ++side) {
        const Product* product = sum.terms.at(side).product;
        if (product == nullptr || product->needed || product->sums > most_sums) continue;
        sum.fused = side;
        if (Product* other = sum.terms.at(1 - side).product) other->needed = true;
      }
    }
  }
}

/// A copy in registers that nothing else writes.
Value saved(ir::Builder& ir, const Value& value) {
  Value copy;
  while (copy.size() < value.size())
    copy.push_back(ir.new_register(Operand::Kind::lane, ir::Register::Life::variable));
  ir.assign(copy, value);
  return copy;
}

/// Emits the code again, with an fma for each fused sum. Later passes drop unused products.
void rewrite(ir::Builder& ir, const std::vector<Sum>& sums) {
  std::vector<Instruction>& code = ir.kernel().code;
  std::map<std::size_t, std::pair<const Sum*, unsigned>> fused;
  std::map<std::size_t, std::array<Value, 2>> factors;  // As they were at the product.
  for (const Sum& sum : sums) {
    if (!sum.fused) continue;
    fused[sum.at] = {&sum, *sum.fused};
    factors[sum.terms.at(*sum.fused).product->at];
  }
  if (fused.empty()) return;
  std::vector<Instruction> old = std::exchange(code, {});
  ir::reserve_large(code, old.size() + old.size() / 8 + 4 * fused.size());
  for (std::size_t at = 0; at < old.size(); ++at) {
    Instruction& instruction = old[at];
    const std::size_t start = code.size();
    const auto signed_as = [&](const Value& value, bool negated) {
      const ir::Type type = ir::integer_type(bits(instruction.type), false);
      return negated ? ir.compute(op::bit_xor, type, {value, sign_bits(instruction.type)}) : value;
    };
    if (factors.contains(at))
      factors[at] = {saved(ir, input(instruction, 0)), saved(ir, input(instruction, 1))};
    if (fused.contains(at)) {
      const auto [sum, side] = fused[at];
      const Term& term = sum->terms.at(side);
      const bool subtracts = instruction.is(op::fsub);
      const auto [a, b] = factors[term.product->at];
      const std::array inputs{signed_as(a, term.negated != (subtracts && side == 1)), b,
                              signed_as(input(instruction, 1 - side), subtracts && side == 0)};
      instruction.op = &op::fma;
      instruction.inputs.clear();
      for (const Value& value : inputs)
        instruction.inputs.insert(instruction.inputs.end(), value.begin(), value.end());
    }
    for (std::size_t i = start; i < code.size(); ++i) code[i].origin = instruction.origin;
    code.push_back(std::move(instruction));
  }
}

}  // namespace

void Fusion::apply(ir::Builder& ir, u32 first_register) const {
  const std::vector<bool> known = fold(ir.kernel(), first_register);
  std::vector<std::size_t> unrounded = unrounded_;
  std::erase_if(unrounded, [&](std::size_t at) { return known[at]; });
  if (unrounded.size() < 2) return;
  Uses uses(ir.kernel(), number_blocks(ir.kernel(), branches_), unrounded, halves_);
  choose_terms(uses.sums);
  rewrite(ir, uses.sums);
}

}  // namespace lanewise::parser::ptx
