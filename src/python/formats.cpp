// Binds the converter, over flat arrays of bytes.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <initializer_list>

#include "executive/numerics/convert_array.h"
#include "ir/base.h"
#include "src/python/bindings.h"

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

/// Reads each row as fields of `from` bits, from the low end, and fills a row of `output` with
/// fields of `to` bits. Fields past the end of the input are zero.
template <unsigned from, unsigned to>
void repack_rows(const Array<const u8, 2>& input, const Array<u8, 2>& output) {
  constexpr unsigned group = 4, in_bytes = group * from / 8, out_bytes = group * to / 8;
  const auto move_group = [](const u8* in, std::size_t readable, u8* out, std::size_t writable) {
    u32 given = 0, made = 0;
    std::copy_n(in, readable, reinterpret_cast<u8*>(&given));
    for (unsigned i = 0; i < group; ++i)
      made |= (given >> i * from & low_bits(std::min(from, to))) << i * to;
    std::copy_n(reinterpret_cast<const u8*>(&made), writable, out);
  };
  const std::size_t in_size = input.shape(1), out_size = output.shape(1);
  const std::size_t whole = std::min(in_size / in_bytes, out_size / out_bytes);
  for (std::size_t row = 0; row < std::min(input.shape(0), output.shape(0)); ++row) {
    const u8* in = input.data() + row * in_size;
    u8* out = output.data() + row * out_size;
    for (std::size_t i = 0; i < whole; ++i)
      move_group(in + i * in_bytes, in_bytes, out + i * out_bytes, out_bytes);
    move_group(in + whole * in_bytes, std::min<u64>(in_size - whole * in_bytes, in_bytes),
               out + whole * out_bytes, std::min<u64>(out_size - whole * out_bytes, out_bytes));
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
