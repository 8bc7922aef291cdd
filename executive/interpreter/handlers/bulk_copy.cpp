// Handlers of the bulk copies, and of the op that edits a tensor map.
#include <algorithm>
#include <array>

#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/tensor_box.h"
#include "executive/numerics/convert.h"
#include "ir/ops/async.inc"

namespace lanewise::executive {
namespace {

using ir::Combine;
using ir::Type;

void copy_bytes(const Bulk& bulk) {
  const Frame& frame = bulk.frame;
  const u32 bytes = bulk.input(Bulk::first_other);
  if (bytes % bulk_chunk != 0) {
    frame.fail(ErrorKind::illegal_instruction, bulk.lane,
               fmt::format("a bulk copy moves a multiple of 16 bytes, not {}", bytes));
  }
  if (bytes == 0) return;
  const auto global = [&](unsigned operand, bool writes) {
    const u64 address = frame.pair(operand, bulk.lane);
    return locate(frame, bulk.lane, {ir::Space::global, address, bytes, bulk_chunk, writes}).host;
  };
  const std::byte* from = bulk.transfer.from_global ? global(Bulk::source, false)
                                                    : bulk.locate_shared(bulk.input(Bulk::source),
                                                                         bytes, bulk_chunk, false);
  if (!bulk.transfer.masked) bulk.note(false, from, bytes);
  const auto write = [&](std::byte* to) {
    if (!bulk.transfer.masked) bulk.note(true, to, bytes);
    if (const std::optional<Combine> how = bulk.transfer.reduction)
      return Reduction{*how, frame.source().type}(to, from, bytes);
    if (!bulk.transfer.masked) return (void)std::memmove(to, from, bytes);
    const u32 mask = bulk.input(Bulk::first_other + 1);
    for (u32 i = 0; i < bytes; ++i) {
      if ((mask >> i % bulk_chunk & 1) != 0) to[i] = from[i];
    }
  };
  if (bulk.transfer.to_global) return write(global(Bulk::destination, true));
  bulk.deliver(bytes, [&](u32 to) { write(bulk.locate_shared(to, bytes, bulk_chunk, true)); });
}

void zero_bytes(const Frame& frame) {
  for (const unsigned lane : frame.lanes()) {
    const u32 bytes = frame.words(after_address)[lane];
    if (bytes % 8 != 0) {
      frame.fail(ErrorKind::illegal_instruction, lane,
                 fmt::format("a bulk store writes a multiple of 8 bytes, not {}", bytes));
    }
    const Access access = access_of(frame, lane, bytes, true);
    require_shared(frame, lane, access, "a bulk store");
    if (bytes == 0) continue;
    std::byte* host = locate(frame, lane, access).host;
    std::memset(host, 0, bytes);
    note_touch(frame, {Touch::Memory::shared, true, lane, host, bytes});
  }
}

/// A box in shared memory. The swizzle follows the address, not the place in the box.
class SharedBox {
 public:
  SharedBox(const Bulk& bulk, const TensorBox& box, u32 address, bool writes)
      : host_(bulk.locate_shared(address, box.shared_bytes(), line_bytes, writes)),
        address_(address),
        mask_(box.map.swizzle_span() - bulk_chunk),
        atom_bytes_(box.map.atom_bytes()) {}

  [[nodiscard]] std::byte* chunk(u32 offset) const {
    return host_ + (offset ^ ((address_ + offset) / line_bytes * atom_bytes_ & mask_));
  }

  /// Tells the watchers of all rows that a load writes, or of what a store takes from each.
  void note(const Bulk& bulk, const TensorBox& box, bool writes) const {
    if (writes && box.rows.size() * box.row_bytes == box.shared_bytes())
      return bulk.note(true, host_, box.shared_bytes());
    for (u32 offset = 0; const TensorBox::Row& row : box.rows) {
      const u32 end = writes ? box.row_bytes : row.end;
      for (u32 at = 0; at < end; at += bulk_chunk)
        bulk.note(writes, chunk(offset + at), std::min(bulk_chunk, end - at));
      if (!writes) bulk.note(true, row.global, row.end);
      offset += box.pitch;
    }
  }

