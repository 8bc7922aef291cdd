// One instruction while it is lowered: its modifiers and its checked operands.
#pragma once

#include "parser/ptx/form.h"
#include "parser/ptx/function_lowering.h"

namespace lanewise::ir::op {}

namespace lanewise::parser::ptx {

using ir::Operand;
using ir::Type;
using ir::Value;
namespace op = ir::op;

class Context {
 public:
  Context(FunctionLowering& function, const Statement& statement, const ParsedForm& form,
          std::span<Modifier> modifiers);

  // Reading a modifier consumes it. One that nothing consumed fails the load.
  bool has(std::string_view word);
  /// The position in "a|b|c" of the first of them that the instruction has.
  std::optional<unsigned> which(std::string_view words);
  /// The first modifier that starts with `prefix` and a digit, such as a shape; else empty.
  std::string_view numbered(std::string_view prefix);
  const DataType& type(unsigned index = 0);
  StateSpace space();
  /// Rounding, .ftz, .sat, .relu and .satfinite, with the NaN rule for the first type.
  ir::Mode mode();
  /// 1, or the number in .v2, .v4 or .v8.
  unsigned vector_size();

  [[nodiscard]] std::size_t operand_count() const { return statement.operands.size(); }
  [[nodiscard]] const Expression& operand(unsigned index) const {
    if (index >= operand_count()) invalid("this has too few operands");
    return *statement.operands[index];
  }

  // Operands with the type that the row gives them.
  Value in(unsigned index);
  Value out(unsigned index = 0);
  /// The `b` of a first operand `a|b`, or a temporary if there is none.
  Value second_out();

  // Operands of any type. A predicate that is read may have a '!'. A result may be '_'.
  Value read(const Expression& operand, const DataType& type, Fit fit = Fit::exact);
  /// With `Fit::or_wider` it gives all the words of the register.
  Value written(const Expression& operand, const DataType& type, Fit fit = Fit::exact);
  /// `{a, b}`, a vector register, or for a count of one also a plain operand.
  std::vector<Value> read_vector(const Expression& operand, const DataType& type, unsigned count,
                                 Fit fit = Fit::exact);
  std::vector<Value> written_vector(const Expression& operand, const DataType& type, unsigned count,
                                    Fit fit = Fit::exact);
  /// The words of such a vector, one after another.
  std::vector<Operand> read_words(unsigned index, const DataType& type, unsigned count);
  std::vector<Operand> written_words(unsigned index, const DataType& type, unsigned count);
  [[nodiscard]] u64 immediate(unsigned index) const;
  /// The type that a register operand was declared with, or null for any other operand.
  const DataType* register_type(const Expression& operand);
  Symbol& symbol(const Expression& name);

  /// The first item of `[...]`, as an address in a space.
  ir::Address address(unsigned index, StateSpace space);
  /// The address of a variable or function, plus the expression's offset, in its own space.
  Value address_of(const Expression& name);
  /// The generic address at which address 0 of a space appears.
  Value window(StateSpace space);

  template <class... Args>
  [[noreturn]] void invalid(const Expression& at, fmt::format_string<Args...> format,
                            const Args&... args) const {
    ptx::invalid(source(), at.offset, format, args...);
  }
  [[noreturn]] void invalid(std::string_view problem) const;
  /// The instruction is legal, but its kernel cannot be loaded.
  [[noreturn]] void unsupported(std::string_view what) const;
  /// Fails unless the module's target and version are late enough for `what`.
  void require(Since since, std::string_view what) const;

  FunctionLowering& function;
  KernelLowering& kernel;
  ir::Builder& ir;
  const Statement& statement;

 private:
  [[nodiscard]] const SourceText& source() const { return function.module.source; }
  std::pair<const DataType&, Fit> typed(std::string_view word);
  /// The register that a name such as "%r1" or "%v.x" stands for.
  std::optional<std::pair<Symbol&, unsigned>> find_register(std::string_view name);
  Value checked_register(const Expression& name, const DataType& type, Fit fit);
  std::vector<Value> vector(const Expression& operand, const DataType& type, unsigned count,
                            Fit fit, bool writes);

  const ParsedForm& form_;
  std::span<Modifier> modifiers_;
};

/// Finds the statement's row and runs its lowering.
void lower_instruction(FunctionLowering& function, const Statement& statement);

/// The value of a special register such as %tid.x, if the name is one.
std::optional<Value> special_register(Context& context, const Expression& name);

/// The lowering of a row whose operands are an op's result and inputs.
void lower_directly(Context& context, const ir::Op& op);
template <const ir::Op& op>
void direct(Context& context) {
  lower_directly(context, op);
}

}  // namespace lanewise::parser::ptx
