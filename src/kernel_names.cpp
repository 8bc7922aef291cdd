#include "src/kernel_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

#include "ir/base.h"

namespace lanewise {
namespace {

/// Empty unless the symbol is mangled.
std::string signature(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return {};
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : "";
}

/// `name` may leave out the namespaces, the template arguments and the parameters.
bool has_cpp_name(const KernelInfo& kernel, std::string_view name) {
  const std::string text = fmt::format(" {}(", signature(kernel.name));
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{" (", " <", ":(", ":<"},
      [&](std::string_view around) {
        return text.find(fmt::format("{}{}{}", around[0], name, around[1])) != std::string::npos;
      });
}

}  // namespace

const KernelInfo& choose_kernel(const Image& image, std::string_view name) {
  if (image.kernels().empty()) fail(ErrorKind::not_found, "the module has no kernels");
  std::vector<const KernelInfo*> matches;
  for (const KernelInfo& kernel : image.kernels()) {
    if (kernel.name == name) return kernel;
    if (name.empty() || has_cpp_name(kernel, name)) matches.push_back(&kernel);
  }
  if (matches.size() == 1) return *matches[0];
  std::string names;
  for (const KernelInfo& kernel : image.kernels()) {
    if (matches.empty() || std::ranges::count(matches, &kernel) != 0)
      names += "\n  " + describe_name(kernel);
  }
  if (matches.empty())
    fail(ErrorKind::not_found, "the module has no kernel '{}'; it has:{}", name, names);
  fail(ErrorKind::invalid_value, "choose one of these kernels with --kernel:{}", names);
}

std::string describe_name(const KernelInfo& kernel) {
  const std::string readable = signature(kernel.name);
  return readable.empty() ? kernel.name : fmt::format("{}  {}", kernel.name, readable);
}

std::string list_parameters(const KernelInfo& kernel) {
  std::string text;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterInfo& parameter = kernel.parameters[i];
    text +=
        fmt::format("\n  {:>2}  {:<13} {:>9}", i, parameter.type, counted(parameter.size, "byte"));
    if (!parameter.name.empty()) text += "  " + parameter.name;
  }
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace lanewise
