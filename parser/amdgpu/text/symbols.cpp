#include "parser/amdgpu/text/symbols.h"

namespace lanewise::parser::amdgpu::text {
namespace {

using Kind = Node::Kind;

constexpr std::size_t most_kept = 1 << 23, most_steps = 1 << 28;
constexpr unsigned most_depth = 1000;

}  // namespace

Symbol& Symbols::named(std::string_view name) {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? *found->second : redefine(name);
}

Symbol& Symbols::unnamed(const Quantity& value) {
  return symbols_.emplace_back(Symbol{.value = value});
}

Symbol& Symbols::redefine(std::string_view name) {
  return *(by_name_[std::string(name)] = &symbols_.emplace_back());
}

void Symbols::charge(std::string_view at) {
  if (++kept_ + symbols_.size() <= most_kept) return;
  throw Refusal(ErrorKind::out_of_resources, at,
                "a file can have at most 2^23 symbols and terms that refer to them");
}

Symbol& Symbols::define_label(const Node& name, const Quantity& place) {
  charge(name.text);
  const std::string word(name.word);
  const bool is_number = name.kind == Kind::integer;
  Symbol& symbol = named(is_number ? word + 'f' : word);
  if (symbol.value || symbol.definition) refuse(name.text, "'{}' is already defined", word);
  symbol.value = place;
  symbol.is_label = true;
  if (is_number) {
    by_name_.erase(word + 'f');
    by_name_[word + 'b'] = &symbol;
  }
  return symbol;
}

void Symbols::assign(const Node& name, const Node& expression) {
  if (!name.names_symbol() || name.word == ".") refuse(name.text, "expected a symbol");
  charge(name.text);
  const std::optional<Quantity> value = try_evaluate(expression);
  std::optional<Node> definition = value ? std::nullopt : std::optional(bind(expression));
  Symbol* symbol = &named(name.word);
  if (symbol->is_label) refuse(name.text, "'{}' is already defined", name.word);
  if (symbol->value || symbol->definition) symbol = &redefine(name.word);
  symbol->value = value;
  symbol->definition = std::move(definition);
}

void Symbols::assign(std::string_view name, s64 number) { redefine(name).value = {number}; }

Node Symbols::bind(Node expression) {
  charge(expression.text);
  if (expression.names_symbol()) {
    expression.symbol = expression.word == "." ? &unnamed(here) : &named(expression.word);
  }
  for (Node& part : expression.parts) part = bind(std::move(part));
  return expression;
}

std::optional<Quantity> Symbols::value_of_name(const Node& name, unsigned depth) {
  if (name.symbol == nullptr && name.word == ".") return here;
  Symbol& symbol = name.symbol != nullptr ? *name.symbol : named(name.word);
  if (!symbol.value && symbol.definition) {
    if (symbol.being_evaluated) refuse(name.text, "'{}' is defined by itself", name.word);
    symbol.being_evaluated = true;
    symbol.value = value_of(*symbol.definition, depth + 1);
    symbol.being_evaluated = false;
  }
  if (!symbol.value && laid_out_) {
    if (!symbol.is_weak) refuse(name.text, "symbol '{}' is not defined", name.word);
    return Quantity{};
  }
  std::optional<Quantity> value = symbol.value;
  if (!value) {
    unknown_ = name.text;
    return std::nullopt;
  }
  if (!name.variant.empty()) value->variant = name.variant;
  if (laid_out_ && value->base != nullptr) {
    if (!value->base->loaded)
      refuse(name.text, "'{}' is in a section that is not loaded", name.word);
    value->number = static_cast<s64>(value->number + value->base->address);
    value->base = &image_;
  }
  return value;
}

std::optional<Quantity> Symbols::offset_address(const Node& node, Quantity left,
                                                const Quantity& right) {
  const bool subtracts = node.word == "-";
  if (right.base != nullptr && left.base != nullptr && subtracts) {
    unknown_ = node.text;
    if (left.base != right.base) return std::nullopt;
    left.base = nullptr;
  } else if (right.base != nullptr) {
    if (subtracts || left.base != nullptr)
      refuse(node.text, "this is neither a number nor an address");
    left.base = right.base;
  }
  if (!right.variant.empty()) {
    if (subtracts || !left.variant.empty())
      refuse(node.text, "a relocation can only take an offset");
    left.variant = right.variant;
  }
  left.number = calculate(node, {left.number, right.number});
  left.from_labels |= right.from_labels;
  return left;
}

std::optional<Quantity> Symbols::value_of(const Node& node, unsigned depth) {
  if (depth > most_depth) refuse(node.text, "this depends on too long a chain of symbols");
  if (++steps_ > most_steps) {
    throw Refusal(ErrorKind::out_of_resources, node.text,
                  "a file's expressions can take at most 2^28 steps");
  }
  if (node.names_symbol()) return value_of_name(node, depth);
  if (node.kind == Kind::integer) {
    const std::optional<u64> number = parse_integer(node.word);
    if (!number) refuse(node.text, "this is not an integer of at most 64 bits");
    return Quantity{static_cast<s64>(*number)};
  }
  if (node.kind != Kind::operation && node.kind != Kind::call)
    refuse(node.text, "expected an integer");
  if (node.parts.size() == 2 && (node.word == "+" || node.word == "-")) {
    const std::optional<Quantity> left = value_of(node.parts[0], depth + 1);
    const std::optional<Quantity> right = left ? value_of(node.parts[1], depth + 1) : left;
    return left && right ? offset_address(node, *left, *right) : std::nullopt;
  }
  Quantity result;
  std::vector<s64> operands;
  for (const Node& part : node.parts) {
    const std::optional<Quantity> value = value_of(part, depth + 1);
    if (!value) return std::nullopt;
    if (value->base != nullptr || !value->variant.empty()) {
      refuse(part.text, "{} needs a number, and this is an address", node.word);
    }
    operands.push_back(value->number);
    result.from_labels |= value->from_labels;
  }
  result.number = calculate(node, operands);
  return result;
}

std::optional<Quantity> Symbols::try_evaluate(const Node& expression) {
  return value_of(expression, 0);
}

Quantity Symbols::evaluate(const Node& expression) {
  const std::optional<Quantity> value = try_evaluate(expression);
  if (!value) refuse(unknown_, "'{}' has no value at this point", unknown_);
  return *value;
}

s64 Symbols::number(const Node& expression) {
  const Quantity value = evaluate(expression);
  if (value.base != nullptr || !value.variant.empty()) {
    refuse(expression.text, "expected a number, not an address");
  }
  return value.number;
}

s64 Symbols::number(const Node& expression, s64 least, s64 most) {
  const s64 value = number(expression);
  if (value < least || value > most) {
    refuse(expression.text, "{} is not between {} and {}", value, least, most);
  }
  return value;
}

}  // namespace lanewise::parser::amdgpu::text
