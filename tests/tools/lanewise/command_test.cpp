#include "tests/tools/lanewise/command.h"

namespace lanewise::testing {
namespace {

using ::testing::HasSubstr;
using namespace std::string_literals;

constexpr const char* header = ".version 8.0\n.target sm_80\n.address_size 64\n";

constexpr const char* saxpy = R"(
.entry _Z5saxpyifPKfPf(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) {
  .reg .b32 %r<4>; .reg .f32 %f<3>; .reg .b64 %x, %y; .reg .pred %p;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2;
  ld.param.u32 %r3, [n]; ld.param.f32 %f0, [a]; ld.param.u64 %x, [x]; ld.param.u64 %y, [y];
  setp.ge.s32 %p, %r0, %r3;
  @%p ret;
  mad.wide.u32 %x, %r0, 4, %x; mad.wide.u32 %y, %r0, 4, %y;
  ld.global.f32 %f1, [%x]; ld.global.f32 %f2, [%y];
  fma.rn.f32 %f2, %f0, %f1, %f2;
  st.global.f32 [%y], %f2;
})";

constexpr const char* others = R"(
.global .u32 count = 5;
.entry keep(.param .u64 buffer) { ret; }
.entry untyped(.param .b32 word) { ret; }
.entry tally() .reqntid 3, 2 { red.global.add.u32 [count], 1; }
.entry unpack(.param .align 8 .b8 fields[24]) {
  .reg .b32 %a, %b; .reg .b64 %to;
  ld.param.u8 %a, [fields]; ld.param.u64 %to, [fields+8]; ld.param.u16 %b, [fields+16];
  st.global.v2.u32 [%to], {%a, %b};
}
.entry textured() { .reg .b32 %r; .reg .b64 %d; txq.width.b32 %r, [%d]; })";

std::string npy(std::string_view descr, std::string_view shape, std::string_view data,
                std::string_view fortran = "False") {
  const std::string dictionary =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, fortran, shape);
  return "\x93NUMPY\1\0"s + static_cast<char>(dictionary.size()) + '\0' + dictionary +
         std::string(data);
}

class Run : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("saxpy.ptx", header + std::string(saxpy));
    write("others.ptx", header + std::string(others));
  }

  /// The command line for a kernel that leaves its buffer, b, as it is.
  static std::string keep(std::string_view buffer, std::string_view options = "-p b") {
    return fmt::format("run others.ptx -k keep b={} {}", buffer, options);
  }
  [[nodiscard]] std::string shown(std::string_view buffer,
                                  std::string_view options = "-p b") const {
    return output(keep(buffer, options)).substr(std::size("b ="));
  }
};

TEST_F(Command, ExplainsItself) {
  EXPECT_THAT(output("--help"), HasSubstr("Examples:"));
  EXPECT_THAT(output("run --help"), HasSubstr("--expect"));
  EXPECT_THAT(output("--version"), ::testing::MatchesRegex("lanewise [0-9.]+\n"));
  expect_failure("", 2, "inspect");
  expect_failure("launch", 2, "launch");
  expect_failure("run", 2, "FILE is required");
  expect_failure("run missing.ptx", 2, "missing.ptx: No such file");
}

TEST_F(Run, ShowsWhatTheOnlyKernelChanged) {
  EXPECT_EQ(output("run saxpy.ptx -g 2 -b 2 3 -2.5 x=f32[4]:iota y=f32[4]:ones"),
            "ran _Z5saxpyifPKfPf on sm_90: 2 blocks of 2 threads\ny = f32[4]\n  1 -1.5 -4 1\n");
}

TEST_F(Run, ChoosesTheKernelTheDeviceAndTheBlock) {
  EXPECT_THAT(output("run saxpy.ptx -k saxpy 0 0 0 0", "LANEWISE_DEVICE=sm_89"),
              HasSubstr("sm_89"));
  EXPECT_THAT(output("run saxpy.ptx -d sm_80 0 0 0 0", "LANEWISE_DEVICE=sm_89"),
              HasSubstr("sm_80"));
  EXPECT_EQ(output("run others.ptx -k tally --variable count=u32 -p count"),
            "count = u32[1]\n  11\n");
  EXPECT_EQ(output("run others.ptx -k tally -g 010 --variable count=u32:1 -p count"),
            "count = u32[1]\n  61\n");
}

TEST_F(Run, LaysOutAStructure) {
  EXPECT_EQ(output("run others.ptx -k unpack '{u8:7 u32[2] f16:1}' -p arg0_1"),
            "arg0_1 = u32[2]\n  7 15360\n");
}

