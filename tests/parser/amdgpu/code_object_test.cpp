#include <elf.h>

#include <cstring>
#include <random>

#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

const std::string& good_file() {
  static const std::string file =
      assemble(AmdKernel{.body = "s_mov_b32 s20, 0x12345678", .after = ".data\n.quad k"}.text());
  return file;
}

template <class T>
std::string with(std::size_t offset, T value) {
  std::string file = good_file();
  std::memcpy(&file.at(offset), &value, sizeof(value));
  return file;
}

auto loading(const std::string& file) {
  return [=] { Image(file, "k.hsaco"); };
}

TEST(AmdCodeObject, KnowsItsTargetAndSize) {
  const Image image = Image::from_address(good_file().data());
  EXPECT_EQ(image.target(), "gfx942");
  EXPECT_FALSE(image.runs_on("gfx950"));
  EXPECT_FALSE(image.runs_on("sm_90"));
  EXPECT_EQ(image.kernels().at(0).parameters.size(), 2);
  for (const u8 older : {0x40, 0x4b}) {
    EXPECT_TRUE(Image(with(offsetof(Elf64_Ehdr, e_flags), older)).runs_on("gfx942"));
  }
  EXPECT_THAT([&] { std::ignore = make_device("gfx950").load(image); },
              Fails(ErrorKind::wrong_target, {"gfx942"}));
}

TEST(AmdCodeObject, SaysWhatIsWrongAndWhere) {
  EXPECT_THAT(loading(with(offsetof(Elf64_Ehdr, e_flags), u8{0x3f})),
              Fails(ErrorKind::wrong_target, {"offset 0x30", "0x3f"}));
  EXPECT_THAT(loading(with(offsetof(Elf64_Ehdr, e_machine), u16{EM_X86_64})),
              Fails(ErrorKind::wrong_target));
  EXPECT_THAT(loading(with(EI_ABIVERSION, u8{1})), Fails(ErrorKind::invalid_image, {"version 3"}));
  EXPECT_THAT(loading(with(offsetof(Elf64_Ehdr, e_type), u16{ET_REL})),
              Fails(ErrorKind::invalid_image, {"ld.lld"}));
  EXPECT_THAT(loading(with(good_file().find(".symbol") + 1, 'x')),
              Fails(ErrorKind::invalid_image, {"offset 0x", ".symbol is missing"}));
  const auto instruction = [](u64 words) {
    return loading(with(good_file().find("\x78\x56\x34\x12") - 4, words));
  };
  EXPECT_THAT(instruction(0xffffffff),
              Fails(ErrorKind::invalid_image, {"k.hsaco+0x", "unknown instruction 0xffffffff"}));
  EXPECT_THAT(instruction(0xbfff0000),
              Fails(ErrorKind::invalid_image, {"k.hsaco+0x", "unknown opcode"}));
  EXPECT_THAT(instruction(0xd9c60000),
              Fails(ErrorKind::invalid_image, {"ds_read_b64_tr_b16", "gfx950"}));
  EXPECT_THAT(instruction(0xbe810100),
              Fails(ErrorKind::invalid_image, {"operand 1 of s_mov_b64", "aligned"}));
}

TEST(AmdCodeObject, RefusesRegistersThatTheDescriptorDoesNotGive) {
  std::string text = AmdKernel{.body = "v_accvgpr_write_b32 a8, 1"}.text();
  text.replace(text.find("vgpr 512"), 8, "vgpr 264");
  EXPECT_THAT(Image(assemble(text)).kernels().at(0).unsupported,
              ::testing::ElementsAre(::testing::HasSubstr("only 8 AGPRs")));
}

TEST(AmdCodeObject, VgprsMayRunOnIntoUnusedAgprs) {
  const auto refusals = [](const std::string& body) {
    std::string text = AmdKernel{.body = body}.text();
    text.replace(text.find("vgpr 512"), 8, "vgpr 256");
    text.replace(text.find("accum_offset 256"), 16, "accum_offset 160");
    return Image(assemble(text)).kernels().at(0).unsupported;
  };
  using ::testing::ElementsAre, ::testing::HasSubstr;
  EXPECT_THAT(refusals("v_accvgpr_write_b32 a38, v199"), ElementsAre());
  for (const char* both : {"v_mov_b32 v161, 1\nv_accvgpr_write_b32 a1, 1",
                           "v_accvgpr_write_b32 a1, 1\nv_mov_b32 v161, 1"}) {
    EXPECT_THAT(refusals(both), ElementsAre(HasSubstr("both v161 and a1")));
  }
}

TEST(AmdCodeObject, TheKernargSegmentGrowsToHoldItsArguments) {
  const auto moved_to = [](const std::string& offset) {
    std::string text = AmdKernel{}.text();
    text.replace(text.find(".offset: 8"), 10, ".offset: " + offset);
    return assemble(text);
  };
  EXPECT_EQ(Image(moved_to("4096")).kernels().at(0).parameters.at(1).offset, 4096);
  EXPECT_THAT(loading(moved_to("1048572")), Fails(ErrorKind::invalid_image, {"over 1 MiB"}));
}

TEST(AmdCodeObject, EveryTruncationIsRefused) {
  for (std::size_t size = 4; size < good_file().size(); size += 7) {
    ASSERT_THAT(loading(good_file().substr(0, size)),
                Fails(ErrorKind::invalid_image, {"truncated", "offset"}))
        << size;
  }
}

TEST(AmdCodeObject, DamageNeverCausesAnInternalError) {
  std::mt19937 random(1);
  unsigned refused = 0;
  for (unsigned i = 0; i < 2000; ++i) {
    std::string file = good_file();
    for (unsigned j = 0; j < 3; ++j) file[4 + random() % (file.size() - 4)] ^= 1 << random() % 8;
    try {
      Image(file, "k.hsaco");
    } catch (const Error& error) {
      ASSERT_NE(error.kind(), ErrorKind::internal) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 200);
}

}  // namespace
}  // namespace lanewise::testing
