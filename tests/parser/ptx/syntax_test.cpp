// Diagnostics, constant expressions, and files as people save them.
#include <random>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

std::function<void()> parsing(const std::string& text) {
  return [=] { (void)Image(text, "a.ptx"); };
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

TEST(Syntax, AnErrorGivesFileLineColumnAndTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"add.u32 %r1, %r0 %r0;", "a.ptx:19:20: error: syntax error"},
      {"add.u32 %r1, %d0, 1;",
       "a.ptx:19:16: error: '%d0' is a .b64 register, but this operand is .u32"},
      {"add.u32 %r1, %r32, 1;", "a.ptx:19:16: error: '%r32' is not declared"},
      {"add.u32 %r1, %r0;", "a.ptx:19:3: error: 'add.u32' takes 3 operands, not 2"},
      {"add.wide.u32 %r1, %r0, 1;", "a.ptx:19:6: error: '.wide' is not legal"},
      {"frobnicate %r1;", "a.ptx:19:3: error: unknown instruction 'frobnicate'"},
      {"mov.b32 _, %r0;", "a.ptx:19:11: error: expected a register"},
      {".shared .b8 s[232449]; st.shared.u8 [s], 0;",
       "a.ptx:19:15: error: kernel 'k' has over 227 KiB"},
      {"bra nowhere;", "a.ptx:19:7: error: 'nowhere' is not declared"},
      {"mov.u32 %r1, 1 / 0;", "a.ptx:19:18: error: division by zero"},
      {"mov.u32 %r1, 99999999999999999999;", "a.ptx:19:16: error: this is not a 64-bit integer"},
      {"twice: twice:", "a.ptx:19:10: error: 'twice' is declared twice"},
      {"/* open", "a.ptx:19:3: error: this is never closed"}};
  for (const auto& [line, message] : cases) {
    EXPECT_THAT(parsing(PtxKernel{line}.text()),
                Fails(ErrorKind::invalid_ptx, {message, "\n    " + line + "\n"}));
  }
}

TEST(Syntax, DeepNestingAndEmptyFilesAreRefused) {
  EXPECT_THAT(parsing(PtxKernel{std::string(100'000, '{')}.text()),
              Fails(ErrorKind::invalid_ptx, {"nested too deeply"}));
  EXPECT_THAT(parsing(PtxKernel{"mov.u32 %r1, " + std::string(100'000, '(')}.text()),
              Fails(ErrorKind::invalid_ptx, {"nested too deeply"}));
  EXPECT_THAT(parsing(""), Fails(ErrorKind::invalid_ptx, {"a.ptx:1:1", ".version"}));
}

TEST(Syntax, AVectorMayStartWithASink) {
  EXPECT_EQ(PtxKernel{"ld.global.v2.u32 {_, %r1}, [%in];"}.run({1, 2}), (std::vector<u32>{2, 2}));
}

TEST(Syntax, ConstantExpressionsFollowC) {
  const std::vector<std::pair<std::string, u32>> cases{{"2 + 3 * 4", 14},
                                                       {"(2 + 3) * 4", 20},
                                                       {"-7 / 2", -3U},
                                                       {"0x10 | 0b11 << 1", 22},
                                                       {"017", 15},
                                                       {"-1 < 0", 1},
                                                       {"-1 < 0U", 0},
                                                       {"1.5 > 1.25 ? 8 : 9", 8},
                                                       {"(.u64) -8 >> 61", 7},
                                                       {"!5 || ~0 == -1", 1},
                                                       {"WARP_SZ / 2", 16}};
  for (const auto& [expression, value] : cases) {
    EXPECT_EQ(PtxKernel{"mov.u32 %r1, " + expression + ";"}.run({0})[0], value) << expression;
  }
}

TEST(Syntax, DebugInformationAndSavedFormsChangeNothing) {
  const std::string clean = PtxKernel{"add.u32 %r1, %r0, 1; // caf\xc3\xa9"}.text();
  const std::string debug = replaced(clean, "add.u32",
                                     ".loc 1 2 3, function_name $L__name+4, inlined_at 1 5 "
                                     "6\n.pragma \"nounroll\"; add .u32") +
                            ".file 1 \"a.cu\", 0, 0\n.section .debug_str { $L__name: .b8 95, 0 // "
                            "}\n .b32 .debug_loc+4 }\n";
  const auto ir_of = [](const std::string& text) {
    return replaced(Image(text).print_ir("k"), "add .u32", "add.u32");
  };
  for (const std::string& text :
       {replaced(clean, "\n", "\r\n"), "\xEF\xBB\xBF" + clean, replaced(clean, " ", "\t"),
        clean.substr(0, clean.size() - 1), clean + '\0', debug}) {
    EXPECT_EQ(ir_of(text), ir_of(clean));
  }
}

TEST(Syntax, DamagedTextIsLoadedOrRefusedWithAPlace) {
  const std::string text =
      PtxKernel{R"(
    .shared .v2 .u32 s[4];
    { .param .b32 x; st.param.b32 [x], %r0; call (%r1), f, (x); }
    mov.b64 {%r2, %r3}, %d0; setp.lt.and.u32 %p0|%p1, %r2, 3, !%p2;
    top: @!%p0 ld.shared.v2.u32 {%r4, _}, [s+8]; @%p1 bra top;)",
                ".global .u64 t[2][2] = {{1}, {generic(t)+8}};\n"
                ".func (.reg .b32 r) f(.param .b32 a) { ld.param.b32 r, [a]; }"}
          .text();
  const Device device = make_device();
  (void)device.load(Image(text)).kernel("k");
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = text;
    damaged.replace(random() % text.size(), random() % 6,
                    text.substr(random() % text.size(), random() % 6));
    try {
      const Image image(damaged, "a.ptx");
      for (const KernelInfo& kernel : image.kernels()) (void)device.load(image).kernel(kernel.name);
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), ::testing::StartsWith("a.ptx")) << damaged;
    }
  }
}

}  // namespace
}  // namespace lanewise::testing
