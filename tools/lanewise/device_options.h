// The options of `lanewise run`, as one of its devices sees them.
#pragma once

#include "commands.h"
#include "lanewise/lanewise.h"

namespace lanewise::command {

struct DeviceOptions {
  const RunOptions& all;
  std::string device;  ///< Empty if the command line names none.
  std::string file;
  std::string label;  ///< Tells this device from the others.

  /// The items that are for this device or for all, without their DEVICE@.
  [[nodiscard]] std::vector<std::string> each(const std::vector<std::string>& items) const;
  /// The value of an option that takes one: this device's own, or else that for all.
  [[nodiscard]] std::optional<std::string> one(std::string_view option,
                                               const std::vector<std::string>& items) const;

  [[nodiscard]] LaunchShape launch_shape(const KernelInfo& kernel) const;
};

/// One for each --device, and at least one.
std::vector<DeviceOptions> split_by_device(const RunOptions& options);

}  // namespace lanewise::command
