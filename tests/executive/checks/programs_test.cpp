// The checks on whole programs: compiled ones, and random ones beside a model of their races.
#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

Device checking_device(std::string_view model, const char* checks = "all") {
  Settings settings = Settings::from_environment();
  settings.device = model;
  settings.checks = checks;
  return Device(settings);
}

/// The kernel takes one array of zeros.
std::vector<Finding> findings_of(const Device& device, const Kernel& kernel, u32 blocks,
                                 u32 threads) {
  try {
    kernel.launch({{blocks}, {threads}}, {device.allocate(1 << 16, "data")});
  } catch (const FindingError& error) {
    EXPECT_EQ(error.kind(), ErrorKind::finding) << error.what();
    return {error.findings().begin(), error.findings().end()};
  }
  return {};
}

/// Each kernel has a fault in its line 100 or 200 that `fixed` mends.
constexpr const char* patterns = R"(
#ifdef __HIP__
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define SYNC (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
              __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define FENCE __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define SYNC __nvvm_bar_sync(0)
#define FENCE __nvvm_membar_gl()
#endif
#define SHARED __attribute__((shared))
#define PAIR(name) \
  template <bool fixed> __attribute__((device, always_inline)) inline void name(unsigned* data); \
  extern "C" __attribute__((global)) void name##_faulty(unsigned* data) { name<false>(data); } \
  extern "C" __attribute__((global)) void name##_fixed(unsigned* data) { name<true>(data); } \
  template <bool fixed> __attribute__((device, always_inline)) inline void name(unsigned* data)

PAIR(tree) {
  SHARED unsigned sums[256];
  sums[THREAD] = data[THREAD] + THREAD;
  SYNC;
  for (unsigned half = 128; half != 0; half /= 2) {
#line 100 "patterns.cu"
    if (THREAD < half) sums[THREAD] += sums[THREAD + half];
    if (fixed) SYNC;
  }
  if (THREAD == 0) data[256 + BLOCK] = sums[0];
}

PAIR(last_block) {
  SHARED bool is_last;
#line 100
  data[256 * (BLOCK + 1) + THREAD] = THREAD;
  if (fixed) FENCE;
  SYNC;
  if (THREAD == 0) is_last = __atomic_fetch_add(data, 1, __ATOMIC_RELAXED) == 3;
  SYNC;
  if (!is_last) return;
  FENCE;
  unsigned sum = 0;
#line 200
  for (int block = 1; block <= 4; ++block) sum += data[256 * block + THREAD];
  data[2048 + THREAD] = sum;
}

PAIR(lock) {
  if (THREAD % 64 != 0) return;
  while (__atomic_exchange_n(data, 1, __ATOMIC_RELAXED) != 0) {}
  if (fixed) FENCE;
#line 100
  data[1] = data[1] * 3 + 1;
  FENCE;
  __atomic_exchange_n(data, 0, __ATOMIC_RELAXED);
}

PAIR(maximum) {
#line 100
  unsigned old = data[THREAD % 4];
#line 200
  if (!fixed) data[THREAD % 4] = old + THREAD;
  while (fixed && !__atomic_compare_exchange_n(data + THREAD % 4, &old, old * 5 + 1, false,
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}

PAIR(padding) {
  SHARED unsigned tile[256];
  if (THREAD < 100 || fixed) tile[THREAD] = data[THREAD];
  SYNC;
#line 100
  unsigned value = tile[255 - THREAD];
#line 200
  data[256 * (BLOCK + 1) + THREAD] = value * 3;
}
)";

TEST(Checks, NameTheSourceLinesOfCompiledKernels) {
  const std::pair<const char*, std::string> modules[] = {
      {"sm_90", compile_cuda(patterns, "sm_90", "-O2 -gline-tables-only")},
      {"gfx942", compile_hip(patterns, "gfx942", "-O2 -gline-tables-only")}};
  for (const auto& [model, code] : modules) {
    const Device device = checking_device(model);
    const Module module = device.load(Image(code));
    for (const std::string name : {"tree", "last_block", "lock", "maximum", "padding"}) {
      SCOPED_TRACE(name + " on " + model);
      for (const Finding& finding : findings_of(device, module.kernel(name + "_fixed"), 4, 256))
        ADD_FAILURE() << finding.describe();
      const std::vector<Finding> findings =
          findings_of(device, module.kernel(name + "_faulty"), 4, 256);
      ASSERT_FALSE(findings.empty());
      const auto is_at_the_fault = [&](const Finding& each) {
        return each.check == (name == "padding" ? "unset" : "race") &&
               each.first.source_file.ends_with("patterns.cu") &&
               each.first.source_line % 100 == 0 && each.second.source_line % 100 == 0 &&
               each.first.source_line * each.second.source_line != 0;
      };
      EXPECT_TRUE(std::ranges::any_of(findings, is_at_the_fault)) << findings[0].describe();
    }
  }
}

/// The compiler's own wait states and counts are enough, whatever follows what.
TEST(Checks, AcceptTheWaitsThatLlvmInserts) {
  constexpr const char* steps[] = {
      "q{0} = __builtin_amdgcn_mfma_f32_16x16x16f16(H(f{1}), H(q{2}[1]), q{1}, 0, 0, 0);",
      "q{0} = __builtin_amdgcn_mfma_f32_4x4x1f32(f{1}, f{2}, q{0}, 0, 0, 0);",
      "q{0} = __builtin_amdgcn_mfma_f32_16x16x4f32(q{2}[0], f{1}, q{1}, 0, 0, 0);",
      "q{0} = __builtin_amdgcn_mfma_f32_16x16x32_fp8_bf8(I(f{1}), I(f{2}), q{0}, 0, 0, 0);",
      "q{0} = SPARSE(H(f{1}), __builtin_bit_cast(H8, q{2}), q{0}, I(f{2}), 0, 0);",
      "w = __builtin_amdgcn_mfma_f32_32x32x8f16(H(f{1}), H(f{2}), w, 0, 0, 0);",
      "w = __builtin_amdgcn_mfma_f32_32x32x2f32(f{1}, w[{2}], w, 0, 0, 0);",
      "w = __builtin_amdgcn_mfma_f32_16x16x4f16(H(f{1}), H(f{2}), w, 0, 0, 0);",
      "d = __builtin_amdgcn_mfma_f64_16x16x4f64(f{1}, d[{2}], d, 0, 0, 0);",
      "d[{0}] = __builtin_amdgcn_mfma_f64_4x4x4f64(f{1}, d[{1}], d[{2}], 0, 0, 0);",
      "q{0} = w.s4567;",
      "f{0} += q{1}[{2}] + w[{1}] + d[{2}];",
      "q{0}[{1}] = __builtin_amdgcn_rcpf(f{2});",
      "f{0} *= __builtin_amdgcn_exp2f(f{1});",
      "f{0} = F(__builtin_amdgcn_update_dpp(I(f{0}), I(f{1}), 0x111, 15, 15, false));",
      "f{0} += F(__builtin_amdgcn_readlane(I(f{1}), __builtin_amdgcn_readfirstlane(I(f{2}))));",
      "f{0} = F(__builtin_amdgcn_sdot4(I(f{1}), I(f{2}), I(f{0}), false));",
      "f{0} = F(__builtin_amdgcn_cvt_pk_fp8_f32(f{1}, f{2}, I(f{0}), true));",
      "f{0} = F(__builtin_amdgcn_ds_bpermute(I(f{1}), I(f{2})));",
      "f{0} /= f{1};",
      "if (f{1} <= f{2}) own[{0}] = q{1};",
      "q{0} += own[I(f{1}) & 3];",
  };
  std::mt19937 random(7);
  std::string source = R"(
    #define VECTOR(name, type, n) typedef type name __attribute__((ext_vector_type(n)));
    VECTOR(Q, float, 4) VECTOR(W, float, 16) VECTOR(D, double, 4) VECTOR(H4, _Float16, 4) VECTOR(H8, _Float16, 8)
    #define SPARSE __builtin_amdgcn_smfmac_f32_16x16x32_f16
    #define H(x) H4((_Float16)(x))
    #define I(x) __builtin_bit_cast(int, (float)(x))
    #define F(x) __builtin_bit_cast(float, (x))
    extern "C" __attribute__((global)) void k(Q* data) {
      Q* own = data + 8 * __builtin_amdgcn_workitem_id_x();
      Q q0 = own[0], q1 = own[1], q2 = own[2], q3 = own[3];
      float f0 = q0[0], f1 = q1[1], f2 = q2[2], f3 = q3[3];
      W w = f0; D d = f1;
  )";
  for (int i = 0; i < 300; ++i) {
    const u32 choice = random();
    source += fmt::format(fmt::runtime(steps[(choice >> 6) % std::size(steps)]), choice & 3,
                          choice >> 2 & 3, choice >> 4 & 3) +
              '\n';
  }
  source += "own[4] = q0 + q1 + q2 + q3 + w.s0123 + f0 + f1 + f2 + f3 + (float)d[0]; }";
  for (const char* chip : {"gfx942", "gfx950"}) {
    const Device device = checking_device(chip);
    const Kernel kernel = device.load(Image(compile_hip(source, chip))).kernel("k");
    for (const Finding& finding : findings_of(device, kernel, 1, 64))
      ADD_FAILURE() << chip << ": " << finding.describe();
  }
}

constexpr const char* ptx_head = R"(.version 8.0
.target sm_90
.address_size 64
.shared .align 16 .b8 tile[8192];
.entry k(.param .u64 data) {
  .reg .pred %p; .reg .b32 %t, %w, %a, %r<4>; .reg .b64 %data, %d;
  ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; shr.u32 %w, %t, 5;
)";

TEST(Checks, NameAnArrayThatTheHostHasFreed) {
  const Device device = checking_device("sm_90", "none");
  const Kernel kernel =
      device.load(Image(std::string(ptx_head) + "st.global.u32 [%data], 1; }")).kernel("k");
  const u64 stale = device.allocate(64, "old").address();
  const Buffer fresh = device.allocate(64);
  kernel.launch({{1}, {1}}, {fresh});
  EXPECT_THAT([&] { kernel.launch({{1}, {1}}, {stale}); },
              Fails(ErrorKind::illegal_address, {"old", "has been freed"}));
}

TEST(Checks, CountRepeatsAndGiveJson) {
  const Device device = checking_device("sm_90");
  const std::string text = std::string(ptx_head) + R"(  .loc 1 12 1
  setp.eq.u32 %p, %t, 37; @%p st.shared.u16 [tile+6], 1;
  .loc 1 34 1
  .loc 2 500 1, function_name a, inlined_at 1 34 1
  .loc 2 600 1, function_name b, inlined_at 2 500 1
  setp.eq.u32 %p, %w, 2; @%p ld.shared.u32 %r0, [tile+4];
}
.file 1 "it's <here>.cu"
.file 2 "/usr/local/cuda/include/cuda_fp16.hpp"
)";
  const std::vector<Finding> findings =
      findings_of(device, device.load(Image(text, "k.ptx")).kernel("k"), 3, 96);
  ASSERT_EQ(findings.size(), 1);
  const nlohmann::json json = nlohmann::json::parse(to_json(findings[0]));
  EXPECT_EQ(json["first"], nlohmann::json::parse(
                               R"({"role": "write", "instruction": "@%p st.shared.u16 [tile+6], 1",
      "place": "k.ptx:9", "source_file": "it's <here>.cu", "source_line": 12, "block": [0, 0, 0], "wave": 1, "lanes": [5]})"));
  EXPECT_EQ(json["second"]["source_line"], 34);
  EXPECT_EQ(json["second"]["lanes"].size(), 32);
  EXPECT_EQ(json["check"], "race");
  EXPECT_EQ(json["space"], "shared");
  EXPECT_EQ(json["address"], 1024 + 6);
  EXPECT_EQ(json["bytes"], 2);
  EXPECT_EQ(json["count"], 3);
}

