#include "parser/amdgpu/code_object.h"

#include <algorithm>

#include "parser/amdgpu/kernel_lowering.h"

namespace lanewise::parser::amdgpu {

std::string_view CodeObject::code_at(u64 address) const {
  for (const auto [begin, end] : code) {
    const u64 last = std::min<u64>(end, image.initial.size());
    if (address < begin || address >= last || address % 4 != 0) continue;
    return {reinterpret_cast<const char*>(image.initial.data()) + address, last - address};
  }
  return {};
}

std::string CodeObject::place(u32 address) const {
  return line_of ? fmt::format("{}:{}", name, line_of(address))
                 : fmt::format("{}+{:#x}", name, address);
}

ir::Module lower(CodeObject object) {
  // An ELF file has most symbols in both of its tables.
  std::ranges::stable_sort(object.symbols, {}, &ir::Symbol::name);
  const auto repeats = std::ranges::unique(object.symbols, {}, &ir::Symbol::name);
  object.symbols.erase(repeats.begin(), repeats.end());
  for (const ir::Symbol& symbol : object.symbols) {
    if (symbol.offset > object.image.size || symbol.size > object.image.size - symbol.offset) {
      fail(ErrorKind::invalid_image, "{}: symbol '{}' at {:#x} lies outside what is loaded",
           object.name, symbol.name, symbol.offset);
    }
  }
  std::vector<Descriptor> descriptors;
  for (const KernelRecord& record : object.kernels) {
    const auto found =
        std::ranges::lower_bound(object.symbols, record.symbol, {}, &ir::Symbol::name);
    if (found == object.symbols.end() || found->name != record.symbol) {
      fail(ErrorKind::invalid_image, "{}: kernel '{}' has no descriptor '{}'", object.name,
           record.name, record.symbol);
    }
    descriptors.emplace_back(object, record, found->offset);
  }
  // Kernels have function symbols too, but nothing calls them.
  std::vector<u64> entries;
  entries.reserve(descriptors.size());
  for (const Descriptor& descriptor : descriptors) entries.push_back(descriptor.code_address);
  std::ranges::sort(entries);
  std::erase_if(object.functions, [&](u64 address) {
    return std::ranges::binary_search(entries, address) || object.code_at(address).empty();
  });

  ir::Module module{.target = std::string(name(object.chip))};
  u64 budget = most_instructions;
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    const Flow flow(object, descriptors[i], budget);
    budget -= flow.instructions.size();
    KernelLowering(object, object.kernels[i], descriptors[i], flow, module.kernels.emplace_back())
        .run();
  }
  module.segments.push_back(std::move(object.image));
  module.symbols = std::move(object.symbols);
  return module;
}

}  // namespace lanewise::parser::amdgpu
