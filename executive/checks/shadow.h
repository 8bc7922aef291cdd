// The last accesses to each byte. Memory is divided into pages, and a page into cells that are as
// large as its accesses allow, so that a wave's contiguous access is one cell.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "executive/checks/sites.h"

namespace lanewise::executive::checks {

/// Hands out zeroed runs of records whose lengths are powers of two.
class Arena {
 public:
  Record* take(unsigned size_shift);
  void give_back(Record* run, unsigned size_shift) { spare_[size_shift].push_back(run); }

 private:
  std::vector<std::unique_ptr<Record[]>> chunks_;  // NOLINT(*-avoid-c-arrays)
  std::span<Record> rest_;
  std::array<std::vector<Record*>, 11> spare_;
};

/// A cell's record has the lane of the cell's first byte.
struct Page {
  static constexpr unsigned bits = 10, bytes = 1 << bits;
  /// A cell has its last plain write, and two each of the reads and of the atomic writes since. Of
  /// those that are not ordered among themselves it keeps the two that lie furthest apart. In a
  /// block's own memory the other reads go to the crowd.
  enum Plane : u8 { write = 0, reads = 1, updates = reads + 2, count = updates + 2 };

  /// Makes the cells no larger than two to this power.
  void divide(unsigned shift, const Layout& layout, Arena& arena) {
    if (splits < bits - shift) refine(shift, layout, arena);
  }
  [[nodiscard]] unsigned shift() const { return bits - splits; }
  Record* plane(unsigned which, Arena& arena) {
    if (planes[which] == nullptr) planes[which] = arena.take(splits);
    return planes[which];
  }
  Record* crowd_plane(u32 actor, Arena& arena);
  /// Gives back the planes of reads if they have no record left.
  void trim(Arena& arena);
  void clear(Arena& arena);

  void lock() {
    while (locked.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { locked.store(false, std::memory_order_release); }

  std::array<Record*, count> planes{};  ///< Each is made when it is first needed.
  struct Reader {
    u32 actor;
    Record* plane;
  };
  std::vector<Reader> crowd;
  u8 splits = 0;
  std::atomic<bool> locked = false;

 private:
  void refine(unsigned shift, const Layout& layout, Arena& arena);
};

/// The pages of global memory, which all threads of a launch share.
class PageTable {
 public:
  static constexpr unsigned leaf_bits = 16;
  using Leaf = std::array<Page, (1 << leaf_bits) / Page::bytes>;

  /// One thread's way in.
  class Cursor {
   public:
    explicit Cursor(PageTable& table) : table_(table) {}

    Page& page(u64 address) {
      auto& [number, leaf] = recent_[(address >> leaf_bits) % recent_.size()];
      if (std::exchange(number, address >> leaf_bits) != number || leaf == nullptr)
        leaf = &table_.leaf(number);
      return (*leaf)[address / Page::bytes % leaf->size()];
    }

   private:
    PageTable& table_;
    std::array<std::pair<u64, Leaf*>, 251> recent_{};
  };

  /// For one thread. It lives as long as the pages do.
  Arena& new_arena();

 private:
  Leaf& leaf(u64 number);

  std::mutex lock_;
  std::unordered_map<u64, Leaf> leaves_;
  std::vector<std::unique_ptr<Arena>> arenas_;
};

}  // namespace lanewise::executive::checks
