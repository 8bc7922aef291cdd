// Handlers of `atomic` and `fence`.
#include "executive/interpreter/handlers/atomic.h"

#include "executive/interpreter/handlers/handlers.h"
#include "executive/semantics/combine.h"
#include "ir/ops/memory.inc"

namespace lanewise::executive {
namespace {

using ir::Type;

/// Shared memory keeps subnormals, also where a generic address leads to it.
ir::Mode mode_of(const Frame& frame, unsigned lane) {
  ir::Mode mode = frame.source().mode;
  if (frame.source().space == ir::Space::generic && frame.words(1)[lane] == ir::shared_window >> 32)
    mode.flush_inputs = mode.flush_outputs = false;
  return mode;
}

template <Type type, class Word>
void atomic(const Frame& frame) {
  const auto how = static_cast<ir::Combine>(frame.source().variant);
  update_lanes<Word>(frame, [&](Word current, unsigned lane) -> Word {
    const Word value = atomic_input<Word>(frame, 0, lane);
    if (how == ir::Combine::compare_exchange) {
      return current == value ? atomic_input<Word>(frame, 1, lane) : current;
    }
    if constexpr (type == Type::b128) {
      return value;
    } else {
      return semantics::combine_bits<type>(how, mode_of(frame, lane), current, value);
    }
  });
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
