// The memory of Python's arrays and tensors.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "lanewise/lanewise.h"
#include "src/python/bindings.h"

namespace lanewise::python {

struct HostArray {
  /// From the lowest element to the end of the highest, with any gaps between them.
  std::span<std::byte> extent;
  std::uint64_t address = 0;  ///< Of the first element.
  Permission permission = Permission::read_write;
  std::shared_ptr<void> owner;  ///< Keeps the memory alive. Dropping it needs the GIL.
};

/// Reads a buffer, a torch tensor or a DLPack array. Anything else gives nothing.
std::optional<HostArray> host_array(nb::handle object);

}  // namespace lanewise::python
