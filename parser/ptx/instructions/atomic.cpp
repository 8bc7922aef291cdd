// Atomics and fences.
#include <algorithm>
#include <iterator>

#include "ir/ops/bits.inc"
#include "ir/ops/memory.inc"
#include "parser/ptx/cache_hints.h"

namespace lanewise::parser::ptx {
namespace {

/// A vector of 16-bit values is worked on in pairs.
Type unit_type(const DataType& type, unsigned count) {
  if (count == 1 || type.bits != 16) return type.type;
  return type.type == Type::f16 ? Type::f16x2 : Type::bf16x2;
}

std::vector<Operand> read_units(Context& c, unsigned index, unsigned count) {
  std::vector<Operand> words = c.read_words(index, c.type(), count);
  if (unit_type(c.type(), count) == c.type().type) return words;
  for (std::size_t i = 0; i < count / 2; ++i)
    words[i] = c.ir.pack(std::span(words).subspan(2 * i, 2), 16);
  words.resize(count / 2);
  return words;
}

void write_units(Context& c, const Value& old, unsigned count) {
  if (c.operand(0).text == "_") return;
  const std::vector<Operand> words = c.written_words(0, c.type(), count);
  const std::size_t per_word = words.size() / old.size();
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Operand word = old[i / per_word];
    c.ir.assign(words[i], i % per_word == 0 ? word : c.ir.compute(op::shr, Type::u32, {word, 16}));
  }
}

/// `atom` has a result, and `red` has none.
template <bool has_result>
void atomic(Context& c) {
  const unsigned first = has_result ? 1 : 0, count = c.vector_size();
  const DataType& type = c.type();
  const auto how =
      static_cast<ir::Combine>(c.which("add|-|min|max|and|or|xor|inc|dec|exch|cas").value_or(0));
  if (type.bits == 128 && c.has("sys")) c.require({90, 84}, ".sys with .b128");
  ir::Address address = c.address(first, c.space());
  if (count > 1) address.space = ir::Space::global;
  std::vector<Operand> values = read_units(c, first + 1, count);
  const Value old = c.ir.temporary(values.size());
  if (how == ir::Combine::compare_exchange) {
    std::ranges::copy(c.in(first + 2), std::back_inserter(values));
  } else {
    read_cache_hints(c, first + 2);
  }
  ir::Mode mode = c.mode();
  mode.flush_inputs = mode.flush_outputs =
      type.type == Type::f32 && address.space != ir::Space::shared;
  ir::Instruction& instruction =
      c.ir.access(op::atomic, unit_type(type, count), address, count * type.bytes()).with(how);
  instruction.mode = mode;
  instruction.results.assign(old.begin(), old.end());
  instruction.inputs.insert(instruction.inputs.end(), values.begin(), values.end());
  if (has_result) write_units(c, old, count);
}

/// A block runs on one host thread, so a fence within it orders nothing new.
void fence(Context& c) {
  if (!c.has("cta")) c.ir.emit(op::fence);
}

constexpr Form forms[] = {
    {"atom ~{$order} ~{$scope} {global|$anyshared} {$hint} and|or|xor b32|b64@32:31",
     "T * T b64?",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} {$hint} add u32|s32|u64|f32@20:20|f64@60:50",
     "T * T b64?",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} {$hint} inc|dec u32",
     "T * T b64?",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} {$hint} min|max u32|s32|u64@32:31|s64@32:31",
     "T * T b64?",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} {$hint} add noftz "
     "f16@70:63|f16x2@60:62|bf16@90:78|bf16x2@90:78",
     "T * T b64?",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} {$hint} exch b32|b64|b128@90:83",
     "T * T b64?",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} cas b16@70:63|b32|b64|b128@90:83",
     "T * T T",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global} {$hint} add v2|v4 f32",
     "T * T b64?",
     {90, 81},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global} {$hint} add|min|max noftz $vector f16|bf16",
     "T * T b64?",
     {90, 81},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global} {$hint} add|min|max noftz v2|v4 f16x2|bf16x2",
     "T * T b64?",
     {90, 81},
     atomic<true>},
    {"red ~{$release} ~{$scope} {global|$anyshared} {$hint} and|or|xor b32|b64@32:31",
     "* T b64?",
     {},
     atomic<false>},
    {"red ~{$release} ~{$scope} {global|$anyshared} {$hint} add u32|s32|u64|f32@20:20|f64@60:50",
     "* T b64?",
     {},
     atomic<false>},
    {"red ~{$release} ~{$scope} {global|$anyshared} {$hint} inc|dec u32",
     "* T b64?",
     {},
     atomic<false>},
    {"red ~{$release} ~{$scope} {global|$anyshared} {$hint} min|max u32|s32|u64@32:31|s64@32:31",
     "* T b64?",
     {},
     atomic<false>},
    {"red ~{$release} ~{$scope} {global|$anyshared} {$hint} add noftz "
     "f16@70:63|f16x2@60:62|bf16@90:78|bf16x2@90:78",
     "* T b64?",
     {},
     atomic<false>},
    {"red ~{$release} ~{$scope} {global} {$hint} add v2|v4 f32",
     "* T b64?",
     {90, 81},
     atomic<false>},
    {"red ~{$release} ~{$scope} {global} {$hint} add|min|max noftz $vector f16|bf16",
     "* T b64?",
     {90, 81},
     atomic<false>},
    {"red ~{$release} ~{$scope} {global} {$hint} add|min|max noftz v2|v4 f16x2|bf16x2",
     "* T b64?",
     {90, 81},
     atomic<false>},
    {"membar ~cta|gl|sys@20:20", "", {}, fence},
    {"fence ~{sc|acq_rel|acquire|release} ~$scope", "", {70, 60}, fence},
};

}  // namespace

std::span<const Form> atomic_forms() { return forms; }

}  // namespace lanewise::parser::ptx
