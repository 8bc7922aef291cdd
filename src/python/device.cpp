// Binds devices, buffers, modules and kernels.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "ir/device_model.h"
#include "src/kernel_names.h"
#include "src/python/arguments.h"
#include "src/python/host_array.h"

namespace lanewise::python {

using namespace nb::literals;

void Context::drop(Resources resources) {
  if (running_ != 0) dropped_.push_back(std::move(resources));
}

void Context::run(const std::function<void()>& launch, Resources resources) {
  constexpr std::size_t most_dropped = 64;
  std::exception_ptr fault;
  ++running_;
  try {
    const nb::gil_scoped_release unlocked;
    launch();
  } catch (...) {
    fault = std::current_exception();
  }
  --running_;
  drop(std::move(resources));
  if (!dropped_.empty() && (running_ == 0 || dropped_.size() > most_dropped)) {
    std::vector<Resources> dropped = std::exchange(dropped_, {});
    const nb::gil_scoped_release unlocked;
    for (Resources& each : dropped) {
      each.buffers.clear();
      each.handle.reset();
    }
  }
  if (fault) std::rethrow_exception(fault);
}

namespace {

template <class Object, class Handle, class... Rest>
Object hold(const std::shared_ptr<Context>& context, Handle handle, Rest... rest) {
  const auto shared = std::make_shared<Handle>(std::move(handle));
  return {{context, {.handle = shared}}, shared.get(), std::move(rest)...};
}

BufferObject hold_buffer(const std::shared_ptr<Context>& context, const Buffer& buffer) {
  return {{context, {.buffers = {buffer}}}, buffer.address()};
}

Dim3 to_size(nb::handle value, const char* what) {
  std::array<u32, 3> size{1, 1, 1};
  bool valid = false;
  if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) {
    const std::size_t axes = nb::len(value);
    valid = axes != 0 && axes <= size.size();
    for (std::size_t i = 0; valid && i < axes; ++i) valid = nb::try_cast(value[i], size.at(i));
  } else {
    valid = nb::try_cast(value, size[0]);
  }
  if (!valid) {
    fail(ErrorKind::invalid_value, "the {} is {}, but must be one to three counts", what,
         nb::repr(value).c_str());
  }
  return {size[0], size[1], size[2]};
}

nb::object to_tuple(const std::optional<Dim3>& size) {
  return size ? nb::object(nb::make_tuple(size->x, size->y, size->z)) : nb::none();
}

/// Runs Python's signal handlers, and passes on what they raise.
bool check_signals() {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  return false;
}

void launch(const KernelObject& self, const nb::args& arguments, nb::handle grid, nb::handle block,
            u32 shared_bytes, nb::handle cluster, bool cooperative) {
  const KernelInfo& info = self.kernel->info();
  if (block.is_none() && !info.required_block)
    fail(ErrorKind::invalid_value, "kernel '{}' must be given a block size", info.name);
  LaunchShape shape{.grid = to_size(grid, "grid"),
                    .block = block.is_none() ? *info.required_block : to_size(block, "block"),
                    .shared_bytes = shared_bytes,
                    .cooperative = cooperative,
                    .cancelled = check_signals};
  if (!cluster.is_none()) shape.cluster = to_size(cluster, "cluster");
  Held loans(self.held.context, {});
  const std::string packed = pack_arguments(info, arguments, loans);
  const std::span bytes = std::as_bytes(std::span(packed));
  const auto run = [&] { self.kernel->launch_packed(shape, bytes); };
  std::exchange(loans.context, {})->run(std::ref(run), std::move(loans.resources));
}

Image read_image(nb::handle source, const std::optional<std::string>& name) {
  const bool is_text = nb::isinstance<nb::str>(source) &&
                       nb::cast<std::string_view>(source).find('\n') != std::string_view::npos;
  if (is_text || nb::isinstance<nb::bytes>(source)) {
    const std::string_view content =
        is_text ? nb::cast<std::string_view>(source)
                : std::string_view(PyBytes_AsString(source.ptr()), nb::len(source));
    const nb::gil_scoped_release unlocked;
    return Image(content, name.value_or("<module>"));
  }
  const nb::bytes encoded(nb::module_::import_("os").attr("fsencode")(source));
  const std::string path(encoded.c_str(), encoded.size());
  const nb::gil_scoped_release unlocked;
  return Image::from_file(path);
}

ModuleObject load(const std::shared_ptr<Context>& context, const Image& file) {
  const Image image = file.for_device(context->device.info().name);
  return hold<ModuleObject>(context, context->device.load(image), image);
}

ModuleObject load_machine_code(const DeviceObject& self, const nb::bytes& code, u32 rsrc1,
                               u32 rsrc2, u32 rsrc3, u32 scratch_bytes) {
  return load(self.context, Image::from_machine_code({code.c_str(), code.size()},
                                                     self.context->device.info().name,
                                                     {rsrc1, rsrc2, rsrc3, scratch_bytes}));
}

void bind_memory(nb::module_& module) {
  nb::class_<BufferObject>(module, "Buffer")
      .def_ro("address", &BufferObject::address)
      .def_prop_ro("size", [](const BufferObject& self) { return self.buffer().size(); })
      .def(
          "view",
          [](const BufferObject& self, nb::handle type) {
            const std::span bytes = self.buffer().bytes();
            const nb::object array =
                nb::ndarray<nb::numpy, u8>(bytes.data(), {bytes.size()}, nb::find(self)).cast();
            if (self.permission == Permission::read_only) array.attr("setflags")(false);
            return array.attr("view")(type);
          },
          "dtype"_a = "uint8");
}

void bind_kernels(nb::module_& module) {
  nb::class_<ParameterInfo>(module, "Parameter")
      .def_ro("name", &ParameterInfo::name)
      .def_ro("type", &ParameterInfo::type)
      .def_ro("offset", &ParameterInfo::offset)
      .def_ro("size", &ParameterInfo::size);

  using Self = const KernelObject&;
  nb::class_<KernelObject>(module, "Kernel")
      .def_prop_ro("name", [](Self self) { return self.kernel->info().name; })
      .def_prop_ro("parameters", [](Self self) { return self.kernel->info().parameters; })
      .def_prop_ro("shared_bytes", [](Self self) { return self.kernel->info().shared_bytes; })
      .def_prop_ro("max_threads", [](Self self) { return self.kernel->info().max_threads; })
      .def_prop_ro("required_block",
                   [](Self self) { return to_tuple(self.kernel->info().required_block); })
      .def("launch", launch, "arguments"_a, "grid"_a = 1, "block"_a = nb::none(),
           "shared_bytes"_a = 0, "cluster"_a = nb::none(), "cooperative"_a = false);

  nb::class_<ModuleObject>(module, "Module")
      .def_prop_ro("device",
                   [](const ModuleObject& self) { return DeviceObject{self.held.context}; })
      .def_prop_ro("target", [](const ModuleObject& self) { return self.image.target(); })
      .def_prop_ro("kernel_names",
                   [](const ModuleObject& self) {
                     std::vector<std::string> names;
                     for (const KernelInfo& each : self.image.kernels()) names.push_back(each.name);
                     return names;
                   })
      .def(
          "kernel",
          [](const ModuleObject& self, std::string_view name) {
            return hold<KernelObject>(self.held.context,
                                      self.module->kernel(choose_kernel(self.image, name).name));
          },
          "name"_a = "")
      .def(
          "variable",
          [](const ModuleObject& self, std::string_view name) {
            return hold_buffer(self.held.context, self.module->variable(name));
          },
          "name"_a);
}

void make_device(DeviceObject* self, const std::optional<std::string>& name,
                 std::optional<unsigned> threads, const std::optional<std::string>& checks,
                 std::optional<u64> step_limit, std::optional<u64> heap_bytes) {
  Settings settings = Settings::from_environment();
  settings.device = name.value_or(settings.device);
  settings.threads = threads.value_or(settings.threads);
  settings.checks = checks.value_or(settings.checks);
  settings.step_limit = step_limit.value_or(settings.step_limit);
  settings.heap_bytes = heap_bytes.value_or(settings.heap_bytes);
  new (self) DeviceObject{std::make_shared<Context>(settings)};
}

BufferObject borrow(const DeviceObject& self, nb::handle object, std::string name) {
  std::optional<HostArray> array = host_array(object);
  if (!array) fail(ErrorKind::invalid_value, "a {} is no array", nb::inst_name(object).c_str());
  Resources resources{
      {array->owner},
      {self.context->device.borrow(array->extent, std::move(name), array->permission)}};
  return {{self.context, std::move(resources)}, array->address, array->permission};
}

}  // namespace

