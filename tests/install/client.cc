// Uses the installed headers and libraries, and nothing of the source tree.
#include <lanewise/lanewise.h>
#include <lanewise/numerics/convert_array.h>

#include <array>

int main(int /*count*/, char** arguments) {
  using namespace lanewise;
  const Device device;
  std::array x{1.0F, 2.0F}, y{0.5F, 0.25F};
  const Kernel saxpy = device.load(Image::from_file(arguments[1])).kernel("saxpy");
  const Buffer in = device.borrow(std::as_writable_bytes(std::span(x))),
               out = device.borrow(std::as_writable_bytes(std::span(y)));
  saxpy.launch({.block = {2}}, {2, 3.0F, in, out});

  std::array<std::uint16_t, 2> halves{};
  numerics::convert_array(out.bytes(), numerics::f32, std::as_writable_bytes(std::span(halves)),
                          numerics::f16);
  static_assert(numerics::convert(0x3f880001U, numerics::f32, numerics::e4m3) == 0x39);
  try {
    saxpy.launch({.block = {3}}, {3, 3.0F, in, out});
  } catch (const Error& error) {
    const bool right = halves[0] == 0x4300 && halves[1] == 0x4640;  // 3.5 and 6.25
    return right && error.kind() == ErrorKind::illegal_address ? 0 : 1;
  }
  return 1;
}
