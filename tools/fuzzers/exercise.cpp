#include "exercise.h"

#include <algorithm>
#include <cstring>

#include "lanewise/lanewise.h"
#include "parser/amdgpu/bundle.h"
#include "parser/amdgpu/elf.h"
#include "parser/amdgpu/text/assemble.h"

namespace lanewise::fuzzing {
namespace {

constexpr std::size_t most_kernels = 3, buffer_bytes = 1 << 16;
constexpr u64 step_limit = 2000;
constexpr u32 threads = 64, dynamic_shared_bytes = 16 << 10;

template <class Work>
void allowing_refusal(Work work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::internal) throw;
  }
}

/// Whatever has room for a pointer gets the buffer's address, and anything else a small count.
std::vector<Argument> arguments_for(const KernelInfo& kernel, const Buffer& buffer) {
  std::vector<Argument> arguments;
  for (const ParameterInfo& parameter : kernel.parameters) {
    const u64 value = parameter.size >= sizeof(u64) ? buffer.address() : threads;
    std::vector<std::byte> bytes(parameter.size);
    std::copy_n(reinterpret_cast<const std::byte*>(&value), std::min(bytes.size(), sizeof(value)),
                bytes.begin());
    arguments.emplace_back(std::span<const std::byte>(bytes));
  }
  return arguments;
}

void launch(const Device& device, const Module& module, const KernelInfo& kernel) {
  // Words that are small as integers, and then words that are anything as floats.
  static const std::vector<u32> pattern = [] {
    std::vector<u32> words(buffer_bytes / sizeof(u32));
    for (u32 i = 0; i < words.size(); ++i) words[i] = i % 64 < 32 ? i % 32 : i * 0x9e3779b9;
    return words;
  }();
  const Buffer buffer = device.allocate(buffer_bytes);
  std::memcpy(buffer.bytes().data(), pattern.data(), buffer_bytes);
  const Dim3 block = kernel.required_block.value_or(Dim3{std::min(threads, kernel.max_threads)});
  module.kernel(kernel.name)
      .launch({kernel.required_cluster.value_or(Dim3{}), block, dynamic_shared_bytes},
              arguments_for(kernel, buffer));
}

}  // namespace

Kind kind_of(std::string_view input) {
  using namespace parser::amdgpu;
  if (input.starts_with("\x50\xED\x55\xBA")) return Kind::fatbin;
  if (is_elf(input) || is_binary_bundle(input)) return Kind::code_object;
  return is_assembly(input) || is_text_bundle(input) ? Kind::assembly : Kind::ptx;
}

void exercise(std::string_view input) {
  allowing_refusal([&] {
    const Image file(input);
    Settings settings = Settings::from_environment(file.default_device());
    settings.threads = 1;
    settings.step_limit = step_limit;
    settings.heap_bytes = buffer_bytes;
    const Device device(settings);
    const Image image = file.for_device(settings.device);
    const Module module = device.load(image);
    const std::span kernels(image.kernels());
    for (const KernelInfo& kernel : kernels.first(std::min(kernels.size(), most_kernels)))
      allowing_refusal([&] { launch(device, module, kernel); });
  });
}

}  // namespace lanewise::fuzzing
