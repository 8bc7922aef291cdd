// Directives that make bytes.
#include <bit>
#include <cmath>

#include "parser/amdgpu/text/assembler.h"

namespace lanewise::parser::amdgpu::text {
namespace {

constexpr unsigned most_alignment_bits = 21;

struct Data {
  const Node& statement;
  Symbols& symbols;
  Linker& linker;

  [[nodiscard]] bool has(std::size_t index) const {
    return index < statement.parts.size() && statement.parts[index].kind != Node::Kind::empty;
  }
  [[nodiscard]] s64 number(std::size_t index, s64 least, s64 most, s64 usual = 0) const {
    return has(index) ? symbols.number(statement.parts[index], least, most) : usual;
  }
  [[nodiscard]] s64 pattern(std::size_t index, unsigned size) const {
    return number(index, -(s64{1} << (8 * size - 1)), static_cast<s64>(low_bits(8 * size)));
  }
};

void integers(const Data& data, unsigned size) {
  for (const Node& part : data.statement.parts) {
    const std::optional<Quantity> value = data.symbols.try_evaluate(part);
    const bool known = value && value->base == nullptr && value->variant.empty();
    if (known && !fits(value->number, 8 * size)) {
      refuse(part.text, "{} does not fit in {} bits", value->number, 8 * size);
    }
    if (!known) data.linker.defer(part, Use::data, size);
    data.linker.emit_number(part.text, known ? value->number : 0, size);
  }
}

void reals(const Data& data, unsigned size) {
  for (const Node& part : data.statement.parts) {
    const std::optional<double> real = real_value(part);
    const double value = real ? *real : static_cast<double>(data.symbols.number(part));
    const u64 bits =
        size == 8 ? std::bit_cast<u64>(value) : std::bit_cast<u32>(static_cast<float>(value));
    data.linker.emit_number(part.text, bits, size);
  }
}

void strings(const Data& data, unsigned zeros) {
  for (const Node& part : data.statement.parts) {
    data.linker.emit(part.text, string_value(part).append(zeros, '\0'));
  }
}

void space(const Data& data, unsigned size) {
  require_parts(data.statement, 1, 2);
  data.linker.emit_number(data.statement.text, data.pattern(1, size), size,
                          data.number(0, 0, INT64_MAX));
}

void fill(const Data& data, unsigned usual_size) {
  require_parts(data.statement, 1, 3);
  const unsigned size = data.number(1, 0, 8, usual_size);
  const auto pattern = static_cast<u32>(data.pattern(2, 4));
  data.linker.emit_number(data.statement.text, pattern, size, data.number(0, 0, INT64_MAX));
}

/// The operands are an alignment, a pattern of `size` bytes, and the most bytes to skip.
void align(const Data& data, unsigned size) {
  const Node& statement = data.statement;
  require_parts(statement, 1, 3);
  const u64 alignment = statement.word.starts_with(".p2")
                            ? u64{1} << data.number(0, 0, most_alignment_bits)
                            : alignment_of(statement.parts[0], data.symbols);
  Section& section = data.linker.current();
  section.alignment = std::max(section.alignment, alignment);
  const u64 gap = align_up(section.size, alignment) - section.size;
  if (std::cmp_greater(gap, data.number(2, 1, INT64_MAX, INT64_MAX))) return;
  if (data.has(1)) {
    if (gap % size != 0) refuse(statement.text, "the pattern does not fill a gap of {} bytes", gap);
    data.linker.emit_number(statement.text, data.pattern(1, size), size, gap / size);
  }
  data.linker.align(statement.text, alignment);
}

void only_for_debugging(const Data& data, unsigned /*size*/) {
  throw Refusal(
      ErrorKind::unsupported, data.statement.text,
      fmt::format("{} is not supported in a section that is loaded", data.statement.word));
}

struct Directive {
  std::string_view name;
  void (*run)(const Data&, unsigned);
  unsigned size;
};

// clang-format off
constexpr Directive directives[] = {
    {".byte", integers, 1},
    {".short", integers, 2}, {".2byte", integers, 2}, {".value", integers, 2},
    {".long", integers, 4}, {".4byte", integers, 4}, {".int", integers, 4},
    {".quad", integers, 8}, {".8byte", integers, 8},
    {".float", reals, 4}, {".single", reals, 4}, {".double", reals, 8},
    {".ascii", strings, 0}, {".asciz", strings, 1}, {".string", strings, 1},
    {".zero", space, 1}, {".space", space, 1}, {".skip", space, 1}, {".fill", fill, 1},
    {".p2align", align, 1}, {".p2alignw", align, 2}, {".p2alignl", align, 4},
    {".balign", align, 1}, {".balignw", align, 2}, {".balignl", align, 4}, {".align", align, 1},
    {".uleb128", only_for_debugging, 0}, {".sleb128", only_for_debugging, 0}};
// clang-format on

}  // namespace

u64 alignment_of(const Node& bytes, Symbols& symbols) {
  const u64 alignment = std::max<s64>(symbols.number(bytes, 0, 1 << most_alignment_bits), 1);
  if (!std::has_single_bit(alignment)) refuse(bytes.text, "an alignment is a power of two");
  return alignment;
}

bool data_directive(const Node& statement, Symbols& symbols, Linker& linker) {
  const std::optional<u32> index = index_in(directives, statement.word);
  if (index && linker.current().loaded) {
    directives[*index].run({statement, symbols, linker}, directives[*index].size);
  }
  return index.has_value();
}

}  // namespace lanewise::parser::amdgpu::text
