#include "src/driver/module.h"

#include <cstring>

#include "src/read_file.h"

namespace lanewise::driver {
namespace {

/// An NVIDIA kernel must ask before it gets more shared memory than this.
constexpr u32 default_shared_bytes = 48 << 10;

/// What a compiler puts around a program's device code.
struct Wrapper {
  static constexpr std::string_view cuda = "\xB1\x43\x62\x46", hip = "FPIH";
  u32 magic, version;
  const char* code;
  const char* const* linked_from;  ///< In version 2, the fatbins that `code` is the SASS of.
};

std::string_view content_at(const char* address) { return {address, parser::image_size(address)}; }

std::string file_content(const char* path) {
  require(path != nullptr);
  require(std::filesystem::exists(path), Status::file_not_found);
  return read_file(path, parser::most_module_bytes);
}

/// The part of a file that suits the device, or null if the file has no parts.
std::optional<parser::Part> part_of(std::string_view content, const std::string& name) {
  std::vector<parser::Part> parts = parser::unbundle(content, name);
  if (parts.empty()) return std::nullopt;
  const std::string_view device = platform().info.name;
  if (const parser::Part* best = parser::best_part(parts, ir::device_model(device))) return *best;
  std::string targets;
  for (const parser::Part& part : parts) targets += (targets.empty() ? "" : ", ") + part.target;
  fail(ErrorKind::wrong_target,
       "{} is built for {}, which does not run on {}; LANEWISE_DEVICE chooses the device", name,
       targets, device);
}

Image image_of(std::string_view content, const std::string& name) {
  const std::optional<parser::Part> part = part_of(content, name);
  if (!part && !is_hip() && content.find(".version") == std::string_view::npos)
    fail(ErrorKind::invalid_image, "{}: this is neither PTX, a fatbin nor a cubin", name);
  const Unlocked unlocked(Unlocked::For::device);
  return part ? Image(part->content, part->name) : Image(content, name);
}

parser::Part link_input(std::string_view content, const std::string& name) {
  if (auto part = part_of(content, name)) return std::move(*part);
  return {"", name, std::string(content.substr(0, content.find('\0')))};
}

LoadedModule* load(const Image& image) {
  return &add_module(context(), image, load_on(*context().gpu, image));
}

void add_input(Link& link, int type, std::string_view content, const std::string& name) {
  constexpr int fatbin_type = 2, types = 6;
  require(type >= 0 && type < types);
  link.options.logging([&] {
    if (type > fatbin_type)
      fail(ErrorKind::unsupported, "{}: only PTX, and fatbins that hold it, can be linked", name);
    parser::Part input = link_input(content, name);
    parser::check_syntax(input);
    link.inputs.push_back(std::move(input));
  });
}

}  // namespace

void LoadedModule::retiring() {
  --owner->gpu->modules;
  for (const auto& [name, function] : functions) retire(*function);
  for (const u64 address : variables) remove(address);
}

JitOptions::JitOptions(unsigned count, const int* options, void** values) {
  constexpr int wall_time = 2, info = 3, info_size = 4, errors = 5, errors_size = 6,
                host_symbols = 19, known = 35;
  require(count == 0 || (options != nullptr && values != nullptr));
  Log notes;
  for (unsigned i = 0; i < count; ++i) {
    const int option = options[i];
    require(option >= 0 && option < known);
    if (option == wall_time) std::memset(static_cast<void*>(&values[i]), 0, sizeof(float));
    if (option == host_symbols && static_cast<u32>(address_of(values[i])) != 0)
      fail(ErrorKind::unsupported, "device symbols cannot be bound to host addresses");
    Log& log = option < errors ? notes : errors_;
    if (option == info || option == errors) log.text = static_cast<char*>(values[i]);
    if (option == info_size || option == errors_size) {
      log.room = static_cast<u32>(address_of(values[i]));
      log.length = &values[i];
    }
  }
  write(notes, "");
  write(errors_, "");
}

void JitOptions::write(const Log& log, std::string_view text) {
  const u32 length = give_text(log.text, log.room, text);
  if (log.length != nullptr) std::memcpy(static_cast<void*>(log.length), &length, sizeof(length));
}

Image image_at(const void* address) {
  const auto* start = static_cast<const char*>(address);
  require(start != nullptr);
  const std::string_view magic(start, strnlen(start, 4));
  if (magic != Wrapper::cuda && magic != Wrapper::hip)
    return image_of(content_at(start), "<module>");
  const auto& wrapper = *static_cast<const Wrapper*>(address);
  const std::string name = program_invocation_short_name;
  if (magic == Wrapper::hip || wrapper.version != 2)
    return image_of(content_at(wrapper.code), name);
  std::vector<parser::Part> inputs;
  for (const char* const* input = wrapper.linked_from; *input != nullptr; ++input)
    inputs.push_back(link_input(content_at(*input), name));
  return image_of(parser::link(inputs), name);
}

Image image_in_file(const char* path) {
  const std::string content = file_content(path);
  return image_of(content, path);
}

Module load_on(const Gpu& gpu, const Image& image) {
  try {
    return gpu.device.load(image);
  } catch (const Error& error) {
    // NVIDIA's driver reports PTX for a later device as invalid.
    if (error.kind() != ErrorKind::wrong_target || is_hip()) throw;
    throw Error(
        image.target().starts_with("gfx") ? ErrorKind::invalid_image : ErrorKind::invalid_ptx,
        error.what());
  }
}

LoadedModule& add_module(Context& owner, const Image& image, const Module& module) {
  ++owner.gpu->modules;
  return make<LoadedModule>(&owner, image, module);
}

LoadedModule* load_data(const void* address) {
  context();
  return load(image_at(address));
}

LoadedModule* load_data_with(const void* address, unsigned count, const int* options,
                             void** values) {
  return JitOptions(count, options, values).logging([&] { return load_data(address); });
}

LoadedModule* load_file(const char* path) {
  context();
  return load(image_in_file(path));
}

void unload(LoadedModule& module) {
  module.owner->require_healthy();
  require(!module.in_library, Status::not_permitted);
  retire(module);
}

Function* module_function(LoadedModule& module, const char* name) {
  module.owner->require_healthy();
  require(name != nullptr);
  if (const auto found = module.functions.find(name); found != module.functions.end())
    return found->second.get();
  auto& function = make<Function>(module.owner, module.module.kernel(name), module);
  const u32 budget = is_hip() ? platform().info.shared_bytes : default_shared_bytes;
  function.dynamic_shared_limit = budget - std::min(budget, function.kernel.info().shared_bytes);
  module.functions[name] = share(function);
  return &function;
}

unsigned function_count(LoadedModule& module) { return module.image.kernels().size(); }

void list_functions(Function** list, unsigned count, LoadedModule& module) {
  require(list != nullptr);
  for (unsigned i = 0; i < std::min(count, function_count(module)); ++i)
    list[i] = module_function(module, module.image.kernels()[i].name.c_str());
}

void module_variable(u64* address, std::size_t* bytes, LoadedModule& module, const char* name) {
  module.owner->require_healthy();
  require(name != nullptr && (address != nullptr || bytes != nullptr));
  const Buffer found = module.module.variable(name);
  if (found.size() != 0 && module.variables.insert(found.address()).second) {
    enter(std::make_shared<Allocation>(Allocation{Allocation::Kind::device, found.address(),
                                                  found.size(), module.owner, 0, true, nullptr,
                                                  found}));
  }
  give(address, found.address());
  give(bytes, found.size());
}

void create_link(unsigned count, const int* options, void** values, Link*& link) {
  link = &make<Link>(&context(), JitOptions(count, options, values));
}

void link_data(Link& link, int type, const char* data, std::size_t bytes, const char* name) {
  require(data != nullptr && bytes != 0);
  add_input(link, type, {data, bytes}, name != nullptr ? name : "<input>");
}

void link_file(Link& link, int type, const char* path) {
  const std::string content = file_content(path);
  add_input(link, type, content, path);
}

void complete_link(Link& link, void*& result, std::size_t* bytes) {
  try {
    link.result = link.options.logging([&] { return parser::link(link.inputs); });
  } catch (const Error& error) {
    throw Refusal(Status::unknown, error.what());  // As NVIDIA's driver has it.
  }
  result = link.result.data();
  give(bytes, link.result.size() + 1);
}

}  // namespace lanewise::driver
