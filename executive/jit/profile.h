// What sampling has seen of a program as it runs. Compiled code bets on it, and checks each bet.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "executive/interpreter/program.h"
#include "ir/liveness.h"

namespace lanewise::executive {
struct Frame;
}

namespace lanewise::executive::jit {

/// How the lanes of an input differ from one another, if they have always differed in one way.
struct Pattern {
  void add(const u32* words, u64 active);
  [[nodiscard]] bool steady() const { return known != 0 && !varies; }

  std::array<u32, 64> offsets{};  ///< From one of the lanes.
  u64 known = 0;                  ///< The lanes whose offsets have been seen.
  u32 example = 0;                ///< A value of that one lane.
  bool varies = false;
};

/// A step of the program.
struct Site {
  enum class Kind : u8 { instruction, clear, join, narrow, widen, other };

  const Step* step;
  Handler handler;  ///< The interpreter's, whatever the step names now.
  Kind kind;
  const ir::Instruction* source;

  u64 count = 0;
  u64 full = 0;          ///< Runs with every lane active.
  u64 straight = 0;      ///< Runs after which the same lanes were at the next step,
  u64 taken = 0;         ///< or at another.
  u64 lanes = 0;         ///< Those that were ever active.
  bool met_nan = false;  ///< Among the inputs of arithmetic.
  std::vector<Pattern> inputs;

  Handler compiled = nullptr;  ///< For a trace that starts here.
  std::size_t bets = 0;        ///< A hash of what that code assumes.
};

/// Whether something happens often enough to bet on.
constexpr bool mostly(u64 part, u64 whole) { return whole != 0 && part >= whole - whole / 16; }

struct Profile {
  explicit Profile(const Program& program);

  /// Notes that some lanes are about to run a site's step.
  void record(Site& site, const Frame& frame);

  [[nodiscard]] std::size_t index_of(const Step* step) const {
    return indices_[reinterpret_cast<const u64*>(step) - program.steps.data()];
  }

  const Program& program;
  std::vector<Site> sites;
  std::vector<ir::LiveRange> ranges;
  u64 work = 0;  ///< Of all samples, in the steps that loops count.

 private:
  std::vector<u32> indices_;
  struct {
    Site* site = nullptr;
    const Wave* wave = nullptr;
    u64 active = 0;
  } previous_;
};

}  // namespace lanewise::executive::jit
