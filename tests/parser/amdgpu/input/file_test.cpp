// Whole files of assembly text, compared with what LLVM's assembler and linker make of them.
#include <random>
#include <regex>

#include "parser/amdgpu/elf.h"
#include "parser/amdgpu/text/assemble.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

using parser::amdgpu::CodeObject;

constexpr const char* plain_kernels = R"(
extern "C" __attribute__((global)) void k(float* out, const float* in, int n) {
  __attribute__((shared)) float tile[64];
  const int i = __builtin_amdgcn_workitem_id_x();
  float mine[9], sum = 0.1f;
  for (int j = 0; j < n; ++j) mine[j % 9] = sum = sum * 1.5f - in[i + j];
  tile[i] = __builtin_fabsf(sum) / mine[i % 9];
  __builtin_amdgcn_s_barrier();
  asm("s_branch 1f\n s_trap 2\n 1: v_add_f32 %0, 2.5, %0" : "+v"(sum));
  out[i] = tile[i ^ 1] + sum;
}
__attribute__((global)) void other(double* x, _Float16* h) { *x = __builtin_sqrt(*x) + 3; *h *= 7; }
)";

constexpr const char* linked_kernel = R"(
#define DEVICE __attribute__((device, noinline))
__attribute__((device, visibility("default"))) unsigned zeros[5], data[3] = {1, 20, 300};
__attribute__((device)) unsigned* pointer = &data[1];
__attribute__((constant)) unsigned primes[4] = {2, 3, 5, 7};
DEVICE unsigned letter(unsigned x) { return "a\n\1\"\377"[x % 5] & 255; }
DEVICE unsigned fibonacci(unsigned x) { return x < 2 ? x : fibonacci(x - 1) + fibonacci(x - 2); }
__attribute__((device)) unsigned (*table[2])(unsigned) = {letter, fibonacci};
extern "C" __attribute__((global)) void k(unsigned* out) {
  static __attribute__((device)) volatile unsigned hidden[8];
  const unsigned i = __builtin_amdgcn_workitem_id_x();
  hidden[i] = primes[i % 4];
  out[i] = table[i % 2](i) + 1000 * hidden[i] + zeros[i % 5] + *pointer + data[2];
}
)";

std::string text_of(const std::string& body, const std::string& after = "") {
  return ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n" +
         AmdKernel{.body = body, .after = after}.text();
}

std::string replaced(const std::string& text, const char* pattern, const char* with) {
  return std::regex_replace(text, std::regex(pattern), with);
}

std::string bytes_of(const CodeObject& object, std::string_view symbol) {
  const auto found = std::ranges::find(object.symbols, symbol, &ir::Symbol::name);
  if (found == object.symbols.end()) throw std::runtime_error("no such symbol");
  std::string image(reinterpret_cast<const char*>(object.image.initial.data()),
                    object.image.initial.size());
  return image.append(found->size, '\0').substr(found->offset, found->size);
}

/// A symbol's bytes from our assembler, and from LLVM's.
std::pair<std::string, std::string> both_ways(const std::string& text, std::string_view symbol) {
  return {bytes_of(parser::amdgpu::assemble(parser::SourceText("a.s", text)), symbol),
          bytes_of(parser::amdgpu::read_elf(assemble(text), "a.hsaco"), symbol)};
}

std::function<void()> loading(const std::string& text) {
  return [=] { (void)Image(text, "a.s"); };
}

TEST(AssemblyText, GivesTheSameIrAsTheCodeObject) {
  for (const auto& [chip, options] : {std::pair{"gfx942", "-O2 -g"},
                                      {"gfx942", "-O1 -mcode-object-version=4"},
                                      {"gfx950", "-O3 -mllvm -amdgpu-kernarg-preload-count=3"}}) {
    const Image binary(compile_hip(plain_kernels, chip, options));
    const Image text(compile_hip(plain_kernels, chip, options + std::string(" -S")));
    EXPECT_EQ(text.target(), chip);
    ASSERT_EQ(text.kernels().size(), 2);
    for (const KernelInfo& kernel : binary.kernels()) {
      EXPECT_EQ(text.print_ir(kernel.name), binary.print_ir(kernel.name)) << options;
    }
  }
}

