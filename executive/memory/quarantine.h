// Freed allocations keep their addresses for a while, so that a stale pointer meets no new one.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "executive/memory/region.h"

namespace lanewise::executive {

/// Addresses are the process's, and so is this. Its pages go back to the system.
void quarantine(const Region& region, std::string name,
                std::unique_ptr<void, void (*)(void*)> storage);

/// `describe_position` for an address in a freed allocation.
std::optional<std::string> describe_freed(u64 address, u64 bytes);

}  // namespace lanewise::executive
