#include "parser/amdgpu/bundle.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "parser/amdgpu/compressed_bundle.h"
#include "parser/amdgpu/target_id.h"

namespace lanewise::parser::amdgpu {
namespace {

constexpr std::string_view magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view text_start = "# __CLANG_OFFLOAD_BUNDLE____START__ ";
constexpr std::string_view text_end = "# __CLANG_OFFLOAD_BUNDLE____END__ ";
constexpr u64 most_entries = 4096, most_id_bytes = 4096;

struct Entry {
  std::string_view id;  ///< Such as "hipv4-amdgcn-amd-amdhsa--gfx942:xnack-".
  u64 offset, size;
};

/// The table at the start of a plain bundle.
struct Table {
  std::vector<Entry> entries;
  u64 end = magic.size();  ///< Of the table, or of the field that is at fault.
  const char* problem = nullptr;

  Table(const char* file, u64 available) {
    const auto take = [&](u64 bytes) {
      if (problem == nullptr && bytes > available - end) problem = "the file is truncated";
      return problem != nullptr ? ""
                                : std::string_view(file + std::exchange(end, end + bytes), bytes);
    };
    const auto number = [&](u64 most) {
      u64 value = 0;
      if (const std::string_view bytes = take(8); !bytes.empty())
        std::memcpy(&value, bytes.data(), 8);
      if (value > most) problem = "a count, size or offset is too large";
      return problem == nullptr ? value : 0;
    };
    for (u64 count = number(most_entries); count > 0 && problem == nullptr; --count) {
      const u64 offset = number(most_module_bytes), size = number(most_module_bytes);
      entries.push_back({take(number(most_id_bytes)), offset, size});
    }
  }
};

std::vector<Entry> binary_entries(std::string_view file, const std::string& name) {
  if (!file.starts_with(magic))
    fail(ErrorKind::invalid_image, "{}: what it expands to is no bundle", name);
  Table table(file.data(), file.size());
  if (table.problem != nullptr) {
    fail(ErrorKind::invalid_image, "{}: in the bundle's table, before offset {:#x}: {}", name,
         table.end, table.problem);
  }
  for (const auto& [id, offset, size] : table.entries) {
    if (size == 0 || offset + size <= file.size()) continue;
    fail(ErrorKind::invalid_image,
         "{}: the bundle is truncated: it has {} bytes, and an entry needs {} from offset {:#x}",
         name, file.size(), size, offset);
  }
  return std::move(table.entries);
}

std::vector<Entry> text_entries(std::string_view file, const std::string& name) {
  std::vector<Entry> entries;
  for (std::size_t at = file.find(text_start); at != std::string_view::npos;
       at = file.find(text_start, at)) {
    const std::size_t start = at, id = at + text_start.size();
    at = file.find(text_end, id);
    if (at == std::string_view::npos) {
      fail(ErrorKind::invalid_image, "{}: the entry at file offset {:#x} never ends", name, start);
    }
    const std::string_view rest = file.substr(id, at - id);
    entries.push_back({rest.substr(0, rest.find_first_of(" \t\r\n")), start, at - start});
  }
  return entries;
}

/// The devices are gfx942 and gfx950 with SRAM ECC and without XNACK, so those entries come first.
auto distance(const Entry& entry, Chip chip) {
  const TargetId target(entry.id);
  return std::tuple(target.processor() != name(chip), target.has("sramecc-"), target.has("xnack+"));
}

std::map<Chip, Entry> choose(const std::vector<Entry>& entries, const std::string& name) {
  std::map<Chip, Entry> best;
  std::string others;
  for (const Entry& entry : entries) {
    const TargetId target(entry.id);
    if (const std::optional<Chip> chip = target.chip()) {
      Entry& chosen = best.try_emplace(*chip, entry).first->second;
      if (distance(entry, *chip) < distance(chosen, *chip)) chosen = entry;
    } else if (!entry.id.starts_with("host-")) {
      others += fmt::format("{}{}", others.empty() ? "only " : ", ",
                            target.name.empty() ? entry.id : target.name);
    }
  }
  if (best.empty()) {
    fail(ErrorKind::wrong_target, "{}: the bundle has nothing for gfx942 or gfx950; it has {}",
         name, others.empty() ? "no code for a GPU" : others);
  }
  return best;
}

}  // namespace

bool is_binary_bundle(std::string_view start) {
  return start.starts_with(magic) || is_compressed_bundle(start);
}

bool is_text_bundle(std::string_view file) {
  return file.substr(0, 2 * text_start.size()).find(text_start) != std::string_view::npos;
}

std::vector<Part> read_bundle(std::string_view file, const std::string& name) {
  Decompressed plain;
  if (is_compressed_bundle(file)) {
    plain = decompress_bundle(file, name);
    file = {plain.bytes.get(), plain.size};
  }
  const bool is_text = is_text_bundle(file);
  std::vector<Part> parts;
  for (const auto& [chip, entry] :
       choose(is_text ? text_entries(file, name) : binary_entries(file, name), name)) {
    const std::string_view before = file.substr(0, entry.offset);
    // Text keeps its line numbers. Offsets in a code object count from the start of the entry.
    Part part{std::string(amdgpu::name(chip)), name};
    if (is_text) part.content.assign(std::ranges::count(before, '\n'), '\n');
    if (!is_text) part.name += fmt::format("({})", part.target);
    part.content += file.substr(before.size(), entry.size);
    parts.push_back(std::move(part));
  }
  return parts;
}

std::size_t bundle_size(const char* file) {
  if (is_compressed_bundle({file, 4})) return compressed_bundle_size(file);
  const Table table(file, most_module_bytes);
  u64 size = table.end;
  if (table.problem != nullptr) return size;
  for (const Entry& entry : table.entries) {
    if (entry.size != 0) size = std::max(size, entry.offset + entry.size);
  }
  return size;
}

}  // namespace lanewise::parser::amdgpu
