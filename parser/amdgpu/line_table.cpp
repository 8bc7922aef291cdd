#include "parser/amdgpu/line_table.h"

#include <elfutils/libdw.h>

namespace lanewise::parser::amdgpu {

void read_line_table(Elf* elf, CodeObject& object) {
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(elf, DWARF_C_READ, nullptr),
                                                      dwarf_end);
  if (!dwarf) return;
  std::map<const char*, u32> numbers;
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  for (Dwarf_Off at = 0;
       dwarf_next_lines(dwarf.get(), at, &at, &unit, nullptr, nullptr, &rows, &count) == 0;) {
    for (std::size_t i = 0; i < count; ++i) {
      Dwarf_Line* row = dwarf_onesrcline(rows, i);
      const char* path = dwarf_linesrc(row, nullptr, nullptr);
      Dwarf_Addr address = 0;
      int line = 0;
      bool ends = false;
      if (path == nullptr || dwarf_lineaddr(row, &address) != 0 || dwarf_lineno(row, &line) != 0 ||
          dwarf_lineendsequence(row, &ends) != 0) {
        continue;
      }
      const auto [file, fresh] = numbers.try_emplace(path, numbers.size());
      if (fresh) (*object.source_files)[file->second] = path;
      ir::SourceLine& source = object.source_lines[address];
      if (!ends) source = {file->second, static_cast<u32>(line)};
    }
  }
}

}  // namespace lanewise::parser::amdgpu
