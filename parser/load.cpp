#include "parser/load.h"

#include "ir/verifier.h"
#include "parser/amdgpu/bundle.h"
#include "parser/amdgpu/elf.h"
#include "parser/amdgpu/text/assemble.h"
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
  // The second is the wrapper that nvcc puts around the first.
  if (image.starts_with("\x50\xED\x55\xBA") || image.starts_with("\xB1\x43\x62\x46")) {
    fail(ErrorKind::invalid_image, "{}: this is a fatbin; take its PTX out with `cuobjdump -ptx`",
         name);
  }
  const SourceText source(name, image.substr(0, image.find_last_not_of('\0') + 1));
  return amdgpu::is_assembly(source.text()) ? amdgpu::lower(amdgpu::assemble(source))
                                            : ptx::lower(source);
}

}  // namespace

std::vector<Part> unbundle(std::string_view image, const std::string& name) {
  if (!amdgpu::is_binary_bundle(image) && !amdgpu::is_text_bundle(image)) return {};
  return amdgpu::read_bundle(image, name);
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
  if (amdgpu::is_binary_bundle(text)) return amdgpu::bundle_size(image);
  return amdgpu::is_elf(text) ? amdgpu::elf_size(image) : text.size();
}

bool runs_on(std::string_view target, const ir::DeviceModel& device) {
  if (device.vendor == ir::Vendor::amd) return target == device.name;
  const std::optional<ptx::Target> parsed = ptx::find_target(target);
  return parsed && parsed->runs_on(device.version);
}

}  // namespace lanewise::parser
