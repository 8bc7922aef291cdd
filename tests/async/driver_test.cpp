// Tensor maps, bulk copies and cluster launches through libcuda, against an H100's results.
#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <fstream>
#include <iterator>
#include <sstream>

#include "tests/support/kernels.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
using lanewise::s32, lanewise::u32, lanewise::u64;
int cuInit(unsigned);
int cuDevicePrimaryCtxRetain(void**, int);
int cuDevicePrimaryCtxReset_v2(int);
int cuCtxSetCurrent(void*);
int cuMemAlloc_v2(u64*, std::size_t);
int cuMemcpyHtoD_v2(u64, const void*, std::size_t);
int cuMemcpyDtoH_v2(void*, u64, std::size_t);
int cuModuleLoadData(void**, const void*);
int cuModuleGetFunction(void**, void*, const char*);
int cuFuncSetAttribute(void*, int, int);
int cuLaunchKernel(void*, u32, u32, u32, u32, u32, u32, u32, void*, void**, void**);
int cuLaunchCooperativeKernel(void*, u32, u32, u32, u32, u32, u32, u32, void*, void**);
int cuLaunchKernelEx(const void*, void*, void**, void**);
int cuTensorMapEncodeTiled(void*, u32, u32, u64, const u64*, const u64*, const u32*, const u32*,
                           u32, u32, u32, u32);
int cuTensorMapEncodeIm2col(void*, u32, u32, u64, const u64*, const u64*, const s32*, const s32*,
                            u32, u32, const u32*, u32, u32, u32, u32);
int cuTensorMapReplaceAddress(void*, u64);
}
// NOLINTEND(readability-identifier-naming)

namespace lanewise::testing {
namespace {

using Map = std::array<u32, 32>;

/// Random words, many of which are subnormal, NaN or short as floating-point numbers.
std::vector<u32> pattern(u32 words, u64 seed) {
  return sequence(words, [&](u32 i) {
    constexpr u64 golden = 0x9e37'79b9'7f4a'7c15;
    u64 x = (i + (seed << 16) + 1) * golden;
    x = (x ^ x >> 29) * golden;
    const u32 word = x >> 32, kind = x >> 29 & 7;
    if (kind == 0) return word & 0x800f'ffff;
    if (kind == 1) return word | 0x7ff0'0000;
    return kind == 2 ? word & 0xffff'f000 : word;
  });
}

/// FNV-1a over 64-bit words, folded after each.
u64 digest(std::span<const u32> words) {
  u64 hash = 0xcbf2'9ce4'8422'2325;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    hash = (hash ^ (words[i] | u64{words[i + 1]} << 32)) * 0x100'0000'01b3;
    hash ^= hash >> 32;
  }
  return hash;
}

/// One line of a recording.
struct Case {
  explicit Case(std::string_view line) : op(take_word(line)) {
    const auto read = [&]<class T>(std::vector<T>& numbers) {
      std::istringstream field{std::string(take_word(line, '|'))};
      numbers.assign(std::istream_iterator<T>(field), {});
    };
    std::apply([&](auto&... fields) { (read(fields), ...); },
               std::tie(kind, sizes, strides, box, steps, lower, upper, at, offsets, rest));
  }

  int encode(Map& map, u64 address) const {
    const auto padded = [](auto values) {
      values.resize(8);
      return values;
    };
    if (lower.empty()) {
      return cuTensorMapEncodeTiled(&map, kind[0], sizes.size(), address, sizes.data(),
                                    padded(strides).data(), box.data(), steps.data(), kind[1],
                                    kind[2], kind[3], kind[4]);
    }
    return cuTensorMapEncodeIm2col(&map, kind[0], sizes.size(), address, sizes.data(),
                                   padded(strides).data(), padded(lower).data(),
                                   padded(upper).data(), box[0], box[1], steps.data(), kind[1],
                                   kind[2], kind[3], kind[4]);
  }

