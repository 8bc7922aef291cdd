#pragma once

#include <cstddef>
#include <memory>

#include "ir/base.h"

namespace lanewise::executive {

/// Uninitialised bytes that start on a cache line.
class Storage {
 public:
  explicit Storage(std::size_t bytes)
      : lines_(
            std::make_unique_for_overwrite<Line[]>(align_up(bytes, sizeof(Line)) / sizeof(Line))) {}

  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(lines_.get()); }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::unique_ptr<Line[]> lines_;
};

}  // namespace lanewise::executive
