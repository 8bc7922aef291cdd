// A wave: its registers, and where its lanes are in the code.
//
// Lanes that are at one step form a strand. One strand runs while the others are parked. The
// strand at the lowest step goes first and gives way when it catches up with another, which is how
// diverged lanes meet again. A wave under lockstep control is always one strand.
#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "executive/interpreter/step.h"
#include "executive/interpreter/storage.h"
#include "executive/memory/global_memory.h"

namespace lanewise::executive {

class Block;
struct Frame;
struct Launch;

/// The positions of a word's set bits, for a range-based loop.
struct SetBits {
  u64 bits;

  [[nodiscard]] SetBits begin() const { return *this; }
  [[nodiscard]] static SetBits end() { return {0}; }
  unsigned operator*() const { return std::countr_zero(bits); }
  void operator++() { bits &= bits - 1; }
  bool operator==(const SetBits&) const = default;
};

/// Addresses that one step may access with no further check: those whose high word is `high` and
/// whose low word plus `bias` is below `count`. That sum is the distance from `host`.
struct Window {
  std::byte* host = nullptr;
  u32 high = 0, bias = 0, count = 0;
};

/// The work of an op that is not written as a handler of its own.
using Body = void (*)(const Frame&);

struct Strand {
  enum class State : u8 {
    ready,
    yielded,    ///< It was polling, so every other strand goes first.
    gathering,  ///< It is at a collective, and waits for the other members.
  };
  const Step* at;
  u64 lanes;
  State state = State::ready;
  u32 members = 0;
  /// If set, the members may be at other instructions of the same form, and this does their work.
  Body exchange = nullptr;
};

class Wave {
 public:
  /// A turn ends after about this many steps, or this many rounds of a polling loop.
  static constexpr s64 turn_steps = 1 << 16, turn_polls = 64;

  Wave(Block& block, u32 index);

  /// Puts every lane at the start of the kernel.
  void start() {
    if (local_bytes_ != 0) std::memset(local.data(), 0, local_bytes_);
    alive = first_.lanes;
    clock = product_groups = 0;
    stalled_ = false;
    strands_.clear();
    sole_ = first_;
  }
  [[nodiscard]] bool can_run() const { return !barrier && !stalled_; }
  /// Runs strands until none is ready or the turn is used up. Returns the steps that loops counted.
  u64 take_turn() {
    steps_left = turn_steps;
    polls_left = turn_polls;
    if (sole_.at != nullptr) run_sole();
    if (can_run()) run_strands();
    const u64 steps = turn_steps - steps_left;
    clock += steps;
    return steps;
  }

  // A handler calls one of these before it returns.
  void park(const Step* at, u64 which, Strand::State state = Strand::State::ready) {
    if (state != Strand::State::ready || sole_.at != nullptr || !strands_.empty())
      return park_among_others(at, which, state);
    sole_ = {at, which};
  }
  /// Parks lanes at a collective until all live lanes among `members` have come to it.
  void gather(const Step* at, u64 which, u32 members, Body exchange);
  /// Returns true if that was the last of the lanes.
  bool end(u64 which) {
    alive &= lockstep ? 0 : ~which;
    if (alive != 0) release_gathered();
    return stalled_ = alive == 0;
  }

  /// A line for each strand, saying where it is and what it waits for.
  [[nodiscard]] std::string describe_strands() const;

  // What handlers use most comes first.
  const Step* next_parked = nullptr;  ///< The lowest step with a ready strand, or past all steps.
  s64 steps_left = 0, polls_left = 0;
  u64 alive = 0;
  u64 unguarded = 0;  ///< The active lanes outside the guard that is now in force.
  Window* const windows;
  const Window shared;  ///< The block's shared memory: `count` is its size in bytes.
  const std::byte* const parameters;
  const u32 lanes;
  const bool lockstep;

  Block& block;
  const Launch& launch;
  const u32 index;
  Storage registers;
  Storage local;               ///< Word by word, each word holding all lanes.
  std::optional<u32> barrier;  ///< The block's barrier at which the wave waits.
  u32 ayes = 0;                ///< The threads that voted true at the last barrier it waited at.
  u64 clock = 0;
  Region last_region;      ///< Of global memory. Lanes mostly follow one another into the same one.
  u64 product_groups = 0;  ///< How many groups of warpgroup products it has committed.

 private:
  struct Ready {
    const Step* at = nullptr;
    u64 lanes = 0;
  };

  void run(Ready ready) {
    ready.at->current_handler()(ready.at, registers.data(), ready.lanes, *this);
  }
  void run_sole() {
    next_parked = past_steps_;
    run({std::exchange(sole_.at, nullptr), sole_.lanes});
  }
  void run_strands();
  void park_among_others(const Step* at, u64 which, Strand::State state);
  /// Removes the ready strands at the lowest step, if there are any.
  Ready take_lowest();
  void release_gathered();
  void exchange(const std::vector<Strand*>& group);

  const Ready first_;
  const Step* const past_steps_;
  const std::size_t local_bytes_;
  Ready sole_;  ///< The usual case: one strand, which is ready. Then `strands_` is empty.
  std::vector<Strand> strands_;
  bool stalled_ = false;  ///< No strand can run: all have ended, or they wait for one another.
};

}  // namespace lanewise::executive
