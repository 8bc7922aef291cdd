// Times NVIDIA's matrix instructions on one thread. An item is a multiply-add of stored elements.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <random>

#include "ir/base.h"
#include "lanewise/lanewise.h"

namespace lanewise {
namespace {

constexpr u32 rounds = 64, shared_bytes = 32 << 10;

struct Product {
  std::string target, before, instruction, after;
  u64 multiply_adds;  ///< Of a block of 128 threads.
};

/// In the kernel, `tile` and %r0 to %r7 have values of either sign below 1 in most formats, %d
/// describes `tile`, %sparse is metadata, and %e8m0 and %ue4m3 are scales of 1.
void time_product(benchmark::State& state, const Product& product) {
  const std::string text = fmt::format(R"(.version 8.8
.target {}
.address_size 64
.entry k(.param .u64 data) {{
  .reg .pred %p, %first, %first_warp;
  .reg .b32 %r<8>, %c<128>, %i, %to, %sparse, %e8m0, %ue4m3, %zero, %lanes;
  .reg .b64 %at, %data, %d;
  .shared .align 1024 .b8 tile[{}], slot[4];
  ld.param.u64 %data, [data]; mov.u32 %i, %tid.x;
  setp.eq.u32 %first, %i, 0; setp.lt.u32 %first_warp, %i, 32;
  and.b32 %lanes, %i, 96; shl.b32 %lanes, %lanes, 16;
fill:
  mad.wide.u32 %at, %i, 32, %data; mov.u32 %to, tile; mad.lo.u32 %to, %i, 32, %to;
  ld.v4.u32 {{%r0, %r1, %r2, %r3}}, [%at]; st.shared.v4.u32 [%to], {{%r0, %r1, %r2, %r3}};
  ld.v4.u32 {{%r4, %r5, %r6, %r7}}, [%at+16]; st.shared.v4.u32 [%to+16], {{%r4, %r5, %r6, %r7}};
  add.u32 %i, %i, 128; setp.lt.u32 %p, %i, {}; @%p bra fill;
  mov.u64 %d, tile; shr.u64 %d, %d, 4; or.b64 %d, %d, 0x4000404000010000;
  mov.u32 %sparse, 0x4e9d4e9d; mov.u32 %e8m0, 0x7f7f7f7f; mov.u32 %ue4m3, 0x38383838;
  mov.u32 %zero, 0; mov.u32 %i, 0; {} bar.sync 0;
again:
  {};
  add.u32 %i, %i, 1; setp.lt.u32 %p, %i, {}; @%p bra again;
  bar.sync 0; {}
}})",
                                       product.target, shared_bytes, shared_bytes / 32,
                                       product.before, product.instruction, rounds, product.after);
  const Image image(text);
  Settings settings = Settings::from_environment();
  settings.device = image.default_device();
  const Device device(settings);
  const Buffer data = device.allocate(shared_bytes);
  std::mt19937 random(1);
  for (u32& word : data.as<u32>()) word = (random() & 0xb7b7'b7b7) | 0x2020'2020;
  const Kernel kernel = device.load(image).kernel("k");
  for ([[maybe_unused]] auto round : state) kernel.launch({{1}, {128}}, {data});
  state.SetItemsProcessed(state.iterations() * static_cast<s64>(rounds * product.multiply_adds));
}

void wgmma(benchmark::State& state, u32 k, std::string_view types, std::string_view rest) {
  std::string sums = "%c0";
  for (u32 i = 1; i < 128; ++i) sums += fmt::format(", %c{}", i);
  time_product(state, {"sm_90a", "",
                       fmt::format("wgmma.mma_async.sync.aligned.m64n256k{}.{} {{{}}}, %d, %d, 1{}",
                                   k, types, sums, rest),
                       "", u64{64} * 256 * k});
}
BENCHMARK_CAPTURE(wgmma, f16, 16, "f32.f16.f16", ", 1, 1, 0, 0");
BENCHMARK_CAPTURE(wgmma, e4m3, 32, "f32.e4m3.e4m3", ", 1, 1");

/// `stored` is the number of elements in a row of A, and `scale` is a register or empty.
void sm_120_mma(benchmark::State& state, u32 stored, bool sparse, std::string_view types,
                std::string_view scale) {
  std::string instruction = fmt::format(
      "mma{0}.sync.aligned.m16n8k{1}.row.col.kind::{2} {3}, {{%r0, %r1, %r2, %r3}}, {{%r4, "
      "%r5{4}}}, {3}{5}",
      sparse ? ".sp::ordered_metadata" : "", sparse ? 2 * stored : stored, types,
      "{%c0, %c1, %c2, %c3}", sparse ? ", %r6, %r7" : "", sparse ? ", %sparse, 0" : "");
  if (!scale.empty()) instruction += fmt::format(", {0}, {{0, 0}}, {0}, {{0, 0}}", scale);
  constexpr u32 copies = 16;
  time_product(state,
               {"sm_120a", "", fmt::to_string(fmt::join(std::vector(copies, instruction), ";")), "",
                u64{copies} * 4 * 16 * 8 * stored});
}
constexpr const char *mxf8 = "mxf8f6f4.block_scale.f32.e4m3.e4m3.f32.ue8m0",
                     *nvf4 = "mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3";
BENCHMARK_CAPTURE(sm_120_mma, f8f6f4, 32, false, "f8f6f4.f32.e3m2.e2m1.f32", "");
BENCHMARK_CAPTURE(sm_120_mma, mxf8f6f4, 32, false, mxf8, "%e8m0");
BENCHMARK_CAPTURE(sm_120_mma, nvf4, 64, false, nvf4, "%ue4m3");
BENCHMARK_CAPTURE(sm_120_mma, sparse_mxf8f6f4, 32, true, mxf8, "%e8m0");
BENCHMARK_CAPTURE(sm_120_mma, sparse_nvf4, 64, true, nvf4, "%ue4m3");

/// `types` has the bits of the instruction descriptor that are not its shape, 128 by 256.
void tcgen05(benchmark::State& state, u32 stored, std::string_view kind, u32 types,
             std::string_view scale) {
  const bool sparse = (types & 4) != 0;
  const std::string before = fmt::format(
      R"(@%first_warp tcgen05.alloc.cta_group::1.sync.aligned.b32 [slot], 512; bar.sync 0;
      tcgen05.st.sync.aligned.32x32b.x2.b32 [%lanes+256], {{%sparse, %sparse}};
      tcgen05.st.sync.aligned.32x32b.x8.b32 [%lanes+264], {{{}}};)",
      fmt::join(std::vector(8, scale.empty() ? "%zero" : scale), ", "));
  const std::string instruction =
      fmt::format("@%first tcgen05.mma{}.cta_group::1.kind::{} [%zero], %d, %d, {}{}, {}1",
                  sparse ? ".sp" : "", kind, sparse ? "[%zero+256], " : "", types | 0x0840'0000,
                  scale.empty() ? "" : "[%zero+264], [%zero+264], ");
  time_product(state, {"sm_100a", before, instruction,
                       "@%first_warp tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 512;",
                       u64{128} * 256 * stored});
}
BENCHMARK_CAPTURE(tcgen05, f16, 16, "f16", 0x10, "");
BENCHMARK_CAPTURE(tcgen05, tf32, 8, "tf32", 0x910, "");
BENCHMARK_CAPTURE(tcgen05, i8, 32, "i8", 0x4a0, "");
BENCHMARK_CAPTURE(tcgen05, f8f6f4, 32, "f8f6f4", 0x1610, "");
BENCHMARK_CAPTURE(tcgen05, mxf8f6f4, 32, "mxf8f6f4.block_scale", 0x80'0000, "%e8m0");
BENCHMARK_CAPTURE(tcgen05, mxf4, 64, "mxf4.block_scale", 0x80'0480, "%e8m0");
BENCHMARK_CAPTURE(tcgen05, nvf4, 64, "mxf4nvf4.block_scale.block16", 0x480, "%ue4m3");
BENCHMARK_CAPTURE(tcgen05, sparse_f16, 16, "f16", 0x14, "");
BENCHMARK_CAPTURE(tcgen05, sparse_nvf4, 64, "mxf4nvf4.block_scale.block16", 0x484, "%ue4m3");

}  // namespace
}  // namespace lanewise
