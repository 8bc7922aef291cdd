// Binds the converter, over flat arrays of bytes.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <initializer_list>

#include "executive/numerics/convert_array.h"
#include "ir/base.h"
#include "src/python/bindings.h"
#include "src/repack.h"

namespace lanewise::python {
namespace {

using namespace numerics;

template <class T, std::size_t axes = 1>
using Array = nb::ndarray<T, nb::ndim<axes>, nb::c_contig, nb::device::cpu>;

const Format& format_named(std::string_view name) {
  if (const Format* format = find_format(name)) return *format;
  fail(ErrorKind::invalid_value, "unknown format '{}'", name);
}

/// `names` are in the order of the enumeration.
template <class Rule>
Rule rule_named(std::string_view name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Rule>(found - names.begin());
  std::string known;
  for (const std::string_view each : names) known += fmt::format(" {}", each);
  fail(ErrorKind::invalid_value, "unknown rule '{}'; the choices are:{}", name, known);
}

void convert_bytes(const Array<const u8>& input, std::string_view from, const Array<u8>& output,
                   std::string_view to, std::string_view rounding, std::string_view overflow,
                   std::string_view nan, bool flush_inputs, bool flush_outputs,
                   const Array<const u32>& random) {
  const Rules rules{rule_named<Rounding>(rounding, {"nearest_even", "toward_zero", "down", "up",
                                                    "nearest_away", "odd", "stochastic"}),
                    rule_named<Overflow>(overflow, {"special", "saturate", "saturate_finite"}),
                    rule_named<NanRule>(nan, {"canonical", "propagate"}), flush_inputs,
                    flush_outputs};
  const nb::gil_scoped_release unlocked;
  convert_array(std::as_bytes(std::span(input.data(), input.size())), format_named(from),
                std::as_writable_bytes(std::span(output.data(), output.size())), format_named(to),
                rules, {random.data(), random.size()});
}

template <unsigned from, unsigned to>
void repack_rows(const Array<const u8, 2>& input, const Array<u8, 2>& output) {
  const std::size_t in_size = input.shape(1), out_size = output.shape(1);
  for (std::size_t row = 0; row < std::min(input.shape(0), output.shape(0)); ++row) {
    repack<from, to>(std::as_bytes(std::span(input.data() + row * in_size, in_size)),
                     std::as_writable_bytes(std::span(output.data() + row * out_size, out_size)));
  }
}

}  // namespace

void bind_formats(nb::module_& module) {
  module.def("convert", convert_bytes);
  module.def("format_bits", [](std::string_view name) { return format_named(name).bits(); });
  module.def("pack", [](const Array<const u8, 2>& codes, const Array<u8, 2>& packed, int bits) {
    (bits == 4 ? repack_rows<8, 4> : repack_rows<8, 6>)(codes, packed);
  });
  module.def("unpack", [](const Array<const u8, 2>& packed, const Array<u8, 2>& codes, int bits) {
    (bits == 4 ? repack_rows<4, 8> : repack_rows<6, 8>)(packed, codes);
  });
}

}  // namespace lanewise::python
