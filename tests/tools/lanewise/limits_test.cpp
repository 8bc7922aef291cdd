// Modules and launches at and past the stated limits, in a process whose memory and time are
// capped.
#include "tests/tools/lanewise/command.h"

namespace lanewise::testing {
namespace {

// `ulimit` is the shell's setrlimit. A sanitizer needs terabytes of addresses, and is slower.
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
constexpr const char* capped =
    "ulimit -t 60; ASAN_OPTIONS=allocator_may_return_null=1 LANEWISE_THREADS=1";
#else
constexpr const char* capped = "ulimit -t 4; ulimit -v 1000000; LANEWISE_THREADS=1";
#endif

constexpr int usage = 2, bad_module = 3, fault = 4;

std::string repeated(int count, std::string_view pattern) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

class Limits : public Command {
 protected:
  void write_ptx(std::string_view body, std::string_view before = "") const {
    write("k.ptx", fmt::format(".version 9.0\n.target sm_90\n.address_size 64\n"
                               ".global .u32 g;\n{}\n.entry k() {{\n"
                               ".reg .b32 %r<200000>; .reg .pred %p;\n"
                               "mov.u32 %r0, %tid.x; setp.eq.u32 %p, %r0, 9;\n"
                               "{}\nst.global.u32 [g], %r0;\n}}\n",
                               before, body));
  }
  void expect_refusal(int status, const std::string& message, std::string_view options = "") const {
    expect_failure(fmt::format("run k.ptx -k k {}", options), status, message, capped);
  }
  void expect_result(int value) const {
    EXPECT_EQ(output("run k.ptx -k k --variable g=u32 -p g", capped),
              fmt::format("g = u32[1]\n  {}\n", value));
  }
};

TEST_F(Limits, ModuleSize) {
  write("k.ptx", "");
  std::filesystem::resize_file(folder() / "k.ptx", (1 << 30) + 1);
  expect_refusal(usage, "has over 1073741824 bytes");
}

TEST_F(Limits, Nesting) {
  const auto nested = [](int depth, char open, std::string_view inside, char close) {
    return std::string(depth, open) + std::string(inside) + std::string(depth, close);
  };
  write_ptx(nested(600, '{', "mov.u32 %r0, " + nested(50, '(', "7", ')') + ";", '}'));
  expect_result(7);
  for (const std::string& body :
       {nested(1'000'000, '{', "", '}'), "mov.u32 %r0, " + nested(1'000'000, '(', "7", ')') + ";",
        "mov.u32 %r0, " + nested(1'000'000, '~', "7", ' ') + ";"}) {
    write_ptx(body);
    expect_refusal(bad_module, "nest");
  }
  write("k.ptx", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.long " +
                     nested(1'000'000, '(', "7", ')') + "\n");
  expect_refusal(bad_module, "nest");
}

TEST_F(Limits, Registers) {
  write_ptx(
      ".reg .b32 %many<4000000000>; mov.u32 %many3999999999, 3; mov.u32 %r0, %many3999999999;");
  expect_result(3);
  // Eight words at a time are loaded, and all are live until they are stored.
  write_ptx(".local .align 32 .b8 l[32];" +
            repeated(17'000,
                     ".reg .v2 .b64 a{0}, b{0}; ld.local.v2.b64 a{0}, [l]; "
                     "ld.local.v2.b64 b{0}, [l];\n") +
            repeated(17'000, "st.local.v2.b64 [l], a{0}; st.local.v2.b64 [l], b{0};\n"));
  expect_refusal(usage, "over 16 MiB a wave");
}

TEST_F(Limits, CallDepth) {
  write_ptx("call f2000;",
            ".func f0() { ret; }\n" + repeated(2000, ".func f{1}() {{ call f{0}; }}\n"));
  expect_result(0);
  write_ptx("call f17000;",
            ".func f0() { ret; }\n" + repeated(17'000, ".func f{1}() {{ call f{0}; }}\n"));
  expect_refusal(usage, "at most 16384 functions");
  write_ptx("call f;", ".func f() { call f; }");
  expect_refusal(fault, "stack");
}

TEST_F(Limits, CopiesOfFunctions) {
  write_ptx("", ".func f() {" + repeated(4000, "ret;") + "}\n" +
                    repeated(4000, ".entry k{0}() {{ call f; }}\n"));
  expect_refusal(usage, "at most 8388608 statements");
}

TEST_F(Limits, Allocation) {
  write_ptx("", ".global .b8 a[60000000000], b[60000000000];");
  expect_refusal(usage, "cannot allocate", "");
  write_ptx(".local .b8 l[600000]; st.local.u32 [l], 0;");
  expect_refusal(bad_module, "at most 512 KiB");
  write_ptx(".local .b8 l[500000]; st.local.u32 [l], 0;");
  expect_refusal(usage, "at most 16 GiB", "-g 132 -b 1024 --cooperative");
  write_ptx("", ".entry takes(.param .u64 a) { ret; }");
  expect_failure("run k.ptx -k takes f32[1000000,1000000]", usage, "half of this host's", capped);
}

TEST_F(Limits, ManyRegistersLiveAcrossManyBranches) {
  write_ptx(repeated(5000, "add.u32 %r{1}, %r0, 1; @%p bra L{0}; add.u32 %r0, %r0, 0; L{0}:\n") +
            repeated(5000, "add.u32 %r0, %r0, %r{1};\n"));
  expect_result(5000);
}

}  // namespace
}  // namespace lanewise::testing