 private:
  static constexpr u32 line_bytes = 128;

  std::byte* host_;
  u32 address_, mask_, atom_bytes_;
};

/// Room for the longest row: 256 elements of 8 bytes.
using RowBuffer = std::array<u32, 512>;

/// Gives the bytes of a row that is not simply a run of global memory.
const std::byte* compose(const TensorBox& box, const TensorBox::Row& row, RowBuffer& buffer) {
  constexpr u32 out_of_bounds_nan = 0x7ff7'7ff7;  // A NaN in every floating type.
  std::fill_n(buffer.begin(), box.row_bytes / sizeof(u32),
              box.map.get(TensorMap::nan_fill) != 0 ? out_of_bounds_nan : 0);
  auto* bytes = reinterpret_cast<std::byte*>(buffer.data());
  std::copy_n(row.global, row.end - row.first, bytes + row.first);
  if (box.map.get(TensorMap::rounds_to_tf32) == 0) return bytes;
  for (u32 i = row.first / sizeof(u32); i < row.end / sizeof(u32); ++i) {
    buffer[i] = numerics::convert(buffer[i], numerics::f32, numerics::tf32,
                                  {.nan = numerics::NanRule::canonical});
  }
  return bytes;
}

void load_tensor(const Bulk& bulk) {
  const TensorBox box(bulk);
  const u32 row_bytes = box.row_bytes;
  const bool rounds = box.map.get(TensorMap::rounds_to_tf32) != 0;
  // The bytes of a chunk that are not padding.
  const u32 packed = box.map.is_padded() ? 2 * box.map.element_bits() : bulk_chunk;
  const bool watched = is_watched(bulk.frame);
  for (const TensorBox::Row& row : std::span(box.rows).first(watched ? box.rows.size() : 0))
    bulk.note(false, row.global, row.end - row.first);
  bulk.deliver(box.rows.size() * row_bytes, [&](u32 address) {
    const SharedBox to(bulk, box, address, true);
    if (watched) to.note(bulk, box, true);
    RowBuffer buffer;
    u32 offset = 0;
    for (const TensorBox::Row& row : box.rows) {
      const bool plain = row.end - row.first == row_bytes && !rounds;
      const std::byte* from = plain ? row.global : compose(box, row, buffer);
      if (packed == bulk_chunk) {
        for (u32 at = 0; at < row_bytes; at += bulk_chunk)
          std::memcpy(to.chunk(offset + at), from + at, bulk_chunk);
      } else {
        for (u32 at = 0, chunk = offset; at < row_bytes; at += packed, chunk += bulk_chunk)
          std::memcpy(to.chunk(chunk), from + at, packed);
      }
      offset += box.pitch;
    }
  });
}

bool can_reduce(Combine how, Type type) {
  switch (how) {
    case Combine::add:
      return is_float(type) || (bits(type) >= 32 && type != Type::s64);
    case Combine::min:
    case Combine::max:
      return is_float(type) ? bits(type) == 16 : bits(type) >= 32;
    case Combine::inc:
    case Combine::dec:
      return type == Type::u32;
    default:
      return type == Type::u32 || type == Type::s32 || type == Type::u64;
  }
}

void store_chunk(const std::optional<Reduction>& reduction, std::byte* to, const std::byte* from,
                 u32 bytes) {
  if (!reduction) {
    std::memcpy(to, from, bytes);
  } else {
    (*reduction)(to, from, bytes);
  }
}

/// In shared memory each element has the low six bits of a byte.
void store_six_bits(const TensorBox& box, const SharedBox& from) {
  u32 offset = 0;
  for (const TensorBox::Row& row : box.rows) {
    for (u32 at = 0, source = offset; at < row.end; at += 3, source += 4) {
      const std::byte* bytes = from.chunk(source / bulk_chunk * bulk_chunk) + source % bulk_chunk;
      u32 four = 0;
      for (unsigned i = 0; i < 4; ++i) four |= (std::to_integer<u32>(bytes[i]) & 63) << 6 * i;
      std::memcpy(row.global + at, &four, 3);
    }
    offset += box.pitch;
  }
}

void store_tensor(const Bulk& bulk) {
  const TensorBox box(bulk);
  const SharedBox from(bulk, box, bulk.input(Bulk::source), false);
  if (box.map.is_padded()) return store_six_bits(box, from);
  if (is_watched(bulk.frame)) from.note(bulk, box, false);
  std::optional<Reduction> reduction;
  if (const std::optional<Combine> how = bulk.transfer.reduction) {
    if (!can_reduce(*how, box.map.element())) {
      bulk.frame.fail(
          ErrorKind::illegal_instruction, bulk.lane,
          fmt::format("this reduction cannot work on a tensor of {}", name(box.map.element())));
    }
    reduction = {*how, box.map.element(), box.map.flushes()};
  }
  u32 offset = 0;
  for (const TensorBox::Row& row : box.rows) {
    u32 at = 0;
    for (; at + bulk_chunk <= row.end; at += bulk_chunk)
      store_chunk(reduction, row.global + at, from.chunk(offset + at), bulk_chunk);
    if (at < row.end)
      store_chunk(reduction, row.global + at, from.chunk(offset + at), row.end - at);
    offset += box.pitch;
  }
}

template <void (*copy)(const Bulk&)>
void for_each_lane(const Frame& frame) {
  for (const unsigned lane : frame.lanes()) copy({frame, lane});
}

void replace(TensorMap& map, ir::TensorField field, unsigned axis, u64 value) {
  using enum ir::TensorField;
  switch (field) {
    case address:
      return map.set(TensorMap::address, value);
    case rank:
      return map.set(TensorMap::last_axis, value);
    case box:
      return map.set(TensorMap::box(axis), value - 1);
    case size:
      return map.set(TensorMap::size(axis), value - 1);
    case stride:
      return map.set_stride(axis + 1, value);
    case step:
      return map.set(TensorMap::step(axis), value - 1);
    case element:
      return map.set_element(value);
    case interleave:
      return map.set(TensorMap::interleave, value);
    case swizzle:
      return map.set(TensorMap::swizzle, value);
    case fill:
      return map.set(TensorMap::nan_fill, value);
    case atomicity:
      return map.set(TensorMap::atomicity, value);
  }
}

void replace_field(const Frame& frame) {
  constexpr unsigned axis = after_address, value = axis + 1;
  for (const unsigned lane : frame.lanes()) {
    const Access access = access_of(frame, lane, TensorMap::bytes, true);
    const Place place = locate(frame, lane, access);
    TensorMap map;
    place.read(map.words.data(), TensorMap::bytes);
    replace(map, static_cast<ir::TensorField>(frame.source().variant), frame.constant(axis),
            frame.pair(value, lane));
    const bool shared = address_of(place.host) != access.address;
    note_touch(frame, {shared ? Touch::Memory::shared : Touch::Memory::global, true, lane,
                       place.host, TensorMap::bytes});
    place.write(map.words.data(), TensorMap::bytes);
  }
}

}  // namespace

void add_bulk_copy_handlers(Registry& registry) {
  registry.add<simple<for_each_lane<copy_bytes>>>(ir::op::bulk_copy);
  registry.add(ir::op::tensor_copy, [](const ir::Instruction& instruction, ir::Control) -> Handler {
    return static_cast<const ir::BulkTransfer&>(*instruction.detail).to_global
               ? simple<for_each_lane<store_tensor>>
               : simple<for_each_lane<load_tensor>>;
  });
  registry.add<simple<zero_bytes>>(ir::op::bulk_zero);
  registry.add<simple<replace_field>>(ir::op::tensor_map_replace);
}

}  // namespace lanewise::executive
