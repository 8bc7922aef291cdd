#include "tests/support/amd_kernels.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "src/read_file.h"

namespace lanewise::testing {
namespace {

/// A folder in which commands make a file `out` from a file `in`.
class Workshop {
 public:
  explicit Workshop(const std::string& input)
      : path_(std::filesystem::temp_directory_path() / "lanewise-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
    write("in", input);
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() { std::filesystem::remove_all(path_); }

  void write(const char* name, const std::string& content) const {
    std::ofstream(path_ + '/' + name, std::ios::binary) << content;
  }

  [[nodiscard]] std::string make(const std::string& commands) const {
    const std::string line = fmt::format("cd '{}' && ({}) 2>log", path_, commands);
    // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own
    if (std::system(line.c_str()) != 0) throw std::runtime_error(commands + ":\n" + read("log"));
    return read("out");
  }

 private:
  [[nodiscard]] std::string read(const char* name) const {
    return read_file(path_ + '/' + name, 1 << 28);
  }

  std::string path_;
};

std::string mc_command(const std::string& chip) {
  return fmt::format("{} -triple=amdgcn-amd-amdhsa -mcpu={} in", LANEWISE_LLVM_MC, chip);
}

}  // namespace

std::string llvm_mc(const std::string& chip, const std::string& options, const std::string& input) {
  return Workshop(input).make(
      fmt::format("{} {} >out 2>errors; cat errors >>out", mc_command(chip), options));
}

std::string assemble(const std::string& text, const std::string& chip) {
  return Workshop(text).make(fmt::format("{} -filetype=obj -o object && {} -shared object -o out",
                                         mc_command(chip), LANEWISE_LLD));
}

std::string compile_hip(const std::string& source, const std::string& chip,
                        const std::string& options) {
  return Workshop(source).make(
      fmt::format("{} -x hip --offload-arch={} --offload-device-only --no-gpu-bundle-output "
                  "-nogpulib -nogpuinc {} in -o out",
                  LANEWISE_CLANG, chip, options));
}

std::string compile_cuda(const std::string& source, const std::string& chip,
                         const std::string& options) {
  // An empty CUDA path keeps the output the same whether or not a toolkit is installed.
  return Workshop(source).make(
      fmt::format("{} -x cuda --offload-arch={} --offload-device-only --cuda-path=. "
                  "--cuda-feature=+ptx87 -nogpulib -nogpuinc -S {} in -o out",
                  LANEWISE_CLANG, chip, options));
}

std::string run_on_host(const std::string& source, const std::string& options,
                        const std::string& input) {
  const Workshop workshop(source);
  workshop.write("input", input);
  return workshop.make(fmt::format(
      "{} -x c++ -fuse-ld=lld {} in -o program && ./program <input >out", LANEWISE_CLANG, options));
}

std::string AmdKernel::text() const {
  std::string loads, stores, settings = directives;
  for (u32 i = 0; i < words_in; ++i)
    loads += fmt::format("  global_load_dword v{}, v1, s[6:7] offset:{}\n", 2 + i, 4 * i);
  for (u32 i = 0; i < words_out; ++i)
    stores +=
        fmt::format("  global_store_dword v255, v{}, s[96:97] offset:{}\n", first_out + i, 4 * i);
  if (settings.find("denorm_mode_32") == std::string::npos)
    settings += "\n.amdhsa_float_denorm_mode_32 3";
  return fmt::format(R"(.text
.globl k
.p2align 8
.type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dword s3, s[0:1], 16
  s_mov_b64 s[98:99], exec
  s_waitcnt lgkmcnt(0)
  s_mov_b64 s[96:97], s[4:5]
  s_mul_i32 s3, s3, s2
  v_add_u32 v255, s3, v0
  v_mul_u32_u24 v1, {}, v255
  v_mul_u32_u24 v255, {}, v255
{}  s_waitcnt vmcnt(0)
  v_mov_b32 v1, 0
{}
  s_waitcnt vmcnt(0) lgkmcnt(0)
  s_mov_b64 exec, s[98:99]
{}  s_endpgm
{}
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_next_free_vgpr 512
.amdhsa_next_free_sgpr 102
.amdhsa_accum_offset 256
.amdhsa_group_segment_fixed_size {lds}
.amdhsa_private_segment_fixed_size {scratch}
{settings}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .kernarg_segment_size: 20
    .kernarg_segment_align: 8
    .group_segment_fixed_size: {lds}
    .private_segment_fixed_size: {scratch}
    .wavefront_size: 64
    .sgpr_count: 102
    .vgpr_count: 512
    .max_flat_workgroup_size: 1024
    .args:
      - {{.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}}
      - {{.offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}}
      - {{.offset: 16, .size: 2, .value_kind: hidden_group_size_x}}
.end_amdgpu_metadata
)",
                     4 * words_in, 4 * words_out, loads, body, stores, after,
                     fmt::arg("lds", lds_bytes), fmt::arg("scratch", scratch_bytes),
                     fmt::arg("settings", settings));
}

Image AmdKernel::image() const {
  if (by_llvm) return Image(assemble(text(), chip), "k.hsaco");
  return Image(fmt::format(".amdgcn_target \"amdgcn-amd-amdhsa--{}\"\n{}", chip, text()), "k.s");
}

std::vector<u32> AmdKernel::run(const std::vector<u32>& inputs, u32 block) const {
  const Device gpu = make_device(chip);
  const u32 threads = inputs.size() / words_in;
  const Buffer out = gpu.allocate(sizeof(u32) * threads * words_out, "out"),
               in = upload(gpu, inputs);
  if (block == 0) block = threads;
  gpu.load(image()).kernel("k").launch({{threads / block}, {block}}, {out, in});
  return download(out);
}

}  // namespace lanewise::testing
