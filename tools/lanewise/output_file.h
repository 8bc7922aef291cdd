// A file that is replaced whole or not at all.
#pragma once

#include <filesystem>
#include <string_view>

namespace lanewise::command {

/// Failures throw std::system_error.
class OutputFile {
 public:
  /// Checks that the file could be written, and touches nothing.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::filesystem::path& target() const { return target_; }

  /// Writes a temporary file beside the target. A pipe or a device takes the content at once.
  void stage(std::string_view content);
  /// Puts the temporary file in the target's place.
  void commit();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_, target_, temporary_;
  std::filesystem::file_status status_;
};

}  // namespace lanewise::command