  [[nodiscard]] std::string instruction() const {
    if (op.starts_with("bulk")) {
      return fmt::format(
          "cp.reduce.async.bulk.global.shared::cta.bulk_group{} [%global], [tile], 16384;",
          op.substr(4));
    }
    const std::string tensor = fmt::format("[%map, {{{}}}]", fmt::join(at, ","));
    if (op != "load") {
      return fmt::format(
          "cp{}.async.bulk.tensor.{}d.global.shared::cta{}{}.bulk_group {}, [tile + {}];",
          op == "store" ? "" : ".reduce", sizes.size(), op == "store" ? "" : "." + op,
          lower.empty() ? "" : ".im2col_no_offs", tensor, rest[0]);
    }
    return fmt::format(
        R"(cp.async.bulk.tensor.{}d.shared::cluster.global.{}.mbarrier::complete_tx::bytes
             [tile + {}], {}, [bar] {};
           mbarrier.arrive.expect_tx.shared.b64 _, [bar], {};
           mbarrier.test_wait.parity.shared.b64 %done, [bar], 1;
           @!%done trap;)",
        sizes.size(), lower.empty() ? "tile" : "im2col", rest[0], tensor,
        lower.empty() ? "" : fmt::format(", {{{}}}", fmt::join(offsets, ",")), rest[1]);
  }

  std::string op;
  std::vector<u32> kind, box, steps, offsets;
  std::vector<u64> sizes, strides, rest;
  std::vector<s32> lower, upper, at;
};

std::vector<std::string> recording(const std::string& name) {
  std::ifstream file(LANEWISE_SOURCE_DIR "/tests/async/" + name);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('#')) lines.push_back(line);
  }
  EXPECT_GT(lines.size(), 100);
  return lines;
}

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override {
    void* context = nullptr;
    ASSERT_EQ(cuInit(0), 0);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), 0);
    ASSERT_EQ(cuCtxSetCurrent(context), 0);
  }
  void TearDown() override { cuDevicePrimaryCtxReset_v2(0); }

  static void* load(const std::string& entry) {
    void *module = nullptr, *function = nullptr;
    const std::string text = ".version 9.0\n.target sm_90a\n.address_size 64\n.entry k" + entry;
    EXPECT_EQ(cuModuleLoadData(&module, text.c_str()), 0);
    EXPECT_EQ(cuModuleGetFunction(&function, module, "k"), 0);
    return function;
  }

  static u64 upload(const std::vector<u32>& words) {
    u64 address = 0;
    EXPECT_EQ(cuMemAlloc_v2(&address, words.size() * 4), 0);
    EXPECT_EQ(cuMemcpyHtoD_v2(address, words.data(), words.size() * 4), 0);
    return address;
  }

  /// Launches with a cluster of this many blocks, or none. Gives the status, then four words.
  static std::array<u32, 5> launch(void* function, u32 blocks, u32 cluster) {
    const u32 depth = cluster != 0 ? 1 : 0;
    const std::array<u32, 18> attribute alignas(8){4, 0, cluster, depth, depth};
    const struct {
      std::array<u32, 7> shape;
      const void *stream, *attributes;
      u32 count;
    } config{{blocks, 1, 1, 32, 1, 1, 0}, nullptr, &attribute, 1};
    u64 out = upload({0, 0, 0, 0});
    void* argument = &out;
    std::array<u32, 5> result{};
    result[0] = cuLaunchKernelEx(&config, function, &argument, nullptr);
    cuMemcpyDtoH_v2(&result[1], out, 16);
    return result;
  }
};

TEST_F(Cuda, EncodesTensorMapsAsTheRealDriverDoes) {
  for (const std::string& line : recording("tensor_maps.txt")) {
    const Case recorded(line);
    Map map{};
    EXPECT_EQ(recorded.encode(map, recorded.rest[0]), recorded.rest[1]) << line;
    if (recorded.rest[1] != 0) continue;
    EXPECT_EQ(cuTensorMapReplaceAddress(&map, 8), 1);
    EXPECT_EQ(digest(map), recorded.rest[2]) << line;
    EXPECT_EQ(cuTensorMapReplaceAddress(&map, 48), 0);
    EXPECT_EQ(map[0], 48);
  }
}