TEST_F(Run, RefusesBadUsage) {
  const std::pair<const char*, const char*> cases[] = {
      {"saxpy.ptx 1 2", "takes 4 arguments, not 2\n   0  u32"},
      {"saxpy.ptx u64:1 2 0 0",
       "argument 0 (u64:1): u64 has 8 bytes, but the parameter (u32) has 4"},
      {"saxpy.ptx f32:1 2 0 0", "this is f32, but the parameter is u32"},
      {"saxpy.ptx 1 s32:2 0 0", "this is s32, but the parameter is f32"},
      {"saxpy.ptx f32[4] 2 0 0", "a buffer's address has 8 bytes"},
      {"saxpy.ptx 4294967296 2 0 0", "whole numbers from 0 to 4294967295"},
      {"saxpy.ptx 1.5 2 0 0", "1.5 is out of range for u32"},
      {"saxpy.ptx 1 1e39 0 0", "1e39 is out of range for f32"},
      {"saxpy.ptx 1 2 x=u8[1] x=u8[1]", "already a buffer 'x'"},
      {"saxpy.ptx 1 2 x=u8[1] u8[1] -p z", "no buffer 'z'; the buffers are: x, arg3"},
      {"saxpy.ptx 0 0 0 0 -b 2048", "the block is 2048x1x1"},
      {"saxpy.ptx 0 0 0 0 -g 1,2,3,4", "--grid"},
      {"saxpy.ptx 0 0 0 0 -g 3 --cluster 2", "cluster"},
      {"saxpy.ptx 0 0 0 0 --shared -1", "--shared"},
      {"saxpy.ptx 0 0 0 0 --shared 999999", "999999 bytes of shared memory"},
      {"saxpy.ptx 0 0 0 0 --rtol nan", "not a tolerance"},
      {"saxpy.ptx 0 0 0 0 -d sm_99", "sm_90"},
      {"others.ptx", "choose one of these kernels with --kernel:\n  keep"},
      {"others.ptx -k nothing", "no kernel 'nothing'"},
      {"others.ptx -k untyped 1", "as in s32:1 or f32:1"},
      {"others.ptx -k tally -b 6", "needs a block of 3x2x1"},
      {"others.ptx -k tally --variable count=u32:1,2", "8 bytes, but the variable has 4"},
  };
  for (const auto& [words, message] : cases) expect_failure("run "s + words, 2, message);
}

TEST_F(Run, HasAStatusForEachKindOfFailure) {
  write("bad.ptx", header + ".entry k() { frob; }"s);
  expect_failure("run bad.ptx", 3, "bad.ptx:4:14: error: unknown instruction 'frob'");
  expect_failure("run others.ptx -k textured", 3, "not supported");
  expect_failure("run saxpy.ptx -d gfx942", 3, "does not run on gfx942");
  expect_failure("run saxpy.ptx -b 5 5 1 x=f32[4] y=f32[5]", 4,
                 "0 bytes past the end of buffer 'x'");
  expect_failure(keep("u8[1]", "-s b=no/folder.npy"), 5, "cannot write no/folder.npy");
  expect_failure(keep("u8[1]", "-s b=."), 5, "Is a directory");
  expect_failure(keep("u8[1]", "-p b >/dev/full"), 5, "standard output");
}

TEST_F(Run, MakesValues) {
  EXPECT_EQ(shown("s8[2,3]:iota:-2,1"), "s8[2,3]\n  -2 -1 0\n  1 2 3\n");
  EXPECT_EQ(shown("u64:18446744073709551615,0x10"), "u64[2]\n  18446744073709551615 16\n");
  EXPECT_EQ(shown("i64[1]:-9223372036854775808"), "s64[1]\n  -9223372036854775808\n");
  EXPECT_EQ(shown("f16:-0,inf,nan,0x3c00"), "f16[4]\n  -0 inf nan 1\n");
  EXPECT_EQ(shown("e2m1x2:4,6,-0.5"), "e2m1x2[3]\n  4 6 -0.5\n");
  EXPECT_EQ(shown("f32[0]"), "f32[0]\n");
  EXPECT_THAT(shown("s4x2[8]:random:-1,0"), ::testing::MatchesRegex("s4x2.8.\n ( -1| 0){8}\n"));
  EXPECT_EQ(shown("f32[8]:random"), shown("f32[8]:random"));
  EXPECT_NE(shown("f32[8]:random"), shown("f32[8]:random", "-p b --seed 1"));
}

