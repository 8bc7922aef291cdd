// Times modules and grids of two sizes, ten times apart, and the cost of the precision report. A
// rate that holds at the larger size shows that the cost grows no faster than the job.
#include <benchmark/benchmark.h>

#include "ir/base.h"
#include "lanewise/lanewise.h"
#include "lanewise/precision.h"

namespace lanewise {
namespace {

/// In a pattern, {0} is the copy's number and {1} the next.
std::string repeated(s64 count, std::string_view pattern) {
  std::string text;
  for (s64 i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

std::string module_text(std::string_view before, std::string_view body) {
  return fmt::format(R"(.version 8.7
.target sm_90
.address_size 64
.func f0() {{ ret; }}
{}
.entry k(.param .u64 data) {{
  .reg .b32 %r<100000>; .reg .b16 %h; .reg .b64 %at; .reg .pred %p;
  ld.param.u64 %at, [data];
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x;
  mad.lo.u32 %r0, %r0, 256, %r1;
  mad.wide.u32 %at, %r0, 4, %at;
  ld.global.u32 %r0, [%at];
  setp.eq.u32 %p, %r0, 9;
  {}
  st.global.u32 [%at], %r0;
}})",
                     before, body);
}

void module_size(benchmark::State& state, const char* before, const char* first, const char* then) {
  const s64 count = state.range();
  const std::string text =
      module_text(repeated(count, before), repeated(count, first) + repeated(count, then));
  const Device device;
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(device.load(Image(text)).kernel("k"));
  state.SetItemsProcessed(state.iterations() * count);
}

void grid_size(benchmark::State& state, bool reported, const char* body) {
  Settings settings = Settings::from_environment();
  settings.threads = 1;
  if (reported) settings.precision = std::make_shared<PrecisionReport>();
  const Device device(settings);
  const Kernel kernel = device.load(Image(module_text("", body))).kernel("k");
  const auto blocks = static_cast<u32>(state.range());
  const Buffer data = device.allocate(sizeof(float) * 256 * blocks);
  std::ranges::fill(data.as<float>(), 1.5F);
  for ([[maybe_unused]] auto _ : state) kernel.launch({{blocks}, {256}}, {data});
  state.SetItemsProcessed(state.iterations() * 256 * blocks);
}

constexpr const char* arithmetic = "fma.rn.f32 %r1, %r0, %r0, %r0; fma.rn.f32 %r0, %r1, 0.2, 0.75;";
constexpr const char* narrowing = "cvt.rn.f16.f32 %h, %r0; cvt.f32.f16 %r0, %h;";
constexpr const char* matrix =
    "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%r1, %r2, %r3, %r4}, "
    "{%r0, %r0, %r0, %r0}, {%r0, %r0}, {%r0, %r0, %r0, %r0};";

#define LANEWISE_AT_TWO_SIZES(...) \
  BENCHMARK_CAPTURE(__VA_ARGS__)->Arg(1000)->Arg(10'000)->Unit(benchmark::kMillisecond)

LANEWISE_AT_TWO_SIZES(module_size, straight, "", "mad.lo.u32 %r0, %r0, %r0, {0};\n", "");
LANEWISE_AT_TWO_SIZES(module_size, branches, "", "@%p bra L{0}; add.u32 %r0, %r0, 1; L{0}:\n", "");
LANEWISE_AT_TWO_SIZES(module_size, all_live, "",
                      "add.u32 %r{1}, %r0, {0}; @%p bra L{0}; xor.b32 %r0, %r0, 1; L{0}:\n",
                      "add.u32 %r0, %r0, %r{1};\n");
LANEWISE_AT_TWO_SIZES(module_size, kernels, ".entry k{0}() {{ ret; }}\n", "", "");
LANEWISE_AT_TWO_SIZES(module_size, calls, ".func f{1}() {{ call f{0}; }}\n", "call f{1};\n", "");
LANEWISE_AT_TWO_SIZES(grid_size, arithmetic, false, arithmetic);
LANEWISE_AT_TWO_SIZES(grid_size, arithmetic_reported, true, arithmetic);
LANEWISE_AT_TWO_SIZES(grid_size, narrowing, false, narrowing);
LANEWISE_AT_TWO_SIZES(grid_size, narrowing_reported, true, narrowing);
LANEWISE_AT_TWO_SIZES(grid_size, matrix, false, matrix);
LANEWISE_AT_TWO_SIZES(grid_size, matrix_reported, true, matrix);

}  // namespace
}  // namespace lanewise
