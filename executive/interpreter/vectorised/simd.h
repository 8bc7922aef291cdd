// Vectors of 16 lanes. The files in this folder are built once for each vector level, and the
// compiler maps these types onto that level's registers.
#pragma once

#include <cstring>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "executive/interpreter/frame.h"

namespace lanewise::executive {

/// A wave is handled in chunks of this many lanes.
constexpr unsigned chunk_lanes = 16;

template <class T, unsigned count = chunk_lanes>
using Vector [[clang::ext_vector_type(count)]] = T;
using Words = Vector<u32>;
using Flags = Vector<bool>;

constexpr Words lane_numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

template <class V = Words>
[[gnu::always_inline]] inline V load_vector(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

template <class V>
[[gnu::always_inline]] inline void store_vector(void* to, V value) {
  std::memcpy(to, &value, sizeof(value));
}

template <class To, class From, unsigned count>
[[gnu::always_inline]] inline Vector<To, count> convert_vector(Vector<From, count> value) {
  return __builtin_convertvector(value, Vector<To, count>);
}

/// The low 16 bits of a lane mask.
[[gnu::always_inline]] inline Flags flags_of(u64 mask) {
  return __builtin_bit_cast(Flags, static_cast<u16>(mask));
}

/// A bit for each lane that is not zero.
template <class T>
[[gnu::always_inline]] inline u64 mask_of(Vector<T> value) {
  return __builtin_bit_cast(u16, __builtin_convertvector(value, Flags));
}

/// Whether any lane is not zero.
template <class T>
[[gnu::always_inline]] inline bool any(Vector<T> value) {
  return __builtin_reduce_or(value) != 0;
}

/// Eight lanes, which AVX2 can permute in one instruction.
using Octet = Vector<u32, 8>;

/// Each lane takes the word that the low three bits of its index pick from a table of 8.
[[gnu::always_inline]] inline Octet look_up_octet(const void* table, Octet index) {
  return __builtin_shufflevector(load_vector<Octet>(table), index);
}

[[gnu::always_inline]] inline Words blend(u64 mask, Words where_set, Words elsewhere) {
  return flags_of(mask) ? where_set : elsewhere;
}

/// Each lane takes the word that the low five bits of its index pick from a table of 32.
[[gnu::always_inline]] inline Words look_up(const void* table, Words index) {
  const auto* words = static_cast<const std::byte*>(table);
#ifdef __AVX512F__
  return __builtin_bit_cast(
      Words,
      _mm512_permutex2var_epi32(_mm512_loadu_si512(words), __builtin_bit_cast(__m512i, index),
                                _mm512_loadu_si512(words + sizeof(Words))));
#elif defined(__AVX2__)
  __m256 halves[2];
  for (unsigned i = 0; i < 2; ++i) {
    const auto part = load_vector<__m256i>(reinterpret_cast<const __m256i*>(&index) + i);
    const auto quarter = [&](unsigned which) {
      return _mm256_permutevar8x32_ps(load_vector<__m256>(words + which * sizeof(__m256)), part);
    };
    const __m256 odd = _mm256_castsi256_ps(_mm256_slli_epi32(part, 28));
    halves[i] = _mm256_blendv_ps(_mm256_blendv_ps(quarter(0), quarter(1), odd),
                                 _mm256_blendv_ps(quarter(2), quarter(3), odd),
                                 _mm256_castsi256_ps(_mm256_slli_epi32(part, 27)));
  }
  return load_vector(halves);
#else
  Words result;
  for (unsigned i = 0; i < chunk_lanes; ++i)
    result[i] = load_vector<u32>(words + index[i] % 32 * sizeof(u32));
  return result;
#endif
}

/// Without them `look_up` goes lane by lane, and unrolling a wave gains nothing.
#ifdef __AVX2__
constexpr bool has_wide_vectors = true;
#else
constexpr bool has_wide_vectors = false;
#endif

/// Whether a chunk takes more than one of the host's vectors.
#ifdef __AVX512F__
constexpr bool splits_chunks = false;
#else
constexpr bool splits_chunks = true;
#endif

/// Calls `visit(i)` for each i below `count`, unrolled.
template <unsigned count, class Visit>
[[gnu::always_inline]] inline void unrolled(Visit visit) {
  [&]<unsigned... i> [[gnu::always_inline]] (std::integer_sequence<unsigned, i...>) {
    ([&] [[gnu::always_inline]] { [[clang::always_inline]] visit(i); }(), ...);
  }(std::make_integer_sequence<unsigned, count>{});
}

[[gnu::always_inline]] inline Words read_chunk(const u32* words, unsigned chunk) {
  return load_vector(words + chunk * chunk_lanes);
}

/// Writes the active lanes of one chunk of a register.
[[gnu::always_inline]] inline void write_chunk(u32* words, unsigned chunk, u64 active,
                                               Words value) {
  // The next op would stall on reading what a masked store wrote, so the compiler must not see
  // that the old value comes from the same place.
  const u32* old = words;
  asm("" : "+r"(old));
  store_vector(words + chunk * chunk_lanes,
               blend(active >> chunk * chunk_lanes, value, read_chunk(old, chunk)));
}

/// Writes the active lanes of a whole register.
template <unsigned chunks>
[[gnu::always_inline]] inline void write_register(u32* words, u64 active,
                                                  const Words (&value)[chunks]) {
  if (active == low_bits(chunks * chunk_lanes)) [[likely]] {
    unrolled<chunks>(
        [&](unsigned chunk) { store_vector(words + chunk * chunk_lanes, value[chunk]); });
  } else {
    unrolled<chunks>([&](unsigned chunk) { write_chunk(words, chunk, active, value[chunk]); });
  }
}

/// Writes one value to the active lanes of a register.
[[gnu::always_inline]] inline void write_uniform(const Frame& frame, unsigned operand, u32 value) {
  u32* words = frame.words(operand);
  if (frame.wave.lockstep) {
    write_register<4>(words, frame.active, {value, value, value, value});
  } else {
    write_register<2>(words, frame.active, {value, value});
  }
}

}  // namespace lanewise::executive
