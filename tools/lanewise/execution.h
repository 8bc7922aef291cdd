// One device's part in `lanewise run`.
#pragma once

#include "lanewise/precision.h"
#include "outputs.h"

namespace lanewise::command {

class Execution {
 public:
  /// Loads the kernel and makes its arguments, and so checks all that can be checked.
  explicit Execution(const DeviceOptions& options);

  /// Runs the kernel, and reads the buffers back.
  void launch();
  /// Prints the report and writes its page, if they were asked for. It needs no finished launch.
  void report();
  /// All that it may write.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  /// Such as "ran k on sm_90: 1 block of 8 threads".
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] const std::deque<NamedBuffer>& buffers() const { return arguments_.buffers(); }
  Outputs& outputs() { return outputs_; }

 private:
  Device make_device(const DeviceOptions& options);
  std::vector<Argument> bind(const DeviceOptions& options);

  std::shared_ptr<PrecisionReport> precision_;
  std::optional<OutputFile> page_;
  Image file_;
  Device device_;
  std::string label_;
  Image image_;
  const KernelInfo& info_;
  LaunchShape shape_;
  Module module_;
  Kernel kernel_;
  Arguments arguments_;
  std::vector<Argument> values_;
  Outputs outputs_;
};

}  // namespace lanewise::command
