// Which rows of a tensor one copy moves, and where they lie in shared memory.
#pragma once

#include <array>
#include <vector>

#include "executive/interpreter/bulk.h"
#include "executive/memory/global_memory.h"
#include "executive/memory/tensor_map.h"

namespace lanewise::executive {

class TensorBox {
 public:
  /// A run along the first axis, or in an interleaved layout one slice of channels.
  struct Row {
    std::byte* global = nullptr;  ///< Of the byte at `first`.
    u32 first = 0, end = 0;       ///< The bytes of the row that are inside the tensor.
  };

  /// Fails the launch unless the copy is legal and all its rows may be accessed.
  explicit TensorBox(const Bulk& bulk);

  /// The shared memory that the box covers.
  [[nodiscard]] u32 shared_bytes() const {
    return align_up(rows.size() * pitch, map.swizzle_span());
  }

  TensorMap map;
  u32 row_bytes = 0;  ///< In global memory, and as the mbarrier counts them.
  u32 pitch = 0;      ///< From row to row in shared memory.
  std::vector<Row> rows;

 private:
  using Point = std::array<s64, TensorMap::most_axes>;

  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> format, const Args&... args) const;
  void read_map();
  void check_packing(s64 column) const;
  void walk_tile(Point start);
  void walk_four_rows(s64 column);
  void walk_pixels(Point at);
  void add_row(const Point& at);

  const Bulk& bulk_;
  unsigned rank_;
  bool interleaved_ = false;
  u64 base_ = 0;
  s64 first_bits_ = 0;  ///< From one index to the next along the first axis.
  Point sizes_{}, strides_{}, steps_{};
  Region allocation_;  ///< The one that held the last row.
};

}  // namespace lanewise::executive
