#include "execution.h"

#include "src/kernel_names.h"

namespace lanewise::command {
namespace {

Device make_device(const DeviceOptions& options, const Image& image) {
  Settings settings = Settings::from_environment(image.default_device());
  if (!options.device.empty()) settings.device = options.device;
  if (settings.checks.empty()) settings.checks = "all";
  return Device(settings);
}

}  // namespace

Execution::Execution(const DeviceOptions& options)
    : file_(Image::from_file(options.file)),
      device_(make_device(options, file_)),
      label_(options.label.empty() ? device_.info().name : options.label),
      image_(file_.for_device(device_.info().name)),
      info_(choose_kernel(image_, options.one("--kernel", options.all.kernels).value_or(""))),
      shape_(options.launch_shape(info_)),
      module_(device_.load(image_)),
      kernel_(module_.kernel(info_.name)),
      arguments_(device_, options.all.seed),
      values_(bind(options)),
      outputs_(options, arguments_) {}

std::vector<Argument> Execution::bind(const DeviceOptions& options) {
  std::vector<Argument> values = arguments_.bind(info_, options.each(options.all.arguments));
  for (const std::string& text : options.each(options.all.variables))
    at_place("--variable " + text, [&] { arguments_.add_variable(module_, text); });
  return values;
}

void Execution::launch() {
  kernel_.launch(shape_, values_);
  for (NamedBuffer& buffer : arguments_.buffers()) buffer.refresh();
}

std::string Execution::describe() const {
  return fmt::format("ran {} on {}: {} of {}", info_.name, label_,
                     counted(shape_.grid.volume(), "block"),
                     counted(shape_.block.volume(), "thread"));
}

}  // namespace lanewise::command
