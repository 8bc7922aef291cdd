#include "execution.h"

#include "src/kernel_names.h"
#include "src/precision/request.h"

namespace lanewise::command {

Execution::Execution(const DeviceOptions& options)
    : file_(Image::from_file(options.file)),
      device_(make_device(options)),
      label_(options.label.empty() ? device_.info().name : options.label),
      image_(file_.for_device(device_.info().name)),
      info_(choose_kernel(image_, options.one("--kernel", options.all.kernels).value_or(""))),
      shape_(options.launch_shape(info_)),
      module_(device_.load(image_)),
      kernel_(module_.kernel(info_.name)),
      arguments_(device_, options.all.seed),
      values_(bind(options)),
      outputs_(options, arguments_) {}

Device Execution::make_device(const DeviceOptions& options) {
  Settings settings = Settings::from_environment(file_.default_device());
  if (!options.device.empty()) settings.device = options.device;
  if (settings.checks.empty()) settings.checks = "all";
  if (const auto request = options.one("--report", options.all.reports)) {
    if (const std::string page = precision::parse_request(*request); !page.empty())
      page_.emplace(page);
    settings.precision = precision_ = std::make_shared<PrecisionReport>();
  }
  for (const std::string& threads : options.each(options.all.traces)) {
    settings.trace += " " + threads;
    settings.trace_file = stdout;
  }
  return Device(settings);
}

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

void Execution::report() {
  if (!precision_ || precision_->data().launches == 0) return;
  fmt::print("{}", precision_->table());
  if (!page_) return;
  page_->stage(precision_->html());
  page_->commit();
}

std::vector<std::filesystem::path> Execution::files() const {
  std::vector<std::filesystem::path> files = outputs_.saved_files();
  if (page_) files.push_back(page_->target());
  return files;
}

std::string Execution::describe() const {
  return fmt::format("ran {} on {}: {} of {}", info_.name, label_,
                     counted(shape_.grid.volume(), "block"),
                     counted(shape_.block.volume(), "thread"));
}

}  // namespace lanewise::command