TEST(AssemblyText, LinksCallsVariablesAndPointers) {
  for (const char* options : {"-S -O0 -g", "-S -O2 -mllvm -amdgpu-s-branch-bits=4"}) {
    const Device gpu = make_device("gfx942");
    const Module module = gpu.load(Image(compile_hip(linked_kernel, "gfx942", options)));
    module.variable("zeros").as<u32>()[4] = 10000;
    const Buffer out = gpu.allocate(8 * sizeof(u32));
    module.kernel("k").launch({{1}, {8}}, {out});
    EXPECT_THAT(download(out), ::testing::ElementsAre(2320 + 'a', 3321, 5321, 7322, 12320 + 255,
                                                      3325, 5320 + '\n', 7333));
  }
}

TEST(AssemblyText, DataAndExpressionsGiveLlvmsBytes) {
  const auto [ours, theirs] = both_ways(text_of("", R"(
.section .rodata.mine, "a", @progbits
.p2align 6
.type "a table", @object
"a table":
  step = 3
  .byte -128, 255, step, late  // A comment.
  .set step, step * 2 + 1
  .short step, 1 + 2 << 3, 6 - 1 & 3, !0, ~5 % 4, 2 < 3, 1 == 2 || 4 && 5
  .p2align 3, 0x55
  .long max(1, -7, late), or(1, 8), alignto(9, 4), totalnumvgprs(3, 5), totalnumvgprs(0, 5)
  .long extrasgprs(1, 0, 0), occupancy(8, 8, 512, 8, 8, 106, 24), occupancy(8, 8, 512, 8, 8, 9, 130)
1:.quad 2f - 1b, . - "a table", -1 >> 4, 0xffffffffffffffff
  .pushsection .data
  .zero 7
  .popsection
  .ascii "a;\t\x41\101\\", "b" /* Another. */
  .balign 16,, 2
2:.asciz "c"
  .fill 2, 3, 0x123456
  .space 3, 9
  .balign 8
  .p2alignl 5, 0xdeadbeef
  .float 0.1, -2
  .double -1e-3
  .byte .amdgcn.next_free_sgpr, .amdgcn.gfx_generation_minor
.size "a table", . - "a table"
.set late, later + 1
.set later, 40
)"),
                                        "a table");
  EXPECT_GT(ours.size(), 128);
  EXPECT_EQ(ours, theirs);
}

TEST(AssemblyText, EachSettingOfADescriptorGivesLlvmsBytes) {
  std::vector<std::string> thirds(3);
  unsigned count = 0;
  for (std::string_view rest =
           "kernarg_size 20,tg_split 1,float_round_mode_32 1,float_round_mode_16_64 2,"
           "float_denorm_mode_16_64 1,dx10_clamp 0,ieee_mode 0,fp16_overflow 1,"
           "enable_private_segment 1,system_sgpr_workgroup_id_x 0,system_sgpr_workgroup_id_y 1,"
           "system_sgpr_workgroup_id_z 1,system_sgpr_workgroup_info 1,system_vgpr_workitem_id 2,"
           "exception_fp_ieee_invalid_op 1,exception_fp_denorm_src 1,exception_fp_ieee_div_zero 1,"
           "exception_fp_ieee_overflow 1,exception_fp_ieee_underflow 1,exception_int_div_zero 1,"
           "exception_fp_ieee_inexact 1,user_sgpr_dispatch_ptr 1,user_sgpr_queue_ptr 1,"
           "user_sgpr_dispatch_id 1,user_sgpr_private_segment_size 1,uses_dynamic_stack 1,"
           "user_sgpr_kernarg_preload_length 2,user_sgpr_kernarg_preload_offset 1,"
           "user_sgpr_count 15,reserve_vcc 0";
       !rest.empty();) {
    thirds[count++ % 3] += fmt::format(".amdhsa_{}\n", take_word(rest, ','));
  }
  for (const std::string& settings : thirds) {
    auto [ours, theirs] =
        both_ways(replaced(text_of(""), ".end_amdhsa", (settings + "$&").c_str()), "k.kd");
    // The distance to the code depends on the layout.
    EXPECT_EQ(ours.erase(16, 8), theirs.erase(16, 8)) << settings;
  }
}

TEST(AssemblyText, LineEndsAndWhiteSpaceChangeNothing) {
  const std::string text = text_of("v_add_f32 v1, 1.0, v2");
  const std::string usual = Image(text).print_ir("k");
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + replaced(text, "\n", "\r\n"), replaced(text, ", v", ",\tv"),
        replaced(text, "\n", " ; a comment\n"),
        "# 1 \"a.S\"\n" + text.substr(0, text.size() - 1)}) {
    EXPECT_EQ(Image(variant).print_ir("k"), usual);
  }
}

