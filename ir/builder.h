// Appends instructions to a kernel. Both front ends lower through it.
#pragma once

#include <array>
#include <concepts>
#include <initializer_list>
#include <span>

#include "ir/kernel.h"
#include "ir/variants.h"

namespace lanewise::ir {

/// Up to four operands that make one value, low word first. An integer converts to a constant,
/// which takes the width that its place in a signature asks for.
class Value {
 public:
  Value() = default;
  Value(Operand word) : words_{word}, size_(1) {}
  Value(Operand low, Operand high) : words_{low, high}, size_(2) {}
  template <std::integral Integer>
  Value(Integer number)
      : Value(constant(static_cast<u32>(number)),
              constant(static_cast<u32>(static_cast<u64>(number) >> 32))) {
    literal_ = true;
  }

  void push_back(Operand word) { words_.at(size_++) = word; }
  [[nodiscard]] unsigned size() const { return size_; }
  [[nodiscard]] bool is_literal() const { return literal_; }
  [[nodiscard]] const Operand* begin() const { return words_.data(); }
  [[nodiscard]] const Operand* end() const { return begin() + size_; }
  Operand operator[](unsigned index) const { return words_.at(index); }

 private:
  std::array<Operand, 4> words_{};
  u8 size_ = 0;
  bool literal_ = false;
};

using Values = std::initializer_list<Value>;

/// The outcomes of a comparison that make it true, as a set of four bits.
enum class Relation : u8 {
  never,
  less,
  equal,
  less_equal,
  greater,
  less_greater,
  greater_equal,
  ordered,
  unordered,
  not_greater_equal,
  not_less_greater,
  not_greater,
  not_less_equal,
  not_equal,
  not_less,
  always
};

struct Address {
  Space space;
  Value base;  ///< One word or two.
  s32 offset = 0;
};

class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(&kernel) {}

  /// These apply to everything emitted until they are set again.
  void set_origin(Origin origin);
  void set_guard(std::optional<Guard> guard) { guard_ = guard; }
  /// While set, the results that the builder makes are scalars, and so the ops are scalar ops.
  void set_scalar(bool scalar) { scalar_ = scalar; }

  [[nodiscard]] Kernel& kernel() const { return *kernel_; }
  [[nodiscard]] std::optional<Guard> guard() const { return guard_; }

  Operand new_register(Operand::Kind kind, Register::Life life);
  Value temporary(unsigned words = 1);
  Operand temporary_mask();
  Operand new_label();
  void place(Operand label);

  /// Appends an instruction; the reference is good until the next one. An integer type that the
  /// op lacks becomes the unsigned type, of at least a word, that gives the same low bits.
  Instruction& emit(const Op& op, Type type, Values results, Values inputs, Mode mode = {});
  Instruction& emit(const Op& op, Values results = {}, Values inputs = {});
  /// Appends an op that has one result, which goes to a new temporary.
  Value compute(const Op& op, Type type, Values inputs, Mode mode = {});

  /// Copies as many words as `to` has, all at once. Missing high words are zero.
  void assign(const Value& to, const Value& from);
  Operand logic(Logic table, Operand first, Operand second = {});
  Operand compare(Relation relation, Type type, const Value& a, const Value& b, Mode mode = {});
  /// The value of an integer type, extended by its signedness to fill `words` words.
  Value extend(const Value& value, Type type, unsigned words);
  /// Converts between two different types, of which at least one is floating, with one rounding.
  Value convert(Type to, Type from, const Value& value, Mode mode);
  /// Joins the low `bits` bits of each part into one word, the first part lowest.
  Operand pack(std::span<const Operand> parts, unsigned bits);
  Operand thread_state(ThreadState state, unsigned axis = 0);

  void load(std::span<const Operand> to, Type type, const Address& address, unsigned alignment);
  void store(const Address& address, Type type, std::span<const Operand> from, unsigned alignment);
  /// Appends an op whose inputs start with an address, an offset and an alignment.
  Instruction& access(const Op& op, Type type, const Address& address, unsigned alignment);

 private:
  Kernel* kernel_;
  std::optional<Guard> guard_;
  bool scalar_ = false;
};

}  // namespace lanewise::ir
