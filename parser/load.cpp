#include "parser/load.h"

#include "ir/verifier.h"
#include "parser/amdgpu/elf.h"
#include "parser/ptx/module_lowering.h"
#include "parser/ptx/target.h"

namespace lanewise::parser {

namespace {

ir::Module lower(std::string_view image, const std::string& name) {
  if (amdgpu::is_elf(image)) return amdgpu::lower(amdgpu::read_elf(image, name));
  return ptx::lower(SourceText(name, image.substr(0, image.find_last_not_of('\0') + 1)));
}

}  // namespace

ir::Module load(std::string_view image, const std::string& name) {
  if (image.size() > most_module_bytes) {
    fail(ErrorKind::out_of_resources, "{}: a module can have at most {} MiB", name,
         most_module_bytes >> 20);
  }
  ir::Module module = lower(image, name);
  for (const ir::Kernel& kernel : module.kernels) verify(kernel);
  return module;
}

std::size_t image_size(const char* image) {
  const std::string_view text = image;
  return amdgpu::is_elf(text) ? amdgpu::elf_size(image) : text.size();
}

bool runs_on(std::string_view target, const ir::DeviceModel& device) {
  if (device.vendor == ir::Vendor::amd) return target == device.name;
  const std::optional<ptx::Target> parsed = ptx::find_target(target);
  return parsed && parsed->runs_on(device.version);
}

}  // namespace lanewise::parser
