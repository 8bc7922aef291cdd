// An instruction: an op with its operands. Every operand is one 32-bit word or one lane mask, so a
// 64-bit value is two operands.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/mode.h"
#include "ir/op.h"
#include "ir/small_vector.h"

namespace lanewise::ir {

struct Operand {
  enum class Kind : u8 {
    constant,  ///< As a mask, all lanes if it is not zero.
    lane,      ///< A register with a word for each lane.
    scalar,    ///< A register with one word for the wave.
    mask,      ///< A bit for each lane. On a pinned scalar register it covers the next one too.
    label,
  };
  Kind kind = Kind::constant;
  u32 value = 0;  ///< The constant, or the number of the register or label.

  [[nodiscard]] bool is_constant() const { return kind == Kind::constant; }
  [[nodiscard]] bool is_register() const { return kind != Kind::constant && kind != Kind::label; }
  bool operator==(const Operand&) const = default;
};

using Results = SmallVector<Operand, 2>;
using Inputs = SmallVector<Operand, 4>;

constexpr Operand constant(u32 value) { return {Operand::Kind::constant, value}; }

/// Limits an instruction to the active lanes where a mask is true, or false if negated.
struct Guard {
  Operand mask;
  bool negated = false;
  bool operator==(const Guard&) const = default;
};

enum class Space : u8 { none, global, shared, local, generic };

/// Shared and local memory appear at these generic addresses, which no host pointer has.
constexpr u64 shared_window = u64{0x7f01} << 48, local_window = u64{0x7f02} << 48;

/// What one family of ops needs beyond the common fields, such as a matrix shape.
class Detail {
 public:
  virtual ~Detail() = default;
  [[nodiscard]] virtual std::string describe() const = 0;
};

struct Instruction {
  const Op* op = nullptr;
  Type type = Type::none;
  Space space = Space::none;
  u8 variant = 0;
  Mode mode;
  u32 origin = 0;         ///< Index into `Kernel::origins`.
  bool stand_in = false;  ///< It gives zero to a register that a GPU would leave unset.
  std::optional<Guard> guard;
  Results results;
  Inputs inputs;
  std::shared_ptr<const Detail> detail;

  [[nodiscard]] bool is(const Op& other) const { return op == &other; }
  [[nodiscard]] bool falls_through() const { return guard || !op->has(trait::ends); }

  /// True if it runs once for the wave, whichever lanes are active.
  [[nodiscard]] bool is_scalar() const {
    return !results.empty() && results[0].kind == Operand::Kind::scalar;
  }

  template <class Variant>
  Instruction& with(Variant value) {
    variant = static_cast<u8>(value);
    return *this;
  }
};

/// Calls `visit` on each register that an instruction reads, its guard included.
template <class AnyInstruction, class Visit>
void for_each_read(AnyInstruction& instruction, Visit visit) {
  for (auto& input : instruction.inputs) {
    if (input.is_register()) visit(input);
  }
  if (instruction.guard && instruction.guard->mask.is_register()) visit(instruction.guard->mask);
}

}  // namespace lanewise::ir
