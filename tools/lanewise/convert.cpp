// `lanewise convert`.
#include <cmath>

#include "fuzz.h"
#include "src/fuzz/plan.h"
#include "src/text_table.h"

namespace lanewise::command {
namespace {

using numerics::Format;
using numerics::Rounding;

const ElementType& float_type(std::string_view name) {
  const ElementType& type = element_type(name);
  if (type.format == nullptr)
    fail(ErrorKind::invalid_value, "{} is not a floating-point format", name);
  return type;
}

/// The shortest text that reads back as the same code would hide that 0.1 is not exact.
std::string code_and_value(const ElementType& type, u64 code) {
  const long double value = type.value(code);
  if (type.format == nullptr || std::isnan(value))
    return fmt::format("{} = {}", type.hexadecimal(code), type.decimal(code));
  return fmt::format("{} = {:.{}g}", type.hexadecimal(code), static_cast<double>(value),
                     type.bits == 64 ? 17 : 9);
}

/// The code of the nearest number on one side of a finite value, or nothing.
std::optional<u64> neighbour(const ElementType& type, long double value, bool above) {
  const long double beyond = std::nextafter(value, above ? HUGE_VALL : -HUGE_VALL);
  const u64 code = pack(unpack_number(type.format->has_sign ? beyond : std::max(beyond, 0.0L)),
                        *type.format, {.rounding = above ? Rounding::up : Rounding::down});
  const long double found = type.value(code);
  const bool is_past = above ? found > value : found < value;
  return is_past ? std::optional(code) : std::nullopt;
}

TextRow value_row(const ElementType& type, long double value, const numerics::Rules& rules) {
  const u64 code = pack(unpack_number(value), *type.format, rules);
  const long double result = type.value(code);
  TextRow row{std::string(type.name), code_and_value(type, code), "", "", ""};
  if (result == value || (std::isnan(result) && std::isnan(value))) {
    row[2] =
        std::signbit(result) == std::signbit(value) || std::isnan(value) ? "exact" : "sign lost";
  } else if (!std::isfinite(value)) {
    row[2] = std::isnan(value) ? "no NaN" : "no infinity";
  }
  if (!std::isfinite(value)) return row;

  const std::optional<u64> below = neighbour(type, value, false),
                           above = neighbour(type, value, true);
  row[3] = below ? code_and_value(type, *below) : "";
  row[4] = above ? code_and_value(type, *above) : "";
  if (!row[2].empty()) return row;
  const long double largest =
      type.value(type.format->largest_finite() << type.format->padding_bits);
  if (std::fabs(value) > largest) {
    row[2] = std::isfinite(result) ? "past the largest" : "overflow";
  } else if (value < 0 && !type.format->has_sign) {
    row[2] = "sign lost";
  } else {
    const bool tie = below && above && value - type.value(*below) == type.value(*above) - value;
    row[2] = fmt::format("{}rounded {}", tie ? "tie, " : "", result > value ? "up" : "down");
  }
  return row;
}

/// Takes a number, or TYPE:NUMBER, or TYPE:0xBITS.
void print_value(std::string_view text, const ConvertOptions& options) {
  std::string_view from = options.rules.from;
  if (text.find(':') != std::string_view::npos) from = take_word(text, ':');
  std::optional<long double> value;
  if (!from.empty()) {
    const ElementType& type = element_type(from);
    const u64 code = type.parse(text);
    value = type.value(code);
    fmt::print("{} {}\n", type.name, code_and_value(type, code));
  } else if (text.find_first_of("xX") != std::string_view::npos &&
             text.find_first_of("pP") == std::string_view::npos) {
    fail(ErrorKind::invalid_value, "say what the bits {0} are, as in f32:{0}", text);
  } else {
    value = parse_number(text);
    if (!value) fail(ErrorKind::invalid_value, "'{}' is not a number", text);
    fmt::print("{}\n", text);
  }
  const numerics::Rules rules = fuzz::read_rules(options.rules);
  std::vector<TextRow> rows{{"format", "result", "", "next below", "next above"}};
  for (const std::string& name : options.to)
    rows.push_back(value_row(float_type(name), *value, rules));
  for (const Format& format : numerics::formats) {
    if (options.to.empty()) rows.push_back(value_row(float_type(format.name), *value, rules));
  }
  fmt::print("{}", text_table(rows));
}

std::string bit_fields(const Format& format, u64 code) {
  std::string text = fmt::format("{:0{}b}", code, format.bits() - format.padding_bits);
  if (format.fraction_bits != 0) text.insert(text.size() - format.fraction_bits, " ");
  return format.has_sign ? text.insert(1, " ") : text;
}

void print_table(const ElementType& type) {
  const Format& format = *type.format;
  const unsigned bits = format.bits() - format.padding_bits;
  if (bits > 19)
    fail(ErrorKind::invalid_value, "{} has 2^{} codes, too many to list", type.name, bits);
  std::vector<TextRow> rows{{"code", "bits", "value"}};
  for (u64 rank = 0; rank < u64{1} << bits; ++rank) {
    const u64 code = rank << format.padding_bits;
    const long double size = std::fabs(type.value(code));
    const bool subnormal = size != 0 && size < std::ldexp(1.0L, format.min_exponent());
    rows.push_back({type.hexadecimal(code), bit_fields(format, rank), type.decimal(code),
                    subnormal ? "subnormal" : ""});
  }
  fmt::print("{}", text_table(rows));
}

}  // namespace

Exit convert(const ConvertOptions& options) {
  if (options.values.empty() == options.table.empty())
    fail(ErrorKind::invalid_value,
         "give either values, as in 126.24, or a format, as in --table e4m3");
  fuzz::read_rules(options.rules);
  for (const std::string& name : options.to) float_type(name);
  if (!options.table.empty()) print_table(float_type(options.table));
  for (const std::string& value : options.values) {
    if (&value != options.values.data()) fmt::print("\n");
    print_value(value, options);
  }
  return Exit::success;
}

}  // namespace lanewise::command
