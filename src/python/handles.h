// What Python's objects hold. Everything here is used with the GIL held.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lanewise/lanewise.h"
#include "src/python/bindings.h"

namespace lanewise::python {

/// Handles that may free device memory, and the Python objects that own any of it that is borrowed.
struct Resources {
  std::vector<std::shared_ptr<void>> owners;
  std::vector<Buffer> buffers;
  std::shared_ptr<void> handle;
};

/// Freeing memory waits for the launches that are running, and those may need the GIL. So what
/// Python drops while there are any is kept until they end.
class Context {
 public:
  explicit Context(const Settings& settings) : device(settings) {}

  void drop(Resources resources);
  /// Calls `launch` without the GIL.
  void run(const std::function<void()>& launch, Resources resources);

  const Device device;

 private:
  unsigned running_ = 0;
  std::vector<Resources> dropped_;
};

/// Drops its resources through their context.
class Held {
 public:
  Held(std::shared_ptr<Context> context, Resources resources)
      : context(std::move(context)), resources(std::move(resources)) {}
  Held(Held&&) = default;
  Held& operator=(Held&&) = delete;
  ~Held() {
    if (context) context->drop(std::move(resources));
  }

  std::shared_ptr<Context> context;
  Resources resources;
};

struct DeviceObject {
  std::shared_ptr<Context> context;
};

struct BufferObject {
  Held held;
  std::uint64_t address;  ///< Of the first element, which need not be the lowest.
  Permission permission = Permission::read_write;

  [[nodiscard]] const Buffer& buffer() const { return held.resources.buffers.front(); }
};

struct ModuleObject {
  Held held;
  const Module* module;
  Image image;
};

struct KernelObject {
  Held held;
  const Kernel* kernel;
};

}  // namespace lanewise::python
