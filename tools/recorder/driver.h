// Runs cases through any libcuda: NVIDIA's or ours.
#pragma once

#include <filesystem>

#include "case.h"

namespace lanewise::recorder {

class Driver {
 public:
  explicit Driver(const std::filesystem::path& library);

  [[nodiscard]] std::string describe_device() const;
  /// Returns the bytes of the first argument.
  [[nodiscard]] std::string run(const Case& launch) const;

 private:
  template <class... Args>
  void call(const char* name, Args... args) const;

  void* library_;
};

}  // namespace lanewise::recorder
