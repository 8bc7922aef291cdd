// The description of an op. The rows are in ops/, one file a family: including a family's file
// declares its ops in `lanewise::ir::op`.
#pragma once

#include <span>
#include <string_view>

#include "ir/type.h"

namespace lanewise::ir {

/// What an op does besides computing its results.
namespace trait {
constexpr unsigned pure = 0;         ///< Results depend only on inputs, the thread and the launch.
constexpr unsigned varies = 1 << 0;  ///< Results depend on the block, the time or other lanes.
constexpr unsigned effect = 1 << 1;  ///< Must run even if no result is used.
constexpr unsigned suspends = 1 << 2 | effect;  ///< May make its lanes wait.
constexpr unsigned branches = 1 << 3 | effect;  ///< May go to one of its labels.
constexpr unsigned ends = 1 << 4 | effect;      ///< Never goes on to the next instruction.
constexpr unsigned polls = 1 << 5;   ///< A loop around it may be waiting for another thread.
constexpr unsigned rounds = 1 << 6;  ///< Uses the host's arithmetic under its mode's rounding.
constexpr unsigned hot = 1 << 7;     ///< Common enough to deserve specialised handlers.
}  // namespace trait

/// A signature has one letter for each value:
///   T  a value of the instruction's type     w  one 32-bit word
///   W  a value of twice that width           d  two words, low first
///   m  a lane mask, or a 0/1 scalar when the op's results are scalars
///   s  a scalar word or a constant           k  a constant       l  a label
///   v  a lane register, even in an op whose results are scalars
///   *  the preceding letter occurs any number of times; it comes last
struct Op {
  std::string_view name;
  std::string_view results;
  std::string_view inputs;
  TypeSet types;
  unsigned traits;
  std::string_view variants = {};  ///< Names of the values of `Instruction::variant`.

  [[nodiscard]] constexpr bool has(unsigned wanted) const { return (traits & wanted) == wanted; }
};

/// The number of operands that a letter of a signature stands for.
constexpr unsigned operand_count(char letter, Type type) {
  if (letter == 'T') return words(type);
  if (letter == 'W') return (2 * bits(type) + 31) / 32;
  return letter == 'd' ? 2 : 1;
}

/// The letter that governs the operand at `index`, or 0 if the signature has no such operand.
constexpr char operand_letter(std::string_view signature, Type type, std::size_t index) {
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const bool repeats = i + 1 < signature.size() && signature[i + 1] == '*';
    const unsigned count = operand_count(signature[i], type);
    if (repeats || index < count) return signature[i];
    index -= count;
  }
  return 0;
}

std::span<const Op* const> all_ops();
const Op& find_op(std::string_view name);

}  // namespace lanewise::ir

#define LANEWISE_OP(name, ...) \
  namespace lanewise::ir::op { \
  extern const Op name;        \
  }