/// A random kernel of accesses and barriers. It keeps a vector clock for each warp and every
/// access to every byte, and so knows whether the kernel has a race.
class RandomKernel {
 public:
  static constexpr u32 threads = 128;

  explicit RandomKernel(u32 seed) : random_(seed), shared_(seed % 3 != 0) {
    // It stops at its first race, so that one missed pair shows.
    for (int i = 0; i < 15 && !has_race; ++i) below(5) < 2 ? add_barrier() : add_access();
    text += "}\n";
  }

  std::string text = ptx_head;
  bool has_race = false;

 private:
  struct Access {
    u32 thread, time;
    bool writes;
  };

  u32 below(u32 limit) { return random_() % limit; }

  void add_barrier() {
    // Global memory keeps two readers of a byte, which is exact only without named barriers.
    const u32 kind = below(shared_ ? 4 : 2), warps = kind == 0 ? 15 : 1 + below(15);
    if (kind == 0) {
      text += "bar.sync 0;\n";
    } else {
      text += fmt::format("shr.u32 %a, {}, %w; and.b32 %a, %a, 1; setp.ne.u32 %p, %a, 0; ", warps);
      text += kind == 1 ? "@%p bar.warp.sync -1;\n"
                        : fmt::format("@%p bar.sync {}, {};\n", 1 + barriers_++ % 15,
                                      32 * std::popcount(warps));
    }
    for (u32 warp = 0; warp < 4; ++warp) {
      if ((warps >> warp & 1) != 0) known_[warp][warp] = now_ + 1;
    }
    ++now_;
    if (kind == 1) return;
    std::array<u32, 4> all{};
    for (u32 at = 0; at < 16; ++at) {
      if ((warps >> at / 4 & 1) != 0) all[at % 4] = std::max(all[at % 4], known_[at / 4][at % 4]);
    }
    for (u32 warp = 0; warp < 4; ++warp) {
      if ((warps >> warp & 1) != 0) known_[warp] = all;
    }
  }

