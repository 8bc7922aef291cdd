#include "arguments.h"

#include <algorithm>
#include <cstring>

#include "src/kernel_names.h"

namespace lanewise::command {
namespace {

std::string low_bytes(u64 code, std::size_t count) {
  return {reinterpret_cast<const char*>(&code), count};
}

/// Compilers declare signed parameters as unsigned too, so either kind of integer suits both.
const ElementType& inferred_type(const ParameterInfo& parameter, std::string_view value) {
  const ElementType* declared = find_type(parameter.type);
  if (declared != nullptr && declared->format != nullptr) return *declared;
  const bool same_bits_in_any_type =
      (value == "0" || value.starts_with("0x")) && parameter.size <= sizeof(u64);
  if (declared == nullptr && !same_bits_in_any_type) {
    fail(ErrorKind::invalid_value,
         "the parameter ({0}) does not say what kind of number it takes; give a type, as in "
         "s{1}:{2} or f{3}:{2}",
         parameter.type, std::min(8 * parameter.size, 64U), value,
         std::clamp(8 * parameter.size, 16U, 64U));
  }
  return element_type(fmt::format("{}{}", value.starts_with('-') ? 's' : 'u', 8 * parameter.size));
}

/// Narrow floats have no parameter type of their own, and travel as integers.
void check_kind(const ParameterInfo& parameter, const ElementType& given, std::string_view what) {
  const ElementType* declared = find_type(parameter.type);
  if (declared != nullptr && given.bits >= 32 &&
      (declared->format == nullptr) != (given.format == nullptr)) {
    fail(ErrorKind::invalid_value, "this is {}, but the parameter is {}", what, parameter.type);
  }
}

std::string scalar_bytes(const ElementType& type, std::string_view value) {
  return low_bytes(type.parse(value), (type.bits + 7) / 8);
}

}  // namespace

void NamedBuffer::refresh() {
  changed = std::memcmp(array.bytes().data(), memory.bytes().data(), memory.size()) != 0;
  array.read_from(memory.bytes().data());
}

std::vector<Argument> Arguments::bind(const KernelInfo& kernel,
                                      const std::vector<std::string>& texts) {
  if (texts.size() != kernel.parameters.size()) {
    fail(ErrorKind::invalid_value, "kernel '{}' takes {}, not {}{}", kernel.name,
         counted(kernel.parameters.size(), "argument"), texts.size(), list_parameters(kernel));
  }
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::string bytes = at_place(fmt::format("argument {} ({})", i, texts[i]),
                                       [&] { return bind_one(kernel.parameters[i], i, texts[i]); });
    arguments.emplace_back(std::as_bytes(std::span(bytes)));
  }
  return arguments;
}

std::string Arguments::bind_one(const ParameterInfo& parameter, std::size_t index,
                                std::string_view text) {
  std::string bytes, what = "this structure";
  if (text.starts_with('{')) {
    bytes = bind_fields(index, text);
  } else if (const Source source = parse_source(text); source.is_scalar()) {
    const ElementType& type =
        source.type != nullptr ? *source.type : inferred_type(parameter, source.values);
    check_kind(parameter, type, type.name);
    bytes = scalar_bytes(type, source.values);
    what = type.name;
  } else {
    what = "a buffer's address";
    check_kind(parameter, element_type("u64"), what);
    bytes = allocate(source, fmt::format("arg{}", index), std::to_string(index));
  }
  if (bytes.size() != parameter.size) {
    fail(ErrorKind::invalid_value, "{} has {}, but the parameter ({}) has {}", what,
         counted(bytes.size(), "byte"), parameter.type, parameter.size);
  }
  return bytes;
}

/// Lays the fields out as C does.
std::string Arguments::bind_fields(std::size_t index, std::string_view text) {
  if (!text.ends_with('}'))
    fail(ErrorKind::invalid_value, "the structure lacks its '}}'; put quotes around all of it");
  std::string bytes;
  std::size_t alignment = 1, count = 0;
  for (text = text.substr(1, text.size() - 2); !text.empty();) {
    const std::string_view word = take_word(text);
    if (word.empty()) continue;
    const Source source = parse_source(word);
    if (source.is_scalar() && source.type == nullptr)
      fail(ErrorKind::invalid_value, "a field needs a type, as in s32:{}", word);
    const std::string field = source.is_scalar()
                                  ? scalar_bytes(*source.type, source.values)
                                  : allocate(source, fmt::format("arg{}_{}", index, count), "");
    ++count;
    alignment = std::max(alignment, field.size());
    bytes.resize(align_up(bytes.size(), field.size()));
    bytes += field;
  }
  bytes.resize(align_up(bytes.size(), alignment));
  return bytes;
}

std::string Arguments::allocate(const Source& source, std::string name, std::string number) {
  if (!source.name.empty()) name = source.name;
  Array array = make_array(source, next_seed());
  const Buffer memory = device_.allocate(array.bytes().size(), fmt::format("buffer '{}'", name));
  add({std::move(name), std::move(number), std::move(array), memory});
  return low_bytes(memory.address(), sizeof(u64));
}

void Arguments::add_variable(const Module& module, std::string_view text) {
  const std::size_t equals = text.find('=');
  const bool keeps_values =
      equals != std::string_view::npos && find_type(text.substr(equals + 1)) != nullptr;
  const Source source = parse_source(std::string(text) + (keeps_values ? ":zeros" : ""));
  if (source.name.empty()) fail(ErrorKind::invalid_value, "expected NAME=TYPE or NAME=VALUES");
  const Buffer memory = module.variable(source.name);
  std::optional<Array> whole;
  if (source.type != nullptr)
    whole.emplace(*source.type, Shape{8 * memory.size() / source.type->bits});
  Array array = make_array(source, next_seed(), whole ? &*whole : nullptr);
  if (array.bytes().size() != memory.size()) {
    fail(ErrorKind::invalid_value, "{} has {}, but the variable has {}", array.describe(),
         counted(array.bytes().size(), "byte"), memory.size());
  }
  if (keeps_values) array.read_from(memory.bytes().data());
  add({source.name, "", std::move(array), memory});
}

void Arguments::add(NamedBuffer buffer) {
  if (parse_number(buffer.name.substr(0, 1)))
    fail(ErrorKind::invalid_value, "a name cannot start with a digit");
  if (std::ranges::count(buffers_, buffer.name, &NamedBuffer::name) != 0)
    fail(ErrorKind::invalid_value, "there is already a buffer '{}'", buffer.name);
  std::memcpy(buffer.memory.bytes().data(), buffer.array.bytes().data(), buffer.memory.size());
  buffers_.push_back(std::move(buffer));
}

const NamedBuffer& Arguments::buffer(std::string_view name) const {
  std::string names;
  for (const NamedBuffer& each : buffers_) {
    if (!name.empty() && (each.name == name || each.number == name)) return each;
    names += (names.empty() ? "" : ", ") + each.name;
  }
  fail(ErrorKind::invalid_value, "there is no buffer '{}'; the buffers are: {}", name,
       names.empty() ? "none" : names);
}

}  // namespace lanewise::command
