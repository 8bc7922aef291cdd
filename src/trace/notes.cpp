#include "src/trace/notes.h"

#include <fmt/format.h>

#include "executive/precision/values.h"
#include "ir/mfma.h"
#include "ir/ops/convert.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/mfma.inc"
#include "ir/ops/warp_matrix.inc"
#include "ir/warp_product.h"

namespace lanewise::trace {
namespace {

namespace op = ir::op;
using executive::Frame;
using ir::Instruction;
using ir::Type;

/// The address, the offset and the alignment.
constexpr unsigned address_inputs = 4;

std::vector<u32> lane_words(const Frame& frame, unsigned first, unsigned count, unsigned lane) {
  std::vector<u32> words;
  for (unsigned i = 0; i < count; ++i) words.push_back(lane_value(frame, first + i, lane));
  return words;
}

/// `count` codes that lie `stride` bits apart.
std::string list(std::span<const u32> words, Type type, unsigned stride, std::size_t count) {
  std::string text;
  const unsigned width = bits(element(type));
  for (std::size_t bit = 0; bit < count * stride; bit += stride) {
    const u64 next = bit / 32 + 1 < words.size() ? words[bit / 32 + 1] : 0;
    const u64 code = (next << 32 | words[bit / 32]) >> bit % 32 & low_bits(width);
    text += text.empty() ? "" : " ";
    if (const numerics::Format* format = executive::format_of(type)) {
      text += executive::number_text(executive::value_of(code, *format));
    } else {
      text += is_signed(type)
                  ? std::to_string(static_cast<s64>(code << (64 - width)) >> (64 - width))
                  : std::to_string(code);
    }
  }
  return text;
}

/// One lane's part of a matrix.
std::string fragment(char matrix, std::span<const u32> words, Type type, unsigned stride) {
  if (type == Type::b1) return fmt::format("{} b1 [{:#x}]", matrix, fmt::join(words, " "));
  return fmt::format("{} {} [{}]", matrix, name(type),
                     list(words, type, stride, words.size() * 32 / stride));
}

Type sum_type(const Instruction& source) {
  if (!source.is(op::mfma)) return source.type;
  return static_cast<const ir::Mfma&>(*source.detail).sum_type();
}

std::string matrix_operands(const Frame& frame, unsigned lane) {
  const Instruction& source = frame.source();
  std::string text;
  unsigned operand = source.is(op::mma) ? 2 : 0;
  const auto add = [&](char matrix, unsigned words, Type type, unsigned stride) {
    text += fragment(matrix, lane_words(frame, operand, words, lane), type, stride) + " ";
    operand += words;
  };
  const Type sum = sum_type(source);
  if (source.is(op::mfma)) {
    const auto& form = static_cast<const ir::Mfma&>(*source.detail);
    add('a', form.a_words(), form.a, bits(form.a));
    add('b', form.b_words(), form.b, bits(form.b));
  } else {
    const auto& product = static_cast<const ir::WarpProduct&>(*source.detail);
    const unsigned stride = product.column_words() * 32 / product.depth;
    const auto add_factor = [&](char matrix, unsigned words, ir::WarpProduct::Factor factor) {
      if (factor.source == ir::WarpProduct::Source::registers)
        return add(matrix, words, factor.type, stride);
      operand += words;
    };
    add_factor('a', product.a_operands(), product.a);
    add_factor('b', product.b_operands(), product.b);
  }
  add('c', source.results.size(), sum, bits(sum));
  return text;
}

std::string access(const Frame& frame, unsigned lane) {
  const Instruction& source = frame.source();
  const u64 address = frame.pair(0, lane) + static_cast<s32>(frame.constant(2));
  const bool narrow = source.space == ir::Space::shared || source.space == ir::Space::local;
  std::string text = fmt::format("{} {:#x}", source.is(op::load) ? "from" : "to",
                                 narrow ? static_cast<u32>(address) : address);
  std::vector<u32> data =
      lane_words(frame, address_inputs, source.inputs.size() - address_inputs, lane);
  if (data.empty()) return text;
  if (is_float(source.type)) return text + ": " + decoded(data, source.type);
  data[0] &= low_bits(bits(source.type));
  return fmt::format("{}: {:#x}", text, fmt::join(data, " "));
}

/// The type of a word or a pair of them that has none of its own in the op's signature.
Type other_type(const Instruction& source, char letter) {
  if (letter == 'T') return source.type;
  if (letter == 'd') return Type::f64;
  const bool converts =
      source.is(op::to_f32) || source.is(op::from_f32) || source.is(op::from_f32_stochastic);
  return converts ? Type::f32 : Type::s32;
}

bool converts(const Instruction& source) {
  return source.op->name.starts_with("to_f") || source.op->name.starts_with("from_f");
}

/// Arithmetic on floating-point values, or a conversion from or to them.
bool has_floats(const Instruction& source) {
  return (is_float(source.type) || converts(source)) && !source.op->has(ir::trait::effect);
}

/// The inputs or the results of such an op.
std::vector<std::string> values(const Frame& frame, unsigned lane, std::string_view signature,
                                unsigned operand) {
  const Instruction& source = frame.source();
  std::vector<std::string> texts;
  for (const char letter : signature) {
    const unsigned count = operand_count(letter, source.type);
    const Type type = other_type(source, letter);
    const std::string text = list(lane_words(frame, operand, count, lane), type,
                                  bits(element(type)), is_packed(type) ? 2 : 1);
    if (converts(source)) return {fmt::format("{} {}", name(type), text)};
    texts.push_back(is_packed(type) ? fmt::format("[{}]", text) : text);
    operand += count;
  }
  return texts;
}

bool is_matrix(const Instruction& source) { return source.is(op::mma) || source.is(op::mfma); }

}  // namespace

u32 lane_value(const Frame& frame, unsigned operand, unsigned lane) {
  const Instruction& source = frame.source();
  const bool is_input = operand < frame.step->input_count;
  const unsigned index = is_input ? operand : operand - frame.step->input_count;
  const char letter =
      operand_letter(is_input ? source.op->inputs : source.op->results, source.type, index);
  if (letter == 'k') return frame.constant(operand);
  if (letter == 's' || source.is_scalar()) return *frame.words(operand);
  return letter == 'm' ? frame.mask(operand) >> lane & 1 : frame.words(operand)[lane];
}

std::string decoded(std::span<const u32> words, Type type) {
  const unsigned width = bits(element(type));
  const unsigned stride = is_packed(type) ? width : std::max(width, 32U);
  return list(words, type, stride, words.size() * 32 / stride);
}

std::string note_before(const Frame& frame, unsigned lane) {
  const Instruction& source = frame.source();
  if (is_matrix(source)) return matrix_operands(frame, lane);
  if (source.is_scalar()) return {};
  if (source.is(op::load) || source.is(op::store) || source.is(op::atomic))
    return access(frame, lane);
  if (!has_floats(source)) return {};
  const std::vector<std::string> inputs = values(frame, lane, source.op->inputs, 0);
  if (converts(source)) return inputs[0] + " ";
  return fmt::format("{}({}) ", source.op->name, fmt::join(inputs, ", "));
}

std::string note_after(const Frame& frame, unsigned lane) {
  const Instruction& source = frame.source();
  if (is_matrix(source)) {
    const Type sum = sum_type(source);
    return "-> " + fragment('d', lane_words(frame, frame.result(0), source.results.size(), lane),
                            sum, bits(sum));
  }
  if (source.is_scalar() || !has_floats(source)) return {};
  return fmt::format("-> {}",
                     fmt::join(values(frame, lane, source.op->results, frame.result(0)), ", "));
}

}  // namespace lanewise::trace
