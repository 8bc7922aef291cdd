// Times the drop-in libraries, called as a C client calls them.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <vector>

#include "ir/base.h"
#include "src/ocelot/ocelot.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cuInit(unsigned);
int cuDevicePrimaryCtxRetain(void**, int);
int cuCtxSetCurrent(void*);
int cuModuleLoadData(void**, const void*);
int cuModuleGetFunction(void**, void*, const char*);
int cuModuleUnload(void*);
int cuLaunchKernel(void*, int, int, int, int, int, int, int, void*, void**, void**);
int cuMemGetInfo_v2(std::size_t*, std::size_t*);
int cuMemAlloc_v2(void**, std::size_t);
int cuMemFree_v2(void*);
}
// NOLINTEND(readability-identifier-naming)

namespace lanewise {
namespace {

constexpr const char* empty = ".version 8.7\n.target sm_90\n.address_size 64\n.entry k() { ret; }";

void check(int status) {
  if (status != 0) fail(ErrorKind::internal, "a call of the driver gave {}", status);
}

void start_driver() {
  void* context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
}

/// One element for each thread of c = a b, where a row of a has `depth` elements and one of b has
/// 256. It is written as tinygrad writes PTX: a register for each value, and `unrolled` terms a
/// round.
struct Product {
  static constexpr int columns = 256;
  int depth, unrolled;

  [[nodiscard]] s64 instructions_per_thread() const {
    return 14 + s64{depth} / unrolled * (3 * unrolled + 5);
  }

  [[nodiscard]] std::string text() const {
    std::string terms;
    for (int i = 0; i < unrolled; ++i) {
      terms += fmt::format(
          "\tld.global.f32\t%val_f32_{0}, [%bidx_u64_0+{2}];\n"
          "\tld.global.f32\t%val_f32_{1}, [%bidx_u64_1+{3}];\n"
          "\tfma.rn.f32\t%reg_f32_0, %val_f32_{0}, %val_f32_{1}, %reg_f32_0;\n",
          2 * i, 2 * i + 1, 4 * i, 4 * columns * i);
    }
    return fmt::format(R"(.version 7.8
.target sm_90
.address_size 64
.visible .entry k(.param .u64 data0, .param .u64 data1, .param .u64 data2) {{
  .reg .u64 %dat_u64_<3>, %bidx_u64_<3>;
  .reg .f32 %val_f32_<{0}>, %reg_f32_0;
  .reg .s32 %gidx0, %lidx0, %alu_s32_0, %ridx_s32_0;
  .reg .pred %alu_pred_0;
  ld.param.u64 %dat_u64_0, [data0+0];
  ld.param.u64 %dat_u64_1, [data1+0];
  ld.param.u64 %dat_u64_2, [data2+0];
  mov.u32 %gidx0, %ctaid.x;
  mov.u32 %lidx0, %tid.x;
  mul.lo.s32 %alu_s32_0, %gidx0, {1};
  mad.wide.s32 %bidx_u64_0, %alu_s32_0, 4, %dat_u64_1;
  mad.wide.s32 %bidx_u64_1, %lidx0, 4, %dat_u64_2;
  mov.b32 %reg_f32_0, 0f00000000;
  mov.u32 %ridx_s32_0, 0;
LOOP:
{2}  add.s64 %bidx_u64_0, %bidx_u64_0, {3};
  add.s64 %bidx_u64_1, %bidx_u64_1, {4};
  add.s32 %ridx_s32_0, %ridx_s32_0, {5};
  setp.lt.s32 %alu_pred_0, %ridx_s32_0, {1};
  @%alu_pred_0 bra LOOP;
  mad.lo.s32 %alu_s32_0, %gidx0, {6}, %lidx0;
  mad.wide.s32 %bidx_u64_2, %alu_s32_0, 4, %dat_u64_0;
  st.global.f32 [%bidx_u64_2+0], %reg_f32_0;
  ret;
}})",
                       2 * unrolled, depth, terms, 4 * unrolled, 4 * columns * unrolled, unrolled,
                       columns);
  }
};

void driver_launch(benchmark::State& state) {
  start_driver();
  void *module = nullptr, *function = nullptr;
  check(cuModuleLoadData(&module, empty));
  check(cuModuleGetFunction(&function, module, "k"));
  const auto threads = static_cast<int>(state.range());
  for ([[maybe_unused]] auto _ : state)
    check(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, nullptr, nullptr, nullptr));
  check(cuModuleUnload(module));
}
BENCHMARK(driver_launch)->Arg(1)->Arg(256)->ArgName("threads");

void driver_load(benchmark::State& state) {
  start_driver();
  const auto terms = static_cast<int>(state.range());
  const std::string text = Product{terms, terms}.text();
  for ([[maybe_unused]] auto _ : state) {
    void *module = nullptr, *function = nullptr;
    check(cuModuleLoadData(&module, text.c_str()));
    check(cuModuleGetFunction(&function, module, "k"));
    check(cuModuleUnload(module));
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
  state.counters["text_bytes"] = static_cast<double>(text.size());
}
BENCHMARK(driver_load)->Arg(8)->Arg(256)->Arg(16'384)->ArgName("terms");

double resident_bytes() {
  double all_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * getpagesize();
}

/// Asks how much is free, and takes all of it.
void driver_memory(benchmark::State& state) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 30;
  start_driver();
  const double before = resident_bytes();
  for ([[maybe_unused]] auto _ : state) {
    std::size_t free = 0, total = 0;
    check(cuMemGetInfo_v2(&free, &total));
    std::vector<void*> pieces(free / piece_bytes);
    for (void*& piece : pieces) check(cuMemAlloc_v2(&piece, piece_bytes));
    state.counters["allocated_bytes"] = static_cast<double>(pieces.size() * piece_bytes);
    state.counters["resident_bytes"] = resident_bytes() - before;
    for (void* piece : pieces) check(cuMemFree_v2(piece));
  }
}
BENCHMARK(driver_memory)->Iterations(1)->Unit(benchmark::kMillisecond);

void ptx_run_launch(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) ptx_run(empty, 0, nullptr, 1, 1, 1, 1, 1, 1, 0);
}
BENCHMARK(ptx_run_launch);

/// An item is one lane's run of one instruction.
void ptx_run_product(benchmark::State& state) {
  const auto rows = static_cast<int>(state.range(0));
  const Product product{static_cast<int>(state.range(1)), 4};
  const std::string text = product.text();
  const s64 threads = s64{rows} * Product::columns;
  std::vector<float> a(s64{rows} * product.depth, 2), b(s64{product.depth} * Product::columns, 3),
      c(threads);
  std::array<void*, 3> arguments{c.data(), a.data(), b.data()};
  for ([[maybe_unused]] auto _ : state)
    ptx_run(text.c_str(), 3, arguments.data(), Product::columns, 1, 1, rows, 1, 1, 0);
  if (c.back() != static_cast<float>(6 * product.depth)) state.SkipWithError("a wrong result");
  state.SetItemsProcessed(state.iterations() * threads * product.instructions_per_thread());
}
BENCHMARK(ptx_run_product)
    ->Args({4, 4})
    ->Args({1024, 4})
    ->Args({256, 256})
    ->ArgNames({"rows", "depth"})
    ->MeasureProcessCPUTime();

}  // namespace
}  // namespace lanewise
