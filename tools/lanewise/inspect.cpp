// `lanewise inspect`.
#include "commands.h"
#include "src/kernel_names.h"

namespace lanewise::command {
namespace {

void print_kernel(const KernelInfo& kernel) {
  fmt::print("\nkernel {}{}\n", describe_name(kernel), list_parameters(kernel));
  if (const std::optional<Dim3> block = kernel.required_block) {
    fmt::print("  block: exactly {}x{}x{}\n", block->x, block->y, block->z);
  } else {
    fmt::print("  block: up to {}\n", counted(kernel.max_threads, "thread"));
  }
  fmt::print("  memory: {} shared a block, {} local a thread\n",
             counted(kernel.shared_bytes, "byte"), counted(kernel.local_bytes, "byte"));
  if (kernel.unsupported.empty()) return;
  fmt::print("  cannot run: {}\n", counted(kernel.unsupported.size(), "unsupported instruction"));
  for (const std::string& diagnostic : kernel.unsupported) fmt::print("{}\n", diagnostic);
}

void print_image(const InspectOptions& options, const Image& image) {
  std::span kernels(image.kernels());
  if (!options.kernel.empty()) kernels = {&choose_kernel(image, options.kernel), 1};
  fmt::print("{}: {} for {}\n", options.file, counted(image.kernels().size(), "kernel"),
             image.target());
  for (const KernelInfo& kernel : kernels) {
    print_kernel(kernel);
    if (options.ir && kernel.unsupported.empty()) fmt::print("\n{}", image.print_ir(kernel.name));
  }
}

}  // namespace

Exit inspect(const InspectOptions& options) {
  const Image image = Image::from_file(options.file);
  print_image(options, image);
  for (const std::string& target : image.other_targets()) {
    fmt::print("\n");
    print_image(options, image.for_device(target));
  }
  return Exit::success;
}

}  // namespace lanewise::command
