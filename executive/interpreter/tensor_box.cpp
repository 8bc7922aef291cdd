#include "executive/interpreter/tensor_box.h"

#include <algorithm>

#include "executive/interpreter/launch.h"

namespace lanewise::executive {

template <class... Args>
void TensorBox::require(bool holds, fmt::format_string<Args...> format, const Args&... args) const {
  if (holds) return;
  bulk_.frame.fail(ErrorKind::illegal_instruction, bulk_.lane,
                   fmt::vformat(format, fmt::make_format_args(args...)));
}

TensorBox::TensorBox(const Bulk& bulk) : bulk_(bulk), rank_(bulk.transfer.rank) {
  read_map();
  Point start{};
  for (unsigned axis = 0; axis < rank_; ++axis) {
    start[axis] = static_cast<s32>(bulk.input(Bulk::first_other + axis));
    require(start[axis] >= 0 || !bulk.transfer.to_global,
            "a tensor store cannot start at a negative coordinate, {}", start[axis]);
  }
  require(start[0] * first_bits_ % (s64{8} * bulk_chunk) == 0,
          "the first coordinate, {}, is not at a multiple of 16 bytes", start[0]);
  check_packing(start[0]);
  if (bulk.transfer.four_rows) {
    walk_four_rows(start[0]);
  } else {
    bulk.transfer.im2col ? walk_pixels(start) : walk_tile(start);
  }
}

void TensorBox::check_packing(s64 column) const {
  if (map.get(TensorMap::atomicity) == TensorMap::flipping_atoms) {
    bulk_.frame.fail(ErrorKind::unsupported, bulk_.lane,
                     "the swizzle that flips 8 bytes is not supported");
  }
  require(map.element_bits() >= 8 || !bulk_.transfer.reduction,
          "a reduction cannot work on elements of {} bits", map.element_bits());
  if (!map.is_padded()) return;
  require(column % 128 == 0, "the first coordinate of a padded type, {}, is not a multiple of 128",
          column);
  require(map.element_bits() == 6 || !bulk_.transfer.to_global,
          "padded 4-bit elements can be loaded, but not stored");
}

void TensorBox::read_map() {
  const u64 address =
      bulk_.frame.pair(bulk_.transfer.to_global ? Bulk::destination : Bulk::source, bulk_.lane);
  locate(bulk_.frame, bulk_.lane,
         {ir::Space::global, address, TensorMap::bytes, TensorMap::alignment, false})
      .read(map.words.data(), TensorMap::bytes);
  const std::string defect = map.defect(bulk_.frame.wave.launch.device.version);
  require(defect.empty(), "bad tensor map at {:#x}: {}", address, defect);
  const bool im2col = map.get(TensorMap::im2col) != 0;
  require(map.rank() == rank_ && im2col == bulk_.transfer.im2col,
          "the tensor map at {:#x} is for {}-D {} copies", address, map.rank(),
          im2col ? "im2col" : "tiled");

  base_ = map.get(TensorMap::address);
  const s64 slice = static_cast<s64>(map.get(TensorMap::interleave)) * bulk_chunk;
  interleaved_ = slice != 0;
  first_bits_ = interleaved_ ? 8 * slice : map.element_bits();
  for (unsigned axis = 0; axis < rank_; ++axis) {
    sizes_[axis] = static_cast<s64>(map.get(TensorMap::size(axis))) + 1;
    steps_[axis] = static_cast<s64>(map.get(TensorMap::step(axis))) + 1;
    if (axis != 0) strides_[axis] = static_cast<s64>(map.stride(axis));
  }
  row_bytes = interleaved_ ? slice : (map.get(TensorMap::box(0)) + 1) * first_bits_ / 8;
  // A row that is narrower than the swizzle still takes its whole width.
  pitch = interleaved_ ? row_bytes : std::max(map.row_bytes(), map.swizzle_span());
}

void TensorBox::walk_tile(Point start) {
  const unsigned first_axis = interleaved_ ? 0 : 1;
  Point end{};
  u64 count = 1;
  for (unsigned axis = first_axis; axis < rank_; ++axis) {
    // An interleaved copy moves one slice of channels, whatever the box says.
    const bool channels = interleaved_ && axis == rank_ - 2;
    const u64 extent = channels ? 1 : map.get(TensorMap::box(axis)) + 1;
    end[axis] = start[axis] + static_cast<s64>(extent);
    count *= align_up(extent, steps_[axis]) / steps_[axis];
  }
  require(count * row_bytes <= bulk_.frame.wave.launch.device.shared_bytes,
          "a box of {} bytes cannot fit in shared memory", count * row_bytes);
  rows.reserve(count);
  for (Point at = start; rows.size() < count;) {
    add_row(at);
    for (unsigned axis = first_axis; axis < rank_; ++axis) {
      at[axis] += steps_[axis];
      if (at[axis] < end[axis]) break;
      at[axis] = start[axis];
    }
  }
}

void TensorBox::walk_four_rows(s64 column) {
  require(map.get(TensorMap::box(1)) == 0 && !interleaved_,
          "gather4 and scatter4 need a box of one row, not {}", map.get(TensorMap::box(1)) + 1);
  for (unsigned i = 1; i <= 4; ++i) {
    const auto row = static_cast<s32>(bulk_.input(Bulk::first_other + i));
    require(row >= 0 || !bulk_.transfer.to_global, "a tensor store cannot go to a negative row, {}",
            row);
    add_row({column, row});
  }
}

/// Walks the bounding box of one image after another, from a pixel in it.
void TensorBox::walk_pixels(Point at) {
  const unsigned first_axis = interleaved_ ? 0 : 1, end_axis = first_axis + rank_ - 2;
  Point lower{}, upper{}, offset{};
  for (unsigned axis = first_axis; axis < end_axis; ++axis) {
    const unsigned index = axis - first_axis;
    lower[axis] = map.get_signed(map.corner(false, index));
    upper[axis] = sizes_[axis] + map.get_signed(map.corner(true, index));
    require(lower[axis] <= at[axis] && at[axis] < upper[axis],
            "coordinate {} is {}, outside the bounding box from {} to {}", axis, at[axis],
            lower[axis], upper[axis] - 1);
    if (bulk_.transfer.to_global) {
      require(lower[axis] >= 0 && upper[axis] <= sizes_[axis],
              "the bounding box of an im2col store must be inside the tensor");
    } else {
      const s64 limit = s64{1} << map.corner(false, index).width;
      offset[axis] = static_cast<u16>(bulk_.input(Bulk::first_other + rank_ + index));
      require(offset[axis] < limit, "an im2col offset of {} is not below {}", offset[axis], limit);
    }
  }
  const u64 count = map.get(TensorMap::pixels) + 1;
  rows.reserve(count);
  while (rows.size() < count) {
    Point pixel{};
    std::ranges::transform(at, offset, pixel.begin(), std::plus{});
    add_row(pixel);
    unsigned axis = first_axis;
    for (; axis < end_axis; ++axis) {
      at[axis] += steps_[axis];
      if (at[axis] < upper[axis]) break;
      at[axis] = lower[axis];
    }
    if (axis == end_axis) at[rank_ - 1] += steps_[rank_ - 1];
  }
}

void TensorBox::add_row(const Point& at) {
  Row& row = rows.emplace_back();
  u64 address = base_;
  for (unsigned axis = 1; axis < rank_; ++axis) {
    if (at[axis] < 0 || at[axis] >= sizes_[axis]) return;
    address += static_cast<u64>(at[axis]) * static_cast<u64>(strides_[axis]);
  }
  const s64 start = at[0] * first_bits_ / 8;
  const u32 first = std::clamp<s64>(-start, 0, row_bytes),
            end = std::clamp<s64>(sizes_[0] * first_bits_ / 8 - start, 0, row_bytes);
  if (first >= end) return;
  address += start + first;

  const bool writes = bulk_.transfer.to_global;
  if (!allocation_.holds(address, end - first)) {
    locate(bulk_.frame, bulk_.lane, {ir::Space::global, address, end - first, bulk_chunk, writes});
    allocation_ = bulk_.frame.wave.launch.memory.find(address).value_or(Region{});
  }
  row = {host_pointer(address), first, end};
  // An H100 writes all of a chunk in which the tensor ends. That stops at the allocation's end.
  while (writes && row.end % bulk_chunk != 0 && allocation_.holds(address, row.end + 1 - first))
    ++row.end;
}

}  // namespace lanewise::executive
