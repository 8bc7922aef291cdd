// The formats in which a typed buffer keeps up to four components.
#pragma once

#include <array>

#include "ir/base.h"

namespace lanewise::executive {

using Element = std::array<u32, 4>;

class BufferFormat {
 public:
  /// With `halves`, a component in a register has 16 bits.
  BufferFormat(u32 data_format, u32 number_format, bool halves);

  [[nodiscard]] bool valid() const;
  [[nodiscard]] u32 bytes() const {
    return (widths_[0] + widths_[1] + widths_[2] + widths_[3]) / 8;
  }
  [[nodiscard]] u32 one() const;
  /// From the words in memory to a value for each component, and back.
  [[nodiscard]] Element unpack(const Element& stored) const;
  [[nodiscard]] Element pack(const Element& components) const;

 private:
  enum class Number : u8 { unorm, snorm, uscaled, sscaled, uint, sint, reserved, floating };

  [[nodiscard]] bool is_integer() const {
    return number_ == Number::uint || number_ == Number::sint;
  }
  [[nodiscard]] bool is_signed() const { return static_cast<u8>(number_) % 2 != 0; }
  [[nodiscard]] u32 to_register(u32 code, unsigned width) const;
  [[nodiscard]] u32 from_register(u32 value, unsigned width) const;

  std::array<u8, 4> widths_;
  Number number_;
  bool halves_;
};

}  // namespace lanewise::executive
