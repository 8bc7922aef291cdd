#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

constexpr const char* fibonacci = R"(
.func (.reg .u32 %sum) fibonacci(.reg .u32 %n) {
  .reg .pred %small, %odd;
  .reg .u32 %a, %b;
  mov.u32 %sum, %n;
  setp.lt.u32 %small, %n, 2;
  @%small ret;
  and.b32 %a, %n, 1;
  setp.ne.u32 %odd, %a, 0;
  sub.u32 %a, %n, 1;
  sub.u32 %b, %n, 2;
  call (%a), fibonacci, (%a);
  call (%b), fibonacci, (%b);
  @%odd add.u32 %sum, %a, %b;
  @!%odd add.u32 %sum, %b, %a;
  and.b32 %a, %n, 1;
  selp.u32 %b, 1, 0, %odd;
  setp.ne.u32 %small, %a, %b;
  @%small trap;
})";

TEST(Calls, RecursionKeepsEachLanesRegistersAndPredicates) {
  const PtxKernel kernel{"call (%r1), fibonacci, (%r0);", fibonacci};
  EXPECT_EQ(kernel.run({0, 1, 2, 9, 12, 5}), (std::vector<u32>{0, 1, 1, 34, 144, 5}));
}

TEST(Calls, EndlessRecursionOverflowsTheStack) {
  const PtxKernel kernel{"call f;", ".func f() { call f; }"};
  EXPECT_THAT([&] { (void)kernel.run({0}); }, Fails(ErrorKind::stack_overflow, {"kernel 'k'"}));
}

}  // namespace
}  // namespace lanewise::testing
