// Atomics and fences.
#include <algorithm>
#include <iterator>

#include "ir/ops/memory.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

/// `atom` has a result, and `red` has none.
template <bool has_result>
void atomic(Context& c) {
  const unsigned first = has_result ? 1 : 0;
  const DataType& type = c.type();
  const auto how =
      static_cast<ir::Combine>(c.which("add|-|min|max|and|or|xor|inc|dec|exch|cas").value_or(0));
  const ir::Address address = c.address(first, c.space());
  const Value result = has_result ? c.out() : c.ir.temporary(type.words());
  std::vector<Operand> values = c.read_words(first + 1, type, 1);
  if (how == ir::Combine::compare_exchange)
    std::ranges::copy(c.in(first + 2), std::back_inserter(values));
  ir::Mode mode = c.mode();
  mode.flush_inputs = mode.flush_outputs =
      type.type == Type::f32 && address.space != ir::Space::shared;
  ir::Instruction& instruction =
      c.ir.access(op::atomic, type.type, address, type.bytes()).with(how);
  instruction.mode = mode;
  instruction.results.assign(result.begin(), result.end());
  instruction.inputs.insert(instruction.inputs.end(), values.begin(), values.end());
}

/// A block runs on one host thread, so a fence within it orders nothing new.
void fence(Context& c) {
  if (!c.has("cta")) c.ir.emit(op::fence);
}

constexpr Form forms[] = {
    {"atom ~{$order} ~{$scope} {global|$anyshared} and|or|xor|exch b32|b64",
     "T * T",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} cas b16@70:63|b32|b64",
     "T * T T",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} add u32|s32|u64|f32|f64@60:50",
     "T * T",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} inc|dec u32", "T * T", {}, atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} min|max u32|s32|u64|s64",
     "T * T",
     {},
     atomic<true>},
    {"atom ~{$order} ~{$scope} {global|$anyshared} add noftz "
     "f16@70:63|f16x2@60:62|bf16@90:78|bf16x2@90:78",
     "T * T",
     {},
     atomic<true>},
    {"red ~{$order} ~{$scope} {global|$anyshared} and|or|xor b32|b64", "* T", {}, atomic<false>},
    {"red ~{$order} ~{$scope} {global|$anyshared} add u32|s32|u64|f32|f64@60:50",
     "* T",
     {},
     atomic<false>},
    {"red ~{$order} ~{$scope} {global|$anyshared} inc|dec u32", "* T", {}, atomic<false>},
    {"red ~{$order} ~{$scope} {global|$anyshared} min|max u32|s32|u64|s64",
     "* T",
     {},
     atomic<false>},
    {"red ~{$order} ~{$scope} {global|$anyshared} add noftz "
     "f16@70:63|f16x2@60:62|bf16@90:78|bf16x2@90:78",
     "* T",
     {},
     atomic<false>},
    {"membar ~cta|gl|sys", "", {}, fence},
    {"fence ~{sc|acq_rel} ~$scope", "", {70, 60}, fence},
};

}  // namespace

std::span<const Form> atomic_forms() { return forms; }

}  // namespace lanewise::parser::ptx
