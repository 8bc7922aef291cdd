#include "device_options.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "arguments.h"
#include "ir/device_model.h"

namespace lanewise::command {
namespace {

std::string_view device_of(std::string_view choice) { return take_word(choice, '='); }

/// Removes and returns the device that an item is for, if it names one.
std::string_view take_device(std::string_view& item, const RunOptions& options) {
  const std::size_t at = item.find('@');
  const std::string_view name = item.substr(0, at);
  if (at == std::string_view::npos ||
      std::ranges::count(ir::device_models(), name, &ir::DeviceModel::name) == 0)
    return {};
  if (std::ranges::count(options.devices, name, device_of) == 0)
    fail(ErrorKind::invalid_value, "'{}' is for {}, but there is no --device {}", item, name, name);
  item.remove_prefix(at + 1);
  return name;
}

Dim3 parse_dim3(std::string_view option, std::string_view text) {
  Shape sizes = at_place(option, [&] { return parse_extents(text); });
  if (sizes.empty() || sizes.size() > 3 ||
      std::ranges::max(sizes) > std::numeric_limits<u32>::max()) {
    fail(ErrorKind::invalid_value, "{}: '{}' must be one to three 32-bit sizes", option, text);
  }
  sizes.resize(3, 1);
  return {static_cast<u32>(sizes[0]), static_cast<u32>(sizes[1]), static_cast<u32>(sizes[2])};
}

u32 parse_bytes(std::string_view option, std::string_view text) {
  u32 bytes = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), bytes);
  if (error != std::errc{} || end != text.end())
    fail(ErrorKind::invalid_value, "{}: '{}' is not a 32-bit number of bytes", option, text);
  return bytes;
}

}  // namespace

std::vector<std::string> DeviceOptions::each(const std::vector<std::string>& items) const {
  std::vector<std::string> ours;
  for (std::string_view item : items) {
    if (const std::string_view name = take_device(item, all); name.empty() || name == device)
      ours.emplace_back(item);
  }
  return ours;
}

std::optional<std::string> DeviceOptions::one(std::string_view option,
                                              const std::vector<std::string>& items) const {
  std::optional<std::string> own, common;
  for (std::string_view item : items) {
    const std::string_view name = take_device(item, all);
    if (!name.empty() && name != device) continue;
    std::optional<std::string>& value = name.empty() ? common : own;
    if (value) fail(ErrorKind::invalid_value, "{} is given twice", option);
    value = item;
  }
  return own ? own : common;
}

LaunchShape DeviceOptions::launch_shape(const KernelInfo& kernel) const {
  const auto size = [&](std::string_view option, const std::vector<std::string>& items) {
    const std::optional<std::string> text = one(option, items);
    return text ? std::optional(parse_dim3(option, *text)) : std::nullopt;
  };
  return {.grid = size("--grid", all.grids).value_or(Dim3{}),
          .block = size("--block", all.blocks).value_or(kernel.required_block.value_or(Dim3{})),
          .shared_bytes = parse_bytes("--shared", one("--shared", all.shared_sizes).value_or("0")),
          .cluster = size("--cluster", all.clusters),
          .cooperative = all.cooperative};
}

std::vector<DeviceOptions> split_by_device(const RunOptions& options) {
  if (options.devices.empty()) return {{options, "", options.file, ""}};
  std::vector<DeviceOptions> result;
  for (const std::string& choice : options.devices) {
    std::string_view file = choice;
    const std::string device(take_word(file, '='));
    if (choice.ends_with('=') || device.empty())
      fail(ErrorKind::invalid_value, "--device {}: expected NAME or NAME=FILE", choice);
    const bool repeated = std::ranges::count(options.devices, device, device_of) > 1;
    result.push_back({options, device, file.empty() ? options.file : std::string(file),
                      repeated ? choice : device});
  }
  return result;
}

}  // namespace lanewise::command
