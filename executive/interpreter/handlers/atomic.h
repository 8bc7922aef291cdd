// The loop that atomic ops share. Lanes take their turns in order, lowest first.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "executive/interpreter/access.h"

namespace lanewise::executive {

/// One lane of one of the values after an atomic op's address.
template <class Word>
Word atomic_input(const Frame& frame, unsigned index, unsigned lane) {
  std::array<u32, (sizeof(Word) + 3) / 4> words{};
  for (unsigned i = 0; i < words.size(); ++i) {
    words[i] = frame.words(after_address + index * words.size() + i)[lane];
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

/// Stores `update(old, lane, element)` for each active lane, whose results are the old values.
/// There are as many consecutive elements as there are results.
template <class Word, class Update>
void update_lanes(const Frame& frame, Update update) {
  constexpr unsigned words = (sizeof(Word) + 3) / 4;
  const ir::Instruction& source = frame.source();
  const unsigned count = source.results.size() / words;
  constexpr s64 steps_a_lane = 8;  // So that spinning on a lock reaches the step limit in time.
  frame.wave.steps_left -= steps_a_lane * std::popcount(frame.active);
  const Places places = locate_lanes(frame, frame.active, count * sizeof(Word), true);
  for (const unsigned lane : frame.lanes()) {
    if (places[lane].word_stride != sizeof(u32) && !frame.wave.lockstep)
      frame.fail(ErrorKind::illegal_address, lane, "an atomic cannot address local memory");
    std::array<Word, 4> olds{};
    for (unsigned i = 0; i < count; ++i) {
      const Place place{places[lane].host + i * sizeof(Word), places[lane].word_stride};
      olds.at(i) = modify<Word>(place, source.space != ir::Space::shared,
                                [&](Word old) { return update(old, lane, i); });
    }
    for (unsigned i = 0; i < count * words; ++i) {
      frame.words(frame.result(i))[lane] =
          static_cast<u32>(__uint128_t{olds[i / words]} >> 32 * (i % words));
    }
  }
}

}  // namespace lanewise::executive
