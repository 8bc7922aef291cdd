#include "parser/ptx/syntax_builder.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <optional>

#include "ir/huge_pages.h"

namespace lanewise::parser::ptx {
namespace {

using Kind = Expression::Kind;

Expression* unwrapped(Expression* expression) {
  while (expression->kind == Kind::list && expression->items.size() == 1) {
    expression =
        const_cast<Expression*>(expression->items[0]);  // NOLINT(*-const-cast): ours to fold
  }
  return expression;
}

template <class T>
std::optional<bool> compare(std::string_view op, T a, T b) {
  if (op == "==" || op == "!=") return (a == b) == (op == "==");
  if (op == "<") return a < b;
  if (op == ">") return a > b;
  if (op == "<=") return a <= b;
  if (op == ">=") return a >= b;
  return std::nullopt;
}

template <class T>
std::optional<T> arithmetic(std::string_view op, T a, T b) {
  if (op == "+") return a + b;
  if (op == "-") return a - b;
  if (op == "*") return a * b;
  if (op == "/") return a / b;
  return std::nullopt;
}

u64 fold_integers(std::string_view op, u64 a, u64 b, bool is_unsigned) {
  const auto x = static_cast<s64>(a), y = static_cast<s64>(b);
  if (op == "/" && !is_unsigned) return y == -1 ? -a : x / y;
  if (op == "%") return a % b;
  if (op == "<<") return a << (b & 63);
  if (op == ">>") return is_unsigned ? a >> (b & 63) : x >> (b & 63);
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  return arithmetic(op, a, b).value_or(0);
}

}  // namespace

Arena::Arena(std::size_t bytes)
    : first_block(std::make_unique_for_overwrite<std::byte[]>(bytes)),
      memory(first_block.get(), bytes) {
  ir::prefer_huge_pages(first_block.get(), bytes);
}

SyntaxBuilder::SyntaxBuilder(const SourceText& source) : source(source) {
  constexpr std::size_t usual_growth = 12, least_bytes = 1 << 10, most_bytes = 1 << 28;
  syntax.arena = std::make_unique<Arena>(
      std::clamp(usual_growth * source.text().size(), least_bytes, most_bytes));
}

Expression* SyntaxBuilder::make(Kind kind, Span span) {
  void* place = spare_.empty()
                    ? syntax.arena->memory.allocate(sizeof(Expression), alignof(Expression))
                    : spare_.back();
  if (!spare_.empty()) spare_.pop_back();
  return new (place) Expression{.kind = kind, .offset = span.begin, .text = text(span)};
}

Expression* SyntaxBuilder::integer(Span span) {
  Expression* result = make(Kind::integer, span);
  std::string_view digits = result->text;
  result->is_unsigned = digits.ends_with('U');
  digits.remove_suffix(result->is_unsigned ? 1 : 0);
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.size() > 2 && digits[1] > '9') {
    base = (digits[1] | ' ') == 'x' ? 16 : 2;
    digits.remove_prefix(2);
  }
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), result->bits, base);
  if (error != std::errc{} || end != digits.end())
    invalid(source, span.begin, "this is not a 64-bit integer");
  result->is_unsigned |= result->bits > std::numeric_limits<s64>::max();
  return result;
}

Expression* SyntaxBuilder::floating(Span span) {
  Expression* result = make(Kind::f64, span);
  const std::string_view digits = result->text;
  if (const int letter = digits[1] | ' '; letter == 'f' || letter == 'd') {
    result->kind = letter == 'f' ? Kind::f32 : Kind::f64;
    std::from_chars(digits.begin() + 2, digits.end(), result->bits, 16);
    return result;
  }
  double value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc{}) {
    invalid(source, span.begin, "this number is out of range");
  }
  result->bits = std::bit_cast<u64>(value);
  return result;
}