void bind_device(nb::module_& module) {
  bind_memory(module);
  bind_kernels(module);

  using Self = const DeviceObject&;
  static constexpr auto info = [](Self self) { return self.context->device.info(); };
  nb::class_<DeviceObject>(module, "Device")
      .def("__init__", make_device, "name"_a = nb::none(), nb::kw_only(), "threads"_a = nb::none(),
           "checks"_a = nb::none(), "step_limit"_a = nb::none(), "heap_bytes"_a = nb::none())
      .def("__repr__", [](Self self) { return fmt::format("Device('{}')", info(self).name); })
      .def_prop_ro("name", [](Self self) { return info(self).name; })
      .def_prop_ro("is_amd", [](Self self) { return info(self).is_amd; })
      .def_prop_ro("version", [](Self self) { return info(self).version; })
      .def_prop_ro("shared_bytes", [](Self self) { return info(self).shared_bytes; })
      .def_prop_ro("processors", [](Self self) { return info(self).processors; })
      .def_prop_ro("memory_bytes", [](Self self) { return info(self).memory_bytes; })
      .def(
          "allocate",
          [](Self self, std::size_t size, std::string name) {
            return hold_buffer(self.context, self.context->device.allocate(size, std::move(name)));
          },
          "size"_a, "name"_a = "")
      .def("_load_machine_code", load_machine_code)
      .def("borrow", borrow, "array"_a, "name"_a = "")
      .def(
          "load",
          [](Self self, nb::handle source, const std::optional<std::string>& name) {
            return load(self.context, read_image(source, name));
          },
          "source"_a, "name"_a = nb::none());

  module.def(
      "load",
      [](nb::handle source, const std::optional<std::string>& name) {
        const Image image = read_image(source, name);
        const Settings settings = Settings::from_environment(image.default_device());
        return load(std::make_shared<Context>(settings), image);
      },
      "source"_a, "name"_a = nb::none());
  module.def("device_names", [] {
    std::vector<std::string_view> names;
    for (const ir::DeviceModel& model : ir::device_models()) names.push_back(model.name);
    return names;
  });
}

}  // namespace lanewise::python
