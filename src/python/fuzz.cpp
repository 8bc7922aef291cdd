// Binds the fuzzer. Options and reports cross as JSON.
#include "src/fuzz/fuzz.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstring>

#include "src/python/handles.h"

namespace lanewise::python {
namespace {

using Clock = std::chrono::steady_clock;
using Bytes = nb::ndarray<const u8, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// The function takes the inputs' bytes and the scale's code, and returns the outputs' bytes.
fuzz::Runner call_python(nb::handle function) {
  return [function](std::span<const std::byte> inputs, u64 scale, std::span<std::byte> outputs) {
    const nb::gil_scoped_acquire locked;
    const auto result =
        nb::cast<Bytes>(function(nb::bytearray(inputs.data(), inputs.size()), scale));
    if (result.size() != outputs.size())
      fail(ErrorKind::invalid_value, "the function must return one result for each input");
    std::memcpy(outputs.data(), result.data(), outputs.size());
  };
}

/// `code` is a module's bytes, a loaded kernel or a function, and must outlive the result.
fuzz::Subject make_subject(nb::handle code, const fuzz::Call& call, const fuzz::Options& options) {
  if (nb::isinstance<nb::bytes>(code)) {
    const auto module = nb::borrow<nb::bytes>(code);
    return kernel_subject({module.c_str(), module.size()}, call, options);
  }
  if (nb::isinstance<KernelObject>(code)) {
    const auto& loaded = nb::cast<const KernelObject&>(code);
    return kernel_subject(loaded.held.context->device, *loaded.kernel, call, options);
  }
  return {call, "", [code] { return call_python(code); }};
}

std::string sweep(std::string_view options_json,
                  const std::vector<std::tuple<nb::object, std::string>>& tested, u32 shard,
                  u32 shard_count, unsigned threads, nb::handle progress) {
  const fuzz::Options options = fuzz::options_from_json(options_json);
  std::vector<fuzz::Subject> subjects;
  for (const auto& [code, call] : tested)
    subjects.push_back(make_subject(code, fuzz::call_from_json(call), options));
  const auto report_progress = [progress, due = Clock::now()](u64 done, u64 total) mutable {
    if (Clock::now() < due) return;
    due = Clock::now() + std::chrono::milliseconds(100);
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(static_cast<double>(done) / total);
  };
  const nb::gil_scoped_release unlocked;
  return fuzz::sweep(options, subjects, {shard, shard_count, threads, report_progress}).json();
}

std::string merge(const std::vector<std::string>& reports) {
  fuzz::Report whole = fuzz::Report::from_json(reports.at(0));
  for (const std::string& more : std::span(reports).subspan(1))
    whole.merge(fuzz::Report::from_json(more));
  return whole.json();
}

}  // namespace

void bind_fuzz(nb::module_& module) {
  module.def("fuzz_sweep", sweep, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
  module.def("fuzz_merge", merge);
  module.def("fuzz_text",
             [](std::string_view report) { return fuzz::Report::from_json(report).text(); });
}

}  // namespace lanewise::python
