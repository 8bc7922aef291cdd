// Runs the kernels of the .cases files. Each case is a faulty kernel and its correct sibling:
//
//   == Its title
//   : device=sm_90 threads=64 blocks=1 cluster=0 cooperative=0   The defaults; two waves on AMD.
//   ? race: part of the message     The check that must flag it, or `fault` if none is needed.
//     a line of both kernels        One that ends in "// named" must appear in the finding.
//   - a line of the faulty one
//   + a line of the correct one
//   * 14 a line of both, 14 times
//
// A case with no `?` has only a correct kernel.
#include <map>
#include <regex>
#include <sstream>

#include "src/read_file.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

using ::testing::HasSubstr;

/// Besides what `PtxKernel` gives: %t is the thread in its block and %mine its word of `tile`.
/// %other is the word of the same lane in the other warp of a pair, and %neighbour of the other
/// lane. %data and %flag are zeros in global memory. %matrix describes `tile` to a product.
constexpr const char* ptx_start = R"(
  .reg .b32 %t, %mine, %other, %neighbour, %lanes; .reg .f32 %f<8>; .reg .b64 %data, %flag, %matrix;
  .reg .pred %leader, %last, %warp0, %block0;
  mov.u32 %t, %tid.x; mov.u32 %mine, tile; mad.lo.u32 %mine, %t, 4, %mine;
  xor.b32 %other, %mine, 128; xor.b32 %neighbour, %mine, 4;
  add.u64 %data, %out, 4096; add.u64 %flag, %out, 8192;
  setp.eq.u32 %leader, %t, 0; setp.lt.u32 %warp0, %t, 32; setp.eq.u32 %block0, %t, %i;
  mov.u32 %r31, %ntid.x; sub.u32 %r31, %r31, 1; setp.eq.u32 %last, %t, %r31;
  and.b32 %lanes, %t, 96; shl.b32 %lanes, %lanes, 16;
  mov.u64 %matrix, tile; bfe.u64 %matrix, %matrix, 4, 14;
)";
constexpr const char* ptx_declarations = R"(
.shared .align 1024 .b8 tile[8000];
.shared .align 8 .b64 bars[4];
.extern .func (.param .b64 address) malloc(.param .b64 size);
.extern .func free(.param .b64 address);
)";
constexpr std::pair<const char*, const char*> abbreviations[] = {
    {R"(\bFILL\b)", "st.shared.u32 [%mine], %r0;"},
    {R"(\bWGMMA\b)", "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"},
    {R"(\bTCGEN05\b)",  // 128 x 16 x 16, from f16 into f32.
     "tcgen05.mma.cta_group::1.kind::f16 [0], %matrix, %matrix, 0x8040010,"},
    {R"(\bALLOCATE\b)",
     "@%warp0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [bars+24], 32; "
     "@%leader mbarrier.init.shared.b64 [bars], 1; bar.sync 0; "
     "bfi.b64 %matrix, 1, %matrix, 46, 3;"},
    {R"(\bDEALLOCATE\b)",
     "bar.sync 0; @%warp0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 32;"},
    {R"(\.param \.u64 in\))", ".param .u64 in, .param .u64 alias)"},  // It is `out` again.
};

/// Besides what `AmdKernel` gives: v10 is the offset of the thread's word, and v11 that of the same
/// lane in the other wave. v[20:23] are set. s[10:11] is the address of some zeros in global
/// memory, and s[12:15] a buffer of them.
constexpr const char* amd_start = R"(
  v_lshlrev_b32 v10, 2, v0
  v_xor_b32 v11, 256, v10
  v_mov_b64 v[20:21], 1
  v_mov_b64 v[22:23], 2
  v_mov_b64 v[8:9], 0
  s_add_u32 s10, s4, 4096
  s_addc_u32 s11, s5, 0
  s_mov_b64 s[12:13], s[10:11]
  s_mov_b32 s14, 4096
  s_mov_b32 s15, 0x27000
)";

struct Case {
  std::string title, checks, message, faulty, correct;
  std::map<std::string, std::string> settings{{"device", "sm_90"}};

  [[nodiscard]] const std::string& device() const { return settings.at("device"); }
  [[nodiscard]] bool is_amd() const { return device().starts_with("gfx"); }
  [[nodiscard]] u32 number(const std::string& name, u32 otherwise) const {
    return settings.contains(name) ? std::stoul(settings.at(name)) : otherwise;
  }

