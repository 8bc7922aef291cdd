#include <fmt/format.h>

#include <algorithm>

#include "executive/interpreter/float_state.h"
#include "ir/printer.h"
#include "ir/simplify.h"
#include "parser/amdgpu/bare_code.h"
#include "parser/load.h"
#include "src/read_file.h"
#include "src/state.h"

namespace lanewise {
namespace {

KernelInfo describe(const ir::Kernel& kernel) {
  KernelInfo info{kernel.name,
                  {},
                  kernel.shared_bytes,
                  kernel.local_bytes,
                  kernel.max_threads,
                  kernel.required_block,
                  kernel.required_cluster,
                  kernel.unsupported};
  for (const auto& [name, type, offset, size] : kernel.parameters)
    info.parameters.push_back({name, type, offset, size});
  return info;
}

}  // namespace

std::size_t Image::State::index_of(std::string_view kernel) const {
  const auto found = std::ranges::find(kernels, kernel, &KernelInfo::name);
  if (found != kernels.end()) return found - kernels.begin();
  std::vector<std::string_view> names;
  for (const KernelInfo& each : kernels) names.push_back(each.name);
  if (names.empty()) names.emplace_back("none");
  fail(ErrorKind::not_found, "{} has no kernel '{}'; it has {}", name, kernel,
       fmt::to_string(fmt::join(names, ", ")));
}

Image::Image(std::string_view content, const std::string& name) {
  const executive::DefaultFloatState float_state;  // Literals are rounded on the host.
  State state{.name = name, .others = parser::unbundle(content, name)};
  if (state.others.empty()) {
    state.module = parser::load(content, name);
  } else {
    state.module = parser::load(state.others[0].content, state.others[0].name);
    state.others.erase(state.others.begin());
  }
  adopt(std::move(state));
}

Image Image::from_machine_code(std::string_view code, std::string_view target,
                               const DispatchRegisters& registers, const std::string& name) {
  const executive::DefaultFloatState float_state;
  Image image;
  image.adopt({name, parser::amdgpu::lower_bare_code(code, target, registers, name)});
  return image;
}

void Image::adopt(State state) {
  for (const ir::Kernel& kernel : state.module.kernels) state.kernels.push_back(describe(kernel));
  state_ = std::make_shared<const State>(std::move(state));
}

Image Image::from_file(const std::filesystem::path& path) {
  return Image(read_file(path, parser::most_module_bytes), path.string());
}

Image Image::from_address(const void* content) {
  const auto* start = static_cast<const char*>(content);
  return Image({start, parser::image_size(start)});
}

const std::string& Image::target() const { return state_->module.target; }
const std::vector<KernelInfo>& Image::kernels() const { return state_->kernels; }

std::vector<std::string> Image::other_targets() const {
  std::vector<std::string> targets;
  for (const parser::Part& part : state_->others) targets.push_back(part.target);
  return targets;
}

Image Image::for_device(std::string_view device) const {
  const ir::DeviceModel& model = ir::device_model(device);
  const parser::Part* other = parser::best_part(state_->others, model);
  if (other == nullptr) return *this;
  const std::vector<parser::Part> rivals{{target()}, {other->target}};
  return parser::best_part(rivals, model) == rivals.data() ? *this
                                                           : Image(other->content, other->name);
}

bool Image::runs_on(std::string_view device) const {
  return parser::runs_on(target(), ir::device_model(device)) ||
         parser::best_part(state_->others, ir::device_model(device)) != nullptr;
}

std::string_view Image::default_device() const {
  if (runs_on("sm_90")) return "sm_90";
  for (const ir::DeviceModel& model : ir::device_models()) {
    if (runs_on(model.name)) return model.name;
  }
  fail(ErrorKind::wrong_target, "{} is built for {}, which no device of Lanewise runs",
       state_->name, target());
}

std::string Image::print_ir(std::string_view kernel) const {
  ir::Kernel copy = state_->module.kernels[state_->index_of(kernel)];
  simplify(copy);
  return print(copy);
}

}  // namespace lanewise
