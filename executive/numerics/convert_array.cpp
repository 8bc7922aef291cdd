#include "convert_array.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace lanewise::numerics {
namespace {

struct Job {
  const std::byte* input;
  std::byte* output;
  const std::uint32_t* random;  ///< Null unless the rounding is stochastic.
  std::size_t count;
  Format from, to;
  Rules rules;
};

template <class Word, std::size_t bytes = sizeof(Word)>
[[gnu::always_inline]] inline void read(Word* words, const std::byte* codes, std::size_t size,
                                        std::size_t count) {
  if constexpr (bytes > 1) {
    if (size < bytes) return read<Word, bytes / 2>(words, codes, size, count);
  }
  for (std::size_t i = 0; i < count; ++i) {
    Word word = 0;
    std::memcpy(&word, codes + i * bytes, bytes);
    words[i] = word;
  }
}

template <class Word, std::size_t bytes = sizeof(Word)>
[[gnu::always_inline]] inline void write(const Word* words, std::byte* codes, std::size_t size,
                                         std::size_t count) {
  if constexpr (bytes > 1) {
    if (size < bytes) return write<Word, bytes / 2>(words, codes, size, count);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Word word = words[i];
    std::memcpy(codes + i * bytes, &word, bytes);
  }
}

/// Works through a buffer of whole words, so that one loop serves every pair of sizes.
template <class Word>
[[gnu::always_inline]] inline void convert_as(const Job& job, const Rules rules) {
  const Format from = job.from, to = job.to;
  constexpr std::size_t batch = 512;
  static constexpr std::array<std::uint32_t, batch> zeros{};
  const std::size_t from_size = storage_bytes(job.from), to_size = storage_bytes(job.to);
  std::array<Word, batch> words;  // NOLINT(*-member-init): each batch fills what it uses
  for (std::size_t done = 0; done < job.count; done += batch) {
    const std::size_t count = std::min(batch, job.count - done);
    const std::uint32_t* random = job.random != nullptr ? job.random + done : zeros.data();
    read(words.data(), job.input + done * from_size, from_size, count);
#pragma clang loop vectorize_width(16)
    for (std::size_t i = 0; i < count; ++i) {
      words[i] = convert(words[i], from, to, rules, random[i]);
    }
    write(words.data(), job.output + done * to_size, to_size, count);
  }
}

[[gnu::always_inline]] inline void run(const Job& job) {
  if (job.from.bits() > 32 || job.to.bits() > 32) {
    convert_as<std::uint64_t>(job, job.rules);
  } else if (job.rules.rounding == Rounding::nearest_even && !job.rules.flush_inputs &&
             !job.rules.flush_outputs) {
    // With these rules known, the loop is half as long.
    convert_as<std::uint32_t>(job, {.overflow = job.rules.overflow, .nan = job.rules.nan});
  } else {
    convert_as<std::uint32_t>(job, job.rules);
  }
}

#ifdef __x86_64__
[[gnu::target("arch=x86-64-v3")]] void run_avx2(const Job& job) { run(job); }
[[gnu::target("arch=x86-64-v4"), clang::min_vector_width(512)]] void run_avx512(const Job& job) {
  run(job);
}
constexpr std::array runners{run, run_avx2, run_avx512};
#else
constexpr std::array runners{run};
#endif

}  // namespace

void convert_array(std::span<const std::byte> input, const Format& from,
                   std::span<std::byte> output, const Format& to, const Rules& rules,
                   std::span<const std::uint32_t> random, VectorLevel level) {
  const std::size_t count = input.size() / storage_bytes(from);
  const bool stochastic = rules.rounding == Rounding::stochastic;
  if (input.size() != count * storage_bytes(from) || output.size() != count * storage_bytes(to) ||
      (stochastic && random.size() != count)) {
    throw std::invalid_argument("convert_array: the arrays do not hold the same number of values");
  }
  if (level > best_vector_level()) {
    throw std::invalid_argument("convert_array: this processor lacks the vector level");
  }
  runners.at(static_cast<std::size_t>(level))(
      {input.data(), output.data(), stochastic ? random.data() : nullptr, count, from, to, rules});
}

}  // namespace lanewise::numerics
