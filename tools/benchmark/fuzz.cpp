// Times a 64th of a sweep of f32, on one thread.
#include "src/fuzz/fuzz.h"

#include <benchmark/benchmark.h>

#include "src/read_file.h"

namespace lanewise {
namespace {

void fuzz_cast(benchmark::State& state, const char* kernel, const char* to) {
  const fuzz::Options options{.from = "f32", .to = to};
  const fuzz::Subject subject = fuzz::kernel_subject(
      read_file(LANEWISE_SOURCE_DIR "/examples/casts.ptx", 1 << 20), {.kernel = kernel}, options);
  u64 cases = 0;
  while (state.KeepRunning()) cases += sweep(options, {&subject, 1}, {1, 64, 1}).cases;
  state.SetItemsProcessed(cases);
}

BENCHMARK_CAPTURE(fuzz_cast, right, "to_bf16", "bf16");
BENCHMARK_CAPTURE(fuzz_cast, mostly_wrong, "to_e4m3", "e4m3fnuz");

}  // namespace
}  // namespace lanewise
