#include "src/python/arguments.h"

#include <algorithm>
#include <array>
#include <bit>

#include "src/element_type.h"
#include "src/kernel_names.h"
#include "src/python/host_array.h"

namespace lanewise::python {
namespace {

/// The classes of values that are passed as themselves, though they have a buffer as arrays do.
struct ValueClasses {
  static nb::handle find(const char* module, const char* name) {
    return nb::object(nb::module_::import_(module).attr(name)).release();
  }

  nb::handle scalar = find("numpy", "generic"), record = find("numpy", "void"),
             boolean = find("numpy", "bool_"), complex = find("numpy", "complexfloating"),
             structure = find("ctypes", "Structure"), overlay = find("ctypes", "Union"),
             simple = find("ctypes", "_SimpleCData"), pointer = find("ctypes", "_Pointer");
};

bool is_a(nb::handle value, nb::handle type) {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

/// Null if the module gives only a size, as it does for `.b32` and for HIP's parameters.
const ElementType* declared_type(const ParameterInfo& parameter) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> amd_names{
      {{"half", "f16"},
       {"float", "f32"},
       {"double", "f64"},
       {"int", "s32"},
       {"uint", "u32"},
       {"long", "s64"},
       {"ulong", "u64"},
       {"global_buffer", "u64"}}};
  for (const auto& [amd_name, name] : amd_names) {
    if (parameter.type == amd_name) return find_type(name);
  }
  return find_type(parameter.type);
}

/// Writes one argument.
class Slot {
 public:
  Slot(const ParameterInfo& parameter, std::size_t index, char* place, Held& loans)
      : parameter_(parameter), index_(index), place_(place), loans_(loans) {}

  void put(nb::handle value, const ValueClasses& classes) {
    if (PyLong_Check(value.ptr())) return put_integer(value);
    if (PyFloat_Check(value.ptr())) return put_float(nb::cast<double>(value));
    if (value.is_none()) return put_address(0);
    if (nb::isinstance<BufferObject>(value))
      return put_address(nb::cast<const BufferObject&>(value).address);
    if (is_a(value, classes.boolean)) return put_integer(nb::int_(value));
    if (PyBytes_Check(value.ptr()) ||
        std::ranges::any_of(std::array{classes.record, classes.complex, classes.structure,
                                       classes.overlay, classes.simple, classes.pointer},
                            [&](nb::handle type) { return is_a(value, type); })) {
      return put_bytes(value);
    }
    if (is_a(value, classes.scalar)) return put_scalar(value);
    if (std::optional<HostArray> array = host_array(value)) return put_array(std::move(*array));
    refuse(fmt::format("a {} cannot be passed", nb::inst_name(value).c_str()));
  }

  [[nodiscard]] std::string describe() const {
    return parameter_.name.empty() ? fmt::format("argument {}", index_)
                                   : fmt::format("argument {} '{}'", index_, parameter_.name);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    fail(ErrorKind::invalid_value, "{}; the parameter is {}, of {}", problem, parameter_.type,
         counted(parameter_.size, "byte"));
  }

  [[nodiscard]] bool is_float() const { return type_ != nullptr && type_->format != nullptr; }
  [[nodiscard]] bool is_word() const {
    return std::has_single_bit(parameter_.size) && parameter_.size <= sizeof(u64);
  }

  void put_code(u64 code) { std::copy_n(reinterpret_cast<char*>(&code), parameter_.size, place_); }

  /// Compilers declare signed parameters as unsigned too, so either kind of integer suits both.
  void put_integer(nb::handle value) {
    if (!is_word()) refuse("an integer does not fit");
    s64 low = 0;
    u64 high = 0;
    long double number = 0;
    if (nb::try_cast(nb::int_(value), low)) {
      number = low;
    } else if (nb::try_cast(value, high)) {
      number = high;
    } else if (double wide = 0; is_float() && nb::try_cast(value, wide)) {
      number = wide;
    } else {
      refuse("the integer has over 64 bits");
    }
    if (is_float()) return put_code(type_->encode(number));
    const unsigned bits = 8 * parameter_.size;
    if (high > low_bits(bits) || (low > 0 && static_cast<u64>(low) > low_bits(bits)) ||
        low < ~static_cast<s64>(low_bits(bits - 1))) {
      refuse(fmt::format("{} is out of range", nb::str(value).c_str()));
    }
    put_code(high | low);
  }

  void put_float(double value) {
    if (is_float()) return put_code(type_->encode(value));
    if (type_ != nullptr && parameter_.size >= sizeof(float)) refuse("this is a float");
    if (parameter_.size != sizeof(float) && parameter_.size != sizeof(double))
      refuse("a float needs a type of that size, as numpy.float16(1) has");
    put_code(element_type(parameter_.size == sizeof(float) ? "f32" : "f64").encode(value));
  }

  /// Narrow floats have no parameter type of their own, and travel as integers.
  void put_scalar(nb::handle value) {
    if (PyIndex_Check(value.ptr()) != 0) return put_integer(nb::int_(value));
    const nb::object type = value.attr("dtype");
    const auto size = nb::cast<u32>(type.attr("itemsize"));
    const bool native = nb::str(type.attr("kind")).equal(nb::str("f"));
    if (is_float() && (size != parameter_.size || !native))
      return put_float(nb::cast<double>(nb::float_(value)));
    if (type_ != nullptr && !is_float() && size >= sizeof(float)) refuse("this is a float");
    put_bytes(nb::module_::import_("numpy").attr("asarray")(value).attr("tobytes")());
  }

  void put_bytes(nb::handle value) {
    const auto bytes = nb::steal<nb::bytes>(PyBytes_FromObject(value.ptr()));
    if (!bytes.is_valid()) throw nb::python_error();
    if (bytes.size() != parameter_.size)
      refuse(fmt::format("this has {}", counted(bytes.size(), "byte")));
    std::copy_n(bytes.c_str(), bytes.size(), place_);
  }

  void put_address(u64 address) {
    if (parameter_.size != sizeof(u64) || is_float()) refuse("this is a pointer");
    put_code(address);
  }

  void put_array(HostArray array) {
    put_address(array.address);
    loans_.resources.owners.push_back(std::move(array.owner));
    loans_.resources.buffers.push_back(
        loans_.context->device.borrow(array.extent, describe(), array.permission));
  }

  const ParameterInfo& parameter_;
  const ElementType* type_ = declared_type(parameter_);
  std::size_t index_;
  char* place_;
  Held& loans_;
};

}  // namespace

std::string pack_arguments(const KernelInfo& kernel, const nb::args& arguments, Held& loans) {
  // Importing may release the GIL, so it must not happen under the guard of a static.
  static std::optional<ValueClasses> classes;
  if (!classes) classes = ValueClasses();
  if (arguments.size() != kernel.parameters.size()) {
    fail(ErrorKind::invalid_value, "kernel '{}' takes {}, not {}{}", kernel.name,
         counted(kernel.parameters.size(), "argument"), arguments.size(), list_parameters(kernel));
  }
  std::size_t size = 0;
  for (const ParameterInfo& each : kernel.parameters)
    size = std::max<std::size_t>(size, each.offset + each.size);
  std::string packed(size, '\0');
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Slot slot(kernel.parameters[i], i, &packed[kernel.parameters[i].offset], loans);
    try {
      slot.put(arguments[i], *classes);
    } catch (const Error& error) {
      fail(error.kind(), "{} of kernel '{}': {}", slot.describe(), kernel.name, error.what());
    }
  }
  return packed;
}

}  // namespace lanewise::python
