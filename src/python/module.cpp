#include <array>

#include "lanewise/finding.h"
#include "src/python/bindings.h"
#include "src/python/errors.h"

namespace lanewise::python {

const char* name_of(ErrorKind kind) {
  static constexpr std::array names{"invalid_value",
                                    "invalid_ptx",
                                    "invalid_image",
                                    "wrong_target",
                                    "unsupported",
                                    "not_found",
                                    "out_of_memory",
                                    "out_of_resources",
                                    "invalid_cluster",
                                    "grid_too_large",
                                    "illegal_address",
                                    "misaligned_address",
                                    "illegal_instruction",
                                    "stack_overflow",
                                    "assertion",
                                    "trap",
                                    "deadlock",
                                    "step_limit",
                                    "finding",
                                    "cancelled",
                                    "internal"};
  static_assert(names.size() == static_cast<std::size_t>(ErrorKind::internal) + 1);
  return names.at(static_cast<std::size_t>(kind));
}

nb::str decode(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

namespace {

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    nb::list findings;
    if (const auto* found = dynamic_cast<const FindingError*>(&error)) {
      for (const Finding& each : found->findings())
        findings.append(nb::make_tuple(decode(to_json(each)), decode(each.describe())));
    }
    const nb::object raised =
        nb::module_::import_("lanewise.errors")
            .attr("make_error")(decode(error.what()), name_of(error.kind()), findings);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace lanewise::python

NB_MODULE(_core, module) {
  using namespace lanewise::python;
  // Triton and pytest keep kernels in caches that outlive the interpreter's last collection.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = LANEWISE_VERSION;
  bind_device(module);
  bind_formats(module);
  bind_fuzz(module);
  bind_tensor_maps(module);
}
