#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/base.h"

namespace lanewise::parser::ptx {

/// Names are too short to be worth a call of `memcmp`.
inline bool same_name(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.size() < 4)
    return a.empty() ||
           (a[0] == b[0] && a[a.size() / 2] == b[a.size() / 2] && a.back() == b.back());
  const auto same_word = [&](std::size_t at) { return std::memcmp(&a[at], &b[at], 4) == 0; };
  for (std::size_t at = 0; at < a.size() - 4; at += 4) {
    if (!same_word(at)) return false;
  }
  return same_word(a.size() - 4);
}

/// A hash table for the short names that every operand looks up, with no allocation for each entry.
/// Values never move, and the names' text must outlive it.
template <class T>
class NameMap {
 public:
  NameMap() = default;
  NameMap(NameMap&&) = default;
  NameMap& operator=(NameMap&&) = default;

  /// Null if there is none.
  [[nodiscard]] T* find(std::string_view name) const {
    if (count_ == 0) return nullptr;
    const u64 hash = hash_of(name), mask = slots_.size() - 1;
    for (u64 at = hash & mask; slots_[at].entry != nullptr; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.hash == hash && same_name(slot.entry->name, name)) return &slot.entry->value;
    }
    return nullptr;
  }

  /// The name must be new.
  T& add(std::string_view name, T value) {
    if (2 * count_ == slots_.size()) grow();
    ++count_;
    Entry& entry = chunks_.back().emplace_back(Entry{name, std::move(value)});
    place({hash_of(name), &entry});
    return entry.value;
  }

 private:
  struct Entry {
    std::string_view name;
    T value;
  };
  struct Slot {
    u64 hash = 0;
    Entry* entry = nullptr;
  };

  static u64 hash_of(std::string_view name) {
    const auto mix = [](u64 bits) {
      const auto product = static_cast<unsigned __int128>(bits) * 0x9e37'79b9'7f4a'7c15;
      return static_cast<u64>(product) ^ static_cast<u64>(product >> 64);
    };
    const auto word = [&](std::size_t at) {
      u32 bits = 0;
      std::memcpy(&bits, &name[at], sizeof(bits));
      return u64{bits};
    };
    const std::size_t size = name.size();
    u64 hash = size;
    if (size < 4) {
      for (const char letter : name) hash = hash << 8 | static_cast<u8>(letter);
      return mix(hash);
    }
    // The last words may overlap those before them.
    for (std::size_t at = 0; at < size; at += 8)
      hash = mix(hash + (word(std::min(at, size - 4)) | word(std::min(at + 4, size - 4)) << 32));
    return hash;
  }

  void place(Slot slot) {
    const u64 mask = slots_.size() - 1;
    u64 at = slot.hash & mask;
    while (slots_[at].entry != nullptr) at = (at + 1) & mask;
    slots_[at] = slot;
  }

  void grow() {
    const std::size_t room = std::max<std::size_t>(4, 4 * count_);
    chunks_.emplace_back().reserve(room - count_);
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * room))) {
      if (slot.entry != nullptr) place(slot);
    }
  }

  std::vector<std::vector<Entry>> chunks_;
  std::vector<Slot> slots_;  ///< A power of two, at most half full.
  std::size_t count_ = 0;
};

}  // namespace lanewise::parser::ptx