TEST(AssemblyText, AFaultNamesItsLine) {
  const std::string text = text_of("global_load_dword v1, v1, s[6:7] offset:2048");
  const auto line = 1 + std::ranges::count(text.substr(0, text.find("offset:2048")), '\n');
  const Device gpu = make_device("gfx942");
  const Buffer buffer = gpu.allocate(4);
  EXPECT_THAT(
      [&] { gpu.load(Image(text, "a.s")).kernel("k").launch({{1}, {1}}, {buffer, buffer}); },
      ::testing::ThrowsMessage<Error>(
          ::testing::HasSubstr(fmt::format("a.s:{}: global_load_dword", line))));
}

TEST(AssemblyText, BadTextGetsADiagnosticWithItsPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"v_add_f33 v0, v1, v2",
       ":1: error: unknown instruction 'v_add_f33'\n  v_add_f33 v0, v1, v2"},
      {"v_add_f32 v0, v1, vv2", ":19: error: 'vv2' has no value"},
      {"v_add_f32 v0, s1, s2", ":19: error: a vector instruction can read only one"},
      {"v_add_f32 v0, v1, v2 row_shr:77", "row_shr does not take this value"},
      {"v_prng_b32 v0, v1", "is an instruction of gfx950, but this code is for gfx942"},
      {"s_mov_b32 s0, (1", "syntax error, unexpected end of line"},
      {"s_mov_b32 s0, 09", "not an integer"},
      {"s_mov_b32 s0, 1/0", "divides by zero"},
      {"s_mov_b32 s0, k", "an address needs 8 bytes"},
      {"s_mov_b32 s0, k@abs32@lo", "not known until it is loaded"},
      {"s_mov_b32 s0, k@plt", "unknown relocation @plt"},
      {"s_branch nowhere", ":10: error: symbol 'nowhere' is not defined"},
      {"s_branch far\n.fill 40000, 4, 0xbf800000\nfar:", "reaches only 128 KiB"},
      {"k:", "'k' is already defined"},
      {".set a, b\n.set b, a\n.long a", "is defined by itself"},
      {".byte 256", "256 does not fit in 8 bits"},
      {".byte 1\ns_nop 0", "at a multiple of 4 bytes"},
      {".ascii \"open", "never closed"},
      {".amdhsa_kernel j\n.amdhsa_wavefront_size32 1", "not a setting of gfx942"},
      {".long " + std::string(5000, '(') + "1", "nested too deeply"}};
  for (const auto& [body, message] : cases) {
    EXPECT_THAT(loading(text_of(body)), Fails(ErrorKind::invalid_image, {"a.s:", message})) << body;
  }
  for (const std::string name : {".macro", ".rept", ".ifdef", ".include", ".amdgpu_lds"}) {
    EXPECT_THAT(loading(text_of(name + " x, 4")),
                Fails(ErrorKind::unsupported, {name, "not supported"}));
  }
  EXPECT_THAT(loading(text_of(".zero 1 << 40")), Fails(ErrorKind::out_of_resources, {"2 GiB"}));

  const std::string text = text_of("");
  EXPECT_THAT(loading(replaced(text, "gfx942", "gfx90a")),
              Fails(ErrorKind::wrong_target, {"a.s:1:"}));
  for (const auto& [pattern, with, message] :
       {std::tuple{".amdgcn_target.*", "", "name the chip first"},
        {".amdhsa_accum_offset.*", "", "needs .amdhsa_accum_offset"},
        {".end_amdgpu_metadata", "", "never closed"},
        {"\\[1, 2\\]", "[1, 2", "the metadata is not YAML"},
        {"\\[1, 2\\]", "&a [*a, *a]", "nested too deeply"},
        {".size: 8", ".size: eight", ".size has the wrong type"},
        {"fixed_size 4096", "fixed_size 1 << 20", ": kernel 'k' needs over 160 KiB"},
        {"k.kd", "j.kd", "no descriptor 'j.kd'"}}) {
    EXPECT_THAT(loading(replaced(text, pattern, with)),
                Fails(ErrorKind::invalid_image, {"a.s:", message}));
  }
}

TEST(AssemblyText, DamagedTextLoadsOrFailsCleanly) {
  const std::string text = compile_hip(linked_kernel, "gfx942", "-S -O2 -fno-verbose-asm");
  constexpr std::string_view marks = "\n\"\\,:;()[]|@-+*.019 ";
  std::mt19937 random(1);
  unsigned refused = 0;
  for (unsigned i = 0; i < 400; ++i) {
    std::string damaged = text;
    damaged.replace(random() % text.size(), random() % 4, 1, marks[random() % marks.size()]);
    try {
      (void)Image(damaged, "a.s");
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), ::testing::StartsWith("a.s"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace lanewise::testing
