#include "ir/kernel.h"

namespace lanewise::ir {

std::string Kernel::describe_origin(u32 origin) const {
  const auto& [text, position] = origins.at(origin);
  return from_text ? fmt::format("{}:{}: {}", source_name, position, text)
                   : fmt::format("{}+{:#x}: {}", source_name, position, text);
}

}  // namespace lanewise::ir
