#include "parser/amdgpu/bare_code.h"

#include "ir/verifier.h"
#include "parser/amdgpu/kernel_lowering.h"

namespace lanewise::parser::amdgpu {

ir::Module lower_bare_code(std::string_view code, std::string_view target,
                           const DispatchRegisters& registers, const std::string& name) {
  const std::optional<Chip> chip = find_chip(target);
  if (!chip)
    fail(ErrorKind::wrong_target, "{}: machine code is for gfx942 or gfx950, not {}", name, target);
  if (code.size() < sizeof(u32) || code.size() > most_image_bytes) {
    fail(ErrorKind::invalid_image, "{}: machine code has from 4 bytes to {} GiB, not {} bytes",
         name, most_image_bytes >> 30, code.size());
  }
  const std::span bytes = std::as_bytes(std::span(code));
  const CodeObject object{.name = name,
                          .chip = *chip,
                          .in_place = true,
                          .image = {.size = bytes.size(), .initial = {bytes.begin(), bytes.end()}},
                          .code = {{0, bytes.size()}}};
  const Descriptor descriptor(registers);
  KernelRecord record{.name = "kernel", .arguments = {{"code", "u64", "by_value", 0, sizeof(u64)}}};
  for (const auto& [number, kind, offset] : descriptor.scalars) {
    if (kind == StartValue::Kind::parameter)
      record.arguments.push_back({fmt::format("s{}", number), "u32", "by_value", offset, 4});
  }
  ir::Module module{.target = std::string(target)};
  const Flow flow(object, descriptor, most_instructions);
  KernelLowering(object, record, descriptor, flow, module.kernels.emplace_back()).run();
  verify(module.kernels[0]);
  return module;
}

}  // namespace lanewise::parser::amdgpu
