#include "tests/support/kernels.h"

namespace lanewise::testing {

Device make_device(std::string_view model) {
  Settings settings = Settings::from_environment();
  settings.device = model;
  return Device(settings);
}

std::string PtxKernel::text() const {
  return fmt::format(R"(.version 9.0
.target {}
.address_size 64
{}
.visible .entry k(.param .u64 out, .param .u64 in) {{
  .reg .pred %p<8>;
  .reg .b16 %h<8>;
  .reg .b32 %r<32>, %i;
  .reg .b64 %d<16>, %out, %in, %at;
  ld.param.u64 %out, [out];
  ld.param.u64 %in, [in];
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %i, %tid.x;
  mad.lo.u32 %i, %r0, %r1, %i;
  mad.wide.u32 %at, %i, 4, %in;
  ld.global.u32 %r0, [%at];
  mov.u32 %r1, 0;
  {}
  mad.wide.u32 %at, %i, 4, %out;
  st.global.u32 [%at], %r1;
}}
)",
                     target, before, body);
}

std::vector<u32> PtxKernel::run(const std::vector<u32>& inputs, u32 block) const {
  const Device gpu = make_device(device);
  const Buffer out = gpu.allocate(inputs.size() * sizeof(u32), "out"), in = upload(gpu, inputs);
  const auto threads = static_cast<u32>(inputs.size());
  if (block == 0) block = threads;
  gpu.load(Image(text(), "k.ptx")).kernel("k").launch({{threads / block}, {block}}, {out, in});
  return download(out);
}

std::vector<u32> sequence(u32 count, const std::function<u32(u32)>& value) {
  std::vector<u32> values(count);
  for (u32 i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

::testing::Matcher<std::function<void()>> Fails(ErrorKind kind,
                                                const std::vector<std::string>& parts) {
  std::vector<::testing::Matcher<const Error&>> checks{::testing::Property(&Error::kind, kind)};
  for (const std::string& part : parts)
    checks.push_back(::testing::Property(&Error::what, ::testing::HasSubstr(part)));
  return ::testing::Throws<Error>(::testing::AllOfArray(checks));
}

}  // namespace lanewise::testing
