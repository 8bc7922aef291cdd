// Handlers of `atomic` and `fence`. Lanes take their turns in order, lowest first.
#include <array>
#include <atomic>
#include <mutex>

#include "executive/interpreter/access.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/semantics/combine.h"
#include "ir/ops/memory.inc"

namespace lanewise::executive {
namespace {

using ir::Type;

constexpr unsigned first_value = 4;

template <class Word>
Word read_value(const Frame& frame, unsigned operand, unsigned lane) {
  std::array<u32, (sizeof(Word) + 3) / 4> words{};
  for (unsigned i = 0; i < words.size(); ++i) words[i] = frame.words(operand + i)[lane];
  Word value = 0;
  std::memcpy(&value, words.data(), sizeof(Word));
  return value;
}

/// Replaces the value at a place by `update` of it, and returns the old value.
template <class Word, class Update>
Word modify(Place place, bool other_threads_see_it, Update update) {
  if constexpr (sizeof(Word) <= sizeof(u64)) {
    if (other_threads_see_it && place.word_stride == sizeof(u32)) {
      const std::atomic_ref cell(*reinterpret_cast<Word*>(place.host));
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

template <Type type, class Word>
void atomic(const Frame& frame) {
  const ir::Instruction& source = frame.source();
  const auto how = static_cast<ir::Combine>(source.variant);
  std::array<Place, 64> places;  // NOLINT(*-member-init): only active lanes are used
  for (const unsigned lane : frame.lanes()) {
    places[lane] = locate(frame, lane, access_of(frame, lane, sizeof(Word), true));
  }
  for (const unsigned lane : frame.lanes()) {
    const Word value = read_value<Word>(frame, first_value, lane);
    const Word old =
        modify<Word>(places[lane], source.space != ir::Space::shared, [&](Word current) -> Word {
          if (how == ir::Combine::compare_exchange) {
            return current == value ? read_value<Word>(frame, first_value + words(type), lane)
                                    : current;
          }
          if constexpr (type == Type::b128) {
            return value;
          } else {
            return semantics::combine_bits<type>(how, source.mode, current, value);
          }
        });
    for (unsigned i = 0; i < words(type); ++i) {
      frame.words(frame.result(i))[lane] = static_cast<u32>(__uint128_t{old} >> 32 * i);
    }
  }
}

template <class Word, Type... types>
void add_types(Registry& registry) {
  (registry.add(
       ir::op::atomic, types,
       [](const ir::Instruction&, ir::Control) -> Handler { return simple<atomic<types, Word>>; }),
   ...);
}

void fence(const Frame& /*frame*/) { std::atomic_thread_fence(std::memory_order_seq_cst); }

}  // namespace

void add_atomic_handlers(Registry& registry) {
  add_types<u16, Type::u16, Type::f16, Type::bf16>(registry);
  add_types<u32, Type::u32, Type::s32, Type::f32, Type::f16x2, Type::bf16x2>(registry);
  add_types<u64, Type::u64, Type::s64, Type::f64>(registry);
  add_types<__uint128_t, Type::b128>(registry);
  registry.add<simple<fence>>(ir::op::fence);
}

}  // namespace lanewise::executive