/// A list has room for four items, or for the next power of two.
void SyntaxBuilder::extend(Expressions& list, const Expression* item) {
  constexpr std::size_t least_room = 4;
  const std::size_t size = list.size();
  auto** items = const_cast<const Expression**>(list.data());  // NOLINT(*-const-cast): ours to fill
  if (size == 0 || (size >= least_room && std::has_single_bit(size))) {
    items = static_cast<const Expression**>(syntax.arena->memory.allocate(
        std::max(least_room, 2 * size) * sizeof(void*), alignof(void*)));
    std::ranges::copy(list, items);
  }
  items[size] = item;
  list = {items, size + 1};
}

Expression* SyntaxBuilder::append(Expression* list, const Expression* item) {
  extend(list->items, item);
  return list;
}

Expression* SyntaxBuilder::as(Kind kind, Expression* list, Span span) {
  list->kind = kind;
  list->offset = span.begin;
  list->text = {};  // It was that of the first item.
  return list;
}

Expression* SyntaxBuilder::number(Expression* expression) {
  expression = unwrapped(expression);
  if (expression->kind == Kind::name && expression->text == "WARP_SZ") {
    *expression = {.kind = Kind::integer, .offset = expression->offset, .bits = 32};
  }
  if (!expression->is_number()) invalid(source, expression->offset, "expected a constant");
  return expression;
}

u64 SyntaxBuilder::count(Expression* expression) {
  expression = number(expression);
  if (expression->kind != Kind::integer) invalid(source, expression->offset, "expected an integer");
  return expression->bits;
}

Expression* SyntaxBuilder::unary(char op, Expression* operand, Span span) {
  if (operand->is_plain_name() && (op == '!' || op == '-')) {
    operand->prefix = op;
    return operand;
  }
  operand = number(operand);
  operand->offset = span.begin;
  if (op == '-' && operand->kind != Kind::integer) {
    operand->bits ^= u64{1} << (operand->kind == Kind::f32 ? 31 : 63);
  } else if (op == '-') {
    operand->bits = -operand->bits;
  } else if (op != '+') {
    operand->bits = op == '~' ? ~count(operand) : u64{count(operand) == 0};
    operand->is_unsigned = op == '~';
  }
  return operand;
}

Expression* SyntaxBuilder::binary(Span op_span, Expression* left, Expression* right) {
  const std::string_view op = text(op_span);
  if (op == "|" && left->kind == Kind::name && right->kind == Kind::name) {
    return append(append(make(Kind::pair, {left->offset, op_span.end}), left), right);
  }
  if ((left->kind == Kind::name || left->kind == Kind::generic) && !left->indexed &&
      (op == "+" || op == "-")) {
    left->bits += op == "+" ? count(right) : -count(right);
    recycle(right);
    return left;
  }
  left = number(left);
  right = number(right);
  const u64 a = left->bits, b = right->bits;
  std::optional<bool> truth;
  if (left->kind == Kind::f64 && right->kind == Kind::f64) {
    const auto x = std::bit_cast<double>(a), y = std::bit_cast<double>(b);
    truth = compare(op, x, y);
    const std::optional<double> value = arithmetic(op, x, y);
    if (!truth && !value) invalid(source, op_span.begin, "this operator needs integers");
    left->bits = std::bit_cast<u64>(value.value_or(0));
  } else {
    count(left);
    if (count(right) == 0 && (op == "/" || op == "%"))
      invalid(source, op_span.begin, "division by zero");
    if (op != "<<" && op != ">>") left->is_unsigned |= right->is_unsigned;
    truth = left->is_unsigned ? compare(op, a, b)
                              : compare<s64>(op, static_cast<s64>(a), static_cast<s64>(b));
    if (op == "&&" || op == "||") truth = op == "&&" ? a != 0 && b != 0 : a != 0 || b != 0;
    left->bits = fold_integers(op, a, b, left->is_unsigned);
  }
  if (truth) *left = {.kind = Kind::integer, .offset = left->offset, .bits = *truth ? 1U : 0U};
  return left;
}

Expression* SyntaxBuilder::cast(const Expression* type, Expression* operand) {
  if (type->text != ".s64" && type->text != ".u64")
    invalid(source, type->offset, "a cast is to .s64 or .u64");
  count(operand);
  operand = number(operand);
  operand->is_unsigned = type->text == ".u64";
  return operand;
}

