// Modules, which are loaded in one context, and libraries, which each context loads as it needs.
#pragma once

#include "parser/load.h"
#include "src/driver/memory.h"

namespace lanewise::driver {

struct LoadedModule;

struct Function : Object {
  Function(Kernel kernel, LoadedModule& module) : kernel(std::move(kernel)), module(&module) {}
  /// Also takes a library's kernel, or the host's stub of a registered one.
  static Function& from_handle(const void* handle);

  Kernel kernel;
  LoadedModule* module;
  u32 dynamic_shared_limit = 0;
  int carveout = -1, cluster_scheduling = 0;
  bool large_clusters = false;  ///< Whether it may have more blocks a cluster than is portable.
  std::optional<Dim3> cluster;  ///< The size that its attributes require.
};

struct LoadedModule : Object {
  static constexpr Status bad_handle = Status::invalid_handle;
  LoadedModule(Image image, Module module) : image(std::move(image)), module(std::move(module)) {}
  void retiring() override;

  Image image;
  Module module;
  bool in_library = false;
  std::map<std::string, std::shared_ptr<Function>, std::less<>> functions;
  std::set<u64> variables;  ///< Those that are entered as allocations.
};

/// The options of a compilation. All but the logs tune code that is never made here.
class JitOptions {
 public:
  JitOptions(unsigned count, const int* options, void** values);

  /// Runs the step, and writes its diagnostic to the error log.
  template <class Step>
  auto logging(Step step) const {  // NOLINT(modernize-use-nodiscard): a step may return nothing.
    try {
      return step();
    } catch (const Error& error) {
      write(errors_, error.what());
      throw;
    }
  }

 private:
  struct Log {
    char* text = nullptr;
    std::size_t room = 0;
    void** length = nullptr;
  };
  static void write(const Log& log, std::string_view text);

  Log errors_;
};

/// Each reads what the current vendor's devices run, of a file with several targets.
Image image_at(const void* address);
Image image_in_file(const char* path);

LoadedModule& add_module(Context& owner, const Image& image, const Module& module);
Module load_on(const Gpu& gpu, const Image& image);
LoadedModule* load_data(const void* address);
LoadedModule* load_data_with(const void* address, unsigned count, const int* options,
                             void** values);
LoadedModule* load_file(const char* path);
void unload(LoadedModule& module);
Function* module_function(LoadedModule& module, const char* name);
unsigned function_count(LoadedModule& module);
void list_functions(Function** list, unsigned count, LoadedModule& module);
void module_variable(u64* address, std::size_t* bytes, LoadedModule& module, const char* name);

struct Link : Object {
  static constexpr Status bad_handle = Status::invalid_handle;
  explicit Link(const JitOptions& options) : options(options) {}
  JitOptions options;
  std::vector<parser::Part> inputs;
  std::string result;
};

void create_link(unsigned count, const int* options, void** values, Link*& link);
void link_data(Link& link, int type, const char* data, std::size_t bytes, const char* name);
void link_file(Link& link, int type, const char* path);
/// The result is PTX, where a GPU's driver gives a cubin.
void complete_link(Link& link, void*& result, std::size_t* bytes);

struct LibraryKernel;

struct Library : Object {
  static constexpr Status bad_handle = Status::invalid_handle;
  void retiring() override;

  struct Managed {
    std::string name;
    void** host_pointer;
    std::shared_ptr<void> storage;  ///< HIP's lies outside the module.
    std::size_t size;
  };

  const void* source = nullptr;  ///< A program's own code, which is read when it is first needed.
  std::optional<Image> image;
  std::map<const Context*, std::shared_ptr<LoadedModule>> modules;
  std::map<std::string, std::shared_ptr<LibraryKernel>, std::less<>> kernels;
  std::vector<const void*> host_symbols;
  std::vector<Managed> managed;
  std::optional<std::pair<const Gpu*, Module>> home;  ///< Holds CUDA's managed variables for good.
};

struct LibraryKernel : Object {
  /// Also takes the host's stub of a registered kernel.
  static LibraryKernel& from_handle(const void* handle);

  Library* library = nullptr;
  std::string name;
  std::shared_ptr<Function> last;  ///< In the context that asked last.
};

Library* load_library(const void* address, const int* options, void** values, unsigned count);
Library* load_library_file(const char* path, const int* options, void** values, unsigned count);
LoadedModule* library_module(Library& library);
LibraryKernel* library_kernel(Library& library, const char* name);
unsigned kernel_count(Library& library);
void list_kernels(LibraryKernel** list, unsigned count, Library& library);
void library_variable(u64* address, std::size_t* bytes, Library& library, const char* name);
Function& function_in(LibraryKernel& kernel, Context& context);
/// In the current context if that is on the device, or else in its primary one.
Function& function_on(LibraryKernel& kernel, Gpu& gpu);

/// A program registers its device code as it starts. None of this needs a device.
Library* register_library(const void* source);
void register_kernel(Library& library, const void* stub, const char* name);
void register_variable(Library& library, const void* shadow, const char* name);
void register_managed(Library& library, void** pointer, const char* name, const void* initial,
                      std::size_t bytes);
/// Where a registered variable is in the current context.
executive::Region symbol_region(const void* shadow);

}  // namespace lanewise::driver
