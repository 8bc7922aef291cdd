#include "parser/amdgpu/listing.h"

#include <algorithm>

#include "parser/amdgpu/row.h"

namespace lanewise::parser::amdgpu {

std::vector<ListedInstruction> list_instructions() {
  static constexpr std::string_view bases[] = {"manual", "published model", "error bound",
                                               "assumed", "privileged"};
  std::vector<ListedInstruction> list;
  for (const Opcode& row : all_opcodes()) {
    list.push_back({row.name, includes(row.chips, Chip::gfx942), includes(row.chips, Chip::gfx950),
                    row.lower != nullptr, bases[static_cast<u8>(row.basis)]});
  }
  std::ranges::stable_sort(list, {}, &ListedInstruction::name);
  return list;
}

}  // namespace lanewise::parser::amdgpu
