// The precision report: where kernels overflow, saturate, lose small values and make NaNs.
#pragma once

#include <memory>
#include <string>

#include "lanewise/precision_data.h"

namespace lanewise {

namespace executive {
class PrecisionLog;
}

/// Put one in `Settings::precision`, and it takes in every launch of the devices made from those
/// settings. It is safe to use from several threads.
class PrecisionReport {
 public:
  PrecisionReport();

  /// Of the launches that have ended, with a fault or without.
  [[nodiscard]] PrecisionData data() const;
  /// A short table for a terminal.
  [[nodiscard]] std::string table() const;
  /// A page that needs no other file. It quotes the source files that the modules name, if they
  /// can be read.
  [[nodiscard]] std::string html() const;

 private:
  friend class Device;
  std::shared_ptr<executive::PrecisionLog> log_;
};

}  // namespace lanewise
