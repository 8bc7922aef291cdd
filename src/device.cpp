#include <oneapi/tbb/info.h>

#include <algorithm>
#include <cstring>

#include "executive/checks/checks.h"
#include "executive/interpreter/registry.h"
#include "executive/precision/log.h"
#include "lanewise/precision.h"
#include "src/state.h"
#include "src/trace/trace.h"

namespace lanewise {
namespace {

using detail::DeviceState;

numerics::VectorLevel vector_level(std::string_view name) {
  const auto& names = numerics::vector_level_names;
  if (name.empty()) return executive::Registry::best_level();
  const auto* found = std::ranges::find(names, name);
  if (found == names.end())
    fail(ErrorKind::invalid_value,
         "unknown vector level '{}'; the levels are avx512, avx2 and portable", name);
  const auto level = static_cast<numerics::VectorLevel>(found - names.begin());
  if (level > numerics::best_vector_level())
    fail(ErrorKind::invalid_value, "this processor lacks the vector level '{}'", name);
  return level;
}

}  // namespace

Device::Device(const Settings& settings)
    : state_(new DeviceState{
          ir::device_model(settings.device),
          settings.threads != 0 ? settings.threads : tbb::info::default_concurrency(),
          vector_level(settings.vector_level), settings.step_limit,
          executive::jit::find_mode(settings.jit),
          executive::GlobalMemory(std::min(settings.heap_bytes, executive::GlobalMemory::capacity),
                                  settings.host_memory)}) {
  state_->findings_file = settings.findings_file;
  if (settings.precision) {
    state_->observers.emplace_back(
        [log = settings.precision->log_] { return executive::observe_precision(log); });
  }
  if (const trace::Choice choice = trace::parse_choice(settings.trace); !choice.empty()) {
    state_->observers.emplace_back(
        [choice, file = settings.trace_file] { return trace::observe(choice, file); });
    // Blocks that ran together would mix their lines.
    if (std::ranges::count(choice, choice[0].block, &trace::Range::block) != std::ssize(choice))
      state_->threads = 1;
  }
  // They come last, as they meet a faulty access first, and a trace must show it.
  const auto checks = executive::checks::Selection::parse(settings.checks, "the setting `checks`");
  if (checks.any()) state_->observers.emplace_back([checks] { return make_observer(checks); });
}

DeviceInfo Device::info() const {
  const ir::DeviceModel& model = state_->model;
  return {model.name,       model.vendor == ir::Vendor::amd,  model.version, model.shared_bytes,
          model.processors, executive::GlobalMemory::capacity};
}

std::uint64_t Device::bytes_in_use() const { return state_->memory.bytes_in_use(); }

Buffer Device::allocate(std::size_t bytes, std::string name) const {
  return {own(state_, state_->memory.allocate(bytes, std::move(name))), bytes};
}

Buffer Device::borrow(std::span<std::byte> memory, std::string name, Permission permission) const {
  const u64 address = executive::address_of(memory.data());
  const u64 ticket = state_->memory.borrow(
      {address, memory.size(), permission == Permission::read_only}, std::move(name));
  const auto give_back = [device = state_, address, ticket](std::byte*) {
    device->memory.give_back(address, ticket);
  };
  return {{memory.data(), give_back}, memory.size()};
}

std::span<std::byte> Device::memory_at(std::uint64_t address, std::size_t bytes) const {
  const std::optional<executive::Region> region = state_->memory.find(address);
  if (bytes != 0 && (!region || !region->holds(address, bytes))) {
    fail(ErrorKind::invalid_value, "{} bytes at {:#x} are not device memory: {}", bytes, address,
         state_->memory.describe_nearest(address, bytes));
  }
  return {executive::host_pointer(address), bytes};
}

Module Device::load(const Image& file) const {
  const Image image = file.for_device(state_->model.name);
  if (!image.runs_on(state_->model.name)) {
    fail(ErrorKind::wrong_target, "{} is built for {}, which does not run on {}",
         image.state_->name, image.target(), state_->model.name);
  }
  const ir::Module& source = image.state_->module;
  auto module = std::make_shared<detail::ModuleState>();
  module->device = state_;
  module->image = image.state_;
  module->programs.resize(source.kernels.size());
  for (const ir::Segment& segment : source.segments) {
    module->segment_addresses.push_back(
        state_->memory.allocate(segment.size, segment.name, segment.alignment, segment.read_only));
    module->segments.push_back(own(state_, module->segment_addresses.back()));
  }
  for (std::size_t i = 0; i < source.segments.size(); ++i) {
    std::byte* start = module->segments[i].get();
    std::ranges::copy(source.segments[i].initial, start);
    for (const auto& [offset, target] : source.segments[i].relocations) {
      u64 value = 0;
      std::memcpy(&value, start + offset, sizeof(value));
      value += module->segment_addresses[target];
      std::memcpy(start + offset, &value, sizeof(value));
    }
  }
  return Module(std::move(module));
}

Kernel Module::kernel(std::string_view name) const {
  const std::size_t index = state_->image->index_of(name);
  const std::scoped_lock lock(state_->programs_lock);
  if (!state_->programs[index]) {
    std::vector<std::unique_ptr<executive::Observer>> observers;
    for (const auto& make : state_->device->observers) observers.push_back(make());
    auto program =
        std::make_unique<executive::Program>(state_->image->module.kernels[index].roomy_copy(),
                                             state_->device->level, std::move(observers));
    executive::jit::attach(*program, state_->device->level, state_->device->jit);
    state_->programs[index] = std::move(program);
  }
  return {state_, index};
}

Buffer Module::variable(std::string_view name) const {
  const std::vector<ir::Symbol>& symbols = state_->image->module.symbols;
  const auto found = std::ranges::find(symbols, name, &ir::Symbol::name);
  if (found == symbols.end())
    fail(ErrorKind::not_found, "{} has no variable '{}'", state_->image->name, name);
  const std::shared_ptr<std::byte>& segment = state_->segments[found->segment];
  return {{segment, segment.get() + found->offset}, found->size};
}

}  // namespace lanewise
