// Times the fixed costs of the API, the converter, and single instructions in a loop.
#include <benchmark/benchmark.h>

#include <random>

#include "executive/numerics/convert_array.h"
#include "ir/base.h"
#include "lanewise/lanewise.h"

namespace lanewise {
namespace {

constexpr u32 rounds = 1000;

/// A kernel that runs `body` in a loop. %a and %b hold values near 1 in most formats.
std::string looping(std::string_view body) {
  return fmt::format(R"(.version 8.7
.target sm_90
.address_size 64
.entry k(.param .u64 data, .param .u32 rounds) {{
  .reg .pred %p;
  .reg .b16 %h;
  .reg .b32 %a, %b, %c, %left, %i, %r<4>;
  .reg .b64 %at, %d;
  .shared .align 16 .b8 tile[16384];
  ld.param.u64 %at, [data];
  ld.param.u32 %left, [rounds];
  mov.u32 %i, %tid.x;
  mad.wide.u32 %at, %i, 16, %at;
  add.u32 %a, %i, 0x3f803c00;
  ld.global.u32 %b, [%at];
  add.u32 %b, %b, %a;
  mov.u32 %c, tile;
  mad.lo.u32 %i, %i, 64, %c;
  mov.u32 %c, %b;
again:
  {}
  sub.u32 %left, %left, 1;
  setp.ne.u32 %p, %left, 0;
  @%p bra again;
  st.global.u32 [%at+4], %c;
}})",
                     body);
}

void launch(benchmark::State& state) {
  const Device device;
  const Kernel kernel =
      device.load(Image(".version 8.7\n.target sm_90\n.address_size 64\n.entry k() { ret; }"))
          .kernel("k");
  for ([[maybe_unused]] auto round : state)
    kernel.launch({{1}, {static_cast<u32>(state.range(0))}}, {});
}
BENCHMARK(launch)->Arg(1)->Arg(256)->ArgName("threads");

void load(benchmark::State& state) {
  std::string body;
  for (s64 i = 0; i < state.range(0); ++i) {
    body += fmt::format("ld.global.f32 %r1, [%at+{}];\n\tfma.rn.f32 %c, %r1, %a, %c;\n\t", 4 * i);
  }
  const std::string text = looping(body);
  const Device device;
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(device.load(Image(text)).kernel("k"));
  state.SetBytesProcessed(state.iterations() * static_cast<s64>(text.size()));
}
BENCHMARK(load)->Arg(10)->Arg(1000)->Arg(100'000)->ArgName("statement pairs");

void convert(benchmark::State& state, const numerics::Format& from, const numerics::Format& to) {
  constexpr s64 count = 1 << 16;
  std::vector<std::byte> input(count * storage_bytes(from)), output(count * storage_bytes(to));
  std::mt19937 random(1);
  for (std::byte& byte : input) byte = static_cast<std::byte>(random());
  for ([[maybe_unused]] auto round : state) convert_array(input, from, output, to);
  state.SetItemsProcessed(state.iterations() * count);
}
BENCHMARK_CAPTURE(convert, f32_to_e4m3, numerics::f32, numerics::e4m3);
BENCHMARK_CAPTURE(convert, e2m1_to_bf16, numerics::e2m1, numerics::bf16);
BENCHMARK_CAPTURE(convert, f64_to_f16, numerics::f64, numerics::f16);

/// An item is one lane's run of the instruction, with its share of the loop.
void instruction(benchmark::State& state, std::string_view text) {
  constexpr u32 threads = 256, copies = 8;
  std::string body;
  for (u32 i = 0; i < copies; ++i) body += text;
  const Device device;
  const Buffer data = device.allocate(threads * 16);
  const Kernel kernel = device.load(Image(looping(body))).kernel("k");
  for ([[maybe_unused]] auto round : state) kernel.launch({{1}, {threads}}, {data, rounds});
  state.SetItemsProcessed(state.iterations() * threads * rounds * copies);
}
BENCHMARK_CAPTURE(instruction, add_u32, "add.u32 %c, %c, %b;");
BENCHMARK_CAPTURE(instruction, div_u32, "div.u32 %c, %a, %c;");
BENCHMARK_CAPTURE(instruction, fma_f32, "fma.rn.f32 %c, %a, %b, %c;");
BENCHMARK_CAPTURE(instruction, fma_ftz_f32, "fma.rn.ftz.f32 %c, %a, %b, %c;");
BENCHMARK_CAPTURE(instruction, fma_rz_f32, "fma.rz.f32 %c, %a, %b, %c;");
BENCHMARK_CAPTURE(instruction, max_f32, "max.f32 %c, %a, %c;");
BENCHMARK_CAPTURE(instruction, fma_f16x2, "fma.rn.f16x2 %c, %a, %b, %c;");
BENCHMARK_CAPTURE(instruction, fma_bf16x2, "fma.rn.bf16x2 %c, %a, %b, %c;");
BENCHMARK_CAPTURE(instruction, ex2_f32, "ex2.approx.ftz.f32 %c, %c;");
BENCHMARK_CAPTURE(instruction, cvt_bf16x2, "cvt.rn.bf16x2.f32 %c, %c, %a;");
BENCHMARK_CAPTURE(instruction, cvt_e4m3x2,
                  "cvt.rn.satfinite.e4m3x2.f32 %h, %c, %a; mov.b32 %c, {%h, %h};");
BENCHMARK_CAPTURE(instruction, shfl, "shfl.sync.bfly.b32 %c, %c, 1, 31, -1;");
BENCHMARK_CAPTURE(instruction, ballot, "setp.gt.u32 %p, %c, %a; vote.sync.ballot.b32 %c, %p, -1;");
BENCHMARK_CAPTURE(instruction, ld_global_v4, "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%at];");
BENCHMARK_CAPTURE(instruction, ld_shared_strided, "ld.shared.u32 %c, [%i];");
BENCHMARK_CAPTURE(instruction, st_shared_strided, "st.shared.u32 [%i], %c;");
BENCHMARK_CAPTURE(instruction, atom_global, "atom.global.add.u32 %c, [%at], 1;");
BENCHMARK_CAPTURE(instruction, atom_shared, "atom.shared.add.f32 %c, [%i], %a;");
BENCHMARK_CAPTURE(instruction, barrier, "bar.sync 0;");

}  // namespace
}  // namespace lanewise
