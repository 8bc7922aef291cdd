#include "host_program.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <set>

#include "ir/base.h"
#include "parser/fatbin/fatbin.h"

namespace lanewise::command {
namespace {

/// These hold machine code only, or reach the GPU by ways that are private to its vendor.
constexpr std::string_view vendor_libraries =
    "cublas cublasLt cudnn cufft curand cusolver cusparse cusparseLt cutensor nccl rocblas hipblas "
    "hipblaslt MIOpen rocfft hipfft rocsolver hipsolver rocsparse hipsparse rccl hsa-runtime64";

struct Contents {
  std::set<std::string, std::less<>> libraries;  ///< Such as "cudart" for libcudart.so.13.
  std::optional<std::string_view> fatbins;
  std::optional<std::string_view> relocatable_fatbins;  ///< What `-rdc=true` linked those from.
  bool registers_kernels = false;  ///< nvcc adds an empty fatbin even to a program that has none.
};

void read_libraries(Elf* elf, Elf_Data* dynamic, u32 strings, Contents& contents) {
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(dynamic, i, &entry) != nullptr; ++i) {
    const char* file = entry.d_tag == DT_NEEDED ? elf_strptr(elf, strings, entry.d_un.d_val) : "";
    std::string_view name = file != nullptr ? file : "";
    if (name.starts_with("lib")) contents.libraries.emplace(take_word(name, '.').substr(3));
  }
}

bool has_symbol(Elf* elf, Elf_Data* symbols, u32 strings, std::string_view wanted) {
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
    const char* name = elf_strptr(elf, strings, symbol.st_name);
    if (name != nullptr && name == wanted) return true;
  }
  return false;
}

Contents read_contents(Elf* elf) {
  Contents contents;
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return contents;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    Elf_Data* data = elf_getdata(section, nullptr);
    if (gelf_getshdr(section, &header) == nullptr || data == nullptr || data->d_buf == nullptr)
      continue;
    if (header.sh_type == SHT_DYNAMIC) read_libraries(elf, data, header.sh_link, contents);
    if (header.sh_type == SHT_DYNSYM)
      contents.registers_kernels = has_symbol(elf, data, header.sh_link, "__cudaRegisterFunction");
    const char* text = elf_strptr(elf, names, header.sh_name);
    const std::string_view name = text != nullptr ? text : "";
    const std::string_view bytes(static_cast<const char*>(data->d_buf), data->d_size);
    if (name == ".nv_fatbin") contents.fatbins = bytes;
    if (name == "__nv_relfatbin") contents.relocatable_fatbins = bytes;
  }
  return contents;
}

/// The linker joins one fatbin for each source file, with zeros between them.
bool has_only_sass(std::string_view fatbins) {
  constexpr std::size_t header_bytes = 16;
  bool has_sass = false;
  while (fatbins.size() >= header_bytes && parser::fatbin::is_fatbin(fatbins)) {
    const std::string_view fatbin =
        fatbins.substr(0, std::max(header_bytes, parser::fatbin::size_at(&fatbins.front())));
    try {
      parser::fatbin::read(fatbin, "");
      return false;
    } catch (const Error& error) {
      has_sass |= error.kind() == ErrorKind::wrong_target;
    }
    fatbins.remove_prefix(std::min(fatbins.find_first_not_of('\0', fatbin.size()), fatbins.size()));
  }
  return has_sass;
}

}  // namespace

std::vector<Obstacle> find_obstacles(const std::filesystem::path& program,
                                     const std::optional<DeviceInfo>& device) {
  elf_version(EV_CURRENT);
  const int file = open(program.c_str(), O_RDONLY | O_CLOEXEC);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file, ELF_C_READ_MMAP, nullptr), elf_end);
  const Contents contents = read_contents(elf.get());
  close(file);

  std::vector<Obstacle> obstacles;
  // nvcc adds its runtime and a fatbin even to a program that calls only the driver.
  const bool fatal = !contents.libraries.contains("cuda");
  if (contents.fatbins && !contents.libraries.contains("cudart")) {
    obstacles.push_back(
        {"has the static CUDA runtime, which works only with NVIDIA's driver; link "
         "it with `nvcc -cudart shared`, or in CMake with "
         "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared",
         fatal});
  }
  if (contents.registers_kernels && contents.fatbins && has_only_sass(*contents.fatbins) &&
      has_only_sass(contents.relocatable_fatbins.value_or(*contents.fatbins))) {
    obstacles.push_back(
        {"has its kernels only as SASS; add their PTX with `nvcc -arch=sm_90` or "
         "`-gencode arch=compute_90,code=compute_90`",
         fatal});
  }
  const bool uses_cuda =
      contents.libraries.contains("cuda") || contents.libraries.contains("cudart");
  const bool uses_hip = contents.libraries.contains("amdhip64");
  if (device && uses_cuda != uses_hip && uses_hip != device->is_amd) {
    obstacles.push_back(
        {fmt::format("uses {}, so it will find no GPU on {}; choose {}", uses_hip ? "HIP" : "CUDA",
                     device->name,
                     uses_hip ? "--device gfx942 or gfx950" : "one such as --device sm_90"),
         false});
  }
  for (std::string_view rest = vendor_libraries; !rest.empty();) {
    const std::string_view name = take_word(rest);
    if (!contents.libraries.contains(name)) continue;
    obstacles.push_back({fmt::format("links lib{}, whose calls need a real GPU and will fail; use "
                                     "host code or kernels built from source in their place",
                                     name),
                         false});
  }
  return obstacles;
}

}  // namespace lanewise::command
