// Copies and fills.
#include <algorithm>
#include <cstring>

#include "src/driver/work.h"

namespace lanewise::driver {
namespace {

u64 multiply_add(u64 a, u64 b, u64 c) {
  u64 result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result));
  return result;
}

/// The bytes at one end of a transfer. It checks them, and keeps them from being freed.
class Reach {
 public:
  Reach(const Place& place, const Extent& extent) : place_(place) {
    if (extent.height > 1 || extent.depth > 1)
      require(multiply_add(1, place.x, extent.width) <= place.pitch);
    if (extent.depth > 1) require(multiply_add(1, place.y, extent.height) <= place.rows);
    require(place.address != 0);
    const u64 last_row = multiply_add(multiply_add(1, place.z, extent.depth - 1), place.rows,
                                      multiply_add(1, place.y, extent.height - 1));
    const u64 end = multiply_add(1, multiply_add(last_row, place.pitch, place.address),
                                 multiply_add(1, place.x, extent.width));
    hold(address_of(row(0, 0)), end);
  }

  [[nodiscard]] std::byte* row(u64 y, u64 z) const {
    return host_pointer(place_.address + place_.x +
                        ((place_.z + z) * place_.rows + place_.y + y) * place_.pitch);
  }

 private:
  void hold(u64 begin, u64 end) {
    using Kind = Allocation::Kind;
    auto allocation = allocation_at(begin);
    if (!allocation && place_.in != Place::In::device && !allocation_at(place_.address)) return;
    // Only mappings may lie end to end.
    while (allocation) {
      if (allocation->kind == Kind::mapped && allocation->views.empty())
        fail(ErrorKind::invalid_value, "no device was given access to {:#x}", allocation->address);
      const u64 next = allocation->address + allocation->size;
      held_.push_back(allocation);
      if (end <= next) return;
      allocation = allocation->kind == Kind::mapped ? allocation_at(next) : nullptr;
    }
    // This knows all of a module's variables, and otherwise says how near the miss was.
    (void)context().gpu->device.memory_at(begin, end - begin);
  }

  const Place& place_;
  std::vector<std::shared_ptr<Allocation>> held_;
};

template <class Row>
void for_each_row(const Extent& extent, Row row) {
  constexpr u64 quick_bytes = 16 << 10;
  std::optional<Unlocked> unlocked;
  if (extent.width * extent.height * extent.depth > quick_bytes)
    unlocked.emplace(Unlocked::For::device);
  for (u64 z = 0; z < extent.depth; ++z) {
    for (u64 y = 0; y < extent.height; ++y) row(y, z);
  }
}

template <class T>
void repeat(std::byte* start, u64 bytes, u64 value) {
  std::fill_n(reinterpret_cast<T*>(start), bytes / sizeof(T), value);
}

}  // namespace

void check(const Copy& copy) {
  if (copy.extent.empty()) return;
  const Reach to(copy.to, copy.extent), from(copy.from, copy.extent);
}

void check(const Fill& fill) {
  if (fill.extent.empty()) return;
  const Reach to(fill.to, fill.extent);
}

void perform(const Copy& copy) {
  if (copy.extent.empty()) return;
  const Reach to(copy.to, copy.extent), from(copy.from, copy.extent);
  for_each_row(copy.extent, [&](u64 y, u64 z) {
    std::memmove(to.row(y, z), from.row(y, z), copy.extent.width);
  });
}

void perform(const Fill& fill) {
  if (fill.extent.empty()) return;
  const Reach to(fill.to, fill.extent);
  constexpr std::array by_size{repeat<u8>, repeat<u16>, repeat<u32>, repeat<u64>};
  const auto fill_row = by_size.at(std::countr_zero(fill.size));
  for_each_row(fill.extent,
               [&](u64 y, u64 z) { fill_row(to.row(y, z), fill.extent.width, fill.value); });
}

Place TypedAddress::place(u64 pitch, u64 rows, u64 x, u64 y, u64 z) const {
  const int host_type = 1, device_type = 2, array_type = is_hip() ? 10 : 3,
            unified = array_type + 1;
  if (type == array_type) fail(ErrorKind::unsupported, "copies of arrays are not supported");
  require(type == host_type || type == device_type || type == unified);
  if (type == host_type) return {host, Place::In::host, pitch, rows, x, y, z};
  return {device, type == unified ? Place::In::either : Place::In::device, pitch, rows, x, y, z};
}

Copy copy_rectangle(const RectangleCopy& copy) {
  const auto place = [](const RectangleCopy::End& end) {
    return end.address.place(end.pitch, 0, end.x, end.y, 0);
  };
  return {place(copy.to), place(copy.from), {copy.width, copy.height}};
}

Fill fill_elements(u64 to, u64 pitch, u64 value, unsigned size, u64 width, u64 height) {
  require(to % size == 0 && (height <= 1 || pitch % size == 0));
  return {{to, Place::In::device, pitch}, {multiply_add(width, size, 0), height}, value, size};
}

Fill fill_of(const FillParameters& fill) {
  require((fill.size == 1 || fill.size == 2 || fill.size == 4) && fill.width != 0 &&
          fill.height != 0);
  return fill_elements(fill.to, fill.pitch, fill.value, fill.size, fill.width, fill.height);
}

}  // namespace lanewise::driver