TEST_F(Run, RoundsDecimalsOnce) {
  const std::pair<const char*, const char*> cases[] = {
      {"e4m3:1.0625,1.06250000000000000000000000001,464,-1e-9999", "0x38 0x39 0x7e 0x80"},
      {"e4m3fnuz:247,-0", "0x7f 0x00"},
      {"f16:1.00146484375,1.00146484374999999999999999999", "0x3c02 0x3c01"},
      {"f32:16777217,16777217.000000000000000000001", "0x4b800000 0x4b800001"},
      {"f64:9007199254740993.00000000000000000001,5e-324", "0x4340000000000001 0x0000000000000001"},
      {"tf32:1,0.1", "0x3f800000 0x3dccc000"},
      {"e2m1:6.9,0.25", "0x07 0x00"},
      {"e8m0:1,1e-50", "0x7f 0x00"},
  };
  for (const auto& [values, codes] : cases)
    EXPECT_THAT(shown(values, "-p b --hex"), HasSubstr("\n  "s + codes + '\n'));
}

TEST_F(Run, RefusesBadValues) {
  write("odd.bin", "12345");
  const std::pair<const char*, const char*> cases[] = {
      {"e4m3[1]:464.01", "numbers from -448 to 448"},
      {"e4m3[1]:inf", "out of range"},
      {"e2m1[1]:7", "out of range"},
      {"e2m1[1]:nan", "out of range"},
      {"e2m1[1]:0x10", "which has 4 bits"},
      {"e8m0[1]:0", "out of range"},
      {"f64[1]:1e99999", "out of range"},
      {"s8[1]:-129", "from -128 to 127"},
      {"u8[300]:iota", "256 is out of range"},
      {"f32:1,two", "'two' is not a number"},
      {"f32[3]:1,2", "there are 2 values, but shape [3] has 3"},
      {"f32[-1]", "not a list of sizes"},
      {"f32[99999999999,99999999999]", "half of this host's memory"},
      {"f32:random", "needs a type and a shape"},
      {"float[4]", "unknown type 'float'"},
      {"f32:odd.bin", "5 bytes, which is not a whole number of f32 values"},
  };
  for (const auto& [values, message] : cases) expect_failure(keep(values), 2, message);
}

TEST_F(Run, ReadsNumPyFiles) {
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {npy("'<f2'", "(2,)", "\0\x3c\0\xc0"s), "", "f16[2]\n  1 -2\n"},
      {npy("'>i2'", "(2,)", "\1\2\xff\xfe"), "", "s16[2]\n  258 -2\n"},
      {npy("'|u1'", "(2, 3)", "\1\4\2\5\3\6", "True"), "", "u8[2,3]\n  1 2 3\n  4 5 6\n"},
      {npy("'|b1'", "()", "\1"), "", "u8[]\n  1\n"},
      {npy("'<V2'", "(1,)", "\x80\x3f"), "bf16:", "bf16[1]\n  1\n"},
      {npy("'<f1'", "(1,)", "\xbc"), "e5m2:", "e5m2[1]\n  -1\n"},
      {npy("'|u1'", "(1,)", "\xb8"), "e4m3fnuz:", "e4m3fnuz[1]\n  -0.5\n"},
      {npy("'|u1'", "(1,)", "\xf6"), "e2m1x2:", "e2m1x2[2]\n  4 -6\n"},
      {npy("'|V1'", "(2,)", "\6\7"), "e2m1x2:", "e2m1x2[2]\n  4 6\n"},
      {npy("'<f4'", "(1,)", "\1\0\x88\x3f"s), "e4m3:", "e4m3[1]\n  1.125\n"},
      {npy("'<i8'", "(1,)", "\7\0\0\0\0\0\0\0"s), "s32[1,1]:", "s32[1,1]\n  7\n"},
  };
  for (const auto& [content, type, expected] : cases) {
    write("a.npy", content);
    EXPECT_EQ(shown(type + "a.npy"s), expected);
  }
}

TEST_F(Run, RefusesBadNumPyFiles) {
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {npy("'<f4'", "(2,)", "1234567"), "", "truncated: its header promises 8 bytes of data"},
      {npy("'<f4'", "(1,)", "12345"), "", "too long"},
      {npy("'<f4'", "(1,)", "").substr(0, 30), "", "ends inside its header"},
      {npy("'<f4'", "(-1,)", ""), "", "no valid 'shape'"},
      {npy("'<f4'", "(4294967296, 4294967296)", ""), "", "memory"},
      {npy("'<V2'", "(1,)", "12"), "", "bf16:FILE"},
      {npy("'<V2'", "(1,)", "12"), "e4m3:", "which 16-bit format"},
      {npy("'<c8'", "(1,)", "12345678"), "", "'<c8', is not an integer or a real"},
      {npy("'|O'", "(1,)", ""), "", "is not an integer or a real"},
      {npy("[('x', '<f4')]", "(1,)", "1234"), "", "records"},
      {npy("'|u1'", "(1,)", "\xf6"), "e2m1:", "0xf6 is not a code of e2m1"},
      {npy("'<i2'", "(1,)", "\1\1"), "u8:", "at [0], 257 is out of range"},
      {"", "", "not a .npy file"},
  };
  for (const auto& [content, type, message] : cases) {
    write("a.npy", content);
    expect_failure(keep(type + "a.npy"s), 2, message);
  }
}

