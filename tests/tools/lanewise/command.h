// Runs the built command in a scratch folder.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "src/read_file.h"

namespace lanewise::testing {

class Command : public ::testing::Test {
 protected:
  struct Result {
    int status;
    std::string out, error;
  };

  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "lanewise-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
    std::filesystem::create_directory(folder());
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  [[nodiscard]] std::filesystem::path folder() const { return root_ / "work"; }
  void write(const std::string& name, std::string_view content) const {
    std::ofstream(folder() / name, std::ios::binary) << content;
  }
  [[nodiscard]] std::string read(const std::string& name) const {
    return read_file(folder() / name, 1 << 20);
  }

  /// `words` and `before` are text for the shell, which goes after and before the command's name.
  [[nodiscard]] Result lanewise(std::string_view words, std::string_view before = "") const {
    const std::string line = fmt::format(
        "cd '{}' && unset LANEWISE_DEVICE && set -f && ({} '{}/bin/lanewise' {}) >../out "
        "2>../error",
        folder().string(), before, LANEWISE_BINARY_DIR, words);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    return {WEXITSTATUS(status), read("../out"), read("../error")};
  }

  /// What a command that must succeed prints.
  [[nodiscard]] std::string output(std::string_view words, std::string_view before = "") const {
    const Result result = lanewise(words, before);
    EXPECT_EQ(result.status, 0) << words << "\n" << result.out << result.error;
    return result.out;
  }

  void expect_failure(std::string_view words, int status, const std::string& message,
                      std::string_view before = "") const {
    const Result result = lanewise(words, before);
    EXPECT_EQ(result.status, status) << words;
    EXPECT_THAT(result.out + result.error, ::testing::HasSubstr(message)) << words;
  }

 private:
  std::filesystem::path root_;
};

}  // namespace lanewise::testing
