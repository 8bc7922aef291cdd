// Handlers of the accesses in ir/ops/buffer.inc, one lane at a time.
#include "executive/interpreter/buffer.h"

#include <array>

#include "executive/interpreter/access.h"
#include "executive/interpreter/handlers/buffer_format.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/observer.h"
#include "ir/ops/buffer.inc"

namespace lanewise::executive {
namespace {

constexpr unsigned first_data = BufferView::first_data;

/// Up to 16 bytes of a lane, as words or as one smaller part.
class Parts {
 public:
  /// Checks each part that is in range. With `as_one`, none is unless all are.
  void locate(const Frame& frame, const BufferView& buffer, unsigned lane, u32 bytes, bool writes,
              bool as_one) {
    size_ = std::min(bytes, 4U);
    for (u32 skip = 0; skip < bytes && buffer.holds(lane, as_one ? bytes : skip + size_);
         skip += 4) {
      const Access access{ir::Space::global, buffer.address(lane, skip), size_, 1, writes};
      hosts_.at(count_++) = executive::locate(frame, lane, access).host;
      note_touch(frame, {Touch::Memory::global, writes, lane, hosts_[count_ - 1], size_});
    }
  }

  [[nodiscard]] Element read() const {
    Element words{};
    for (unsigned i = 0; i < count_; ++i) std::memcpy(&words[i], hosts_[i], size_);
    return words;
  }
  void write(const Element& words) const {
    for (unsigned i = 0; i < count_; ++i) std::memcpy(hosts_[i], &words[i], size_);
  }

 private:
  std::array<std::byte*, 4> hosts_;
  u8 count_ = 0, size_ = 0;
};

/// No lane's access happens unless all are legal.
std::array<Parts, 64> locate_lanes(const Frame& frame, const BufferView& buffer, u32 bytes,
                                   bool writes) {
  std::array<Parts, 64> parts;
  for (const unsigned lane : frame.lanes()) {
    parts[lane].locate(frame, buffer, lane, bytes, writes, buffer.access.bytes == 0);
  }
  return parts;
}

Element data_of(const Frame& frame, unsigned lane) {
  Element words{};
  for (unsigned i = first_data; i < frame.step->input_count; ++i) {
    words.at(i - first_data) = frame.words(i)[lane];
  }
  return words;
}

void load(const Frame& frame) {
  const BufferView buffer(frame);
  const ir::Instruction& source = frame.source();
  const unsigned unused = is_signed(source.type) ? 32 - bits(source.type) : 0;
  const auto parts = locate_lanes(frame, buffer, buffer.access.bytes, false);
  for (const unsigned lane : frame.lanes()) {
    const Element words = parts[lane].read();
    for (unsigned i = 0; i < source.results.size(); ++i) {
      frame.words(first_data + i)[lane] = static_cast<s32>(words[i] << unused) >> unused;
    }
  }
}

void store(const Frame& frame) {
  const BufferView buffer(frame);
  const auto parts = locate_lanes(frame, buffer, buffer.access.bytes, true);
  for (const unsigned lane : frame.lanes()) parts[lane].write(data_of(frame, lane));
}

BufferFormat format_of(const Frame& frame, const BufferView& buffer) {
  const u32 code = buffer.access.has_format != 0
                       ? buffer.access.format
                       : buffer.data_format() | buffer.number_format() << 4;
  const BufferFormat format(code % 16, code / 16, frame.source().type == ir::Type::u16);
  if (!format.valid()) {
    frame.fail(ErrorKind::illegal_instruction, frame.active == 0 ? 0 : frame.first_lane(),
               fmt::format("data format {} has no number format {}", code % 16, code / 16));
  }
  return format;
}

u32 selector(const BufferView& buffer, unsigned component) {
  return buffer.access.has_format != 0 ? 4 + component : buffer.selector(component);
}

void load_format(const Frame& frame) {
  const BufferView buffer(frame);
  const BufferFormat format = format_of(frame, buffer);
  const auto parts = locate_lanes(frame, buffer, format.bytes(), false);
  for (const unsigned lane : frame.lanes()) {
    const Element components = format.unpack(parts[lane].read());
    for (unsigned i = 0; i < frame.source().results.size(); ++i) {
      const u32 from = selector(buffer, i), constant = from == 1 ? format.one() : 0;
      frame.words(first_data + i)[lane] = from >= 4 ? components[from - 4] : constant;
    }
  }
}

void store_format(const Frame& frame) {
  const BufferView buffer(frame);
  const BufferFormat format = format_of(frame, buffer);
  const auto parts = locate_lanes(frame, buffer, format.bytes(), true);
  for (const unsigned lane : frame.lanes()) {
    const Element given = data_of(frame, lane);
    Element components{};
    for (unsigned i = 4; i-- > 0;) {
      if (const u32 to = selector(buffer, i); to >= 4) components[to - 4] = given[i];
    }
    parts[lane].write(format.pack(components));
  }
}

}  // namespace

void add_buffer_access_handlers(Registry& registry) {
  registry.add<simple<load>>(ir::op::buffer_load);
  registry.add<simple<store>>(ir::op::buffer_store);
  registry.add<simple<load_format>>(ir::op::buffer_load_format);
  registry.add<simple<store_format>>(ir::op::buffer_store_format);
}

}  // namespace lanewise::executive
