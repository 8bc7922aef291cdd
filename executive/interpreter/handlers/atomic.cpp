// Handlers of `atomic` and `fence`.
#include "executive/interpreter/handlers/atomic.h"

#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/launch.h"
#include "executive/semantics/combine.h"
#include "ir/ops/memory.inc"

namespace lanewise::executive {
namespace {

using ir::Type;

bool is_shared(const Frame& frame, ir::Space space, unsigned lane) {
  return space == ir::Space::generic ? frame.words(1)[lane] == ir::shared_window >> 32
                                     : space != ir::Space::global && space != ir::Space::local;
}

/// Shared memory keeps subnormals, also where a generic address leads to it. NVIDIA's global memory
/// has an adder of its own, which passes an f64 NaN on as it is, the new one first.
template <Type type, class Word>
Word combined(const Frame& frame, const ir::Instruction& source, unsigned lane, Word old,
              Word value) {
  ir::Mode mode = source.mode;
  const bool shared = is_float(type) && is_shared(frame, source.space, lane);
  if (shared && source.space == ir::Space::generic) mode.flush_inputs = mode.flush_outputs = false;
  if constexpr (type == Type::f64) {
    if (!shared && frame.wave.launch.device.vendor == ir::Vendor::nvidia) {
      if (semantics::F64{value}.is_nan()) return value;
      if (semantics::F64{old}.is_nan()) return old;
    }
  }
  if constexpr (type == Type::b128) {
    return value;
  } else {
    return semantics::combine_bits<type>(static_cast<ir::Combine>(source.variant), mode, old,
                                         value);
  }
}

template <Type type, class Word>
void atomic(const Frame& frame) {
  const ir::Instruction& source = frame.source();
  const bool compares = static_cast<ir::Combine>(source.variant) == ir::Combine::compare_exchange;
  update_lanes<Word>(frame, [&](Word old, unsigned lane, unsigned element) -> Word {
    const Word value = atomic_input<Word>(frame, element, lane);
    if (compares) return old == value ? atomic_input<Word>(frame, 1, lane) : old;
    return combined<type>(frame, source, lane, old, value);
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