Expression* SyntaxBuilder::choose(Expression* condition, Expression* if_true,
                                  Expression* if_false) {
  return number(count(condition) != 0 ? if_true : if_false);
}

Expression* SyntaxBuilder::apply(const Expression* function, const Expression* argument) {
  if (function->kind == Kind::name && function->text != "generic") {
    invalid(source, function->offset, "expected ',' or ';' after this");
  }
  Expression* result = make(function->kind == Kind::name ? Kind::generic : Kind::masked,
                            {function->offset, function->offset});
  result->bits = function->bits;
  return append(result, argument);
}

Expression* SyntaxBuilder::subscript(Expression* name, Expression* index) {
  name->bits = count(index);
  name->indexed = true;
  return name;
}

Variable* SyntaxBuilder::declare(const Expression* name) {
  Variable* variable =
      &syntax.variable_pool.emplace_back(Variable{name->text, name->offset, words});
  declared_.push_back(variable);
  return variable;
}

void SyntaxBuilder::add_declared_to_body() {
  for (const Variable* variable : take_declared()) {
    add(Statement::Kind::variable, {variable->offset, variable->offset}).variable = variable;
  }
}

void SyntaxBuilder::add_declared_to_module() {
  for (const Variable* variable : take_declared()) syntax.variables.push_back(variable);
}

void SyntaxBuilder::begin_function(const Expression* linkage, bool is_entry) {
  source_lines.current() = {};
  syntax.functions.push_back({.is_entry = is_entry,
                              .linkage = linkage != nullptr ? linkage->items : Expressions{},
                              .body = std::pmr::deque<Statement>(&syntax.arena->memory)});
}

Statement& SyntaxBuilder::add(Statement::Kind kind, Span span) {
  return function().body.emplace_back(Statement{.kind = kind,
                                                .offset = span.begin,
                                                .end = span.end,
                                                .used_bytes = std::exchange(used_bytes_, 0)});
}

/// The other pragmas only tune ptxas.
void SyntaxBuilder::add_pragma(const Expression* string) {
  std::string_view words = string->text.substr(1);
  if (take_word(words) != "used_bytes_mask") return;
  used_bytes_ = std::strtoul(std::string(words).c_str(), nullptr, 0);
}

Statement& SyntaxBuilder::add_label(Statement::Kind kind, const Expression* name) {
  if (kind == Statement::Kind::label) extend(function().body[open_blocks_.back()].operands, name);
  Statement& statement =
      add(kind, {name->offset, static_cast<u32>(name->offset + name->text.size())});
  statement.name = name->text;
  return statement;
}

void SyntaxBuilder::add_instruction(Span span, const Expression* guard, Expression* opcode,
                                    const Expression* modifiers, Expression* operands) {
  Statement& statement = add(Statement::Kind::instruction, span);
  statement.guard = guard;
  statement.source = source_lines.current();
  statement.name = opcode->text;
  statement.name_offset = opcode->offset;
  statement.operands = operands->items;
  recycle(opcode);
  recycle(operands);
  if (modifiers == nullptr) return;
  std::string& joined = syntax.text_pool.emplace_back(statement.name);
  for (const Expression* modifier : modifiers->items) joined += modifier->text;
  statement.name = joined;
}

SourceLines::Position SyntaxBuilder::position_of(Expression* file, Expression* line,
                                                 Expression* column) {
  for (Expression* number : {file, line, column}) recycle(number);
  return {static_cast<u32>(file->bits), static_cast<u32>(line->bits),
          static_cast<u32>(column->bits)};
}

void SyntaxBuilder::end_module() {
  if (!source_lines.choose_lines(syntax.files)) return;
  for (Function& each : syntax.functions) {
    for (Statement& statement : each.body)
      statement.source = source_lines.resolved(statement.source);
  }
}

void SyntaxBuilder::open(Span span) {
  open_blocks_.push_back(function().body.size());
  add(Statement::Kind::open, span);
}

void SyntaxBuilder::close(Span span) {
  open_blocks_.pop_back();
  add(Statement::Kind::close, span);
}

}  // namespace lanewise::parser::ptx
