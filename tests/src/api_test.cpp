#include <cstdlib>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

TEST(Api, HandlesKeepWhatTheyNeedAlive) {
  std::optional<Device> device = make_device();
  const Buffer in = upload<u32>(*device, {1, 2}), out = device->allocate(8);
  std::optional<Module> module = device->load(
      Image(PtxKernel{"ld.global.u32 %r1, [bias]; add.u32 %r1, %r1, %r0;", ".global .u32 bias = 5;"}
                .text()));
  const Kernel kernel = module->kernel("k");
  const Buffer bias = module->variable("bias");
  EXPECT_EQ(std::exchange(bias.as<u32>()[0], 10), 5);
  module.reset();
  device.reset();
  kernel.launch({{2}, {1}}, {out, in});
  EXPECT_EQ(download(out), (std::vector<u32>{11, 12}));
}

TEST(Api, AReleasedBufferIsNoLongerDeviceMemory) {
  const Device device = make_device();
  const Kernel kernel = device.load(Image(PtxKernel{}.text())).kernel("k");
  const Buffer out = device.allocate(4);
  const u64 stale = device.allocate(4).address();
  EXPECT_EQ(device.bytes_in_use(), 4);
  EXPECT_THAT([&] { kernel.launch({}, {out, stale}); }, Fails(ErrorKind::illegal_address));
  EXPECT_THAT([&] { (void)device.allocate(~std::size_t{0}); }, Fails(ErrorKind::out_of_memory));
}

TEST(Api, BorrowedMemoryHasExactBounds) {
  const Device device = make_device();
  const Kernel kernel = device.load(Image(PtxKernel{"mov.u32 %r1, %r0;"}.text())).kernel("k");
  std::vector<u32> host = sequence(16);
  const auto words = [&](std::size_t first, std::size_t count) {
    return std::as_writable_bytes(std::span(host).subspan(first, count));
  };
  const Buffer in = device.borrow(words(0, 6), "in", Permission::read_only);
  const Buffer out = device.borrow(words(8, 4), "out");
  const auto copying = [&](u32 count, const Buffer& to) {
    return [&, count] { kernel.launch({{1}, {count}}, {to, in}); };
  };
  EXPECT_THAT(copying(5, out), Fails(ErrorKind::illegal_address, {"0 bytes past the end of out"}));
  EXPECT_THAT(copying(1, in), Fails(ErrorKind::illegal_address, {"of in", "read-only"}));
  {
    const Buffer again = device.borrow(words(8, 4)), overlapping = device.borrow(words(11, 2));
    copying(5, out)();
  }
  EXPECT_THAT(copying(5, out), Fails(ErrorKind::illegal_address));
  copying(4, out)();
  EXPECT_EQ(host, (std::vector<u32>{0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 13, 14, 15}));
  EXPECT_EQ(device.bytes_in_use(), 0);
}

TEST(Api, ALaunchCanBeCancelled) {
  const Device device = make_device();
  const Buffer data = device.allocate(256);
  const auto cancelling = [&](const std::string& body, LaunchShape shape) {
    const Kernel kernel = device.load(Image(PtxKernel{body}.text())).kernel("k");
    shape.cancelled = [asked = 0]() mutable { return ++asked == 2; };
    return [=] { kernel.launch(shape, {data, data}); };
  };
  // Whichever thread takes the last block, the others have nothing left to do.
  const std::string last_loops = "setp.eq.u32 %p0, %i, 7; again: @%p0 bra again;";
  EXPECT_THAT(cancelling(last_loops, {{8}, {1}}), Fails(ErrorKind::cancelled, {"'k'"}));
  EXPECT_THAT(cancelling(last_loops, {{8}, {1}, 0, {}, true}), Fails(ErrorKind::cancelled));
  EXPECT_THAT(cancelling("", {{1, 65535, 65535}, {1}}), Fails(ErrorKind::cancelled));
}

TEST(Api, BadLaunchesAreRefused) {
  const Device device = make_device();
  const Module module = device.load(Image(PtxKernel{}.text()));
  const Buffer data = device.allocate(4);
  const auto launching = [&](const LaunchShape& shape, const std::vector<Argument>& arguments) {
    return [=] { module.kernel("k").launch(shape, arguments); };
  };
  const auto invalid = [](const std::string& part) {
    return Fails(ErrorKind::invalid_value, {part});
  };
  EXPECT_THAT(launching({}, {data}), invalid("takes 2 arguments, not 1"));
  EXPECT_THAT(launching({}, {data, 1}), invalid("argument 1 of kernel 'k' has 4 bytes"));
  EXPECT_THAT(launching({{0}, {1}}, {data, data}), invalid("the grid is 0x1x1"));
  EXPECT_THAT(launching({{1}, {64, 32}}, {data, data}), invalid("at most 1024 threads"));
  EXPECT_THAT(launching({{1}, {1}, 1 << 20}, {data, data}), invalid("shared memory"));
  EXPECT_THAT([&] { (void)module.kernel("other"); }, Fails(ErrorKind::not_found, {"it has k"}));
}

TEST(Api, AModuleLoadsOnlyWhereItsTargetRuns) {
  const auto devices_for = [](const std::string& target) {
    const Image image(PtxKernel{.target = target}.text());
    std::string names;
    for (const char* name : {"sm_80", "sm_89", "sm_90", "sm_100", "sm_120", "gfx942"})
      names += image.runs_on(name) ? "y" : "-";
    return names;
  };
  EXPECT_EQ(devices_for("sm_35"), "yyyyy-");
  EXPECT_EQ(devices_for("sm_86"), "-yyyy-");
  EXPECT_EQ(devices_for("sm_90a"), "--y---");
  EXPECT_EQ(devices_for("sm_100f"), "---y--");
  EXPECT_THAT([] { (void)make_device("sm_80").load(Image(PtxKernel{}.text())); },
              Fails(ErrorKind::wrong_target, {"sm_90a", "sm_80"}));
}

TEST(Api, AnUnsupportedInstructionFailsOnlyItsOwnKernel) {
  const Image image(PtxKernel{.before = ".entry textured() { .reg .b32 %r<4>; .reg .b64 %t;\n"
                                        "tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [%t, {%r0}]; }"}
                        .text(),
                    "a.ptx");
  const Module module = make_device().load(image);
  EXPECT_EQ(module.kernel("k").info().parameters.size(), 2);
  EXPECT_THAT([&] { (void)module.kernel("textured"); },
              Fails(ErrorKind::unsupported, {"a.ptx:5:1", "tex.1d"}));
}

TEST(Api, AnUnknownSettingIsAnError) {
  for (const char* name : {"LANEWISE_DEVICE", "LANEWISE_THREADS", "LANEWISE_CHECK", "LANEWISE_JIT",
                           "LANEWISE_VECTOR", "LANEWISE_STEP_LIMIT"}) {
    setenv(name, "2x", 1);
    EXPECT_THAT([] { (void)Device(); }, Fails(ErrorKind::invalid_value, {"'2x'"})) << name;
    unsetenv(name);
  }
}

}  // namespace
}  // namespace lanewise::testing
