// One device's part in `lanewise run`.
#pragma once

#include "outputs.h"

namespace lanewise::command {

class Execution {
 public:
  /// Loads the kernel and makes its arguments, and so checks all that can be checked.
  explicit Execution(const DeviceOptions& options);

  /// Runs the kernel, and reads the buffers back.
  void launch();
  /// Such as "ran k on sm_90: 1 block of 8 threads".
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] const std::deque<NamedBuffer>& buffers() const { return arguments_.buffers(); }
  Outputs& outputs() { return outputs_; }

 private:
  std::vector<Argument> bind(const DeviceOptions& options);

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
