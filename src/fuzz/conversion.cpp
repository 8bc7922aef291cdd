#include "src/fuzz/conversion.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "executive/numerics/convert_array.h"

namespace lanewise::fuzz {
namespace {

using numerics::Format;
using numerics::Rounding;

void convert_codes(const void* inputs, const Format& from, void* outputs, const Format& to,
                   std::size_t count, const numerics::Rules& rules = {}) {
  convert_array({static_cast<const std::byte*>(inputs), count * storage_bytes(from)}, from,
                {static_cast<std::byte*>(outputs), count * storage_bytes(to)}, to, rules);
}

double round_to_whole(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::toward_zero:
      return std::trunc(value);
    case Rounding::down:
      return std::floor(value);
    case Rounding::up:
      return std::ceil(value);
    case Rounding::nearest_away:
      return std::round(value);
    case Rounding::odd:
      return std::trunc(value / 2) * 2 == value
                 ? value
                 : std::trunc(value / 2) * 2 + std::copysign(1, value);
    default:
      return std::nearbyint(value);
  }
}

}  // namespace

void fill(std::byte* codes, std::size_t bytes, std::size_t count, u64 code) {
  with_word(bytes, [&]<class Word>(Word) {
    std::fill_n(reinterpret_cast<Word*>(codes), count, static_cast<Word>(code));
  });
}

void decode(const ElementType& type, const std::byte* codes, std::size_t count, double* values,
            bool flush) {
  if (type.format != nullptr)
    return convert_codes(codes, *type.format, values, numerics::f64, count,
                         {.flush_inputs = flush});
  const unsigned unused = 64 - type.bits;
  for (std::size_t i = 0; i < count; ++i) {
    const u64 top = load(codes, code_bytes(type), i) << unused;
    values[i] = type.is_signed ? static_cast<double>(static_cast<s64>(top) >> unused)
                               : static_cast<double>(top >> unused);
  }
}

double decode(const ElementType& type, u64 code) { return static_cast<double>(type.value(code)); }

u64 encode(const ElementType& type, double value, const numerics::Rules& rules) {
  if (type.format != nullptr)
    return convert(std::bit_cast<u64>(value), numerics::f64, *type.format, rules);
  if (std::isnan(value)) return 0;
  const u64 largest = low_bits(type.bits - (type.is_signed ? 1 : 0));
  const double limit = static_cast<double>(largest) + 1;
  const double whole = std::max(round_to_whole(value, rules.rounding), type.is_signed ? -limit : 0);
  if (whole >= limit) return largest;
  return (whole < 0 ? -static_cast<u64>(-whole) : static_cast<u64>(whole)) & low_bits(type.bits);
}

void Conversion::values(const std::byte* inputs, std::size_t count, u64 scale_code,
                        double* results) const {
  decode(from, inputs, count, results, rules.flush_inputs);
  if (!scale) return;
  const double factor = decode(*scale, scale_code);
  for (double& value : std::span(results, count)) {
    const double scaled = divides ? value / factor : value * factor;
    // Hosts differ in the NaNs that they make.
    const double nan = std::isnan(value) ? value : std::numeric_limits<double>::quiet_NaN();
    value = std::isnan(scaled) ? nan : scaled;
  }
}

void Conversion::apply_chunk(const std::byte* inputs, std::size_t count, u64 scale_code,
                             std::byte* outputs) const {
  if (from.format != nullptr && to.format != nullptr && !scale && through == nullptr)
    return convert_codes(inputs, *from.format, outputs, *to.format, count, rules);
  std::array<double, chunk> wide;  // NOLINT(*-member-init): only what is filled is used
  values(inputs, count, scale_code, wide.data());
  if (through != nullptr) {
    std::array<u32, chunk> narrow;  // NOLINT(*-member-init): likewise
    convert_codes(wide.data(), numerics::f64, narrow.data(), *through, count);
    convert_codes(narrow.data(), *through, wide.data(), numerics::f64, count);
  }
  numerics::Rules last = rules;
  last.flush_inputs = false;
  if (to.format != nullptr)
    return convert_codes(wide.data(), numerics::f64, outputs, *to.format, count, last);
  for (std::size_t i = 0; i < count; ++i)
    store(outputs, code_bytes(to), i, encode(to, wide[i], last));
}

void Conversion::apply(const Batch& batch, std::byte* outputs) const {
  const std::size_t in_bytes = code_bytes(from), out_bytes = code_bytes(to);
  std::array<u64, chunk> gathered;  // NOLINT(*-member-init): only what is filled is used
  auto* const spare = reinterpret_cast<std::byte*>(gathered.data());
  for (std::size_t at = batch.first, end = at + batch.count; at < end; at += chunk) {
    const std::size_t count = std::min(chunk, end - at);
    const std::byte* inputs = batch.inputs.data() + at * in_bytes;
    std::byte* const results = outputs + at * out_bytes;
    if (swaps_pairs) {
      for (std::size_t i = 0; i < count; ++i)
        store(spare, in_bytes, i, load(batch.inputs.data(), in_bytes, (at + i) ^ 1));
      inputs = spare;
    } else if (batch.ascending) {
      // A conversion keeps order, so if a chunk's ends have one result, so has all between them.
      store(spare, in_bytes, 0, load(inputs, in_bytes, 0));
      store(spare, in_bytes, 1, load(inputs, in_bytes, count - 1));
      apply_chunk(spare, 2, batch.scale, results);
      if (const u64 code = load(results, out_bytes, 0); code == load(results, out_bytes, 1)) {
        fill(results, out_bytes, count, code);
        continue;
      }
    }
    apply_chunk(inputs, count, batch.scale, results);
  }
}

}  // namespace lanewise::fuzz
