// Libraries, and the ones that a program registers for its own kernels and variables.
#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "src/driver/module.h"

namespace lanewise::driver {
namespace {

struct HostSymbol {
  Library* library;
  std::string name;
  LibraryKernel* kernel = nullptr;  ///< Null for a variable.
  executive::Region outside;        ///< Of a variable that is not in the module.
};

auto& host_symbols() {
  static auto& table = *new std::unordered_map<const void*, HostSymbol>;
  return table;
}

void add_symbol(const void* address, const HostSymbol& symbol) {
  symbol.library->host_symbols.push_back(address);
  host_symbols().try_emplace(address, symbol);
}

LibraryKernel& add_kernel(Library& library, const char* name) {
  auto& kernel = library.kernels[name];
  if (!kernel) {
    kernel = share(make<LibraryKernel>(nullptr));
    kernel->library = &library;
    kernel->name = name;
  }
  return *kernel;
}

const Image& image_of(Library& library) {
  if (!library.image) {
    const auto held = share(library);
    const Image image = image_at(library.source);  // Another thread may finish it first.
    if (!library.image) library.image = image;
  }
  return *library.image;
}

void enter_managed(const Library::Managed& variable) {
  enter(std::make_shared<Allocation>(Allocation{Allocation::Kind::managed,
                                                address_of(variable.storage.get()), variable.size,
                                                gpu_at(0).primary, 0, true, variable.storage}));
}

/// HIP's kernels reach a managed variable through a pointer. With CUDA it is the host that does.
void connect_managed(Library& library, LoadedModule& module) {
  for (const Library::Managed& variable : library.managed) {
    u64 address = 0;
    module_variable(&address, nullptr, module, variable.name.c_str());
    if (variable.storage) {
      std::memcpy(host_pointer(address), static_cast<void*>(variable.host_pointer), sizeof(void*));
      enter_managed(variable);
      continue;
    }
    library.home.emplace(module.owner->gpu, module.module);
    known_allocation(address).kind = Allocation::Kind::managed;
    *variable.host_pointer = host_pointer(address);
    add_symbol(*variable.host_pointer, {&library, variable.name});
  }
}

LoadedModule& module_in(Library& library, Context& context) {
  const Image& image = image_of(library);
  auto& module = library.modules[&context];
  if (module && find_object(module.get()) != nullptr) return *module;
  if (library.home && library.home->first != context.gpu)
    fail(ErrorKind::unsupported, "code with __managed__ variables can run on only one device");
  module = share(add_module(context, image,
                            library.home ? library.home->second : load_on(*context.gpu, image)));
  module->in_library = true;
  connect_managed(library, *module);
  return *module;
}

Library* add_library(const Image& image) {
  auto& library = make<Library>(nullptr);
  library.image = image;
  return &library;
}

}  // namespace

void Library::retiring() {
  for (const auto& [name, kernel] : kernels) retire(*kernel);
  for (const auto& [context, module] : modules) retire(*module);
  for (const Managed& variable : managed) {
    if (variable.storage) remove(address_of(variable.storage.get()));
  }
  for (const void* address : host_symbols) {
    const auto found = driver::host_symbols().find(address);
    if (found != driver::host_symbols().end() && found->second.library == this)
      driver::host_symbols().erase(found);
  }
}

LibraryKernel& LibraryKernel::from_handle(const void* handle) {
  const auto symbol = host_symbols().find(handle);
  auto* kernel =
      symbol != host_symbols().end() ? symbol->second.kernel : find<LibraryKernel>(handle);
  require(kernel != nullptr, is_driver_api() ? Status::invalid_handle : Status::invalid_function);
  return *kernel;
}

Function& Function::from_handle(const void* handle) {
  if (auto* function = find<Function>(handle)) {
    function->owner->require_healthy();
    return *function;
  }
  Context& current = context();
  return function_in(LibraryKernel::from_handle(handle), current);
}

Library* load_library(const void* address, const int* options, void** values, unsigned count) {
  platform();
  return JitOptions(count, options, values).logging([&] { return add_library(image_at(address)); });
}

Library* load_library_file(const char* path, const int* options, void** values, unsigned count) {
  platform();
  return JitOptions(count, options, values).logging([&] {
    return add_library(image_in_file(path));
  });
}

LoadedModule* library_module(Library& library) { return &module_in(library, context()); }

LibraryKernel* library_kernel(Library& library, const char* name) {
  require(name != nullptr);
  if (std::ranges::count(image_of(library).kernels(), name, &KernelInfo::name) == 0)
    fail(ErrorKind::not_found, "the library has no kernel '{}'", name);
  return &add_kernel(library, name);
}

unsigned kernel_count(Library& library) { return image_of(library).kernels().size(); }

void list_kernels(LibraryKernel** list, unsigned count, Library& library) {
  require(list != nullptr);
  for (unsigned i = 0; i < std::min(count, kernel_count(library)); ++i)
    list[i] = &add_kernel(library, library.image->kernels()[i].name.c_str());
}

void library_variable(u64* address, std::size_t* bytes, Library& library, const char* name) {
  module_variable(address, bytes, *library_module(library), name);
}

Function& function_in(LibraryKernel& kernel, Context& context) {
  if (!kernel.last || kernel.last->owner != &context || find_object(kernel.last.get()) == nullptr)
    kernel.last = share(*module_function(module_in(*kernel.library, context), kernel.name.c_str()));
  return *kernel.last;
}

Function& function_on(LibraryKernel& kernel, Gpu& gpu) {
  const Context* current = current_context();
  return function_in(kernel,
                     current != nullptr && current->gpu == &gpu ? context() : primary_context(gpu));
}

Library* register_library(const void* source) {
  auto& library = make<Library>(nullptr);
  library.source = source;
  return &library;
}

void register_kernel(Library& library, const void* stub, const char* name) {
  add_symbol(stub, {&library, name, &add_kernel(library, name)});
}

void register_variable(Library& library, const void* shadow, const char* name) {
  add_symbol(shadow, {&library, name});
}

void register_managed(Library& library, void** pointer, const char* name, const void* initial,
                      std::size_t bytes) {
  if (initial == nullptr) return library.managed.push_back({name, pointer});
  const auto& variable =
      library.managed.emplace_back(Library::Managed{name, pointer, host_pages(bytes), bytes});
  *pointer = std::memcpy(variable.storage.get(), initial, bytes);
  add_symbol(*pointer, {&library, name, nullptr, {address_of(*pointer), bytes}});
  enter_managed(variable);
}

executive::Region symbol_region(const void* shadow) {
  context();
  const auto found = host_symbols().find(shadow);
  require(found != host_symbols().end() && found->second.kernel == nullptr, Status::invalid_symbol);
  const HostSymbol symbol = found->second;
  executive::Region region;
  library_variable(&region.begin, &region.size, *symbol.library, symbol.name.c_str());
  return symbol.outside.size != 0 ? symbol.outside : region;
}

}  // namespace lanewise::driver
