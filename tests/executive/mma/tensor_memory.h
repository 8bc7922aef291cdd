// Runs some PTX between filling a block's shared and tensor memory and reading them back.
#pragma once

#include <array>
#include <random>

#include "tests/support/kernels.h"

namespace lanewise::testing {

struct Memories {
  static constexpr u32 shared_words = 10 << 10, columns = 256;

  std::array<u32, shared_words> shared;
  std::array<std::array<u32, 128>, columns> tmem;  ///< By column, and then by lane.

  void randomise(std::mt19937& random) {
    std::ranges::generate(shared, std::ref(random));
    for (auto& column : tmem) std::ranges::generate(column, std::ref(random));
  }
  u8* shared_bytes() { return reinterpret_cast<u8*>(shared.data()); }
};

/// Writes a field of up to 32 bits.
inline void set_bits(void* bytes, u32 first, u32 width, u32 value) {
  for (u32 i = 0; i < width; ++i) {
    u8& byte = static_cast<u8*>(bytes)[(first + i) / 8];
    byte = (byte & ~(1 << (first + i) % 8)) | (value >> i & 1) << (first + i) % 8;
  }
}

/// One block or a pair, of 128 threads each. In the body, tensor memory starts at address 0, %r2 is
/// the address of the warp's lanes, %r3 the thread, %r4 the address of its word of `shared`, %d1
/// the address of `shared` for a descriptor, and %p0 true in the first thread of the grid.
inline void run_on(std::span<Memories> blocks, const std::string& body) {
  const auto copy = [](std::string_view name, std::string_view of_shared,
                       std::string_view of_tmem) {
    return fmt::format(R"(mov.u32 %r5, 0; mov.u64 %d2, %d0;
      {0}_shared: mad.lo.u32 %r6, %r5, 512, %r4; {1} add.u64 %d2, %d2, 512;
      add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, {3}; @%p1 bra {0}_shared; mov.u32 %r5, 0;
      {0}_tmem: add.u32 %r6, %r2, %r5; {2} add.u64 %d2, %d2, 512;
      add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, {4}; @%p1 bra {0}_tmem;)",
                       name, of_shared, of_tmem, Memories::shared_words / 128, Memories::columns);
  };
  const std::string text = fmt::format(
      R"(mov.u32 %r3, %tid.x; mov.u32 %r5, %ctaid.x; mad.wide.u32 %d0, %r5, {1}, %out;
      mad.wide.u32 %d0, %r3, 4, %d0; and.b32 %r2, %r3, 96; shl.b32 %r2, %r2, 16;
      mov.u32 %r4, shared; mad.lo.u32 %r4, %r3, 4, %r4; setp.eq.u32 %p0, %i, 0;
      mov.u64 %d1, shared; bfe.u64 %d1, %d1, 4, 14; setp.lt.u32 %p7, %r3, 32;
      @%p7 tcgen05.alloc.cta_group::{0}.sync.aligned.b32 [shared], 256; {2} {3} {2} {4} {2} {5} {2}
      @%p7 tcgen05.dealloc.cta_group::{0}.sync.aligned.b32 0, 256; ret;)",
      blocks.size(), sizeof(Memories), "barrier.cluster.arrive; barrier.cluster.wait;",
      copy("fill", "ld.u32 %r7, [%d2]; st.shared.u32 [%r6], %r7;",
           "ld.u32 %r7, [%d2]; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r6], {%r7};"),
      body,
      copy("save", "ld.shared.u32 %r7, [%r6]; st.u32 [%d2], %r7;",
           "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r7}, [%r6]; st.u32 [%d2], %r7;"));
  const Device device = make_device("sm_100");
  const Buffer memory = device.allocate(blocks.size_bytes());
  std::ranges::copy(blocks, memory.as<Memories>().begin());
  const auto count = static_cast<u32>(blocks.size());
  const PtxKernel kernel{text, ".shared .align 1024 .b8 shared[40960];", "sm_100a"};
  device.load(Image(kernel.text()))
      .kernel("k")
      .launch({{count}, {128}, 0, Dim3{count}}, {memory, memory});
  std::ranges::copy(memory.as<Memories>(), blocks.begin());
}

}  // namespace lanewise::testing
