// The memory that the process has mapped, for clients that pass host addresses with no sizes.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "executive/memory/region.h"

namespace lanewise::executive {

/// Safe to use from any number of threads.
class HostMappings {
 public:
  /// The readable mapping that holds this byte, with the one after it if it is of the same kind.
  [[nodiscard]] std::optional<Region> find(u64 address);
  /// Mappings come and go, so what `find` has learnt must be forgotten before each launch.
  void forget();

 private:
  std::mutex lock_;
  std::vector<Region> known_;
};

}  // namespace lanewise::executive