  /// Threads from `first` on take part, with an index that may be shuffled, strided or shared.
  void add_access() {
    const bool writes = below(3) == 0;
    const u32 size = 1 << below(5), first = below(4) == 0 ? below(threads) : 32 * below(4);
    const u32 count = std::array{1U, 8U, 32U, 32U, 128U}[below(5)],
              flip = below(2) * below(threads);
    const u32 stride = size * (writes ? 1 + below(2) : below(3)),
              base = below(below(2) == 0 ? 4 : 128) * 16;
    text += fmt::format(
        "sub.u32 %a, %t, {}; setp.lt.u32 %p, %a, {}; xor.b32 %a, %t, {}; mad.lo.u32 %a, %a, {}, "
        "{}; ",
        first, count, flip, stride, base);
    text += shared_ ? "mov.u32 %r0, tile; add.u32 %a, %a, %r0; "
                    : "cvt.u64.u32 %d, %a; add.u64 %d, %d, %data; ";
    // No two stores have a byte in common.
    text += fmt::format("mov.u32 %r0, {}; ", ++stores_ * 0x01010101U);
    const std::string type =
        fmt::format("{}.{}", shared_ ? "shared" : "global",
                    size > 4 ? fmt::format("v{}.u32", size / 4) : fmt::format("u{}", size * 8));
    const char* address = shared_ ? "[%a]" : "[%d]";
    const u32 form = size / 8;
    text += writes ? fmt::format("@%p st.{} {}, {};\n", type, address,
                                 std::array{"%r0", "{%r0, %r0}", "{%r0, %r0, %r0, %r0}"}[form])
                   : fmt::format("@%p ld.{} {}, {};\n", type,
                                 std::array{"%r0", "{%r0, %r1}", "{%r0, %r1, %r2, %r3}"}[form],
                                 address);
    for (u32 thread = first; thread < std::min(first + count, threads); ++thread) {
      for (u32 byte = 0; byte < size; ++byte) {
        std::vector<Access>& past = accesses_[(thread ^ flip) * stride + base + byte];
        for (const Access& old : past) {
          has_race |= (old.writes || writes) && old.thread != thread &&
                      old.time >= known_[thread / 32][old.thread / 32];
        }
        past.push_back({thread, now_, writes});
      }
    }
  }

  std::mt19937 random_;
  bool shared_;
  u32 now_ = 0, stores_ = 0, barriers_ = 0;
  std::array<std::array<u32, 4>, 4>
      known_{};  ///< For warps a and b: a follows b's accesses before this time.
  std::map<u32, std::vector<Access>> accesses_;
};

TEST(Checks, FindTheRacesOfRandomKernelsAndNoOthers) {
  const Device device = checking_device("sm_90", "race");
  u32 racy = 0;
  constexpr u32 kernels = 400;
  for (u32 seed = 0; seed < kernels; ++seed) {
    const RandomKernel kernel(seed);
    const std::vector<Finding> findings =
        findings_of(device, device.load(Image(kernel.text)).kernel("k"), 1, RandomKernel::threads);
    EXPECT_EQ(!findings.empty(), kernel.has_race)
        << "seed " << seed << '\n'
        << kernel.text << (findings.empty() ? "" : findings[0].describe());
    racy += kernel.has_race ? 1 : 0;
  }
  EXPECT_GT(racy, kernels / 4);
  EXPECT_LT(racy, kernels * 3 / 4);
}

}  // namespace
}  // namespace lanewise::testing
