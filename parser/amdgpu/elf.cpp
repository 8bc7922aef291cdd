#include "parser/amdgpu/elf.h"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "parser/amdgpu/line_table.h"

namespace lanewise::parser::amdgpu {
namespace {

constexpr unsigned hsa_abi = 64, metadata_note = 32;
constexpr u32 page_bytes = 4096, most_padding_bytes = 64 << 20;

template <class Header>
Header header_at(const char* file, u64 offset) {
  Header header;
  std::memcpy(&header, file + offset, sizeof(header));
  return header;
}

class Reader {
 public:
  Reader(std::string_view file, const std::string& name) : file_(file) { object_.name = name; }

  CodeObject run() && {
    check_header();
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(file_.data(), file_.size()));
    if (!elf_) refuse(0, elf_errmsg(-1));
    load_segments();
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr) refuse(header_.e_shoff, elf_errmsg(-1));
      if (header.sh_type == SHT_NOTE) read_notes(section, header);
      if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
        read_symbols(section, header);
      if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC) != 0)
        relocate(section, header);
    }
    if (!has_metadata_) refuse(header_.e_shoff, "no section holds the AMDGPU metadata note");
    read_line_table(elf_.get(), object_);
    return std::move(object_);
  }

 private:
  [[noreturn]] void refuse(u64 offset, std::string_view problem,
                           ErrorKind kind = ErrorKind::invalid_image) const {
    fail(kind, "{}: at file offset {:#x}: {}", object_.name, offset, problem);
  }

  void require_inside(u64 offset, u64 size, std::string_view what) const {
    if (offset <= file_.size() && size <= file_.size() - offset) return;
    refuse(offset, fmt::format("the file is truncated: it has {} bytes, and {} needs {} from here",
                               file_.size(), what, size));
  }

  void check_header() {
    require_inside(0, sizeof(header_), "the ELF header");
    header_ = header_at<Elf64_Ehdr>(file_.data(), 0);
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB ||
        header_.e_machine != EM_AMDGPU || header_.e_ident[EI_OSABI] != hsa_abi) {
      refuse(offsetof(Elf64_Ehdr, e_machine),
             "this ELF file is not an amdgcn-amd-amdhsa code object", ErrorKind::wrong_target);
    }
    read_target();
    if (const unsigned version = header_.e_ident[EI_ABIVERSION] + 2; version < 4 || version > 6) {
      refuse(EI_ABIVERSION, fmt::format("code object version {} is not one of 4 to 6", version));
    }
    if (header_.e_type != ET_DYN) {
      refuse(offsetof(Elf64_Ehdr, e_type), "this object is not linked; run `ld.lld -shared` on it");
    }
    require_inside(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "the table of segments");
    require_inside(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr), "the table of sections");
  }

  void read_target() {
    const u32 machine = header_.e_flags & 0xff;
    const bool gfx94x = machine == 0x40 || machine == 0x4b || machine == 0x4c;
    if (!gfx94x && machine != 0x4f) {
      refuse(offsetof(Elf64_Ehdr, e_flags),
             fmt::format("it is built for processor {:#x}, which is not gfx942 or gfx950", machine),
             ErrorKind::wrong_target);
    }
    object_.chip = gfx94x ? Chip::gfx942 : Chip::gfx950;
    object_.sram_ecc = (header_.e_flags & 0xc00) != 0x800;
  }

  void load_segments() {
    ir::Segment& image = object_.image;
    image = {.name = object_.name, .alignment = page_bytes};
    for (u16 i = 0; i < header_.e_phnum; ++i) {
      const u64 at = header_.e_phoff + i * sizeof(Elf64_Phdr);
      GElf_Phdr segment;
      if (gelf_getphdr(elf_.get(), i, &segment) == nullptr) refuse(at, elf_errmsg(-1));
      if (segment.p_type != PT_LOAD) continue;
      require_inside(segment.p_offset, segment.p_filesz, "a segment");
      if (segment.p_filesz > segment.p_memsz || segment.p_vaddr < image.size) {
        refuse(at, "a segment is smaller than its contents, or overlaps the one before it");
      }
      if (segment.p_vaddr > most_image_bytes ||
          segment.p_memsz > most_image_bytes - segment.p_vaddr) {
        refuse(at, "a code object can load at most 2 GiB", ErrorKind::out_of_resources);
      }
      image.size = segment.p_vaddr + segment.p_memsz;
      if (segment.p_filesz == 0) continue;
      if (segment.p_vaddr > file_.size() + most_padding_bytes) {
        refuse(at, "a segment's contents lie over 64 MiB past the others");
      }
      image.initial.resize(segment.p_vaddr + segment.p_filesz);
      std::memcpy(&image.initial[segment.p_vaddr], &file_[segment.p_offset], segment.p_filesz);
      if ((segment.p_flags & PF_X) != 0) object_.code.push_back({segment.p_vaddr, image.size});
    }
  }

  Elf_Data* contents(Elf_Scn* section, const GElf_Shdr& header) const {
    require_inside(header.sh_offset, header.sh_size, "a section");
    Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr) refuse(header.sh_offset, "a section is malformed");
    return data;
  }

  void read_notes(Elf_Scn* section, const GElf_Shdr& header) {
    Elf_Data* data = contents(section, header);
    GElf_Nhdr note;
    for (std::size_t at = 0, name = 0, body = 0; at < data->d_size;) {
      const std::size_t next = gelf_getnote(data, at, &note, &name, &body);
      if (next == 0) refuse(header.sh_offset + at, "a note runs past the end of its section");
      at = next;
      const auto* bytes = static_cast<const char*>(data->d_buf);
      const std::string_view owner(bytes + name, note.n_namesz);
      if (note.n_type != metadata_note || !owner.starts_with("AMDGPU")) continue;
      const std::string place =
          fmt::format("{}: at file offset {:#x}", object_.name, header.sh_offset + body);
      std::ranges::move(read_metadata({bytes + body, note.n_descsz}, place),
                        std::back_inserter(object_.kernels));
      has_metadata_ = true;
    }
  }

  [[nodiscard]] std::string name_of(const GElf_Sym& symbol, const GElf_Shdr& table) const {
    const char* name = elf_strptr(elf_.get(), table.sh_link, symbol.st_name);
    if (name == nullptr) refuse(table.sh_offset, "a symbol's name is outside its table of strings");
    return name;
  }

  void read_symbols(Elf_Scn* section, const GElf_Shdr& header) {
    Elf_Data* data = contents(section, header);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) continue;
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC) object_.functions.push_back(symbol.st_value);
      if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT) {
        object_.symbols.push_back({name_of(symbol, header), 0, symbol.st_value, symbol.st_size});
      }
    }
  }

  /// The address that a dynamic relocation stands for. A weak symbol that is missing has none.
  [[nodiscard]] std::optional<u64> target_of(const GElf_Rela& entry, const GElf_Shdr& header,
                                             u64 at) const {
    constexpr u32 absolute64 = 3, relative64 = 13;
    const u32 type = GELF_R_TYPE(entry.r_info);
    if (type == relative64) return entry.r_addend;
    if (type != absolute64) {
      refuse(at, fmt::format("relocation type {} is not implemented", type),
             ErrorKind::unsupported);
    }
    Elf_Scn* symbols = elf_getscn(elf_.get(), header.sh_link);
    GElf_Shdr table;
    GElf_Sym symbol;
    if (gelf_getshdr(symbols, &table) == nullptr ||
        gelf_getsym(contents(symbols, table), GELF_R_SYM(entry.r_info), &symbol) == nullptr) {
      refuse(at, "a relocation names no symbol");
    }
    if (symbol.st_shndx != SHN_UNDEF) return symbol.st_value + entry.r_addend;
    if (GELF_ST_BIND(symbol.st_info) == STB_WEAK) return std::nullopt;
    refuse(at, fmt::format("symbol '{}' is not defined", name_of(symbol, table)));
  }

  void relocate(Elf_Scn* section, const GElf_Shdr& header) {
    ir::Segment& image = object_.image;
    Elf_Data* data = contents(section, header);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(data, i, &entry) != nullptr; ++i) {
      const u64 at = header.sh_offset + i * sizeof(entry);
      if (GELF_R_TYPE(entry.r_info) == 0) continue;
      if (entry.r_offset > image.initial.size() || image.initial.size() - entry.r_offset < 8) {
        refuse(at, "a relocation lies outside what is loaded");
      }
      const std::optional<u64> target = target_of(entry, header, at);
      if (!target) continue;
      std::memcpy(&image.initial[entry.r_offset], &*target, sizeof(u64));
      image.relocations.push_back({entry.r_offset, 0});
      object_.functions.push_back(*target);  // A stripped file may have no symbol for it.
    }
  }

  std::string file_;  ///< A copy, which is aligned and which libelf may write to.
  Elf64_Ehdr header_{};
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  CodeObject object_;
  bool has_metadata_ = false;
};

}  // namespace

CodeObject read_elf(std::string_view file, const std::string& name) {
  return Reader(file, name).run();
}

std::size_t elf_size(const char* file) {
  const auto header = header_at<Elf64_Ehdr>(file, 0);
  const bool for_gpu = header.e_machine == EM_AMDGPU || header.e_machine == EM_CUDA;
  if (!for_gpu || header.e_shoff > most_image_bytes) return sizeof(header);
  u64 size = std::max<u64>(sizeof(header), header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
  for (unsigned i = 0; i < header.e_shnum; ++i) {
    const auto section = header_at<Elf64_Shdr>(file, header.e_shoff + i * sizeof(Elf64_Shdr));
    // A cubin has types of its own for sections that take no room.
    if (section.sh_type != SHT_NOBITS &&
        (header.e_machine != EM_CUDA || section.sh_type < SHT_LOPROC))
      size = std::max(size, section.sh_offset + section.sh_size);
  }
  return size;
}

}  // namespace lanewise::parser::amdgpu
