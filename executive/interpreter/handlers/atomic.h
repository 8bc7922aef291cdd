// The loop that atomic ops share. Lanes take their turns in order, lowest first.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "executive/interpreter/access.h"

namespace lanewise::executive {

/// One lane of the first or second value after an atomic op's address.
template <class Word>
Word atomic_input(const Frame& frame, unsigned index, unsigned lane) {
  constexpr unsigned first_value = 4;
  std::array<u32, (sizeof(Word) + 3) / 4> words{};
  for (unsigned i = 0; i < words.size(); ++i) {
    words[i] = frame.words(first_value + index * words.size() + i)[lane];
  }
  Word value = 0;
  std::memcpy(&value, words.data(), sizeof(Word));
  return value;
}

/// Replaces the value at a place by `update` of it, and returns the old value.
template <class Word, class Update>
Word modify(Place place, bool other_threads_see_it, Update update) {
  if constexpr (sizeof(Word) <= sizeof(u64)) {
    if (place.word_stride == sizeof(u32)) {
      Word& word = *reinterpret_cast<Word*>(place.host);
      if (!other_threads_see_it) return std::exchange(word, update(word));
      const std::atomic_ref cell(word);
      Word old = cell.load();
      while (!cell.compare_exchange_weak(old, update(old))) {
      }
      return old;
    }
  }
  static std::mutex wide_lock;  // Not every host has 128-bit atomics.
  std::unique_lock lock(wide_lock, std::defer_lock);
  if (other_threads_see_it) lock.lock();
  Word old = 0;
  place.read(&old, sizeof(Word));
  const Word updated = update(old);
  place.write(&updated, sizeof(Word));
  return old;
}

/// Stores `update(old, lane)` for each active lane, whose result is the old value.
template <class Word, class Update>
void update_lanes(const Frame& frame, Update update) {
  constexpr s64 steps_a_lane = 8;  // So that spinning on a lock reaches the step limit in time.
  frame.wave.steps_left -= steps_a_lane * std::popcount(frame.active);
  const Places places = locate_lanes(frame, frame.active, sizeof(Word), true);
  const bool shared = frame.source().space == ir::Space::shared;
  for (const unsigned lane : frame.lanes()) {
    const Word old =
        modify<Word>(places[lane], !shared, [&](Word current) { return update(current, lane); });
    for (unsigned i = 0; 4 * i < sizeof(Word); ++i) {
      frame.words(frame.result(i))[lane] = static_cast<u32>(__uint128_t{old} >> 32 * i);
    }
  }
}

}  // namespace lanewise::executive
