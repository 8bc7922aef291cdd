#include "parser/load.h"

#include <algorithm>

#include "ir/verifier.h"
#include "parser/amdgpu/bundle.h"
#include "parser/amdgpu/elf.h"
#include "parser/amdgpu/text/assemble.h"
#include "parser/fatbin/fatbin.h"
#include "parser/ptx/module_lowering.h"
#include "parser/ptx/target.h"

namespace lanewise::parser {

namespace {

ir::Module lower(std::string_view image, const std::string& name) {
  if (amdgpu::is_elf(image)) return amdgpu::lower(amdgpu::read_elf(image, name));
  if (image.starts_with("BC\xC0\xDE")) {
    fail(ErrorKind::invalid_image, "{}: this is LLVM bitcode; compile it to PTX or a code object",
         name);
  }
  const SourceText source(name, image.substr(0, image.find_last_not_of('\0') + 1));
  return amdgpu::is_assembly(source.text()) ? amdgpu::lower(amdgpu::assemble(source))
                                            : ptx::lower(source);
}

}  // namespace

std::vector<Part> unbundle(std::string_view image, const std::string& name) {
  if (fatbin::is_fatbin(image) || fatbin::is_cubin(image)) {
    std::vector<Part> parts = fatbin::read(image, name);
    // The first part describes the file, so it is the one for the default device.
    if (const Part* usual = best_part(parts, ir::device_model("sm_90")))
      std::swap(parts[0], parts[usual - parts.data()]);
    return parts;
  }
  if (!amdgpu::is_binary_bundle(image) && !amdgpu::is_text_bundle(image)) return {};
  return amdgpu::read_bundle(image, name);
}

const Part* best_part(const std::vector<Part>& parts, const ir::DeviceModel& device) {
  const auto rank = [&](const Part& part) {
    const ptx::Target target = ptx::find_target(part.target).value_or(ptx::Target{});
    return std::tuple(runs_on(part.target, device), target.sm, target.suffix == 'a', target.suffix);
  };
  const auto best = std::ranges::max_element(parts, {}, rank);
  return best != parts.end() && runs_on(best->target, device) ? &*best : nullptr;
}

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
  if (fatbin::is_fatbin(text)) return fatbin::size_at(image);
  if (amdgpu::is_binary_bundle(text)) return amdgpu::bundle_size(image);
  return amdgpu::is_elf(text) ? amdgpu::elf_size(image) : text.size();
}

bool runs_on(std::string_view target, const ir::DeviceModel& device) {
  if (device.vendor == ir::Vendor::amd) return target == device.name;
  const std::optional<ptx::Target> parsed = ptx::find_target(target);
  return parsed && parsed->runs_on(device.version);
}

}  // namespace lanewise::parser
