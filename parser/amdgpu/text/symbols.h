// Symbols, and the values of expressions.
#pragma once

#include <deque>
#include <map>

#include "parser/amdgpu/text/syntax.h"

namespace lanewise::parser::amdgpu::text {

struct Section {
  bool loaded = true, executable = false;
  u64 alignment = 1;
  u64 size = 0;
  std::string bytes;  ///< The first bytes; the rest are zero.
  u64 address = 0;    ///< In the image, once it is laid out.
};

/// A number, or with a `base` an address: an offset from the start of that section.
struct Quantity {
  s64 number = 0;
  const Section* base = nullptr;
  std::string_view variant;  ///< Such as "@rel32@lo". It applies after any offset is added.
  bool from_labels = false;  ///< LLVM does not know it while it chooses an instruction's size.
};

struct Symbol {
  std::optional<Quantity> value;
  std::optional<Node> definition;  ///< An expression that had no value yet where it stood.
  std::optional<Node> size;
  std::string_view type;  ///< As `.type` gives it.
  bool is_label = false, is_weak = false, being_evaluated = false;
};

class Symbols {
 public:
  Symbol& named(std::string_view name);
  Symbol& unnamed(const Quantity& value);
  [[nodiscard]] const auto& all() const { return by_name_; }

  /// A number as a label may be defined again and again, and is reached as `1b` or `1f`.
  Symbol& define_label(const Node& name, const Quantity& place);
  /// What was written earlier keeps the symbol's earlier value.
  void assign(const Node& name, const Node& expression);
  void assign(std::string_view name, s64 number);

  /// A copy of an expression that can be evaluated later.
  Node bind(Node expression);

  /// Nothing, if it needs a symbol that is not yet defined or the layout of the sections.
  std::optional<Quantity> try_evaluate(const Node& expression);
  Quantity evaluate(const Node& expression);
  s64 number(const Node& expression);
  s64 number(const Node& expression, s64 least, s64 most);

  /// Every section now has its address, so every address becomes an offset into the image.
  void finish_layout() { laid_out_ = true; }

  Quantity here;  ///< The value of `.`.

 private:
  std::optional<Quantity> value_of(const Node& node, unsigned depth);
  std::optional<Quantity> value_of_name(const Node& name, unsigned depth);
  std::optional<Quantity> offset_address(const Node& node, Quantity left, const Quantity& right);
  Symbol& redefine(std::string_view name);
  void charge(std::string_view at);

  std::deque<Symbol> symbols_;
  std::map<std::string, Symbol*, std::less<>> by_name_;
  const Section image_;
  std::string_view unknown_;  ///< The part that the last evaluation stopped at.
  std::size_t kept_ = 0, steps_ = 0;
  bool laid_out_ = false;
};

/// The result of an operator, or of a function such as `max`.
s64 calculate(const Node& node, const std::vector<s64>& operands);

}  // namespace lanewise::parser::amdgpu::text
