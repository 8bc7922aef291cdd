#include "ir/device_model.h"

#include <string>

namespace lanewise::ir {

std::span<const DeviceModel> device_models() {
  static constexpr DeviceModel models[] = {
      {"sm_80", Vendor::nvidia, 80, 163 << 10, 108},
      {"sm_89", Vendor::nvidia, 89, 99 << 10, 128},
      {"sm_90", Vendor::nvidia, 90, 227 << 10, 132},
      {"sm_100", Vendor::nvidia, 100, 227 << 10, 148},
      {"sm_120", Vendor::nvidia, 120, 99 << 10, 170},
      {"gfx942", Vendor::amd, 942, 64 << 10, 304},
      {"gfx950", Vendor::amd, 950, 160 << 10, 256},
  };
  return models;
}

const DeviceModel& device_model(std::string_view name) {
  std::string known;
  for (const DeviceModel& model : device_models()) {
    if (model.name == name) return model;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", model.name);
  }
  fail(ErrorKind::invalid_value, "unknown device '{}'; the devices are {}", name, known);
}

}  // namespace lanewise::ir
