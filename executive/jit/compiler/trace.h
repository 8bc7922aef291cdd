// A trace is the path that waves mostly take from some step. It has one entry, and may loop back to
// it. Wherever a wave does anything else, it leaves for the interpreter, which also reports every
// fault.
#pragma once

#include <span>

#include "executive/jit/compiler/reach.h"
#include "executive/jit/compiler/widen.h"

namespace lanewise::executive::jit {

struct Node {
  enum class Role : u8 {
    elementwise,
    access,
    branch,  ///< A jump, or a guard that may skip its steps.
    clear,
    join,
    widen,
    set_active,
    mask_logic,
    block_id,
    parameter,
  };

  const Site* site;
  Role role;
  bool taken = false;    ///< The way that a branch goes.
  bool sure = false;     ///< It seldom goes the other way.
  bool narrows = false;  ///< A guard lets only some of the active lanes through.
  bool all = false;      ///< `set_active` makes every lane active.
  /// Its result goes into an address or a branch, and its inputs are bet to have these offsets.
  std::optional<std::vector<Offsets>> inputs;
  std::optional<Reach> reach;
  /// Accesses from one address share the bounds test of the first, which is for this span.
  std::size_t leader = 0;
  std::pair<s64, s64> tested;
};

struct Trace {
  std::vector<Node> nodes;
  const Site* end = nullptr;  ///< Where it goes on, or null if it loops.
  bool all = false;           ///< It is entered with every lane active.
  bool numeric = true;        ///< Its arithmetic has been sampled, and has met no NaN.
  unsigned size = 0;          ///< About how many operations on whole waves it takes.
  u64 samples = 0;            ///< Of all its steps.

  [[nodiscard]] const Site& head() const { return *nodes.front().site; }
  /// A hash of the path and of all that is bet on along it.
  [[nodiscard]] std::size_t bets() const;
};

/// Traces over the code that samples have met, or with `everything` over all of it.
std::vector<Trace> find_traces(const Profile& profile, bool everything,
                               LaneFunctions& lane_functions);

/// For each register, whether the prologue gives it one value in all lanes.
std::vector<bool> uniform_registers(const Profile& profile, LaneFunctions& lane_functions);

/// How far one access lies from another that has the same address register.
s64 distance(const Node& from, const Node& to);

/// The offsets that a node bets an input has, if it makes a bet that holds for every active lane.
std::optional<Offsets> bet_offsets(const Node& node, unsigned input);

/// The registers that a node reads. A guard's is its mask.
std::vector<ir::Operand> reads(const Node& node);
/// Those that it writes.
std::span<const ir::Operand> writes(const Node& node);

}  // namespace lanewise::executive::jit
