#include "executive/interpreter/bulk.h"

#include <atomic>
#include <cmath>

#include "executive/semantics/combine.h"

namespace lanewise::executive {
namespace {

using ir::Type;

/// Combines the elements of one 64-bit word.
template <Type type>
u64 combine_word(const Reduction& reduction, u64 old, u64 value) {
  ir::Mode mode{.flush_inputs = reduction.flushes, .flush_outputs = reduction.flushes};
  if constexpr (type == Type::f64) {
    // An H100 passes on a NaN as it is, the new one first.
    if (std::isnan(std::bit_cast<double>(value))) return value;
    if (std::isnan(std::bit_cast<double>(old))) return old;
    mode.nan = ir::NanRule::propagate;
  }
  u64 result = 0;
  for (unsigned shift = 0; shift < 64; shift += bits(type)) {
    const auto part = [&](u64 word) { return word >> shift & low_bits(bits(type)); };
    result |= semantics::combine_bits<type>(reduction.how, mode, part(old), part(value)) << shift;
  }
  return result;
}

template <Type... types>
auto combiner(Type wanted) {
  u64 (*found)(const Reduction&, u64, u64) = nullptr;
  ((found = wanted == types ? combine_word<types> : found), ...);
  return found;
}

}  // namespace

void Reduction::operator()(std::byte* to, const std::byte* from, std::size_t bytes) const {
  const auto combine = combiner<Type::u32, Type::s32, Type::u64, Type::s64, Type::f16, Type::bf16,
                                Type::f32, Type::f64>(type);
  for (std::size_t at = 0; at < bytes; at += sizeof(u64)) {
    u64 value = 0;
    std::memcpy(&value, from + at, sizeof(value));
    const std::atomic_ref cell(*reinterpret_cast<u64*>(to + at));
    u64 old = cell.load();
    while (!cell.compare_exchange_weak(old, combine(*this, old, value))) {
    }
  }
}

}  // namespace lanewise::executive