TEST_F(Cuda, CopiesAndReducesAsAnH100Does) {
  // Shared memory's 16 KiB, then 64 KiB of global memory with the tensor 16 KiB into it.
  std::vector<u32> before = pattern(4096, 1), after(20480);
  std::ranges::copy(pattern(16384, 0), std::back_inserter(before));
  for (const std::string& line : recording("tensor_copies.txt")) {
    const Case recorded(line);
    void* function = load(R"((.param .u64 data, .param .align 64 .b8 map[128]) {
      .shared .align 1024 .b8 tile[16384];
      .shared .b64 bar;
      .reg .b64 %data, %global, %map;
      .reg .pred %done;
      ld.param.u64 %data, [data];
      add.u64 %global, %data, 16384;
      cvta.param.u64 %map, map;
      mbarrier.init.shared.b64 [bar], 1;
      mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16384;
      cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile], [%data], 16384, [bar];
      )" + recorded.instruction() +
                          R"(
      cp.async.bulk.global.shared::cta.bulk_group [%data], [tile], 16384;
    })");
    u64 data = upload(before);
    Map map{};
    ASSERT_EQ(recorded.encode(map, data + 32768), 0) << line;
    std::array<void*, 2> arguments{&data, &map};
    const int status = cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, {}, arguments.data(), {});
    EXPECT_EQ(status, recorded.rest[2]) << line;
    if (status == 0) {
      cuMemcpyDtoH_v2(after.data(), data, after.size() * 4);
      EXPECT_EQ(digest(after), recorded.rest[3]) << line;
    }
    cuDevicePrimaryCtxReset_v2(0);
  }
}

constexpr const char* report_shape = R"({
  .reg .pred %p;
  .reg .b32 %r<4>;
  .reg .b64 %out;
  ld.param.u64 %out, [out];
  mov.pred %p, %is_explicit_cluster;
  selp.u32 %r0, 1, 0, %p;
  mov.u32 %r1, %cluster_nctarank;
  mov.u32 %r2, %nctaid.x;
  mov.u32 %r3, %nclusterid.x;
  st.global.v4.u32 [%out], {%r0, %r1, %r2, %r3};
})";

TEST_F(Cuda, ChecksClusterSizesAsTheRealDriverDoes) {
  const std::tuple<std::string, u32, u32, std::array<u32, 5>> cases[] = {
      {"", 4, 0, {0, 0, 1, 4, 4}},
      {"", 4, 1, {0, 1, 1, 4, 4}},
      {"", 4, 2, {0, 1, 2, 4, 2}},
      {"", 4, 3, {912}},
      {"", 16, 16, {912}},
      {".reqnctapercluster 2", 4, 0, {0, 1, 2, 4, 2}},
      {".reqnctapercluster 2", 3, 0, {912}},
      {".reqnctapercluster 2", 4, 4, {912}},
      {".explicitcluster", 4, 0, {912}},
      {".explicitcluster", 4, 4, {0, 1, 4, 4, 1}},
      {".maxclusterrank 2", 4, 2, {0, 1, 2, 4, 2}},
      {".maxclusterrank 2", 4, 4, {912}},
      {".reqnctapercluster 2 .reqntid 32 .blocksareclusters", 3, 0, {0, 1, 2, 6, 3}},
  };
  for (const auto& [directives, blocks, cluster, expected] : cases) {
    EXPECT_EQ(launch(load("(.param .u64 out) " + directives + report_shape), blocks, cluster),
              expected)
        << directives << ' ' << blocks << ' ' << cluster;
  }

  void* function = load(std::string("(.param .u64 out)") + report_shape);
  EXPECT_EQ(cuFuncSetAttribute(function, 14, 1), 0);
  EXPECT_EQ(launch(function, 16, 16)[0], 0);
  EXPECT_EQ(launch(function, 17, 17)[0], 912);
  for (const int axis : {11, 12, 13}) cuFuncSetAttribute(function, axis, axis == 11 ? 2 : 1);
  EXPECT_EQ(launch(function, 4, 0), (std::array<u32, 5>{0, 1, 2, 4, 2}));
  EXPECT_EQ(launch(function, 4, 4)[0], 912);
}

TEST_F(Cuda, HoldsAsManyCooperativeBlocksAsAnH100) {
  void* function = load("() { ret; }");
  for (const auto [most, threads, shared] :
       {std::array<u32, 3>{4224, 32, 0}, {264, 1024, 0}, {528, 32, 49152}}) {
    EXPECT_EQ(cuLaunchCooperativeKernel(function, most, 1, 1, threads, 1, 1, shared, {}, {}), 0);
    EXPECT_EQ(cuLaunchCooperativeKernel(function, most + 1, 1, 1, threads, 1, 1, shared, {}, {}),
              720);
  }
}

}  // namespace
}  // namespace lanewise::testing
