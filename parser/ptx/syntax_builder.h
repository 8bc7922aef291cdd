// What the scanner's and the grammar's actions call.
#pragma once

#include <utility>

#include "parser/ptx/source_lines.h"
#include "parser/ptx/syntax.h"

namespace lanewise::parser::ptx {

struct Span {
  u32 begin, end;
};

class SyntaxBuilder {
 public:
  using Kind = Expression::Kind;

  explicit SyntaxBuilder(const SourceText& source);

  Expression* make(Kind kind, Span span);
  Expression* integer(Span span);
  Expression* floating(Span span);
  Expression* append(Expression* list, const Expression* item);
  /// Takes back an expression to which nothing will point.
  void recycle(Expression* expression) { spare_.push_back(expression); }
  static Expression* as(Kind kind, Expression* list, Span span);

  // Constant expressions are folded as they are read. An operator is its own text.
  Expression* unary(char op, Expression* operand, Span span);
  Expression* binary(Span op, Expression* left, Expression* right);
  Expression* cast(const Expression* type, Expression* operand);
  Expression* choose(Expression* condition, Expression* if_true, Expression* if_false);
  Expression* apply(const Expression* function, const Expression* argument);
  Expression* subscript(Expression* name, Expression* index);
  u64 count(Expression* expression);

  /// Declarations share `words` until the next are set, and collect in `declared`.
  Variable* declare(const Expression* name);
  std::vector<const Variable*> take_declared() { return std::exchange(declared_, {}); }
  void add_declared_to_body();
  void add_declared_to_module();

  void begin_function(const Expression* linkage, bool is_entry);
  Function& function() { return syntax.functions.back(); }
  Statement& add(Statement::Kind kind, Span span);
  Statement& add_label(Statement::Kind kind, const Expression* name);
  void add_instruction(Span span, const Expression* guard, Expression* opcode,
                       const Expression* modifiers, Expression* operands);
  void add_pragma(const Expression* string);
  void open(Span span);
  void close(Span span);
  /// The three numbers of a `.loc`, which it takes back.
  SourceLines::Position position_of(Expression* file, Expression* line, Expression* column);
  void end_module();

  const SourceText& source;
  Syntax syntax;
  Expressions words;
  SourceLines source_lines;
  u32 position = 0;   ///< The scanner's.
  u32 opened_at = 0;  ///< The start of the comment or section that the scanner is in.

 private:
  [[nodiscard]] std::string_view text(Span span) const {
    return source.text().substr(span.begin, span.end - span.begin);
  }
  Expression* number(Expression* expression);
  void extend(Expressions& list, const Expression* item);

  std::vector<Expression*> spare_;
  std::vector<const Variable*> declared_;
  std::vector<std::size_t> open_blocks_;
  u32 used_bytes_ = 0;  ///< For the next statement.
};

}  // namespace lanewise::parser::ptx
