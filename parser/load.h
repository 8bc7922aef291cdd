// The front ends' one entry point: a file's bytes in, verified IR out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/device_model.h"
#include "ir/module.h"

namespace lanewise::parser {

constexpr std::size_t most_module_bytes = std::size_t{1} << 30;

/// One module of a file that holds several targets.
struct Part {
  std::string target, name, content;
};

/// The modules of an offload bundle, a fatbin or a cubin, one for each target. Other files have
/// none.
std::vector<Part> unbundle(std::string_view image, const std::string& name);

/// The newest of the parts that run on the device, or null.
const Part* best_part(const std::vector<Part>& parts, const ir::DeviceModel& device);

/// Joins PTX modules into one, as a linker would. `check_syntax` finds an input's errors sooner.
std::string link(const std::vector<Part>& inputs);
void check_syntax(const Part& ptx);

/// Tells the kind of module from its content. `name` appears in diagnostics.
ir::Module load(std::string_view image, const std::string& name);

/// The size of a module that is given only by its address, as the driver APIs give it.
std::size_t image_size(const char* image);

/// Whether a device's driver would load a module built for this target.
bool runs_on(std::string_view target, const ir::DeviceModel& device);

}  // namespace lanewise::parser
