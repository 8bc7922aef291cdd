// Times the exact .approx functions beside inexact vector routines: glibc's, and the processor's
// division and square root. Both use AVX2, on an array in the first-level cache.
#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

#include "executive/semantics/special_function.h"

namespace lanewise::semantics {
namespace {

constexpr Mode ftz{.flush_inputs = true, .flush_outputs = true};

/// The interpreter takes 16 lanes at a time, and glibc's routines 8.
template <unsigned lanes>
using Width = std::integral_constant<unsigned, lanes>;

template <unsigned width, class Function>
void approximate(benchmark::State& state, Width<width> /*lanes*/, Function function) {
  alignas(64) std::array<F32, 2048> inputs{}, results{};
  std::mt19937 random(1);
  for (F32& input : inputs) input = from_host(std::uniform_real_distribution(0.01F, 6.0F)(random));
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(inputs);
#pragma clang loop vectorize_width(width) interleave_count(1)
    for (std::size_t i = 0; i < inputs.size(); ++i) results[i].bits = function(inputs[i]).bits;
    benchmark::DoNotOptimize(results);
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(inputs));
}

#define LANEWISE_BESIDE(name, ours, theirs)                                              \
  BENCHMARK_CAPTURE(approximate, name##_exact, Width<16>{}, [](F32 a) { return ours; }); \
  BENCHMARK_CAPTURE(approximate, name##_inexact, Width<8>{}, [](F32 a) {                 \
    const float x = host(a);                                                             \
    return from_host(theirs);                                                            \
  })

LANEWISE_BESIDE(ex2, sfu_exp2(ftz, a), std::exp(x * 0.693147F));
LANEWISE_BESIDE(lg2, sfu_log2(ftz, a), std::log(x) * 1.442695F);
LANEWISE_BESIDE(sin, sfu_sin(a), std::sin(x));
LANEWISE_BESIDE(cos, sfu_cos(a), std::cos(x));
LANEWISE_BESIDE(tanh, sfu_tanh(a), 1 - 2 / (std::exp(2 * x) + 1));
LANEWISE_BESIDE(rcp, sfu_rcp(a), 1 / x);
LANEWISE_BESIDE(sqrt, sfu_sqrt(ftz, a), std::sqrt(x));
LANEWISE_BESIDE(rsqrt, sfu_rsqrt(ftz, a), 1 / std::sqrt(x));

}  // namespace
}  // namespace lanewise::semantics
