#include "parser/fatbin/fatbin.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace lanewise::parser::fatbin {
namespace {

struct Header {
  u32 magic;
  u16 version, size;
  u64 entries_size;
};

struct Entry {
  static constexpr u16 ptx = 1, cubin = 2;
  static constexpr u64 lz4 = 0x2000, zstd = 0x8000, only_this_chip = 0x10'0000,
                       only_this_family = 0x20'0000;
  u16 kind, version;
  u32 size;
  u64 padded_bytes;
  u32 compressed_bytes, options, code_version, architecture, name, name_bytes;
  u64 flags, reserved, plain_bytes;

  [[nodiscard]] std::string target() const {
    if ((flags & only_this_chip) != 0) return fmt::format("sm_{}a", architecture);
    return fmt::format("sm_{}{}", architecture, (flags & only_this_family) != 0 ? "f" : "");
  }
};

class Reader {
 public:
  Reader(std::string_view file, const std::string& name) : file_(file), name_(name) {}

  [[nodiscard]] std::string_view bytes(u64 offset, u64 size) const {
    if (offset > file_.size() || size > file_.size() - offset) {
      refuse(offset, fmt::format("the file is truncated: it has {} bytes, and needs {} from here",
                                 file_.size(), size));
    }
    return file_.substr(offset, size);
  }

  template <class T>
  [[nodiscard]] T at(u64 offset) const {
    T value;
    bytes(offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  [[noreturn]] void refuse(u64 offset, std::string_view problem,
                           ErrorKind kind = ErrorKind::invalid_image) const {
    fail(kind, "{}: at file offset {:#x}: {}", name_, offset, problem);
  }

  /// Takes what it expands to out of `budget`.
  [[nodiscard]] std::string content(u64 offset, u64& budget) const {
    const auto entry = at<Entry>(offset);
    if ((entry.flags & (Entry::lz4 | Entry::zstd)) == 0)
      return std::string(bytes(offset + entry.size, entry.padded_bytes));
    if (entry.plain_bytes > budget) {
      refuse(offset, fmt::format("the fatbin expands to over {} MiB", most_module_bytes >> 20),
             ErrorKind::out_of_resources);
    }
    budget -= entry.plain_bytes;
    const std::string_view packed = bytes(offset + entry.size, entry.compressed_bytes);
    // It is touched only as it is filled, so that a false size costs nothing.
    const auto plain = std::make_unique_for_overwrite<char[]>(entry.plain_bytes);
    const std::size_t size =
        (entry.flags & Entry::lz4) != 0
            ? LZ4_decompress_safe(packed.data(), plain.get(), packed.size(), entry.plain_bytes)
            : ZSTD_decompress(plain.get(), entry.plain_bytes, packed.data(), packed.size());
    if (size != entry.plain_bytes) refuse(offset, "the compressed entry is damaged");
    return {plain.get(), size};
  }

 private:
  std::string_view file_;
  const std::string& name_;
};

/// With -lineinfo or -G, ptxas keeps its input in a section, a line to each string.
std::optional<Part> ptx_in_cubin(std::string_view file, const std::string& name) {
  using namespace std::string_view_literals;
  const Reader reader(file, name);
  const auto header = reader.at<Elf64_Ehdr>(0);
  const auto section = [&](u64 i) {
    return reader.at<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  const std::string_view names =
      reader.bytes(section(header.e_shstrndx).sh_offset, section(header.e_shstrndx).sh_size);
  for (u64 i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr each = section(i);
    if (each.sh_name > names.size() ||
        !names.substr(each.sh_name).starts_with(".nv_debug_ptx_txt\0"sv))
      continue;
    std::string text(reader.bytes(each.sh_offset, each.sh_size));
    std::ranges::replace(text, '\0', '\n');
    const std::size_t target = text.find("sm_", text.find("\n.target"));
    if (target == std::string::npos) break;
    return Part{text.substr(target, text.find_first_of(" \t\r\n,", target) - target), name,
                std::move(text)};
  }
  return std::nullopt;
}

}  // namespace

bool is_cubin(std::string_view start) {
  constexpr std::size_t machine = offsetof(Elf64_Ehdr, e_machine);
  return start.starts_with(ELFMAG) && start.size() > machine + 1 &&
         static_cast<u8>(start[machine]) == EM_CUDA && start[machine + 1] == 0;
}

std::vector<Part> read(std::string_view file, const std::string& name) {
  if (is_cubin(file)) {
    if (std::optional<Part> part = ptx_in_cubin(file, name)) return {std::move(*part)};
    fail(ErrorKind::wrong_target,
         "{}: this cubin has only SASS, and Lanewise runs PTX; compile to PTX, or add -lineinfo, "
         "which keeps the PTX in the cubin",
         name);
  }
  const Reader reader(file, name);
  const auto header = reader.at<Header>(0);
  const u64 end = header.size + reader.bytes(header.size, header.entries_size).size();
  std::vector<std::pair<u64, Entry>> entries;
  for (u64 offset = header.size; offset < end;) {
    const auto entry = reader.at<Entry>(offset);
    if (entry.size < sizeof(Entry)) reader.refuse(offset, "the entry's header is too short");
    entries.emplace_back(offset, entry);
    offset += entry.size + reader.bytes(offset + entry.size, entry.padded_bytes).size();
  }
  std::vector<Part> parts;
  std::string machine_code;
  u64 budget = most_module_bytes;
  constexpr std::size_t most_targets = 256;
  for (const u16 kind : {Entry::ptx, Entry::cubin}) {
    for (const auto& [offset, entry] : entries) {
      const std::string target = entry.target();
      if (entry.kind != kind || std::ranges::count(parts, target, &Part::target) != 0) continue;
      if (parts.size() == most_targets) reader.refuse(offset, "the fatbin has too many targets");
      std::string content = reader.content(offset, budget);
      Part part{target, fmt::format("{}({})", name, target)};
      if (kind == Entry::ptx) {
        part.content = content.substr(0, content.find('\0'));
      } else if (std::optional<Part> kept = ptx_in_cubin(content, part.name)) {
        part.content = std::move(kept->content);
      } else {
        machine_code += (machine_code.empty() ? "only SASS for " : ", ") + target;
        continue;
      }
      parts.push_back(std::move(part));
    }
  }
  if (parts.empty()) {
    fail(ErrorKind::wrong_target,
         "{}: the fatbin has {}, and Lanewise runs PTX; compile with -arch=sm_90 or -gencode "
         "arch=compute_90,code=compute_90, for your device's number",
         name, machine_code.empty() ? "no PTX" : machine_code);
  }
  return parts;
}

std::size_t size_at(const char* file) {
  Header header{};
  std::memcpy(&header, file, sizeof(header));
  return header.entries_size > most_module_bytes ? sizeof(header)
                                                 : header.size + header.entries_size;
}

}  // namespace lanewise::parser::fatbin
