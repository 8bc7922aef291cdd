// Fatbins, cubins that keep their PTX, and the linking of PTX modules.
#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <random>

#include "parser/load.h"
#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

constexpr u64 lz4 = 0x2000, zstd = 0x8000, only_this_chip = 0x10'0000;

template <class... Fields>
std::string packed(const Fields&... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof(fields)) + ...);
}

/// Its kernel stores the number of its target.
std::string ptx_for(u32 sm, const std::string& suffix = "") {
  return PtxKernel{fmt::format("mov.u32 %r1, {};", sm), "", fmt::format("sm_{}{}", sm, suffix)}
      .text();
}

std::string entry(u16 kind, u32 sm, std::string content, u64 flags = 0) {
  const u64 plain = content.size();
  std::string out(2 * plain + 64, '\0');
  if ((flags & lz4) != 0)
    content = out.substr(0, LZ4_compress_default(content.data(), out.data(), plain, out.size()));
  if ((flags & zstd) != 0)
    content = out.substr(0, ZSTD_compress(out.data(), out.size(), content.data(), plain, 1));
  const u32 size = content.size();
  content.resize(align_up(size + 1, 8));
  return packed(kind, u16{0x101}, 64U, u64{content.size()}, size, 0U, 0U, sm, u64{0}, flags, u64{0},
                plain) +
         content;
}

std::string fatbin(const std::string& entries) {
  return packed(0xba55'ed50U, u16{1}, u16{16}, u64{entries.size()}) + entries;
}

std::string cubin(const std::string& section, std::string text) {
  std::ranges::replace(text, '\n', '\0');
  const u64 start = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Shdr);
  return packed(Elf64_Ehdr{.e_ident = {0x7f, 'E', 'L', 'F', 2, 1, 1},
                           .e_machine = EM_CUDA,
                           .e_shoff = sizeof(Elf64_Ehdr),
                           .e_shnum = 2},
                Elf64_Shdr{.sh_name = static_cast<u32>(section.size()),
                           .sh_offset = start,
                           .sh_size = section.size() + 1},
                Elf64_Shdr{.sh_offset = start + section.size() + 1, .sh_size = text.size()}) +
         section + '\0' + text;
}

u32 result_of(const Image& image, std::string_view model = "sm_90") {
  const Device device = make_device(model);
  const Buffer data = device.allocate(sizeof(u32));
  device.load(image).kernel("k").launch({}, {data, data});
  return data.as<u32>()[0];
}

TEST(Fatbin, ADeviceGetsTheNewestPtxThatItRuns) {
  const std::string file =
      fatbin(entry(2, 89, cubin(".text", "")) + entry(1, 80, ptx_for(80), lz4) +
             entry(1, 90, ptx_for(90, "a"), zstd | only_this_chip) + entry(1, 89, ptx_for(89)));
  for (const Image& image : {Image(file), Image::from_address(file.data())}) {
    EXPECT_EQ(image.target(), "sm_90a");
    EXPECT_EQ(result_of(image, "sm_80"), 80);
    EXPECT_EQ(result_of(image, "sm_90"), 90);
    EXPECT_EQ(result_of(image, "sm_120"), 89);
    EXPECT_FALSE(image.runs_on("gfx942"));
  }
}

TEST(Fatbin, MachineCodeRunsOnlyIfItKeepsItsPtx) {
  const std::string kept = cubin(".nv_debug_ptx_txt", "\n" + ptx_for(80)),
                    bare = cubin(".text", "x");
  EXPECT_EQ(result_of(Image::from_address(kept.data())), 80);
  EXPECT_EQ(result_of(Image(fatbin(entry(2, 80, kept, lz4)))), 80);
  EXPECT_THAT([&] { Image{bare}; }, Fails(ErrorKind::wrong_target, {"SASS", "-lineinfo"}));
  EXPECT_THAT([&] { Image(fatbin(entry(2, 80, bare) + entry(2, 90, bare))); },
              Fails(ErrorKind::wrong_target, {"SASS for sm_80, sm_90", "code=compute_90"}));
}

TEST(Fatbin, DamageIsRefused) {
  const std::string file = fatbin(entry(1, 80, ptx_for(80), lz4) + entry(1, 90, ptx_for(90), zstd) +
                                  entry(2, 89, cubin(".nv_debug_ptx_txt", "\n" + ptx_for(89))));
  for (std::size_t size = 4; size < file.size(); size += 7)
    EXPECT_THAT([&] { Image(file.substr(0, size)); },
                Fails(ErrorKind::invalid_image, {"truncated"}));
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = file;
    damaged[4 + random() % (file.size() - 4)] ^= 1 << random() % 8;
    try {
      parser::unbundle(damaged, "damaged");
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

std::string linked(const std::vector<std::string>& others, const PtxKernel& main) {
  std::vector<parser::Part> parts{{"", "main", main.text()}};
  for (const std::string& text : others)
    parts.push_back(
        {"", "other", "// .version 1.0\n.version 7.0 .target sm_80 .address_size 64\n" + text});
  return parser::link(parts);
}

std::string returning(const std::string& head, const std::string& body) {
  return fmt::format("{} {{ .reg .b32 %v; {} st.param.b32 [r], %v; }}\n", head, body);
}

TEST(Link, JoinsVisibleNamesAndKeepsLocalOnesApart) {
  const std::string weak = ".weak .func (.param .b32 r) w()", local = ".global .u32 own = ";
  const PtxKernel main{
      R"(.param .b32 r; call (r), f; ld.param.b32 %r1, [r];
         call (r), w; ld.param.b32 %r2, [r]; add.u32 %r1, %r1, %r2;
         ld.global.u32 %r2, [own]; add.u32 %r1, %r1, %r2;
         ld.global.u32 %r2, [far]; add.u32 %r1, %r1, %r2;)",
      ".extern .func (.param .b32 r) f(); .extern .global .u32 far;" + local + "1;" +
          returning(weak, "mov.b32 %v, 7;")};
  const Image image(linked(
      {local + "20;" + returning(".visible .func (.param .b32 r) f()", "ld.global.u32 %v, [own];"),
       ".visible .global .u32 far = 300;" + returning(weak, "mov.b32 %v, 7;"),
       returning(".visible .func (.param .b32 r) w()", "mov.b32 %v, 4000;")},
      main));
  EXPECT_EQ(image.target(), "sm_90a");
  EXPECT_EQ(result_of(image), 4321);
  EXPECT_EQ(make_device().load(image).variable("far").as<u32>()[0], 300);
}

TEST(Link, NamesWhatIsMissingOrDoubled) {
  const std::string f = ".visible .func f() { ret; }";
  EXPECT_THAT([] { linked({}, {"", ".extern .global .u32 g;"}); },
              Fails(ErrorKind::invalid_ptx, {"main:", "no input defines 'g'"}));
  EXPECT_THAT([&] { linked({f}, {"", f}); },
              Fails(ErrorKind::invalid_ptx, {"other:3:", "two inputs"}));
}

}  // namespace
}  // namespace lanewise::testing
