// The address of an access to a buffer, for the ops of ir/ops/buffer.inc.
#pragma once

#include "executive/interpreter/frame.h"
#include "ir/buffer_access.h"

namespace lanewise::executive {

class BufferView {
 public:
  static constexpr unsigned index_input = 5, offset_input = 6, first_data = 8;

  [[gnu::always_inline]] explicit BufferView(const Frame& frame)
      : access(std::bit_cast<ir::BufferAccess>(frame.constant(7))),
        base((frame.pair(0) & low_bits(48)) + *frame.words(4)),
        frame_(frame),
        records_(*frame.words(2)),
        layout_(*frame.words(1)),
        flags_(*frame.words(3)) {}

  [[nodiscard]] bool swizzled() const { return layout_ >> 31 != 0; }
  [[nodiscard]] bool adds_lane() const { return (flags_ >> 23 & 1) != 0; }
  [[nodiscard]] u32 data_format() const { return flags_ >> 15 & 15; }
  [[nodiscard]] u32 number_format() const { return flags_ >> 12 & 7; }
  /// Where a component comes from: 0 and 1 are those numbers, and 4 to 7 the stored components.
  [[nodiscard]] u32 selector(unsigned component) const { return flags_ >> 3 * component & 7; }
  /// A resource with no data format is unbound, and nothing is in its range.
  [[nodiscard]] bool bound() const {
    return data_format() != 0 || adds_lane() || access.has_format != 0;
  }
  /// The common kind: bytes in a row, checked by their offset.
  [[nodiscard]] bool raw() const {
    return access.indexed == 0 && !swizzled() && !adds_lane() && bound();
  }

  /// The least offset at which `bytes` no longer fit in a raw buffer. Unlike the manuals, the
  /// hardware counts the scalar offset and the end of the access.
  [[nodiscard]] u32 offset_limit(u32 bytes) const {
    const u64 last = u64{*frame_.words(4)} + bytes - 1;
    return records_ > last ? records_ - last : 0;
  }

  /// Whether the first `bytes` of a lane's access are in range.
  [[nodiscard]] bool holds(unsigned lane, u32 bytes) const {
    if (!bound()) return false;
    if (access.indexed == 0 && adds_lane()) return true;
    const bool by_index = access.indexed != 0 ? stride() != 0 : swizzled();
    return by_index ? index(lane) < records_ : offset(lane) < offset_limit(bytes);
  }

  [[nodiscard]] u64 address(unsigned lane, u32 skip) const {
    const u64 record = index(lane) + (adds_lane() ? lane : 0), within = offset(lane) + skip;
    if (!swizzled()) return base + record * stride() + within;
    constexpr u32 element = 4;
    const u32 group = 8 << (flags_ >> 21 & 3);
    return base + (record / group * stride() + within / element * element) * group +
           record % group * element + within % element;
  }

  const ir::BufferAccess access;
  const u64 base;  ///< With the scalar offset.

 private:
  [[nodiscard]] u64 index(unsigned lane) const { return frame_.words(index_input)[lane]; }
  [[nodiscard]] u64 offset(unsigned lane) const {
    return u32{frame_.words(offset_input)[lane] + access.offset};
  }
  [[nodiscard]] u32 stride() const {
    const bool extended = adds_lane() && access.bytes != 0;
    return (layout_ >> 16 & 0x3fff) | (extended ? data_format() << 14 : 0);
  }

  const Frame& frame_;
  u32 records_, layout_, flags_;
};

}  // namespace lanewise::executive
