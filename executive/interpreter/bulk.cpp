#include "executive/interpreter/bulk.h"

#include <cmath>

#include "executive/interpreter/handlers/atomic.h"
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
  std::size_t at = 0;
  const auto combine_words = [&]<class Word>(Word value) {
    for (; at + sizeof(Word) <= bytes && 8 * sizeof(Word) >= bits(type); at += sizeof(Word)) {
      std::memcpy(&value, from + at, sizeof(Word));
      modify<Word>({to + at, sizeof(u32)}, true,
                   [&](Word old) -> Word { return combine(*this, old, value); });
    }
  };
  combine_words(u64{});
  combine_words(u32{});
  combine_words(u16{});
}

}  // namespace lanewise::executive
