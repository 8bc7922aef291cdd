// The exact result of a cast, for many inputs at once.
#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "src/element_type.h"

namespace lanewise::fuzz {

/// Codes are handled in runs of this many, which fit the first-level cache.
inline constexpr std::size_t chunk = 1024;

inline std::size_t code_bytes(const ElementType& type) { return (type.bits + 7) / 8; }
inline unsigned padding_bits(const ElementType& type) {
  return type.format != nullptr ? type.format->padding_bits : 0;
}

/// Calls `work` with a zero of the unsigned type that has this many bytes.
template <class Work>
auto with_word(std::size_t bytes, Work work) {
  if (bytes == 1) return work(u8{});
  if (bytes == 2) return work(u16{});
  return bytes == 4 ? work(u32{}) : work(u64{});
}

inline u64 load(const std::byte* codes, std::size_t bytes, std::size_t index) {
  return with_word(bytes, [&](auto word) -> u64 {
    std::memcpy(&word, codes + index * sizeof(word), sizeof(word));
    return word;
  });
}

inline void store(std::byte* codes, std::size_t bytes, std::size_t index, u64 code) {
  with_word(bytes,
            [&](auto word) { std::memcpy(codes + index * sizeof(word), &code, sizeof(word)); });
}

void fill(std::byte* codes, std::size_t bytes, std::size_t count, u64 code);

/// Exact, but for integers of 64 bits.
void decode(const ElementType& type, const std::byte* codes, std::size_t count, double* values,
            bool flush = false);
double decode(const ElementType& type, u64 code);
/// An integer saturates, and takes NaN as zero.
u64 encode(const ElementType& type, double value, const numerics::Rules& rules = {});

/// Some cases with one scale. Outputs have the same indices as inputs.
struct Batch {
  std::span<const std::byte> inputs;  ///< Whole threads' worth: zeros fill up around the cases.
  std::size_t first = 0, count = 0;
  u64 scale = 0;
  bool ascending =
      false;  ///< The cases are whole chunks of 32-bit codes, each aligned and in order.
};

struct Conversion {
  ElementType from, to;
  numerics::Rules rules;
  std::optional<ElementType> scale;
  bool divides = false;

  // These describe faults.
  const numerics::Format* through = nullptr;  ///< The value is rounded to this format first.
  bool swaps_pairs = false;
  bool loses_nan = false;  ///< A NaN may give anything.

  /// The scaled values of up to a chunk of inputs. A product is exact, and a quotient lies so close
  /// that it rounds into 32 bits or fewer as the exact one does.
  void values(const std::byte* inputs, std::size_t count, u64 scale_code, double* results) const;
  void apply(const Batch& batch, std::byte* outputs) const;

 private:
  void apply_chunk(const std::byte* inputs, std::size_t count, u64 scale_code,
                   std::byte* outputs) const;
};

}  // namespace lanewise::fuzz
