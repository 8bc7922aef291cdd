// Offload bundles, as Clang writes them and with older headers.
#include <zlib.h>
#include <zstd.h>

#include <cstring>

#include "parser/load.h"
#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

/// The kernel stores a number that tells which entry it came from.
std::string compile(const std::string& chips, const std::string& options = "") {
  return compile_hip(R"(extern "C" __attribute__((global)) void k(unsigned* out) {
#ifdef __gfx950__
    *out = 950;
#else
    *out = 942;
#endif
  })",
                     chips, "-O2 --gpu-bundle-output " + options);
}

const std::string& plain() {
  static const std::string bundle = compile("gfx90a,gfx942,gfx950:xnack-");
  return bundle;
}

const std::string& compressed() {
  static const std::string bundle = compile("gfx90a,gfx942,gfx950:xnack-", "--offload-compress");
  return bundle;
}

std::string number(u64 value, unsigned bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

u64 number_at(const std::string& file, std::size_t offset) {
  u64 value = 0;
  std::memcpy(&value, &file[offset], sizeof(value));
  return value;
}

/// A header of any version, then a stream. `expanded` and `hash` describe what it expands to.
std::string wrap(unsigned version, unsigned method, const std::string& stream, u64 expanded,
                 u64 hash) {
  const unsigned width = version == 3 ? 8 : 4;
  const std::string total = version == 1 ? "" : number(16 + 2 * width + stream.size(), width);
  return "CCOB" + number(version, 2) + number(method, 2) + total + number(expanded, width) +
         number(hash, 8) + stream;
}

std::string deflated(const std::string& bytes) {
  std::string stream(compressBound(bytes.size()), '\0');
  uLongf size = stream.size();
  EXPECT_EQ(compress(reinterpret_cast<Bytef*>(stream.data()), &size,
                     reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()),
            Z_OK);
  return stream.substr(0, size);
}

/// Each header version with each method.
std::vector<std::string> rewrapped() {
  const u64 size = number_at(compressed(), 16), hash = number_at(compressed(), 24);
  const std::string stream = compressed().substr(32);
  std::string contents(size, '\0');
  EXPECT_EQ(ZSTD_decompress(contents.data(), size, stream.data(), stream.size()), size);
  std::vector<std::string> files;
  for (unsigned version = 1; version <= 3; ++version) {
    files.push_back(wrap(version, 0, deflated(contents), size, hash));
    files.push_back(wrap(version, 1, stream, size, hash));
  }
  return files;
}

u32 run(const Image& image, std::string_view chip) {
  const Device gpu = make_device(chip);
  const Buffer out = gpu.allocate(4);
  gpu.load(image).kernel("k").launch({{1}, {1}}, {out});
  return download(out)[0];
}

std::function<void()> loading(const std::string& file) {
  return [=] { (void)Image(file, "a.hipfb"); };
}

TEST(Bundle, EachDeviceGetsItsEntryFromEveryKindOfBundle) {
  std::vector<std::string> files = rewrapped();
  EXPECT_EQ(files.back(), compressed());
  files.push_back(plain());
  files.push_back(compile("gfx942,gfx950", "-S"));
  for (const std::string& file : files) {
    EXPECT_EQ(parser::image_size(file.c_str()), file.size());
    const Image image = Image::from_address(file.c_str());
    EXPECT_THAT(image.other_targets(), ::testing::ElementsAre("gfx950"));
    EXPECT_EQ(run(image, "gfx942"), 942);
    EXPECT_EQ(run(image, "gfx950"), 950);
  }
}

TEST(Bundle, PrefersTheFeaturesThatTheDeviceHas) {
  const std::string file = compile("gfx942:xnack+,gfx942:xnack-");
  constexpr u64 flags = 48, xnack = 0x300, xnack_off = 0x200;
  EXPECT_EQ(number_at(parser::unbundle(file, "a").at(0).content, flags) & xnack, xnack_off);
}

TEST(Bundle, AMissingTargetIsNamed) {
  EXPECT_THAT(
      loading(compile("gfx90a,gfx1100")),
      Fails(ErrorKind::wrong_target, {"nothing for gfx942 or gfx950", "gfx90a", "gfx1100"}));
  const Image image(compile("gfx950"));
  EXPECT_EQ(image.default_device(), "gfx950");
  EXPECT_THAT([&] { run(image, "gfx942"); }, Fails(ErrorKind::wrong_target, {"built for gfx950"}));
}

TEST(Bundle, DamageIsRefused) {
  std::vector<std::string> files = rewrapped();
  for (const std::string& file : files) {
    for (std::size_t at = 4; at < file.size(); at += at < 48 ? 1 : 41) {
      std::string damaged = file;
      damaged[at] ^= 0x24;
      // A few bits of a header or a stream mean nothing.
      try {
        EXPECT_EQ(parser::unbundle(damaged, "a").at(1).content,
                  parser::unbundle(file, "a").at(1).content);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), ::testing::HasSubstr("bundle"));
      }
    }
  }
  files.push_back(plain());
  for (const std::string& file : files) {
    for (std::size_t size = 24; size < file.size(); size += size < 64 ? 1 : 211) {
      EXPECT_THAT(loading(file.substr(0, size)), Fails(ErrorKind::invalid_image, {"a.hipfb: "}));
    }
  }
  EXPECT_THAT(loading(std::string(plain()).replace(24, 8, number(~u64{0}, 8))),
              Fails(ErrorKind::invalid_image, {"too large"}));
  EXPECT_THAT(loading(wrap(4, 1, "", 0, 0)), Fails(ErrorKind::invalid_image, {"version 4"}));
}

TEST(Bundle, ExpansionIsBounded) {
  const std::string zeros = deflated(std::string(1 << 20, '\0'));
  EXPECT_THAT(loading(wrap(3, 0, zeros, u64{1} << 40, 0)),
              Fails(ErrorKind::out_of_resources, {"limit"}));
  EXPECT_THAT(loading(wrap(3, 0, zeros, 100, 0)), Fails(ErrorKind::invalid_image, {"damaged"}));
}

}  // namespace
}  // namespace lanewise::testing
