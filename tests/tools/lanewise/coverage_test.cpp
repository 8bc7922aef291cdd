#include "tests/tools/lanewise/command.h"

namespace lanewise::testing {
namespace {

using ::testing::ContainsRegex;

TEST_F(Command, TheCoveragePageIsCurrent) {
  EXPECT_TRUE(output("coverage") == read_file(LANEWISE_SOURCE_DIR "/docs/coverage.md", 1 << 20))
      << "renew it: build/bin/lanewise coverage > docs/coverage.md";
}

TEST_F(Command, CoverageTellsTheKindsOfEvidenceApart) {
  const auto marks = [&](std::string_view name) {
    return output(fmt::format("coverage {}", name));
  };
  EXPECT_THAT(marks("fns"), ContainsRegex("manual +. manual +. hardware . manual"));
  EXPECT_THAT(marks("lg2"), ContainsRegex("(assumed +. ){2}hardware . (assumed +. ){2}`lg2"));
  EXPECT_THAT(marks("v_log_f32"), ContainsRegex("(bound +. ){2}`v_log_f32`"));
  EXPECT_THAT(marks("tld4"), ContainsRegex("(no +. ){5}`tld4`"));
  EXPECT_THAT(marks("s_add_u32"), ContainsRegex("(manual +. ){2}`s_add_u32`"));
  expect_failure("coverage frobnicate", 2, "no instruction's name starts with 'frobnicate'");
}

}  // namespace
}  // namespace lanewise::testing
