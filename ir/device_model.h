// The GPUs that Lanewise can stand in for.
#pragma once

#include <span>
#include <string_view>

#include "ir/base.h"

namespace lanewise::ir {

enum class Vendor : u8 { nvidia, amd };

struct DeviceModel {
  std::string_view name;
  Vendor vendor;
  unsigned version;  ///< 90 for sm_90, 942 for gfx942.
  u32 shared_bytes;  ///< The most that one block can have.
  u32 processors;
};

std::span<const DeviceModel> device_models();

/// Throws, listing the known names, if there is no such device.
const DeviceModel& device_model(std::string_view name);

}  // namespace lanewise::ir
