#include "ir/kernel.h"

#include "ir/huge_pages.h"

namespace lanewise::ir {

Kernel Kernel::roomy_copy() const {
  Kernel copy;
  reserve_large(copy.code, code.size() + code.size() / 8);
  reserve_large(copy.origins, origins.size());
  copy = *this;
  return copy;
}

std::string Kernel::place_of(u32 origin) const {
  const u32 position = origins.at(origin).position;
  return from_text ? fmt::format("{}:{}", source_name, position)
                   : fmt::format("{}+{:#x}", source_name, position);
}

std::string_view Kernel::source_file_of(u32 origin) const {
  const SourceLine source = origins.at(origin).source;
  if (source.line == 0 || !source_files) return {};
  const auto found = source_files->find(source.file);
  return found == source_files->end() ? std::string_view() : found->second;
}

std::string Kernel::describe_origin(u32 origin) const {
  const std::string text = fmt::format("{}: {}", place_of(origin), origins[origin].text);
  const std::string_view file = source_file_of(origin);
  return file.empty() ? text : fmt::format("{} [{}:{}]", text, file, origins[origin].source.line);
}

}  // namespace lanewise::ir
