// What is to be done with one device's buffers once the kernel has run.
#pragma once

#include "arguments.h"
#include "device_options.h"
#include "output_file.h"

namespace lanewise::command {

class Outputs {
 public:
  /// Checks all that can be checked before the kernel runs.
  Outputs(const DeviceOptions& options, const Arguments& arguments);

  [[nodiscard]] bool empty() const {
    return prints_.empty() && expectations_.empty() && saves_.empty();
  }
  [[nodiscard]] std::vector<std::filesystem::path> saved_files() const;

  /// Prints, and returns true if every expectation holds.
  [[nodiscard]] bool show() const;
  /// The two steps of saving: see OutputFile.
  void stage();
  void commit();

 private:
  struct Expectation {
    const NamedBuffer& buffer;
    Array values;
  };
  struct Save {
    Save(const NamedBuffer& buffer, const std::filesystem::path& path)
        : buffer(buffer), as_npy(path.extension() == ".npy"), file(path) {}

    const NamedBuffer& buffer;
    bool as_npy;
    OutputFile file;
  };

  void add_expectation(const Arguments& arguments, std::string_view text);
  void add_save(const Arguments& arguments, std::string_view text);

  const RunOptions& options_;
  std::vector<const NamedBuffer*> prints_;
  std::vector<Expectation> expectations_;
  std::deque<Save> saves_;
};

}  // namespace lanewise::command
