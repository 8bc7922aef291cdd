// The handler of `wave_sync`. A wave that must wait tries again on each of its turns.
#include "ir/ops/wave_sync.inc"
#include "executive/interpreter/frame.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/launch.h"

namespace lanewise::executive {
namespace {

enum class Action : u8 { release_all, set, signal, signal_many, wait, barrier };

constexpr u32 counter_count = 64;
constexpr s64 steps_a_try = 16;

/// Returns false if the wave must wait.
bool attempt(const Frame& frame) {
  const u32 value = frame.words(1)[frame.active == 0 ? 0 : frame.first_lane()];
  WaveCounters& state = frame.wave.launch.wave_counters;
  const std::scoped_lock lock(state.lock);
  auto& [count, phase, queued] = state.counters[*frame.words(0) % counter_count];
  const auto [entry, arrives] = queued.try_emplace(&frame.wave, phase);
  switch (static_cast<Action>(frame.step->immediate)) {
    case Action::release_all:
      count = queued.size() - 1;
      break;
    case Action::set:
      count = value;
      break;
    case Action::signal:
      ++count;
      break;
    case Action::signal_many:
      count += value;
      break;
    case Action::wait:
      if (count == 0) return false;
      --count;
      break;
    case Action::barrier:
      if (arrives && count-- == 0) {
        count = value;
        ++phase;
      }
      if (entry->second == phase) return false;
  }
  queued.erase(entry);
  return true;
}

void wave_sync(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (attempt({step, registers, active, wave})) LANEWISE_GO(step->next());
  wave.steps_left -= steps_a_try;
  wave.park(step, active, Strand::State::yielded);
}

}  // namespace

void add_wave_sync_handlers(Registry& registry) { registry.add<wave_sync>(ir::op::wave_sync); }

}  // namespace lanewise::executive