  [[nodiscard]] std::string text(const std::string& body) const {
    if (is_amd()) {
      return fmt::format(".amdgcn_target \"amdgcn-amd-amdhsa--{}\"\n{}", device(),
                         AmdKernel{amd_start + body, device()}.text());
    }
    std::string whole = PtxKernel{ptx_start + body, ptx_declarations, device() + 'a'}.text();
    for (const auto& [word, meaning] : abbreviations)
      whole = std::regex_replace(whole, std::regex(word), meaning);
    return whole;
  }

  /// The error, or nothing.
  [[nodiscard]] std::string run(const std::string& text, const std::string& selection) const {
    Settings chosen = Settings::from_environment();
    chosen.device = device();
    chosen.checks = selection;
    chosen.step_limit = checks == "fault" ? 1 << 20 : chosen.step_limit;
    const Device gpu(chosen);
    const Buffer out = gpu.allocate(16384, "out");
    const Buffer in = upload(gpu, sequence(4096, [](u32 i) { return i + 1; }));
    LaunchShape shape{{number("blocks", 1)}, {number("threads", is_amd() ? 128 : 64)}};
    shape.cooperative = number("cooperative", 0) != 0;
    if (settings.contains("cluster")) shape.cluster = Dim3{number("cluster", 0)};
    std::vector<Argument> arguments{out, in};
    if (!is_amd()) arguments.emplace_back(out);
    const Kernel kernel = gpu.load(Image(text, "k")).kernel("k");
    try {
      kernel.launch(shape, arguments);
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  }
};

void add_line(Case& each, const std::string& line) {
  const std::string rest = line.substr(2);
  std::istringstream words(rest);
  if (line[0] == ':') {
    for (std::string name; std::getline(words >> std::ws, name, '=');) words >> each.settings[name];
  } else if (line[0] == '?') {
    std::getline(words, each.checks, ':');
    std::getline(words >> std::ws, each.message);
  } else if (line[0] == '*') {
    u32 count = 0;
    std::string repeated;
    std::getline(words >> count, repeated);
    for (std::string* body : {&each.faulty, &each.correct}) {
      for (u32 i = 0; i < count; ++i) *body += repeated + '\n';
    }
  } else {
    if (line[0] != '+') each.faulty += rest + '\n';
    if (line[0] != '-') each.correct += rest + '\n';
  }
}

std::vector<Case> read_cases() {
  std::vector<Case> cases;
  for (const char* name :
       {"always", "ptx-race", "ptx-wait", "ptx-unset", "amd-memory", "amd-wait-states"}) {
    std::istringstream file(read_file(
        fmt::format("{}/tests/executive/checks/{}.cases", LANEWISE_SOURCE_DIR, name), 1 << 20));
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with("==")) {
        cases.push_back({.title = name + line.substr(2)});
      } else if (!line.empty() && !line.starts_with("//")) {
        add_line(cases.back(), line);
      }
    }
  }
  return cases;
}

void PrintTo(const Case& each, std::ostream* out) { *out << each.title; }  // NOLINT(*-naming)

class Pairs : public ::testing::TestWithParam<Case> {};

TEST_P(Pairs, OnlyTheFaultyOneFails) {
  const Case& each = GetParam();
  EXPECT_EQ(each.run(each.text(each.correct), "all"), "");
  if (each.checks.empty()) return;

  const std::string text = each.text(each.faulty);
  std::string selection = each.checks == "fault" ? "none" : each.checks;
  std::ranges::replace(selection, '|', ',');
  for (const std::string& error : {each.run(text, selection), each.run(text, "all")}) {
    ASSERT_THAT(error, HasSubstr(each.message));
    std::istringstream lines(text);
    u32 number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
      if (line.ends_with("// named")) EXPECT_THAT(error, HasSubstr(fmt::format("k:{}:", number)));
    }
  }
  if (each.checks != "fault") EXPECT_EQ(each.run(text, "none"), "");
}

INSTANTIATE_TEST_SUITE_P(Checks, Pairs, ::testing::ValuesIn(read_cases()), [](const auto& info) {
  std::string name = info.param.title;
  std::ranges::replace_if(name, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
});

}  // namespace
}  // namespace lanewise::testing