TEST_F(Run, SavesWhatItReadsBack) {
  for (const std::string type : {"s16", "f64", "tf32", "bf16", "e5m2fnuz", "e3m2", "e2m1x2"}) {
    const std::string original = shown(type + "[3,4]:random", "-p b -s b=a.npy -s 0=a.bin");
    EXPECT_EQ(shown(type + ":a.npy"), original);
    EXPECT_EQ(shown(type + "[3,4]:a.bin"), original);
  }
  EXPECT_EQ(output(keep("e2m1x2:4,6", "-s b=/dev/stdout | cat")), "v");
}

TEST_F(Run, SaysWhereAndHowOutputsDiffer) {
  EXPECT_EQ(output(keep("f32[2,2]:iota", "-e b=0,1,2,3")), "b: 4 values as expected\n");
  expect_failure(keep("f32[2,2]:iota", "-e b=0,1,2.5,3"), 1,
                 "b: 1 of 4 values differ\n  [1,0]: got 2 (0x40000000), expected 2.5 (0x40200000)\n"
                 "  the largest difference is 0.5, at [1,0]\n");
  expect_failure(keep("f32[2,3]", "-e b=f32[3,2]"), 2,
                 "f32[2,3], but the expected values are f32[3,2]");
  const std::tuple<const char*, const char*, int> cases[] = {
      {"f32[1]:0", "-0", 1},
      {"f32[1]:0", "-0 --atol 0", 0},
      {"f32[1]:nan", "-nan", 1},
      {"f32[1]:nan", "-nan --ulps 0", 0},
      {"f32[1]:nan", "1 --atol 1e30", 1},
      {"f32[1]:1", "inf --rtol 1", 1},
      {"f16[1]:0x3c02", "1 --ulps 1", 1},
      {"f16[1]:0x3c02", "1 --ulps 2", 0},
      {"f32[1]:99", "100 --rtol 0.009", 1},
      {"f32[1]:99", "100 --rtol 0.011", 0},
      {"f32[1]:0.1", "f64:0.1", 1},
      {"f32[1]:0.1", "f64:0.1 --ulps 1", 0},
      {"u64[1]:18446744073709551615", "18446744073709551614 --atol 0.5", 1},
  };
  for (const auto& [buffer, expected, status] : cases)
    EXPECT_EQ(lanewise(keep(buffer, "-e b="s + expected)).status, status)
        << buffer << " " << expected;
}

TEST_F(Run, AFailureLeavesFilesAsTheyWere) {
  write("old.bin", "old");
  expect_failure("run saxpy.ptx 1 1 0 y=f32[1] -s y=old.bin", 4, "out-of-bounds");
  expect_failure(keep("u8[1]", "-s b=old.bin -e b=1"), 1, "nothing was saved");
  expect_failure(keep("u8[1]", "-s b=old.bin -s b=./old.bin"), 2, "another buffer");
  expect_failure(keep("u8[1]", "-s b=old.bin -s b=/dev/full"), 5, "No space left");
  expect_failure(keep("u8[99999]", "-s b=old.bin"), 5, "File too large", "ulimit -f 8;");
  EXPECT_EQ(read("old.bin"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder()), {}), 3);
}

TEST_F(Run, SavesThroughALink) {
  write("real.bin", "old");
  std::filesystem::create_symlink("real.bin", folder() / "link.bin");
  EXPECT_EQ(output(keep("u8:110,101,119", "-s b=link.bin")), "");
  EXPECT_EQ(read("real.bin"), "new");
}

TEST_F(Run, InspectListsKernelsAndWhatCannotRun) {
  EXPECT_THAT(output("inspect others.ptx"),
              ::testing::AllOf(HasSubstr("5 kernels for sm_80"),
                               HasSubstr("b8[24]         24 bytes  fields"),
                               HasSubstr("block: exactly 3x2x1"), HasSubstr("txq.width.b32")));
  EXPECT_THAT(
      output("inspect saxpy.ptx --ir"),
      ::testing::AllOf(HasSubstr("saxpy(int, float, float const*, float*)"), HasSubstr("fma")));
}

}  // namespace
}  // namespace lanewise::testing
