// Handlers of ir/ops/exchange.inc.
#include "ir/ops/exchange.inc"

#include <array>

#include "executive/interpreter/handlers/atomic.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/semantics/floating.h"
#include "ir/update.h"

namespace lanewise::executive {
namespace {

using ir::Type;
using ir::Update;

void send_lanes(const Frame& frame) {
  std::array<u32, 64> received{};
  for (const unsigned lane : frame.lanes())
    received[frame.words(1)[lane] % 64] = frame.words(0)[lane];
  for (const unsigned lane : frame.lanes()) frame.words(2)[lane] = received[lane];
}

template <bool writes>
void indexed(const Frame& frame) {
  const ir::Instruction& source = frame.source();
  const u32 index = *frame.words(0);
  if (index >= (writes ? source.results.size() : source.inputs.size() - 1)) {
    frame.fail(ErrorKind::illegal_instruction, frame.active == 0 ? 0 : frame.first_lane(),
               fmt::format("register index {} reaches past the kernel's registers", index));
  }
  const u32* from = frame.words(writes ? 1 : 1 + index);
  u32* to = frame.words(frame.result(writes ? index : 0));
  for (const unsigned lane : SetBits{source.is_scalar() ? 1 : frame.active}) to[lane] = from[lane];
}

template <std::integral T>
T updated(Update how, ir::Mode /*mode*/, T old, T a, T b) {
  constexpr T top = T{1} << (8 * sizeof(T) - 1);
  if (how == Update::reverse_sub) return a - old;
  if (how == Update::mask_or) return (old & ~a) | b;
  if (how == Update::wrap) return old >= a ? old - a : old + b;
  return a >= top ? a - top : old;
}

template <semantics::Floating T>
T updated(Update how, ir::Mode mode, T old, T a, T b) {
  const T x = old.flushed(mode.flush_inputs), y = a.flushed(mode.flush_inputs);
  if (how == Update::compare_store) {
    const bool equal = !x.is_nan() && (x.bits == y.bits || (x.magnitude() | y.magnitude()) == 0);
    return equal ? b.flushed(mode.flush_inputs) : x;
  }
  constexpr auto quiet = decltype(old.bits){1} << (T::format.fraction_bits - 1);
  for (const T each : {old, a}) {
    if (each.is_nan() && (each.bits & quiet) == 0) return {each.bits | quiet};
  }
  const T chosen = how == Update::min ? semantics::fmin(mode, x, y) : semantics::fmax(mode, x, y);
  return chosen.bits == x.bits ? old : a;
}

template <Type type, class Word>
void atomic_update(const Frame& frame) {
  using T = semantics::ValueOf<type>;
  const ir::Instruction& source = frame.source();
  update_lanes<Word>(frame, [&](Word old, unsigned lane, unsigned /*element*/) -> Word {
    const auto input = [&](unsigned i) {
      return semantics::from_bits<T>(atomic_input<Word>(frame, i, lane));
    };
    return semantics::to_bits(updated(static_cast<Update>(source.variant), source.mode,
                                      semantics::from_bits<T>(old), input(0), input(1)));
  });
}

template <Type type, class Word>
void add_update(Registry& registry) {
  registry.add(ir::op::atomic_update, type, [](const ir::Instruction&, ir::Control) -> Handler {
    return simple<atomic_update<type, Word>>;
  });
}

}  // namespace

void add_exchange_handlers(Registry& registry) {
  registry.add<simple<send_lanes>>(ir::op::send_lanes);
  registry.add<simple<indexed<false>>>(ir::op::read_indexed);
  registry.add<simple<indexed<true>>>(ir::op::write_indexed);
  add_update<Type::u32, u32>(registry);
  add_update<Type::f32, u32>(registry);
  add_update<Type::u64, u64>(registry);
  add_update<Type::f64, u64>(registry);
}

}  // namespace lanewise::executive
